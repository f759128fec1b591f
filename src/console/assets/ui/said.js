// What the user said, as a bubble.

import { shorten } from "../core/format.js";
import { h } from "./dom.js";

/** @import {Child} from "./dom.js" */

/**
 * @param {string | HTMLElement} content
 * @param {object} [around]
 * @param {string} [around.question] What it answers.
 * @param {Child} [around.foot]
 */
export const said = (content, { question, foot } = {}) =>
  h(
    "div",
    { class: "said" },
    question && h("small", { class: "asked", dir: "auto" }, shorten(question, 240)),
    typeof content === "string"
      ? h("p", { dir: "auto" }, h("span", { class: "unseen", dir: "ltr" }, "You: "), content)
      : content,
    foot,
  );
