// An item as a row of a list. It can be ticked off, and its question answered, right there.

import { dayIn } from "../core/days.js";
import { playTime, shorten } from "../core/format.js";
import { questions } from "../core/questions.js";
import { outbox } from "../outbox/outbox.js";
import { delivery, deliveryVersion } from "../outbox/unsent.js";
import { bucketButton, likeliest } from "../question/buckets.js";
import { reply } from "../question/card.js";
import { bucketsOf } from "../question/interrupt.js";
import { tap, when } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { toggleDone } from "./actions.js";
import { dueTag, hasMoreText, statusTag, titleOf } from "./parts.js";

/** @import {Item, Question} from "../core/types.js" */
/** @import {Letter} from "../outbox/outbox.js" */
/** @import {Child, Row} from "../ui/dom.js" */

/** @param {Item} item */
export const tick = (item) =>
  h(
    "button",
    {
      type: "button",
      class: "tick",
      role: "checkbox",
      "aria-checked": String(Boolean(item.completedAt)),
      "aria-label": `Done: ${titleOf(item)}`,
      onclick: tap(() => toggleDone(item)),
    },
    h("span", {}, icon("check")),
  );

/**
 * @param {Item} item
 * @param {string} href
 * @param {{key: string, render(): Child}} [lead] What stands above it, as the first of a group.
 * @returns {Omit<Row, "key">}
 */
export function itemRow(item, href, lead) {
  const question = item.status === "pending" ? questions.about(item.id) : undefined;
  const letter = question && outbox.answerTo(question.questionId);
  const render = () =>
    h(
      "div",
      {},
      lead?.render(),
      h(
        "div",
        { class: "item", "data-done": Boolean(item.completedAt), "data-part": Boolean(item.split) },
        tick(item),
        h(
          "a",
          { class: "row", href },
          h("span", { class: "row-title", dir: "auto" }, titleOf(item)),
          hasMoreText(item, item.due?.string) &&
            h("span", { class: "row-text", dir: "auto" }, shorten(item.rawText, 160)),
          h(
            "span",
            { class: "row-meta" },
            statusTag(item),
            dueTag(item),
            item.audio &&
              h("span", { class: "mark" }, icon("microphone"), playTime(item.audio.seconds)),
            !item.due && when(item.createdAt),
          ),
        ),
        question && (letter ? answered(letter) : quickAnswers(item, question)),
      ),
    );
  return {
    version: [lead?.key, question?.questionId, dayIn(0), letter && deliveryVersion(letter).join()],
    render,
  };
}

/** @type {(item: Item, question: Question) => Child} */
function quickAnswers(item, question) {
  const pick = (/** @type {string} */ text) => reply(question, { text, isTap: true });
  const buttons = likeliest(item).map(([bucket]) =>
    bucketButton(bucket, pick, { isLikely: true, label: `File in ${bucket}` }),
  );
  return (
    bucketsOf(question).length > 0 && buttons.length > 0 && h("div", { class: "quick" }, buttons)
  );
}

/**
 * It is as tall as the buttons that it replaces, so no row moves under the finger.
 * @param {Letter} letter
 */
const answered = (letter) =>
  h(
    "div",
    { class: "quick" },
    h("strong", { dir: "auto" }, shorten(letter.text, 40)),
    delivery(letter),
  );
