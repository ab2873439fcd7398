// What the mouse does in the timeline.

import { MOMENTS, momentsOf, overlaps } from "./annotations.js";
import { drag } from "./dom.js";
import * as edits from "./edits.js";
import { handlesOf } from "./paint.js";

const REACH_PX = 6;
const CLICK_PX = 3;
const NARROWEST_PX = 18;

const xOf = (event) => event.clientX - event.currentTarget.getBoundingClientRect().left;

/** The handle under the pointer, as {item, moment}. A narrow event must be selected first. */
function handleAt(event, editor, lane) {
  const { result, view, selected } = editor;
  const { top, height } = event.currentTarget.getBoundingClientRect();
  const [x, y] = [xOf(event), event.clientY - top];
  const [first, last] = [x - REACH_PX, x + REACH_PX].map((at) => result.frameAt(view.seconds(at)));
  const near = lane.isCombined ? [] : lane.annotations.filter((it) => overlaps(it, first, last));
  const handles = near.flatMap((item) => {
    const own = handlesOf(item, result, view, height);
    if (item !== selected && own.at(-1).x - own[0].x < NARROWEST_PX) return [];
    const favour = item === selected ? REACH_PX : 0;
    return own
      .filter((handle) => Math.abs(handle.x - x) <= REACH_PX)
      .map((it) => ({ ...it, item, distance: Math.hypot(it.x - x, (it.y - y) / 3) - favour }));
  });
  return handles.sort((a, b) => a.distance - b.distance)[0];
}

export function hoverLane(event, editor, lane) {
  if (event.buttons) return;
  const handle = handleAt(event, editor, lane);
  event.currentTarget.style.cursor = handle ? "ew-resize" : "";
  event.currentTarget.title = handle ? MOMENTS[handle.moment] : "";
}

/** A press selects. Dragging from a handle moves a moment, and from elsewhere chooses a stretch. */
export function pressLane(down, app, lane) {
  const { editor } = app;
  const { result, view, player } = editor;
  const handle = handleAt(down, editor, lane);
  const [from, pressed] = [xOf(down), result.frameAt(view.seconds(xOf(down)))];
  const under = lane.annotations.findLast((item) => overlaps(item, pressed, pressed));
  editor.chooseLane(lane);
  player.seek(pressed);
  player.pause();
  [editor.selected, editor.range] = [handle?.item ?? under ?? null, null];

  let isDragging = false;
  const onMove = (event) => {
    isDragging ||= Math.abs(xOf(event) - from) >= CLICK_PX;
    if (!isDragging) return;
    const x = xOf(event);
    if (x < 0 || x > view.width) view.moveTo(view.start + Math.sign(x) * view.span * 0.02);
    if (handle) {
      const frame = result.edgeAt(view.seconds(handle.x + x - from)) - (handle.moment > 1);
      editor.draft = edits.moved(lane, handle.item, handle.moment, frame);
      player.seek(momentsOf(editor.draft)[handle.moment]);
    } else {
      player.seek(result.frameAt(view.seconds(x)));
      editor.selected = null;
      editor.range = [Math.min(pressed, player.frame), Math.max(pressed, player.frame)];
    }
  };
  drag(down, onMove, (isCancelled) => {
    const { draft } = editor;
    editor.draft = null;
    app.attempt(() => {
      if (!draft || isCancelled) return;
      const label = `move the ${MOMENTS[handle.moment].toLowerCase()}`;
      editor.edit(label, edits.update(lane, handle.item, draft));
    });
  });
}

export function pressRuler(down, { result, view, player }) {
  const scrub = (event) => player.seek(result.frameAt(view.seconds(xOf(event))));
  player.pause();
  scrub(down);
  drag(down, scrub);
}

export function pressOverview(down, { result, view, player }) {
  const jump = (event) => {
    const seconds = (xOf(event) / view.width) * view.duration;
    view.moveTo(seconds - view.span / 2);
    player.seek(result.frameAt(seconds));
  };
  jump(down);
  drag(down, jump);
}

/** Sideways scrolls, and pinching or Ctrl zooms. So does the plain wheel if `mayZoom`. */
export function turnWheel(event, view, left, mayZoom) {
  const [across, along] = event.shiftKey
    ? [event.deltaX + event.deltaY, 0]
    : [event.deltaX, event.deltaY];
  if (Math.abs(across) > Math.abs(along)) {
    view.moveTo(view.seconds(across));
  } else if (event.ctrlKey || event.metaKey || mayZoom) {
    const amount = Math.sign(along) * Math.min(Math.abs(along), 25);
    view.zoom(Math.exp(-amount / 100), view.seconds(event.clientX - left));
  } else {
    return;
  }
  event.preventDefault();
}
