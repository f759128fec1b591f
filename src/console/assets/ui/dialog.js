// Modal dialogs. The browser's own element traps the focus and gives it back.

import { routed } from "../core/router.js";
import { button, iconButton, tapButton } from "./controls.js";
import { elementId, h } from "./dom.js";
import { isSecondTap } from "./taps.js";
import { keepToastsOnTop } from "./toast.js";

/** @import {Child} from "./dom.js" */

/**
 * @param {string} title
 * @param {(dialog: {close(): void, signal: AbortSignal}) => Child[]} content
 */
export function openDialog(title, content) {
  const [id, life] = [elementId(), new AbortController()];
  /** @type {() => void} */
  const close = () => dialog.close();
  const dialog = h(
    "dialog",
    { "aria-labelledby": id },
    h("div", { class: "dialog-head" }, h("h2", { id }, title), iconButton("close", "Close", close)),
    h("div", { class: "dialog-body" }, content({ close, signal: life.signal })),
  );
  // A drag that begins in a field and ends on the backdrop is a click on the dialog too.
  let isFromBackdrop = false;
  dialog.addEventListener("pointerdown", ({ target }) => (isFromBackdrop = target === dialog));
  dialog.addEventListener(
    "click",
    (event) => isFromBackdrop && event.target === dialog && !isSecondTap(event) && close(),
  );
  dialog.addEventListener("close", () => {
    life.abort();
    dialog.remove();
    keepToastsOnTop();
  });
  routed.listen(close, life.signal);
  document.body.appendChild(dialog).showModal();
  return life.signal;
}

/**
 * @param {string} title
 * @param {string} consequence
 * @param {string} verb
 * @returns {Promise<boolean>}
 */
export function confirmed(title, consequence, verb, kind = "danger") {
  let isAgreed = false;
  const closed = openDialog(title, ({ close }) => {
    const agree = () => {
      isAgreed = true;
      close();
    };
    return [
      h("p", { class: "soft" }, consequence),
      h("div", { class: "actions end" }, button("Cancel", close), tapButton(verb, agree, { kind })),
    ];
  });
  return new Promise((resolve) => closed.addEventListener("abort", () => resolve(isAgreed)));
}
