// Everything that a key or a button can do. The list of keys in the page is made from this too.
// `run(editor, app)` may return a message, and `can(editor, app)` says whether it applies now.

import { MOMENTS, SCALES, isEvent, momentsOf } from "./annotations.js";
import * as edits from "./edits.js";
import { clock } from "./format.js";
import { covers, subtract, union } from "./spans.js";

const SPEEDS = [0.1, 0.25, 0.5, 1, 2];
const NEW_EVENT_S = 0.3;
const ZOOM = 1.6;

const isEditable = (editor) => !editor.lane.isCombined;
const hasSelection = (editor) => isEditable(editor) && editor.selected;
const hasEvent = (editor) => hasSelection(editor) && isEvent(editor.selected);
const neighbour = (items, own, step) => items[items.indexOf(own) + step] ?? own;
const cycled = (items, own) => items[(items.indexOf(own) + 1) % items.length];

/** The item after the selection, or else after the playhead. A `step` of -1 looks back. */
function following({ selected, range, frame, isLooping }, items, step) {
  const [start, end] = range ?? (selected ? [selected.start, selected.end] : [Infinity, Infinity]);
  const isHere = start < Infinity && (isLooping || (start <= frame && frame <= end));
  if (step < 0) return items.findLast((item) => item.start < (isHere ? start : frame));
  return items.find((item) => (isHere ? item.start > start : item.start >= frame));
}

function visitEvent(editor, step) {
  const event = following(editor, editor.lane.events, step);
  if (!event) return `${editor.lane.au} has no ${step > 0 ? "later" : "earlier"} event.`;
  editor.visit(event);
}

/** After a lane's last doubt comes the next lane's first. */
function visitDoubt(editor, step) {
  if (!editor.lane.model) return "The model's events are still being read.";
  const lanes = step > 0 ? editor.lanes : editor.lanes.reverse();
  for (const lane of lanes.slice(lanes.indexOf(editor.lane))) {
    const { doubts } = lane;
    const doubt =
      lane === editor.lane ? following(editor, doubts, step) : doubts.at(step > 0 ? 0 : -1);
    if (doubt) {
      editor.chooseLane(lane);
      return editor.visit(doubt.event, doubt);
    }
  }
  return `Nothing is doubtful ${step > 0 ? "after" : "before"} this.`;
}

function toggleLoop(editor) {
  editor.isLooping = !editor.isLooping;
  if (editor.isLooping) editor.player.play();
  else editor.player.pause();
}

function addEvent(editor) {
  const { result, frame, range } = editor;
  const span = range ?? [-NEW_EVENT_S, NEW_EVENT_S].map((step) => result.frameAfter(frame, step));
  const middle = range ? (range[0] + range[1]) >> 1 : frame;
  editor.edit("add an event", edits.addEvent(editor.lane, middle, span));
  editor.range = null;
}

function remove(editor) {
  const { lane, selected, result } = editor;
  editor.edit("delete", edits.remove(lane, selected));
  const what = isEvent(selected) ? "event" : "unknown stretch";
  return `Deleted the ${what} of ${lane.au} at ${clock(result.edges[selected.start])}.`;
}

function markUnknown(editor) {
  const { range, selected } = editor;
  if (!range && !selected) return "First choose a stretch: drag over it, or press I and O.";
  const span = range ?? [selected.start, selected.end];
  editor.edit("mark as unknown", edits.markUnknown(editor.lane, span));
  editor.range = null;
}

function setMoment(editor, moment) {
  const { lane, selected, frame } = editor;
  const next = edits.moved(lane, selected, moment, frame);
  editor.edit(`set the ${MOMENTS[moment].toLowerCase()}`, edits.update(lane, selected, next));
  if (momentsOf(next)[moment] !== frame) return "It stops at its neighbour.";
}

function setLevel(editor, level) {
  const { lane, selected } = editor;
  editor.edit("set the level", edits.update(lane, selected, { ...selected, level }));
}

/** Mark a stretch as reviewed, or take the mark off if all of it has one. */
function toggleReviewed(editor, span) {
  const { marks } = editor.lane;
  const next = covers(marks, ...span) ? subtract(marks, [span]) : union(marks, [span]);
  editor.edit("change what is reviewed", { marks: next });
  editor.range = null;
}

function restore(editor, app) {
  const { lane } = editor;
  const change = editor.edit("bring back the model's events", edits.restore(lane));
  if (!change) return `${lane.au} has the model's events already.`;
  app.offerTakeBack(`${lane.au} has the model's events again, and no marks.`, [change]);
}

function nextFace(editor) {
  const { result, lane } = editor;
  const lanes = result.lanesOf(cycled(result.faces, lane.face));
  editor.chooseLane(lanes.find((other) => other.au === lane.au) ?? lanes[0]);
}

const zoom = (factor) => (editor) => {
  const seconds = editor.result.edges[editor.frame];
  editor.view.reveal(seconds);
  editor.view.zoom(factor, seconds);
};
const stepLane = (step) => (editor) =>
  editor.chooseLane(neighbour(editor.lanes, editor.lane, step));
const stepSeconds = (step) => (editor) =>
  editor.stepTo(editor.result.frameAfter(editor.frame, step));
const stepSpeed = (step) => (_, app) => {
  app.settings.speed = neighbour(SPEEDS, app.settings.speed, step);
};
const command = (id, keys, title, run, can = () => true) => ({ id, keys, title, run, can });

