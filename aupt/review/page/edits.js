// The ways to edit a lane. Each returns the lane's next {annotations, marks}, and what to
// `select`, and changes nothing itself.

import {
  annotation,
  cutTo,
  difference,
  isEvent,
  isUnknown,
  overlaps,
  phasesOf,
  shapeOf,
  withMoment,
} from "./annotations.js";
import { clamp, subtract } from "./spans.js";

/** An edit that cannot be made. Its message says what to do instead. */
export class Refusal extends Error {}

const replaced = (lane, old, ...items) => ({
  annotations: [...lane.annotations.filter((item) => item !== old), ...items],
  select: items.at(-1) ?? null,
});

/** The frames that an annotation may take up before it meets a neighbour. */
function room(lane, item) {
  let [first, last] = [0, lane.length - 1];
  for (const other of lane.annotations) {
    if (other.end < item.start) first = Math.max(first, other.end + 1);
    if (other.start > item.end) last = Math.min(last, other.start - 1);
  }
  return [first, last];
}

export const moved = (lane, item, moment, frame) =>
  withMoment(item, moment, clamp(frame, ...room(lane, item)));

export const update = (lane, item, next) => replaced(lane, item, next);

export const remove = (lane, item) => replaced(lane, item);

/** Add an event in the free frames of [first, last] around `frame`. Its middle third is the apex. */
export function addEvent(lane, frame, [first, last]) {
  if (lane.annotations.some((item) => overlaps(item, frame, frame))) {
    throw new Refusal("A new event needs frames that are free. Move the playhead, or split.");
  }
  const [low, high] = room(lane, { start: frame, end: frame });
  const [start, end] = [Math.max(first, low), Math.min(last, high)];
  const third = Math.floor((end - start + 1) / 3);
  return replaced(lane, null, annotation("event", start, end, [start + third, end - third]));
}

/** Split an annotation so that its second part starts at `frame`. */
export function split(lane, item, frame) {
  if (frame <= item.start || frame > item.end) {
    throw new Refusal("Put the playhead inside the event, where its second part should start.");
  }
  return replaced(lane, item, cutTo(item, item.start, frame - 1), cutTo(item, frame, item.end));
}

/** Mark a stretch as unknown. Events give way, unless they go on through it in a known phase. */
export function markUnknown(lane, [first, last]) {
  const joined = lane.annotations.filter(
    (it) => isUnknown(it) && overlaps(it, first - 1, last + 1),
  );
  const start = Math.min(first, ...joined.map((item) => item.start));
  const end = Math.max(last, ...joined.map((item) => item.end));
  const notes = [...new Map(joined.flatMap((item) => item.notes))];
  const unknown = { ...annotation("unknown", start, end), notes };
  const rest = difference(lane.annotations, joined).flatMap((item) => {
    if (!isEvent(item) || !overlaps(item, start, end)) return [item];
    const parts = subtract([[item.start, item.end]], [[start, end]]);
    const hidesPhase = phasesOf(item).some(([, a, b]) => start <= a && b <= end);
    return parts.length === 2 && !hidesPhase ? [item] : parts.map((part) => cutTo(item, ...part));
  });
  return { annotations: [...rest, unknown], select: unknown };
}

/** Bring back the model's events. Nobody has reviewed those, so the marks go. */
export function restore(lane) {
  const present = new Map(lane.annotations.map((item) => [shapeOf(item), item]));
  const annotations = lane.model.map((event) => present.get(shapeOf(event)) ?? event);
  return { annotations, marks: [], select: null };
}
