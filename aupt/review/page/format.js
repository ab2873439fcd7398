// Numbers as the page shows them.

/** Seconds as 1:05.20 or 1:02:05.20. */
export function clock(seconds, digits = 2) {
  const [whole, fraction] = seconds.toFixed(digits).split(".");
  const [hours, minutes] = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60];
  const two = (number) => `${number}`.padStart(2, "0");
  const text = `${hours ? `${hours}:${two(minutes)}` : minutes}:${two(whole % 60)}`;
  return fraction ? `${text}.${fraction}` : text;
}

/** A share as a percentage that is 0% only for nothing, and 100% only for all. */
export function percent(share) {
  return `${share > 0 && share < 1 ? Math.min(Math.max(Math.round(100 * share), 1), 99) : 100 * share}%`;
}

export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
