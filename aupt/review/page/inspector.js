// The panel beside the video: the current AU, and the selected event's moments and level.

import { LEVELS, isEvent, momentsOf } from "./annotations.js";
import { byId, setText } from "./dom.js";
import { clock, counted, percent } from "./format.js";

export function renderInspector(editor, app) {
  const { lane, result, scale } = editor;
  const item = editor.draft ?? editor.selected;
  setText(byId("au"), lane.au);
  setText(byId("au-name"), app.describe(lane.au));
  setText(byId("au-kind"), kindOf(lane, app.study.unchecked));
  setText(byId("about"), about(editor, item));
  byId("about").title = byId("about").textContent;

  const moments = item ? momentsOf(item) : [null, null, null, null];
  for (const [moment, node] of byId("moments").querySelectorAll(".moment").entries()) {
    const frame = moments[moment];
    setText(node.querySelector("b"), frame === null ? "–" : clock(result.edges[frame]));
    setText(node.querySelector("i"), frame === null ? "" : `frame ${frame}`);
    node.classList.toggle("here", frame === editor.frame);
  }
  for (const [step, button] of byId("levels").querySelectorAll("button").entries()) {
    button.hidden = step >= scale.length;
    button.ariaPressed = item?.level === scale[step];
    setText(button.firstChild, LEVELS[scale[step]] ?? "");
  }
  setText(byId("scale"), scale.length === 3 ? "A–E" : "low–high");
  const share = lane.reviewedShare;
  byId("reviewed").ariaPressed = share === 1;
  setText(byId("reviewed-share"), share ? `${percent(share)} reviewed` : "Not reviewed");
}

function kindOf(lane, unchecked) {
  if (lane.isCombined) return "follows its parts";
  if (!lane.score) return "coded by you";
  return unchecked.includes(lane.au) ? "unchecked" : "";
}

function about({ lane, result, range, selected }, item) {
  const lasting = (first, last) => `${(result.edges[last + 1] - result.edges[first]).toFixed(2)} s`;
  if (range) {
    const isMiss = lane.doubts.some(({ start, end }) => start === range[0] && end === range[1]);
    return `${isMiss ? "Nearly an event" : "A stretch"} · ${lasting(...range)} · add, or mark unknown`;
  }
  const { events } = lane;
  if (!item) {
    const doubts = lane.doubts.length ? ` · ${counted(lane.doubts.length, "doubtful place")}` : "";
    return counted(events.length, "event") + doubts;
  }
  const score = isEvent(item) ? lane.peakScore(item) : null;
  const parts = [
    isEvent(item) ? `Event ${events.indexOf(selected) + 1} of ${events.length}` : "Unknown",
    lasting(item.start, item.end),
    LEVELS[item.level],
    score !== null && `score ${score.toFixed(2)}`,
    ...item.notes.map(([heading, text]) => `${heading}: ${text}`),
  ];
  return parts.filter(Boolean).join(" · ");
}
