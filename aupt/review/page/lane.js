// One AU of one face: the model's curves, and the events and marks as they stand.

import { difference, inOrder, isEvent, keyOf, shapeOf } from "./annotations.js";
import { covers, frameCount, runsWhere, subtract, union } from "./spans.js";

/** A curve's byte for 1.0. The one above it means "not observed". */
export const FULL = 254;
const SURE = 0.9;
const NEAR_MISS = 0.4;
const SHORTEST_MISS = 3;

export class Lane {
  annotations = [];
  marks = [];
  /** The model's own events, or null until they are loaded. */
  model = null;
  #findings = {};

  /** An AU that the model lacks has no `score` and no `intensity`. */
  constructor({ face, au, isCombined = false, length, unseen, score = null, intensity = null }) {
    Object.assign(this, { face, au, isCombined, length, score });
    // Some programs tell only whether an AU is present.
    this.intensity = intensity?.some((value) => value <= FULL) ? intensity : null;
    this.unseen = unseen ?? runsWhere(length, (frame) => score[frame] > FULL);
    if (!score) this.model = [];
  }

  get events() {
    return this.annotations.filter(isEvent);
  }

  get reviewedShare() {
    return frameCount(this.marks) / this.length;
  }

  /** The change that leads to `next`, as the server takes it. */
  changeTo({ annotations = this.annotations, marks = this.marks }) {
    return {
      face: this.face,
      au: this.au,
      remove: difference(this.annotations, annotations),
      add: difference(annotations, this.annotations),
      unmark: subtract(this.marks, marks),
      mark: subtract(marks, this.marks),
    };
  }

  /** Whether all that a change removes is here, and there is room for the events that it adds. */
  fits({ remove, add }) {
    const events = inOrder([...difference(this.events, remove), ...add.filter(isEvent)]);
    const areApart = events.every((event, index) => !index || events[index - 1].end < event.start);
    return areApart && !difference(remove, this.annotations).length;
  }

  apply({ remove, add, unmark, mark }) {
    this.annotations = inOrder([...difference(this.annotations, remove), ...add]);
    this.marks = union(subtract(this.marks, unmark), mark);
  }

  /** The lane's own annotation that equals `item`, if there is one. */
  find(item) {
    return this.annotations.find((own) => own.start === item.start && keyOf(own) === keyOf(item));
  }

  peakScore({ start, end }) {
    const observed = this.score?.subarray(start, end + 1).filter((value) => value <= FULL);
    return observed?.length ? observed.reduce((a, b) => Math.max(a, b)) / FULL : null;
  }

  /** The model's events that were changed or deleted. */
  get overruled() {
    return this.#found().overruled;
  }

  /** Where the model was unsure and nobody has decided yet, as {start, end, event}. */
  get doubts() {
    return this.#found().doubts;
  }

  #found() {
    const { annotations, marks, model } = this;
    const old = this.#findings;
    if (old.annotations !== annotations || old.marks !== marks || old.model !== model) {
      const overruled = difference(model ?? [], annotations, shapeOf);
      const doubts = model && this.score && !this.isCombined ? this.#doubts() : [];
      this.#findings = { annotations, marks, model, overruled, doubts };
    }
    return this.#findings;
  }

  #doubts() {
    const untouched = new Set(this.model.map(shapeOf));
    const weak = this.annotations
      .filter((event) => untouched.has(shapeOf(event)) && this.peakScore(event) < SURE)
      .map((event) => ({ start: event.start, end: event.end, event }));
    const taken = new Uint8Array(this.length);
    for (const { start, end } of [...this.annotations, ...this.model])
      taken.fill(1, start, end + 1);
    const isHigh = (frame) => this.score[frame] >= NEAR_MISS * FULL && this.score[frame] <= FULL;
    const missed = runsWhere(this.length, isHigh)
      .filter(([a, b]) => b - a + 1 >= SHORTEST_MISS && !taken.subarray(a, b + 1).includes(1))
      .map(([start, end]) => ({ start, end, event: null }));
    return inOrder([...weak, ...missed]).filter((it) => !covers(this.marks, it.start, it.end));
  }
}

export const inverse = ({ face, au, remove, add, unmark, mark }) => ({
  face,
  au,
  remove: add,
  add: remove,
  unmark: mark,
  mark: unmark,
});

export const isEmpty = ({ remove, add, unmark, mark }) =>
  [remove, add, unmark, mark].every((items) => !items.length);
