// Drawing the timeline's canvases: a lane, the ruler and the overview.

import { LEVELS, isEvent, isUnknown, momentsOf, overlaps, phasesOf } from "./annotations.js";
import { clock } from "./format.js";
import { FULL } from "./lane.js";

const style = getComputedStyle(document.documentElement);
const NAMES = "onset apex offset active text dim line curve area accent reviewed doubt panel font";
const THEME = Object.fromEntries(
  NAMES.split(" ").map((it) => [it, style.getPropertyValue(`--${it}`)]),
);
const STEPS_S = [
  0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600,
];
const LABEL_PX = 80;
const FRAMES_PER_PIXEL = 3;
const TOP = 4;
const BOTTOM = 5;

/** Clear a canvas, at the screen's resolution, and return its context in CSS pixels. */
function begin(canvas, width, height) {
  const size = [width, height].map((side) => Math.round(side * devicePixelRatio));
  if (canvas.width !== size[0] || canvas.height !== size[1]) [canvas.width, canvas.height] = size;
  const context = canvas.getContext("2d");
  context.reset();
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = `10.5px ${THEME.font}`;
  return context;
}

function fill(context, colour, alpha, ...box) {
  Object.assign(context, { fillStyle: colour, globalAlpha: alpha }).fillRect(...box);
}

function stroke(context, colour, alpha, lineWidth, path, dashes = []) {
  context.setLineDash(dashes);
  Object.assign(context, { strokeStyle: colour, globalAlpha: alpha, lineWidth }).stroke(path);
}

/** Where an annotation's moments are grabbed: its ends at the bottom, its apex at the top. */
export function handlesOf(item, { edges }, view, height) {
  return momentsOf(item).flatMap((frame, moment) => {
    if (frame === null) return [];
    const y = moment === 0 || moment === 3 ? height - BOTTOM - 1 : TOP + 1;
    return [{ moment, x: view.x(edges[frame + (moment > 1)]), y }];
  });
}

/** A curve's line, and the area under it. Where a pixel has several frames, it shows the highest. */
function curve(values, result, view, height) {
  const [line, area, floor] = [new Path2D(), new Path2D(), height - BOTTOM];
  const last = Math.min(result.frameAt(view.end) + 1, result.length - 1);
  let points = [];
  const finish = () => {
    if (!points.length) return;
    line.moveTo(...points[0]);
    area.moveTo(points[0][0], floor);
    for (const [x, y] of points) for (const path of [line, area]) path.lineTo(x, y);
    area.lineTo(points.at(-1)[0], floor);
    points = [];
  };
  for (let frame = Math.max(result.frameAt(view.start) - 1, 0); frame <= last;) {
    const from = result.edges[frame];
    const until = from + view.span / view.width;
    let highest = -1;
    do {
      if (values[frame] <= FULL) highest = Math.max(highest, values[frame]);
    } while (++frame <= last && result.edges[frame] < until);
    if (highest < 0) finish();
    else
      points.push([
        view.x((from + result.edges[frame]) / 2),
        floor - (highest / FULL) * (floor - TOP),
      ]);
  }
  finish();
  return { line, area };
}

function hatch(context, [x, , width, height], colour, alpha) {
  const [left, right] = [Math.max(x, 0), Math.min(x + width, context.canvas.width)];
  fill(context, colour, alpha / 2.5, x, 0, width, height);
  if (width < 4) return;
  const lines = new Path2D();
  for (let at = left - ((left - x) % 7) - height; at < right; at += 7) {
    lines.moveTo(at, height);
    lines.lineTo(at + height, 0);
  }
  context.save();
  context.beginPath();
  context.rect(x, 0, width, height);
  context.clip();
  stroke(context, colour, alpha, 1, lines);
  context.restore();
}

