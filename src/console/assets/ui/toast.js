// Short notices, and words meant only for screen readers.

import { explain } from "../core/api.js";
import { h } from "./dom.js";
import { isSecondTap } from "./taps.js";

const SHOWN_MS = 6000;

const toasts = h("div", { class: "toasts", role: "status" });
const announcer = h("div", { class: "unseen", "aria-live": "polite" });
document.body.append(toasts, announcer);

/**
 * @param {string} text
 * @param {() => Promise<unknown>} [undo]
 */
export function toast(text, undo) {
  const onclick = (/** @type {MouseEvent} */ event) => {
    if (isSecondTap(event)) return;
    notice.remove();
    undo?.().catch((error) => toast(explain(error)));
  };
  const notice = h(
    "p",
    { class: "toast" },
    h("span", {}, text),
    undo && h("button", { type: "button", onclick }, "Undo"),
  );
  keepToastsOnTop();
  toasts.replaceChildren(notice);
  setTimeout(() => notice.remove(), SHOWN_MS);
}

/** Whatever is outside an open dialog can be neither seen nor pressed. */
export function keepToastsOnTop() {
  const top = [...document.querySelectorAll("dialog[open]")].at(-1) ?? document.body;
  if (toasts.parentElement !== top) top.append(toasts);
}

/** @param {string} text */
export function announce(text) {
  announcer.textContent = text;
}
