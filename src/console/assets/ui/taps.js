// Telling the second half of a double tap, which lands on whatever the first half has moved under it.

const SOON_MS = 500;
const NEAR_PIXELS = 32;

/** @type {MouseEvent | undefined} */
let last;
/** @type {MouseEvent | undefined} */
let beforeLast;
addEventListener("click", (event) => ([beforeLast, last] = [last, event]), { capture: true });

/** @param {MouseEvent} event A click, or the press before one. A key's click has no `detail`, and is always meant. */
export function isSecondTap(event) {
  const first = event.type !== "click" ? last : event.detail > 0 ? beforeLast : undefined;
  return (
    first !== undefined &&
    event.timeStamp - first.timeStamp < SOON_MS &&
    Math.hypot(event.clientX - first.clientX, event.clientY - first.clientY) < NEAR_PIXELS
  );
}
