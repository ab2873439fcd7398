// The page as a whole: which video is open, keeping it in step with the files, and repainting.

import { COMMANDS } from "./commands.js";
import { byId, pause, setText } from "./dom.js";
import { Editor } from "./editor.js";
import { Refusal } from "./edits.js";
import { counted } from "./format.js";
import { renderInspector } from "./inspector.js";
import { inverse } from "./lane.js";
import { hint, notice } from "./messages.js";
import { Outbox } from "./outbox.js";
import { Result } from "./result.js";
import { getJson } from "./server.js";
import { Sidebar } from "./sidebar.js";
import { Stage } from "./stage.js";
import { Timeline } from "./timeline.js";

const HEAD_START_MS = 300;
const REMEMBER_MS = 300;

export class App {
  settings = { speed: 1, isMuted: false };
  /** Null while no video is open. */
  editor = null;
  #key = null;
  #histories = new Map();
  #isLoading = false;
  #problem = "";
  #editCount = 0;
  #wasRefused = false;
  #offer = null;
  #repaint = 0;
  #remember = 0;

  constructor(study) {
    this.study = study;
    this.outbox = new Outbox(study.key, (text, isError) => {
      this.#wasRefused ||= isError;
      notice(text, isError);
    });
    [this.sidebar, this.stage, this.timeline] = [
      new Sidebar(study),
      new Stage(this),
      new Timeline(this),
    ];
  }

  describe(au) {
    const parts = au.match(/\d+/g).map((number) => this.study.names[`AU${number}`] ?? "");
    return parts.join(" + ");
  }

