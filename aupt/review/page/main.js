// Starts the page, and connects its keys, buttons and dialogs.

import { App } from "./app.js";
import { COMMANDS } from "./commands.js";
import { byId, element, pause } from "./dom.js";
import { commandFor, keyList, keyName } from "./keyboard.js";
import { hint, notice } from "./messages.js";
import { getJson, post } from "./server.js";

const SYNC_MS = 2000;

const app = new App(await getJson("study"));

for (const button of document.querySelectorAll("[data-command]")) {
  const command = COMMANDS.get(button.dataset.command);
  button.title = `${command.title} (${keyName(command)})`;
  button.querySelector("kbd")?.append(keyName(command));
  button.onclick = () => app.run(command.id);
}
// A clicked button would keep the focus, and then take the space bar for itself.
addEventListener(
  "mousedown",
  (event) => event.target.closest("button, a") && event.preventDefault(),
);
addEventListener("keydown", (event) => {
  if (event.target === byId("filter") || document.querySelector("dialog[open]")) return;
  const command = commandFor(event);
  if (command) app.run(command.id);
  else if (event.key === "?") byId("help-dialog").showModal();
  else return;
  event.preventDefault();
});
byId("timeline").addEventListener("pointerdown", () => document.activeElement.blur());

byId("keys").append(...keyList());
byId("help").onclick = () => byId("help-dialog").showModal();

const names = Object.entries(app.study.names);
byId("au-names").append(...names.map(([value, label]) => element("option", { value, label })));
byId("au-form").onsubmit = () => {
  const [, number, side] = byId("new-au")
    .value.toUpperCase()
    .match(/0*(\d+)\s*([LRTB]?)/);
  const { editor } = app;
  app.attempt(() => editor.chooseLane(editor.result.lane(editor.lane.face, `AU${number}${side}`)));
};
byId("au-cancel").onclick = () => byId("au-dialog").close();

byId("tables").onclick = async () => {
  byId("tables").disabled = true;
  try {
    await app.outbox.flush();
    await post("tables");
    hint("summary.csv and events.csv now have your corrections.");
  } catch (error) {
    notice(error.message, true);
  }
  byId("tables").disabled = false;
};

addEventListener("hashchange", (event) => app.openAddress(event.newURL));
addEventListener("beforeunload", (event) => app.outbox.waiting().length && event.preventDefault());
// A hidden page gets no animation frames, so the sound would run on without the pictures.
document.addEventListener("visibilitychange", () => {
  if (document.hidden) app.editor?.player.pause();
  else app.sync();
});

await app.openAddress();
app.sidebar.loadProgress();
for (;;) {
  await pause(SYNC_MS);
  if (!document.hidden) await app.sync();
}
