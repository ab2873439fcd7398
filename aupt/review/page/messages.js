// Telling the user things: passing hints, and notices that stay until they are closed.

import { byId, element } from "./dom.js";

const HINT_MS = 3500;
let timer = 0;

export function hint(text) {
  Object.assign(byId("hint"), { textContent: text, hidden: false });
  clearTimeout(timer);
  timer = setTimeout(() => (byId("hint").hidden = true), HINT_MS);
}

/** `action` is {label, run}, for a button. A notice replaces an earlier one with the same text. */
export function notice(text, isError = false, action = null) {
  const notices = byId("notices");
  [...notices.children].find((old) => old.firstChild.textContent === text)?.remove();
  const node = element("div", { className: isError ? "error" : "" }, element("p", {}, text));
  for (const { label, run } of [action, { label: "OK" }].filter(Boolean)) {
    const onclick = () => {
      node.remove();
      run?.();
    };
    node.append(element("button", { onclick }, label));
  }
  notices.append(node);
  return node;
}
