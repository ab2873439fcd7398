// The stretch of time that the timeline shows.

import { clamp } from "./spans.js";

const FIRST_SPAN_S = 20;
const FEWEST_FRAMES = 12;
const MARGIN = 0.05;

export class Viewport {
  start = 0;
  /** In CSS pixels. */
  width = 1;

  constructor({ duration, length }) {
    this.duration = duration;
    this.shortest = duration * Math.min(FEWEST_FRAMES / length, 1);
    this.span = clamp(FIRST_SPAN_S, this.shortest, duration);
  }

  get end() {
    return this.start + this.span;
  }

  x(seconds) {
    return ((seconds - this.start) / this.span) * this.width;
  }

  seconds(x) {
    return this.start + (x / this.width) * this.span;
  }

  moveTo(start) {
    this.start = clamp(start, 0, this.duration - this.span);
  }

  /** Zoom in by a factor, and keep the time `around` in its place. */
  zoom(factor, around) {
    const share = (around - this.start) / this.span;
    this.span = clamp(this.span / factor, this.shortest, this.duration);
    this.moveTo(around - share * this.span);
  }

  /** Scroll as little as shows a time. */
  include(seconds) {
    const margin = MARGIN * this.span;
    this.moveTo(clamp(this.start, seconds + margin - this.span, seconds - margin));
  }

  /** Centre a stretch if it is not in view. Of one that is too long, show the time `focus`. */
  reveal(from, to = from, focus = from) {
    if (to - from > this.span) [from, to] = [focus, focus];
    if (from < this.start || to > this.end) this.moveTo((from + to - this.span) / 2);
  }

  /** Turn the page if a running playhead has left it. */
  follow(seconds) {
    if (seconds < this.start || seconds > this.end) this.moveTo(seconds - MARGIN * this.span);
  }
}
