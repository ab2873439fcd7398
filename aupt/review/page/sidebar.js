// The list of the study's videos, with how much of each is reviewed.

import { byId, element, setText, whenChanged } from "./dom.js";
import { counted } from "./format.js";
import { getJson } from "./server.js";

export class Sidebar {
  #entries = new Map();

  constructor(study) {
    setText(byId("study"), study.name);
    for (const video of study.videos) {
      const [state, bar] = [element("small", {}), element("progress", { value: 0 })];
      const name = element("b", { title: video.name }, video.name);
      const link = element("a", { href: `#${video.key}` }, name, state, bar);
      this.#entries.set(video.key, { video, link, state, bar, shares: [] });
      byId("videos").append(link);
      this.#describe(video.key);
    }
    this.#total();
    byId("filter").hidden = study.videos.length < 10;
    byId("filter").oninput = ({ target }) => {
      for (const { link } of this.#entries.values()) {
        link.hidden = !link.textContent.toLowerCase().includes(target.value.toLowerCase());
      }
    };
  }

  /** Ask for the progress of the videos that have marks, one at a time. */
  async loadProgress() {
    for (const [key, entry] of this.#entries) {
      if (!entry.video.hasMarks || entry.shares.length) continue;
      // A file that cannot be read is explained when its video is opened.
      const { shares } = await getJson(`videos/${key}/progress`).catch(() => ({ shares: [] }));
      if (!entry.shares.length) this.#update(key, ...shares);
    }
  }

  choose(key) {
    for (const [own, { link }] of this.#entries) link.ariaCurrent = own === key ? "page" : null;
    this.#entries.get(key).link.scrollIntoView({ block: "nearest" });
  }

  render({ result }) {
    const lanes = result.lanes.filter((lane) => !lane.isCombined);
    this.#update(result.key, ...lanes.map((lane) => lane.reviewedShare));
  }

  #update = whenChanged((key, ...shares) => {
    this.#entries.get(key).shares = shares;
    this.#describe(key);
    this.#total();
  });

  #describe(key) {
    const { video, state, bar, shares } = this.#entries.get(key);
    const done = shares.filter((share) => share === 1).length;
    bar.value = shares.reduce((sum, share) => sum + share / shares.length, 0);
    const progress = bar.value ? `${done} of ${counted(shares.length, "AU")}` : "not begun";
    setText(state, [progress, ...video.details].join(" · "));
  }

  #total() {
    const isDone = ({ shares }) => shares.length && shares.every((share) => share === 1);
    const done = [...this.#entries.values()].filter(isDone).length;
    setText(byId("total"), `${done} of ${counted(this.#entries.size, "video")} reviewed`);
  }
}
