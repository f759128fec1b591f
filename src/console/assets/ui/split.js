// A list beside the thing chosen from it. A phone shows one of the two at a time.

import { successive } from "../core/timing.js";
import { settingsButton } from "../settings/dialog.js";
import { iconButton } from "./controls.js";
import { fill, h } from "./dom.js";

/** @import {Child} from "./dom.js" */

/**
 * @param {object} parts
 * @param {string} parts.title
 * @param {Child} [parts.action]
 * @param {Child[]} parts.list
 * @param {() => HTMLElement} parts.placeholder
 * @param {AbortSignal} parts.signal
 */
export function split({ title, action, list, placeholder, signal }) {
  const detail = h("div", { class: "split-detail", tabindex: -1 });
  const head = h("header", { class: "title-bar" }, h("h1", {}, title), action, settingsButton());
  const element = h(
    "div",
    { class: "split" },
    h("div", { class: "split-list" }, head, list),
    detail,
  );
  const nextSignal = successive(signal);
  /** @type {string | undefined | null} */
  let shown = null;

  return {
    element,
    /**
     * @param {string | undefined} id
     * @param {(id: string, signal: AbortSignal) => HTMLElement} render
     */
    open(id, render) {
      if (id === shown) return;
      const [life, origin] = [nextSignal(), element.querySelector(".rows [aria-current]")];
      shown = id;
      element.toggleAttribute("data-open", id !== undefined);
      fill(detail, id === undefined ? placeholder() : render(id, life));
      // The focus follows, or a keyboard would have the rest of an endless list to get through.
      if (id !== undefined) detail.focus({ preventScroll: true });
      else if (origin instanceof HTMLElement) origin.focus({ preventScroll: true });
    },
  };
}

/**
 * The frame of a detail: a bar with the way back and some actions, over a scrolling page.
 * @param {string} label Of the way back.
 * @param {string | (() => void)} back
 */
export function detailPage(label, back) {
  const actions = h("div", { class: "actions" });
  const body = h("div", { class: "page" });
  const bar = h("div", { class: "title-bar" }, iconButton("back", label, back), actions);
  const element = h(
    "article",
    { class: "detail" },
    bar,
    h("div", { class: "scroller", tabindex: 0 }, body),
  );
  return { element, actions, body };
}
