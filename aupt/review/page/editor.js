// The state of the open video: what is selected, and the history of its edits.

import { SCALES, overlaps } from "./annotations.js";
import { Refusal } from "./edits.js";
import { inverse, isEmpty } from "./lane.js";
import { Player } from "./player.js";
import { Viewport } from "./viewport.js";

const LOOP_MARGIN_S = 0.3;

export class Editor {
  /** The annotation that edits apply to, in the current lane. */
  selected = null;
  /** A chosen stretch of frames, [first, last]. */
  range = null;
  /** What the selected annotation would become if the drag ended now. */
  draft = null;
  isLooping = false;

  /**
   * `history` has the `undoable` and the `redoable` steps, each {label, frame, changes}.
   * `save(change)` sends a change on its way, and `onChange()` asks for a repaint.
   */
  constructor(result, settings, history, save, onChange) {
    Object.assign(this, { result, history, save, onChange });
    this.view = new Viewport(result);
    const loop = () => (this.isLooping ? this.#loop() : null);
    this.player = new Player(result, settings, loop, () => this.#onPlayhead());
    const levels = result.lanes.flatMap((lane) => lane.annotations.map((item) => item.level));
    this.scale = SCALES.letters.includes(levels.find(Boolean)) ? SCALES.letters : SCALES.words;
  }

  get frame() {
    return this.player.frame;
  }

  get lanes() {
    return this.result.lanesOf(this.lane.face);
  }

  chooseLane(lane) {
    if (lane === this.lane) return;
    this.lane = lane;
    this.selected = this.#underPlayhead();
    this.player.showFace(lane.face);
  }

  /** Stop at a frame. Stepping out of an event keeps it selected, so its ends can be set there. */
  stepTo(frame) {
    this.player.seek(frame);
    this.player.pause();
    this.view.reveal(this.result.edges[this.frame]);
    this.view.include(this.result.edges[this.frame]);
    if (!this.selected || !overlaps(this.selected, this.frame, this.frame)) {
      this.selected = this.#underPlayhead() ?? this.selected;
    }
  }

  /** Go to an annotation, or with `item` null to a stretch without one. */
  visit(item, { start, end } = item) {
    [this.selected, this.range] = item ? [item, null] : [null, [start, end]];
    const frame = item?.apex?.[0] ?? (start + end) >> 1;
    const { edges } = this.result;
    const loop = this.isLooping && this.player.isPlaying && this.#loop();
    this.player.seek(loop ? loop[0] : frame);
    if (!loop) this.player.pause();
    this.view.reveal(edges[start], edges[end + 1], edges[frame]);
  }

  /** Make an edit of the current lane, from edits.js. Returns the change, if there is any. */
  edit(label, { select = this.selected, ...next }) {
    if (this.lane.isCombined) throw new Refusal(`${this.lane.au} follows its parts. Change those.`);
    const change = this.lane.changeTo(next);
    if (!isEmpty(change)) this.perform(label, [change]);
    this.selected = (select && this.lane.find(select)) ?? null;
    return isEmpty(change) ? null : change;
  }

  /** Make changes as one step that can be undone. */
  perform(label, changes) {
    this.#apply(changes);
    this.history.undoable.push({ label, frame: this.frame, changes });
    this.history.redoable = [];
  }

  undo() {
    return this.#replay(this.history.undoable, this.history.redoable);
  }

  redo() {
    return this.#replay(this.history.redoable, this.history.undoable);
  }

  /** Show what the files hold. Returns the changes that this tab did not make. */
  adopt(coding) {
    const changes = this.result.adopt(coding);
    this.#reselect();
    return changes;
  }

  #replay(from, to) {
    const step = from.at(-1);
    const changes = step.changes.map(inverse);
    // A step that can never be made again would block all before it.
    if (!this.#fits(changes)) from.pop();
    this.#apply(changes);
    to.push({ ...from.pop(), changes });
    const { face, au, add } = changes[0];
    const lane = this.result.lane(face, au);
    this.chooseLane(lane);
    this.stepTo(step.frame);
    if (add.length === 1) this.selected = lane.find(add[0]);
    return step.label;
  }

  #fits(changes) {
    return changes.every((change) => this.result.lane(change.face, change.au).fits(change));
  }

  #apply(changes) {
    if (!this.#fits(changes)) {
      throw new Refusal("Those events have since been changed in another tab or program.");
    }
    for (const change of changes) {
      this.save({ prediction: this.result.prediction, ...change });
      this.result.version = "";
      this.result.lane(change.face, change.au).apply(change);
    }
    this.#reselect();
  }

  #reselect() {
    this.selected = (this.selected && this.lane.find(this.selected)) ?? null;
  }

  #underPlayhead() {
    return this.lane.annotations.findLast((item) => overlaps(item, this.frame, this.frame)) ?? null;
  }

  #loop() {
    if (this.range) return this.range;
    if (!this.selected) return null;
    const { start, end } = this.selected;
    return [
      this.result.frameAfter(start, -LOOP_MARGIN_S),
      this.result.frameAfter(end, LOOP_MARGIN_S),
    ];
  }

  #onPlayhead() {
    if (this.player.isPlaying) {
      this.view.follow(this.result.edges[this.frame]);
      if (!this.isLooping) this.selected = this.#underPlayhead() ?? this.selected;
    }
    this.onChange();
  }
}