  /** Open the place that an address names: #video/face/AU/frame, or the first parts of that. */
  async openAddress(address = location.href) {
    const [key, face, au, frame] = new URL(address).hash.slice(1).split("/");
    const video = this.study.videos.find((own) => own.key === key) ?? this.study.videos[0];
    const wantedAu = au ?? this.editor?.lane.au;
    this.editor?.player.close();
    this.#offer?.remove();
    this.stage.clear();
    this.sidebar.choose(video.key);
    document.title = `${video.name} · aupt review`;
    setText(byId("video"), video.name);
    if (video.key !== this.#key) this.#problem = "";
    [this.#key, this.editor, this.#isLoading] = [video.key, null, true];
    this.repaint();
    try {
      await this.outbox.flush();
      const result = await Result.load(video.key);
      if (this.#key !== video.key || this.editor) return;
      const save = (change) => this.#save(video.key, change);
      const name = `${video.key} ${result.prediction}`;
      if (!this.#histories.has(name)) this.#histories.set(name, { undoable: [], redoable: [] });
      const editor = new Editor(result, this.settings, this.#histories.get(name), save, () =>
        this.repaint(),
      );
      const lanes = result.lanesOf(result.faces.includes(+face) ? +face : result.faces[0]);
      editor.player.seek(Math.trunc(+frame) || 0);
      editor.chooseLane(lanes.find((lane) => lane.au === wantedAu) ?? lanes[0]);
      editor.stepTo(editor.frame);
      [this.editor, this.#problem] = [editor, ""];
      this.#loadModelEvents(editor);
    } catch (error) {
      if (this.#key === video.key) this.#problem = error.message;
    } finally {
      if (this.#key === video.key) this.#isLoading = false;
      this.repaint();
    }
  }

  stepVideo(step) {
    const { videos } = this.study;
    const next = videos[videos.findIndex((video) => video.key === this.#key) + step];
    if (!next) return `This is the ${step > 0 ? "last" : "first"} video.`;
    location.hash = next.key;
  }

  /** Write the present place into the address, so that a reload comes back to it. */
  #rememberPlace() {
    if (!this.editor) return;
    const { lane, frame } = this.editor;
    history.replaceState(null, "", `#${this.#key}/${lane.face}/${lane.au}/${frame}`);
  }

  /** Announce changes that the user may not have meant, with a button that reverts them. */
  offerTakeBack(text, changes) {
    const { editor } = this;
    const run = () => this.attempt(() => editor.perform("take back", changes.map(inverse)));
    this.#offer?.remove();
    this.#offer = notice(text, false, { label: "Take back", run });
  }

  askForAu() {
    byId("new-au").value = "";
    byId("au-dialog").showModal();
  }

  run(id) {
    const command = COMMANDS.get(id);
    if (this.editor && !this.editor.draft && command.can(this.editor, this)) {
      this.attempt(() => command.run(this.editor, this));
    }
  }

  /** Do something that may return a message or be refused, and repaint. */
  attempt(action) {
    try {
      const message = action();
      if (typeof message === "string") hint(message);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      hint(error.message);
    }
    this.repaint();
  }

  /** Save what waits, and take in what other tabs and programs have saved. */
  async sync() {
    await this.outbox.flush();
    const { editor } = this;
    if (!editor) {
      if (!this.#isLoading) await this.openAddress();
    } else if (!this.outbox.waiting(this.#key).length) {
      const editCount = this.#editCount;
      const { path, version } = editor.result;
      const coding = await getJson(`${path}/coding?known=${version}`).catch((error) => ({ error }));
      if (editor !== this.editor) return;
      this.#problem = coding.error?.message ?? "";
      if (coding.lanes && editCount === this.#editCount && !editor.draft) this.#adopt(coding);
    }
    this.repaint();
  }

  repaint() {
    this.#repaint ||= requestAnimationFrame(() => {
      this.#repaint = 0;
      this.#render();
    });
  }

  /** Reading them keeps the server busy, so the first pictures get a head start. */
  async #loadModelEvents({ player, result }) {
    await Promise.race([player.pictures?.fetching, pause(HEAD_START_MS)]);
    await result.loadModelEvents().catch((error) => notice(error.message, true));
    this.repaint();
  }

  #adopt(coding) {
    const { editor } = this;
    if (coding.prediction !== editor.result.prediction) return this.openAddress();
    const changes = editor.adopt(coding);
    if (changes.length && !this.#wasRefused) {
      const aus = [...new Set(changes.map((change) => change.au))].join(", ");
      this.offerTakeBack(`Another tab or program changed ${aus}.`, changes);
    }
    this.#wasRefused = false;
  }

  #save(key, change) {
    if (this.#trouble()) throw new Refusal("Nothing can be changed while it cannot be saved.");
    this.outbox.add(key, change);
    this.#editCount++;
    this.sync();
  }

  #trouble() {
    return this.outbox.problems.get(this.#key) ?? this.#problem;
  }

  #render() {
    const { editor } = this;
    const waiting = this.outbox.waiting().length;
    const trouble = this.#trouble() || ([...this.outbox.problems.values()][0] ?? "");
    const isStuck = waiting && this.outbox.problems.size;
    const kept = isStuck
      ? `\nThis browser keeps ${counted(waiting, "change")} until saving works again.`
      : "";
    setText(byId("trouble"), trouble && trouble + kept);
    setText(byId("saved"), isStuck ? "Not saved" : waiting ? "Saving…" : "Saved");
    byId("saved").dataset.state = isStuck ? "stuck" : waiting ? "saving" : "saved";
    document.body.dataset.state = editor ? "open" : this.#problem ? "failed" : "loading";
    for (const button of document.querySelectorAll("[data-command]")) {
      const isOff = !editor || !COMMANDS.get(button.dataset.command).can(editor, this);
      if (button.disabled !== isOff) button.disabled = isOff;
    }
    if (!editor) return;
    for (const part of [this.sidebar, this.stage, this.timeline]) part.render(editor);
    renderInspector(editor, this);
    // Browsers limit how often the address may change.
    clearTimeout(this.#remember);
    this.#remember = setTimeout(() => this.#rememberPlace(), REMEMBER_MS);
  }
}
