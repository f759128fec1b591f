// The Today screen: what is due or overdue and not done, and on request what comes later.

import { withQuery } from "../core/api.js";
import { dayIn, dayName, dayOf } from "../core/days.js";
import { read } from "../core/feed.js";
import { go, link } from "../core/router.js";
import { every } from "../core/timing.js";
import { linkButton, pills } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { Pager } from "../ui/pager.js";
import { split } from "../ui/split.js";
import { empty } from "../ui/states.js";
import { itemDetail } from "./detail.js";
import { ascending, keepCurrent } from "./list.js";
import { itemRow } from "./row.js";

/** @import {Screen} from "../core/router.js" */
/** @import {Item} from "../core/types.js" */

const RANGES = [
  { value: "", content: "Due now" },
  { value: "later", content: "Upcoming" },
];

/** @param {Item} item */
const dayDue = ({ due }) => (due ? dayOf(due) : "");

/**
 * On each day, those with a time come first.
 * @param {Item} item
 */
const place = (item) => `${dayDue(item)} ${item.due?.datetime ?? "day"} ${item.id}`;

/** @type {(item: Item | undefined) => string | undefined} */
const groupOf = (item) =>
  item && (!item.due ? "No date" : dayDue(item) < dayIn(0) ? "Overdue" : dayName(dayDue(item)));

/**
 * @param {AbortSignal} signal
 * @returns {Screen}
 */
export function todayScreen(signal) {
  /** @type {string | undefined} */
  let range;
  let today = dayIn(0);
  const linkTo = (/** @type {string[]} */ ...parts) => link(["today", ...parts], { range });
  const fits = (/** @type {Item} */ item) =>
    Boolean(item.due) && !item.completedAt && dayDue(item) > today === Boolean(range);
  /** @type {(a: Item, b: Item) => number} */
  const compare = (a, b) => ascending(place(a), place(b));
  const ranges = pills("When", RANGES, (range) =>
    go(link(["today"], { range }), { replace: true }),
  );

  /** @type {Pager<Item>} */
  const pager = new Pager({
    signal,
    above: [h("div", { class: "filters" }, ranges.element)],
    async fetch(cursor, signal) {
      // A day more, since a time that is tomorrow where it was set may be today here.
      const dueBefore = range ? "9999-12-31" : dayIn(2);
      const page = await read(
        withQuery("/api/inbox", { done: "false", dueBefore, cursor, limit: 100 }),
        signal,
      );
      return { ...page, items: page.items.filter(fits) };
    },
    arrange: (items) => items.toSorted(compare),
    row(item, before) {
      const key = groupOf(item) ?? "";
      const render = () =>
        h(
          "div",
          { class: "group-head" },
          h("h2", { class: "eyebrow", "data-overdue": key === "Overdue" }, key),
        );
      return itemRow(item, linkTo(item.id), key === groupOf(before) ? undefined : { key, render });
    },
    empty: () =>
      range
        ? empty("calendar", "Nothing is coming up", "What you give a later date waits here.")
        : empty(
            "sun",
            "Nothing is due today",
            "Say when as you capture, such as “call the dentist tomorrow at 3”, and it shows up here.",
          ),
  });
  keepCurrent(pager, () => ({ fits, compare }), signal);
  every(60_000, () => today !== (today = dayIn(0)) && pager.restart(), signal);
  const view = split({
    title: "Today",
    action: linkButton("Capture", link(["chat"]), { icon: "plus" }),
    list: [pager.element],
    placeholder: () => empty("sun", "Choose an item", "Tick it off, or move it to another day."),
    signal,
  });

  return {
    element: view.element,
    show({ parts: [id], query }) {
      if (range !== (range = query.range ?? "")) pager.restart();
      ranges.show(range);
      view.open(id, (id, life) => itemDetail(id, { label: "Back to today", linkTo }, life));
      pager.select(id);
    },
  };
}
