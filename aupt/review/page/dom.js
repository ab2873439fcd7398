// Small aids for the browser. Text is only ever put in as text, never as HTML.

export const byId = (id) => document.getElementById(id);

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Set an element's text, unless it has that already: each change costs a layout. */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/** Make a function that calls `action` only when one of its arguments is new. */
export function whenChanged(action) {
  let last = null;
  return (...values) => {
    if (last?.length === values.length && values.every((value, i) => value === last[i])) return;
    last = values;
    action(...values);
  };
}

/** Follow a pressed pointer until it is released. `onEnd` is told whether the drag was cancelled. */
export function drag(down, onMove, onEnd = () => {}) {
  const [target, listening] = [down.currentTarget, new AbortController()];
  const { signal } = listening;
  const end = (isCancelled) => () => {
    listening.abort();
    onEnd(isCancelled);
  };
  target.setPointerCapture(down.pointerId);
  target.addEventListener("pointermove", onMove, { signal });
  target.addEventListener("pointerup", end(false), { signal });
  target.addEventListener("lostpointercapture", end(true), { signal });
}
