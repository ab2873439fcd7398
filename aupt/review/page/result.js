// One video's result: its frames' times, and a lane for each face and AU.

import { Lane, isEmpty } from "./lane.js";
import { getBytes, getJson } from "./server.js";
import { clamp, subtract } from "./spans.js";

export class Result {
  /** The version of the files that the lanes show, or "" if they are ahead of the files. */
  version = "";

  static async load(key) {
    const path = `videos/${key}`;
    const [about, curves, coding] = await Promise.all([
      getJson(path),
      getBytes(`${path}/curves`),
      getJson(`${path}/coding`),
    ]);
    const result = new Result(key, about, curves);
    result.adopt(coding);
    return result;
  }

  constructor(key, { lanes, ...about }, curves) {
    Object.assign(this, { key, path: `videos/${key}`, ...about });
    const { length } = this;
    /** Frame i is shown from edge i until edge i + 1. */
    this.edges = new Float64Array(curves, 0, length + 1);
    this.duration = this.edges[length];
    const curve = (index) => new Uint8Array(curves, this.edges.byteLength + index * length, length);
    this.lanes = lanes.map(
      (lane, i) => new Lane({ ...lane, length, score: curve(2 * i), intensity: curve(2 * i + 1) }),
    );
    this.faces = [...new Set(lanes.map((lane) => lane.face))];
  }

  lanesOf(face) {
    return this.lanes.filter((lane) => lane.face === face);
  }

  /** The lane of a face and an AU. One that the model lacks is made on first use. */
  lane(face, au) {
    const own = this.lanesOf(face);
    let lane = own.find((other) => other.au === au);
    if (!lane) {
      const all = [[0, this.length - 1]];
      const unseen = own.reduce((rest, it) => subtract(rest, subtract(all, it.unseen)), all);
      this.lanes.push((lane = new Lane({ face, au, length: this.length, unseen })));
    }
    return lane;
  }

  /** Show what the files hold. Returns the changes that this takes. */
  adopt({ version, lanes }) {
    const stored = new Map(lanes.map((own) => [this.lane(own.face, own.au), own]));
    this.version = version;
    return this.lanes.flatMap((lane) => {
      const change = lane.changeTo(stored.get(lane) ?? { annotations: [], marks: [] });
      if (isEmpty(change)) return [];
      lane.apply(change);
      return lane.isCombined ? [] : [change];
    });
  }

  async loadModelEvents() {
    const { lanes } = await getJson(`${this.path}/model-events`);
    for (const { face, au, events } of lanes) this.lane(face, au).model = events;
  }

  /** The frame that is shown at a time. */
  frameAt(seconds) {
    let [low, high] = [0, this.length - 1];
    while (low < high) {
      const middle = (low + high + 1) >> 1;
      if (this.edges[middle] <= seconds) low = middle;
      else high = middle - 1;
    }
    return low;
  }

  /** The boundary between frames that is nearest to a time, from 0 to `length`. */
  edgeAt(seconds) {
    const frame = this.frameAt(seconds);
    return frame + (2 * seconds > this.edges[frame] + this.edges[frame + 1]);
  }

  /** The frame some seconds from another, and at least one frame from it if there is room. */
  frameAfter(frame, seconds) {
    const other = this.frameAt(this.edges[frame] + seconds + 1e-4);
    return clamp(other === frame ? frame + Math.sign(seconds) : other, 0, this.length - 1);
  }
}
