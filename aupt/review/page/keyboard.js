// From key presses to commands, and the keys' names as the page shows them.

import { COMMANDS, GROUPS } from "./commands.js";
import { element } from "./dom.js";

const SYMBOLS = {
  ArrowLeft: "←",
  ArrowRight: "→",
  ArrowUp: "↑",
  ArrowDown: "↓",
  Escape: "Esc",
  Delete: "Del",
  Ctrl: navigator.userAgent.includes("Mac") ? "⌘" : "Ctrl",
};
const BY_KEY = new Map([...COMMANDS.values()].flatMap((own) => own.keys.map((key) => [key, own])));

export function commandFor({ key, ctrlKey, metaKey, shiftKey, altKey }) {
  if (altKey) return undefined;
  const name = key === " " ? "Space" : key.length === 1 ? key.toUpperCase() : key;
  // Which digits and signs need Shift depends on the keyboard.
  const isShifted = shiftKey && /^[A-Z]/.test(name);
  return BY_KEY.get(`${ctrlKey || metaKey ? "Ctrl+" : ""}${isShifted ? "Shift+" : ""}${name}`);
}

export const keyName = ({ keys }) => keys[0].replace(/[A-Z]\w+/g, (word) => SYMBOLS[word] ?? word);

/** A section for each group of commands, with their keys. */
export function keyList() {
  const row = (own) =>
    element("li", {}, own.title, element("kbd", {}, own.listedAs ?? keyName(own)));
  return Object.entries(GROUPS).map(([title, commands]) => {
    const rows = commands.filter((own) => own.listedAs !== false).map(row);
    return element("section", {}, element("h3", {}, title), element("ul", {}, ...rows));
  });
}
