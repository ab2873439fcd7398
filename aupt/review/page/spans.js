// Sets of frames, as ordered lists of [first, last].

export function union(spans, more) {
  const joined = [];
  for (const [first, last] of [...spans, ...more].sort((a, b) => a[0] - b[0])) {
    const previous = joined.at(-1);
    if (previous && first <= previous[1] + 1) previous[1] = Math.max(previous[1], last);
    else joined.push([first, last]);
  }
  return joined;
}

export function subtract(spans, holes) {
  const cut = ([first, last], [from, to]) =>
    [
      [first, Math.min(last, from - 1)],
      [Math.max(first, to + 1), last],
    ].filter(([a, b]) => a <= b);
  return holes.reduce((rest, hole) => rest.flatMap((span) => cut(span, hole)), spans);
}

export const covers = (spans, first, last) => spans.some(([a, b]) => a <= first && last <= b);

export const frameCount = (spans) => spans.reduce((sum, [a, b]) => sum + b - a + 1, 0);

/** The runs of frames below `length` for which `test` holds. */
export function runsWhere(length, test) {
  const runs = [];
  for (let frame = 0; frame < length; frame++) {
    if (!test(frame)) continue;
    if (runs.at(-1)?.[1] === frame - 1) runs.at(-1)[1] = frame;
    else runs.push([frame, frame]);
  }
  return runs;
}

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
