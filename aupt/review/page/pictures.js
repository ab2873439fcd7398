// The frames around the playhead, fetched ahead of need. Each is a JPEG from pictures.py.

import { getBytes } from "./server.js";

const KEPT_CHUNKS = 150;
// In chunks from the playhead's. Those behind come in rising order, which takes only one seek.
const WHILE_PAUSED = [0, 1, -2, -1, 2, 3];
const WHILE_PLAYING = [0, 1, 2, 3, 4, 5, 6, 7];

export class Pictures {
  /** Why the latest request failed, or "". */
  problem = "";
  /** A promise for the end of the present requests, or null. */
  fetching = null;
  #chunks = new Map();
  #wanted = [];

  constructor(result, face, onLoad) {
    Object.assign(this, { result, face, onLoad });
  }

  /** A frame's JPEG, if it is here. */
  get(frame) {
    const size = this.result.chunk;
    return this.#chunks.get(Math.floor(frame / size))?.[frame % size];
  }

  /** Fetch what lies around a frame, and forget earlier wishes. */
  want(frame, isPlaying) {
    const { chunk, length } = this.result;
    const own = Math.floor(frame / chunk);
    this.#wanted = (isPlaying ? WHILE_PLAYING : WHILE_PAUSED)
      .map((step) => own + step)
      .filter((index) => index >= 0 && index * chunk < length && !this.#chunks.has(index));
    if (!this.#wanted.length) return;
    this.fetching ??= this.#fetchWanted().finally(() => (this.fetching = null));
  }

  stop() {
    this.#wanted = [];
  }

  async #fetchWanted() {
    const { path, prediction } = this.result;
    while (this.#wanted.length) {
      const [index] = this.#wanted;
      try {
        const bytes = await getBytes(
          `${path}/pictures/${this.face}/${index}?prediction=${prediction}`,
        );
        this.#chunks.set(index, unpack(bytes));
        this.#wanted = this.#wanted.filter((other) => other !== index);
        if (this.#chunks.size > KEPT_CHUNKS) this.#chunks.delete(this.#chunks.keys().next().value);
        this.problem = "";
      } catch (error) {
        this.problem = error.message;
        this.stop();
      }
      this.onLoad();
    }
  }
}

function unpack(bytes) {
  const [view, pictures] = [new DataView(bytes), []];
  for (let place = 0; place < bytes.byteLength; place += 4 + view.getUint32(place)) {
    pictures.push(new Uint8Array(bytes, place + 4, view.getUint32(place)));
  }
  return pictures;
}
