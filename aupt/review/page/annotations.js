// Events and unknown stretches: {kind, start, end, apex, level, notes}, as in changes.py.
// None is ever changed in place, so a painter can tell by identity what it has drawn already.

import { clamp } from "./spans.js";

export const MOMENTS = ["Start", "Apex start", "Apex end", "End"];
export const LEVELS = ["", "A", "B", "C", "D", "E", "low", "medium", "high"];
export const SCALES = { words: [6, 7, 8], letters: [1, 2, 3, 4, 5] };

export const annotation = (kind, start, end, apex = null) => ({
  kind,
  start,
  end,
  apex,
  level: 0,
  notes: [],
});

export const isEvent = (item) => item.kind === "event";
export const isUnknown = (item) => item.kind === "unknown";
export const overlaps = (item, first, last) => item.start <= last && first <= item.end;
export const inOrder = (items) => [...items].sort((a, b) => a.start - b.start || a.end - b.end);

/** Equal for two annotations that a coder would call the same, whatever their notes. */
export const shapeOf = (item) => `${item.kind} ${momentsOf(item)} ${item.level}`;
export const keyOf = (item) => shapeOf(item) + JSON.stringify(item.notes);

/** The frames of the four moments. Without phases, the two of the apex are null. */
export const momentsOf = (item) => [item.start, ...(item.apex ?? [null, null]), item.end];

/** The phases that have frames, as [name, first, last]. */
export function phasesOf({ start, apex, end }) {
  if (!apex) return [["active", start, end]];
  const phases = [
    ["onset", start, apex[0] - 1],
    ["apex", ...apex],
    ["offset", apex[1] + 1, end],
  ];
  return phases.filter(([, first, last]) => first <= last);
}

/** Move one moment, and push along those that it passes. */
export function withMoment(item, moment, frame) {
  const [start, first, last, end] = momentsOf(item).map((own, index) => {
    if (index === moment) return frame;
    return (index < moment ? Math.min : Math.max)(own ?? frame, frame);
  });
  const hasApex = item.apex || moment === 1 || moment === 2;
  return { ...item, start, end, apex: hasApex ? [first, last] : null };
}

/** The part of an annotation from `start` to `end`. */
export function cutTo(item, start, end) {
  return { ...item, start, end, apex: item.apex?.map((own) => clamp(own, start, end)) ?? null };
}

/** The items of `items` that `others` lacks. */
export function difference(items, others, identify = keyOf) {
  const known = new Set(others.map(identify));
  return items.filter((item) => !known.has(identify(item)));
}