const watching = [
  command("play", ["Space"], "Play or pause", ({ player }) =>
    player.isPlaying ? player.pause() : player.play(),
  ),
  command("back", ["ArrowLeft"], "A frame back", (e) => e.stepTo(e.frame - 1)),
  command("forward", ["ArrowRight"], "A frame forward", (e) => e.stepTo(e.frame + 1)),
  command("second-back", ["Shift+ArrowLeft"], "A second back", stepSeconds(-1)),
  command("second-forward", ["Shift+ArrowRight"], "A second forward", stepSeconds(1)),
  command("first", ["Home"], "The first frame", (e) => e.stepTo(0)),
  command("last", ["End"], "The last frame", (e) => e.stepTo(e.result.length - 1)),
  command("slower", [","], "Slower", stepSpeed(-1)),
  command("faster", ["."], "Faster", stepSpeed(1)),
  command("loop", ["L"], "Loop the event", toggleLoop, (e) => e.isLooping || e.selected || e.range),
  command(
    "mute",
    ["M"],
    "Sound on or off",
    (_, { settings }) => (settings.isMuted = !settings.isMuted),
    (e) => e.result.hasSound,
  ),
  command("zoom-in", ["+", "="], "Zoom in", zoom(ZOOM)),
  command("zoom-out", ["-"], "Zoom out", zoom(1 / ZOOM)),
  command("zoom-all", ["Z"], "Show the whole video", zoom(0)),
];

const finding = [
  command("next", ["N"], "The next event", (e) => visitEvent(e, 1)),
  command("previous", ["Shift+N"], "The previous event", (e) => visitEvent(e, -1)),
  command("next-doubt", ["D"], "The next doubtful place", (e) => visitDoubt(e, 1)),
  command("previous-doubt", ["Shift+D"], "The previous doubtful place", (e) => visitDoubt(e, -1)),
  ...[..."QWER"].map((key, moment) =>
    command(
      `go-${moment}`,
      [`Shift+${key}`],
      `Go to the ${MOMENTS[moment].toLowerCase()}`,
      (e) => e.stepTo(momentsOf(e.selected)[moment]),
      (e) => e.selected && momentsOf(e.selected)[moment] !== null,
    ),
  ),
  command("up", ["ArrowUp"], "The AU above", stepLane(-1)),
  command("down", ["ArrowDown"], "The AU below", stepLane(1)),
  command("face", ["F"], "The next face", nextFace, (e) => e.result.faces.length > 1),
  command("next-video", ["PageDown", "]"], "The next video", (_, app) => app.stepVideo(1)),
  command("previous-video", ["PageUp", "["], "The previous video", (_, app) => app.stepVideo(-1)),
];

const correcting = [
  ...[..."QWER"].map((key, moment) =>
    command(
      `set-${moment}`,
      [key],
      `Set the ${MOMENTS[moment].toLowerCase()} here`,
      (e) => setMoment(e, moment),
      moment === 0 || moment === 3 ? hasSelection : hasEvent,
    ),
  ),
  command("add", ["A"], "Add an event", addEvent, isEditable),
  command(
    "split",
    ["S"],
    "Split it here",
    (e) => e.edit("split", edits.split(e.lane, e.selected, e.frame)),
    hasSelection,
  ),
  command("delete", ["Delete", "Backspace"], "Delete it", remove, hasSelection),
  ...[1, 2, 3, 4, 5].map((step) => ({
    ...command(
      `level-${step}`,
      [`${step}`],
      "Set its level",
      (e) => setLevel(e, e.scale[step - 1]),
      (e) => hasEvent(e) && step <= e.scale.length,
    ),
    listedAs: step === 1 && "1 … 5",
  })),
  command("level-0", ["0"], "Clear its level", (e) => setLevel(e, 0), hasEvent),
  command("scale", ["G"], "Three levels, or grades A to E", (e) => {
    e.scale = cycled(Object.values(SCALES), e.scale);
  }),
  command("code", ["C"], "Code another AU", (_, app) => app.askForAu()),
  command(
    "undo",
    ["Ctrl+Z"],
    "Undo",
    (e) => `Undone: ${e.undo()}.`,
    (e) => e.history.undoable.length,
  ),
  command(
    "redo",
    ["Ctrl+Shift+Z", "Ctrl+Y"],
    "Redo",
    (e) => `Redone: ${e.redo()}.`,
    (e) => e.history.redoable.length,
  ),
];

const marking = [
  command("in", ["I"], "Start a stretch here", (e) => {
    e.range = [e.frame, Math.max(e.range?.[1] ?? 0, e.frame)];
  }),
  command("out", ["O"], "End the stretch here", (e) => {
    e.range = [Math.min(e.range?.[0] ?? Infinity, e.frame), e.frame];
  }),
  command("deselect", ["Escape"], "Select nothing", (e) => {
    [e.selected, e.range, e.isLooping] = [null, null, false];
  }),
  command("unknown", ["U"], "Mark the stretch unknown", markUnknown, isEditable),
  command(
    "reviewed",
    ["V"],
    "This AU is reviewed, or is not",
    (e) => toggleReviewed(e, [0, e.result.length - 1]),
    isEditable,
  ),
  command(
    "reviewed-to-here",
    ["T"],
    "It is reviewed up to here",
    (e) => e.edit("change what is reviewed", { marks: union(e.lane.marks, [[0, e.frame]]) }),
    isEditable,
  ),
  command(
    "reviewed-range",
    ["Shift+T"],
    "The stretch is reviewed, or is not",
    (e) => toggleReviewed(e, e.range),
    (e) => isEditable(e) && e.range,
  ),
  command(
    "restore",
    ["Shift+B"],
    "Back to the model's events",
    restore,
    (e) => isEditable(e) && e.lane.model,
  ),
];

export const GROUPS = { Watch: watching, Find: finding, Correct: correcting, Mark: marking };
export const COMMANDS = new Map(
  Object.values(GROUPS)
    .flat()
    .map((own) => [own.id, own]),
);
