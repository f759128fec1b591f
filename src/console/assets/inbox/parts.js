// What a row, a receipt and an item's page all show of an item.

import { dueName, isOverdue } from "../core/days.js";
import { shorten } from "../core/format.js";
import { bucketTag, tag } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { icon } from "../ui/icons.js";

/** @import {Item} from "../core/types.js" */

export const STATUSES = new Map([
  ["pending", "Needs an answer"],
  ["classified", "Filed"],
  ["unresolved", "Unresolved"],
  ["unclassified", "Junk"],
  ["delegated", "Delegated"],
  ["processing", "Being filed"],
]);

/** @param {Item} item */
export function statusTag({ status, classificationMeta, delegatedTo, transcriptionError }) {
  if (status === "classified" && classificationMeta) return bucketTag(classificationMeta.bucket);
  if (status === "delegated" && delegatedTo) return tag(`With ${delegatedTo}`);
  if (status === "unresolved" && transcriptionError) return tag("Not transcribed", "bad");
  const tone = status === "pending" ? "ask" : status === "processing" ? "live" : undefined;
  return tag(STATUSES.get(status) ?? status, tone);
}

/** @param {Item} item */
export const dueTag = ({ due, completedAt }) =>
  due &&
  h(
    "span",
    { class: "mark", "data-overdue": !completedAt && isOverdue(due) },
    icon("calendar"),
    h("span", { class: "unseen" }, "Due "),
    dueName(due),
  );

/** @param {Item} item */
export const titleOf = ({ title, rawText }) => title || shorten(rawText, 80) || "Recording";

/** @param {string} text */
const wordsIn = (text) =>
  text
    .toLowerCase()
    .replace(/[\s.!]+/g, " ")
    .trim();

/**
 * Whether the text says more than the title does.
 * @param {Item} item
 * @param {string | null} [shown] Words of it that are shown in another form, such as those of its date.
 */
export const hasMoreText = (item, shown) =>
  item.rawText !== "" &&
  ![item.rawText, item.rawText.replace(shown ?? "", "")]
    .map(wordsIn)
    .includes(wordsIn(titleOf(item)));
