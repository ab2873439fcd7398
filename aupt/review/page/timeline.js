// The timeline: the overview, the ruler, a row for each lane, and the playhead over them.

import { byId, element, setText, whenChanged } from "./dom.js";
import { percent } from "./format.js";
import { paintLane, paintOverview, paintRuler } from "./paint.js";
import { hoverLane, pressLane, pressOverview, pressRuler, turnWheel } from "./pointer.js";

const isMainButton = (event) => event.button === 0;

export class Timeline {
  #rows = [];
  #sizes = { width: 1, lane: 1, ruler: 1, overview: 1 };

  constructor(app) {
    this.app = app;
    const [ruler, overview, lanes] = ["ruler", "overview", "lanes"].map(byId);
    ruler.onpointerdown = (event) => isMainButton(event) && pressRuler(event, app.editor);
    overview.onpointerdown = (event) => isMainButton(event) && pressOverview(event, app.editor);
    const onWheel = (event) => {
      const mayZoom = !lanes.contains(event.target) || lanes.scrollHeight <= lanes.clientHeight;
      turnWheel(event, app.editor.view, ruler.getBoundingClientRect().left, mayZoom);
      app.repaint();
    };
    byId("timeline").addEventListener("wheel", onWheel, { passive: false });
    this.observer = new ResizeObserver(() => {
      const { clientWidth, clientHeight } = this.#rows[0]?.canvas ?? ruler;
      const heights = { ruler: ruler.clientHeight, overview: overview.clientHeight };
      this.#sizes = { width: clientWidth || 1, lane: clientHeight, ...heights };
      byId("timeline").style.setProperty("--track", `${clientWidth}px`);
      app.repaint();
    });
  }

  render(editor) {
    const { result, view, lane, frame } = editor;
    const sizes = this.#sizes;
    view.width = sizes.width;
    this.#setRows(...editor.lanes);
    this.#scrollTo(lane);
    const scene = [view.start, view.span, sizes, devicePixelRatio];
    for (const row of this.#rows) {
      const own = row.lane;
      const chosen = own === lane ? [true, editor.selected, editor.draft, editor.range] : [false];
      row.update(own.annotations, own.marks, own.model, ...scene, ...chosen);
    }
    this.#paintRuler(result, view, ...scene);
    this.#paintOverview(result, lane, sizes, lane.annotations, lane.marks);

    const place = (node, x, width) => {
      Object.assign(node.style, { translate: `${x}px`, width: `${Math.max(width, 2)}px` });
    };
    const [from, to] = [frame, frame + 1].map((edge) => view.x(result.edges[edge]));
    place(byId("playhead"), from, to - from);
    const scale = view.width / view.duration;
    place(byId("window"), view.start * scale, view.span * scale);
  }

  #paintRuler = whenChanged((result, view) => {
    paintRuler(byId("ruler"), this.#sizes.ruler, result, view);
  });

  #paintOverview = whenChanged((result, lane, sizes) => {
    paintOverview(byId("overview"), sizes.width, sizes.overview, lane, result);
  });

  #scrollTo = whenChanged((lane) => {
    this.#rows.find((row) => row.lane === lane).node.scrollIntoView({ block: "nearest" });
  });

  #setRows = whenChanged((...lanes) => {
    this.#rows = lanes.map((lane) => this.#row(lane));
    byId("lanes").replaceChildren(...this.#rows.map((row) => row.node));
    byId("timeline").parentElement.style.setProperty("--lanes", lanes.length);
    this.observer.disconnect();
    this.observer.observe(this.#rows[0].canvas);
  });

  #row(lane) {
    const { app } = this;
    const choose = () => app.attempt(() => app.editor.chooseLane(lane));
    const canvas = element("canvas", {
      onpointerdown: (event) => isMainButton(event) && pressLane(event, app, lane),
      onpointermove: (event) => hoverLane(event, app.editor, lane),
      ondblclick: () => app.editor.selected || app.run("add"),
    });
    const check = element("button", { className: "check", disabled: lane.isCombined });
    check.onclick = () => {
      choose();
      app.run("reviewed");
    };
    const [count, words] = [element("span", { className: "count" }), app.describe(lane.au)];
    const name = element("button", { className: "name", title: words, onclick: choose });
    name.append(element("b", {}, lane.au), element("span", {}, words), count);
    const node = element("div", { className: "lane" }, check, name, canvas);
    node.dataset.au = lane.au;

    const update = whenChanged(() => {
      const { result, view, selected, draft, range } = app.editor;
      const isCurrent = lane === app.editor.lane;
      const share = lane.reviewedShare;
      node.classList.toggle("current", isCurrent);
      setText(count, `${lane.events.length || ""}`);
      check.style.setProperty("--share", share);
      check.title = `${lane.au}: ${percent(share)} reviewed`;
      check.ariaPressed = share === 1 ? "true" : share ? "mixed" : "false";
      const chosen = isCurrent ? { isCurrent, selected, draft, range } : {};
      paintLane(canvas, this.#sizes.lane, lane, result, view, chosen);
    });
    return { lane, node, canvas, update };
  }
}