/** `chosen` has the `selected` annotation, its `draft` and the `range`, in the current lane only. */
export function paintLane(canvas, height, lane, result, view, chosen) {
  const context = begin(canvas, view.width, height);
  const [first, last] = [result.frameAt(view.start), result.frameAt(view.end)];
  const inView = (items) => items.filter((item) => overlaps(item, first, last));
  const spansInView = (spans) => spans.filter(([a, b]) => a <= last && first <= b);
  const box = (a, b, y = TOP, tall = height - TOP - BOTTOM) => {
    const x = view.x(result.edges[a]);
    return [x, y, Math.max(view.x(result.edges[b + 1]) - x, 1), tall];
  };
  const shown = chosen.draft ?? chosen.selected;
  const items = inView(lane.annotations.map((item) => (item === chosen.selected ? shown : item)));
  const events = items.filter(isEvent);
  // From far away, the phases' colours would only blur into grey.
  const isNear = last - first < FRAMES_PER_PIXEL * view.width;
  const phases = events.flatMap(isNear ? phasesOf : ({ start, end }) => [["apex", start, end]]);
  const paintPhases = (operation, alpha) => {
    context.globalCompositeOperation = operation;
    for (const [phase, a, b] of phases) fill(context, THEME[phase], alpha, ...box(a, b));
  };

  // The area under the curve takes the phases' colours, and the rest goes behind it.
  const intensity = lane.intensity && curve(lane.intensity, result, view, height);
  if (intensity) Object.assign(context, { fillStyle: THEME.area }).fill(intensity.area);
  paintPhases(intensity ? "source-atop" : "source-over", 0.92);
  paintPhases("destination-over", 0.34);
  for (const span of spansInView(lane.unseen))
    hatch(context, box(...span, 0, height), THEME.dim, 0.3);
  for (const span of spansInView(lane.marks)) {
    fill(context, THEME.reviewed, 0.55, ...box(...span, height - 2, 2));
    fill(context, THEME.reviewed, 0.06, ...box(...span, 0, height));
  }
  for (const { x } of ticks(view)) fill(context, THEME.line, 0.55, x, 0, 1, height);
  context.globalCompositeOperation = "source-over";

  if (isNear) {
    if (intensity) stroke(context, THEME.curve, 0.8, 1, intensity.line);
    if (chosen.isCurrent && lane.score) {
      stroke(context, THEME.text, 0.55, 1, curve(lane.score, result, view, height).line, [2, 3]);
    }
    const outlines = new Path2D();
    for (const { start, end } of inView(lane.overruled)) outlines.rect(...box(start, end));
    stroke(context, THEME.dim, 0.9, 1, outlines, [4, 3]);
    for (const event of events) paintDetails(context, event, box, chosen.isCurrent);
  }
  for (const { start, end } of items.filter(isUnknown)) {
    hatch(context, box(start, end, 0, height), THEME.active, 0.75);
  }
  for (const { start, end } of inView(lane.doubts))
    fill(context, THEME.doubt, 1, ...box(start, end, 1, 2));
  if (chosen.range) {
    const [x, , width] = box(...chosen.range);
    fill(context, THEME.accent, 0.2, x, 0, width, height);
    for (const edge of [x, x + width - 1]) fill(context, THEME.accent, 1, edge, 0, 1, height);
  }
  if (shown) paintHandles(context, handlesOf(shown, result, view, height));
}

/** A seam that parts an event from the next, and its level. */
function paintDetails(context, { start, apex, end, level }, box, showsLevel) {
  const [x, y, width, height] = box(start, end);
  if (width > 6) fill(context, THEME.panel, 1, x + width - 0.5, y, 1, height);
  const [left, , room] = box(...(apex ?? [start, end]));
  if (showsLevel && room > context.measureText(LEVELS[level]).width + 12) {
    Object.assign(context, { fillStyle: THEME.text }).fillText(LEVELS[level], left + 7, y + 12);
  }
}

function paintHandles(context, handles) {
  const [outline, dots] = [new Path2D(), new Path2D()];
  for (const { x, y } of handles) {
    outline.lineTo(x, y);
    dots.moveTo(x + 4, y);
    dots.arc(x, y, 4, 0, 2 * Math.PI);
  }
  stroke(context, THEME.text, 1, 1.5, outline);
  Object.assign(context, { fillStyle: THEME.text }).fill(dots);
  stroke(context, THEME.panel, 1, 1.5, dots);
}

function ticks(view) {
  const step = STEPS_S.find((own) => (own / view.span) * view.width >= LABEL_PX) ?? view.span / 4;
  const digits = step < 0.1 ? 2 : step < 1 ? 1 : 0;
  const found = [];
  for (let count = Math.ceil(view.start / step); count * step <= view.end; count++) {
    found.push({ x: Math.round(view.x(count * step)), label: clock(count * step, digits) });
  }
  return found;
}

export function paintRuler(canvas, height, result, view) {
  const context = begin(canvas, view.width, height);
  const [first, last] = [result.frameAt(view.start), result.frameAt(view.end)];
  for (let frame = first; frame <= last && last - first < view.width / 5; frame++) {
    fill(context, THEME.dim, 0.45, Math.round(view.x(result.edges[frame])), height - 4, 1, 4);
  }
  for (const { x, label } of ticks(view)) {
    fill(context, THEME.dim, 0.7, x, 5, 1, height);
    Object.assign(context, { globalAlpha: 1 }).fillText(label, x + 5, 14);
  }
}

/** The whole of one lane in a strip. */
export function paintOverview(canvas, width, height, lane, { edges, duration }) {
  const context = begin(canvas, width, height);
  const bar = (colour, alpha, a, b, y, tall) => {
    const [from, to] = [edges[a], edges[b + 1]].map((time) => (time / duration) * width);
    fill(context, colour, alpha, from, y, Math.max(to - from, 1), tall);
  };
  for (const span of lane.unseen) bar(THEME.dim, 0.2, ...span, 0, height);
  for (const { start, end } of lane.events) bar(THEME.apex, 0.7, start, end, 3, height - 6);
  for (const span of lane.marks) bar(THEME.reviewed, 1, ...span, height - 2, 2);
}
