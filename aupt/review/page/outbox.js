// Changes on their way to the files. They wait in the browser's storage, which all tabs share,
// so that neither a reload nor a killed server loses one.

import { post } from "./server.js";

const REFUSED = [400, 404, 409, 413];

export class Outbox {
  /** Why changes cannot be saved at present, by the key of their video. */
  problems = new Map();
  #prefix;
  #notify;
  #stamp = 0;

  /** `notify(message, isError)` tells the user of the server's notes and refusals. */
  constructor(studyKey, notify) {
    this.#prefix = `aupt/${studyKey}/`;
    this.#notify = notify;
  }

  add(video, change) {
    this.#stamp = Math.max(this.#stamp + 1, Date.now());
    const key = `${this.#prefix}${this.#stamp}/${crypto.randomUUID()}/${video}`;
    localStorage.setItem(key, JSON.stringify(change));
  }

  /** The keys of the waiting changes, oldest first: those of one video, or all. */
  waiting(video = "") {
    const keys = Object.keys(localStorage);
    return keys.filter((key) => key.startsWith(this.#prefix) && key.endsWith(video)).sort();
  }

  /** Send what waits. A change that fails holds up the later ones of its video. */
  flush() {
    return navigator.locks.request(this.#prefix, async () => {
      const problems = new Map();
      for (const key of this.waiting()) {
        const video = key.split("/").at(-1);
        if (problems.has(video)) continue;
        try {
          const { notes } = await post(`videos/${video}/changes`, localStorage.getItem(key));
          for (const note of notes) this.#notify(note, false);
        } catch (error) {
          if (!REFUSED.includes(error.status)) {
            problems.set(video, error.message);
            continue;
          }
          this.#notify(`A change was not saved: ${error.message}.`, true);
        }
        localStorage.removeItem(key);
      }
      this.problems = problems;
    });
  }
}
