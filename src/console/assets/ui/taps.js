// Telling the second half of a double tap, which lands on whatever the first half has moved under it.

const SOON_MS = 500;
const NEAR_PIXELS = 32;

/** @type {MouseEvent | undefined} */
let last;
/** @type {MouseEvent | undefined} */
let beforeLast;
addEventListener("click", (event) => ([beforeLast, last] = [last, event]), { capture: true });

/** @param {MouseEvent} click A key press has no `detail`, and is always meant. */
export const isSecondTap = (click) =>
  click.detail > 0 &&
  beforeLast !== undefined &&
  click.timeStamp - beforeLast.timeStamp < SOON_MS &&
  Math.hypot(click.clientX - beforeLast.clientX, click.clientY - beforeLast.clientY) < NEAR_PIXELS;
