// The Inbox screen: every capture, newest first. Its filters live in the route.

import { withQuery } from "../core/api.js";
import { read } from "../core/feed.js";
import { go, link } from "../core/router.js";
import { button, linkButton } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { Pager } from "../ui/pager.js";
import { split } from "../ui/split.js";
import { empty } from "../ui/states.js";
import { join } from "./actions.js";
import { agentQuestions } from "./asking.js";
import { itemDetail } from "./detail.js";
import { filterControls, fits } from "./filters.js";
import { ascending, keepCurrent } from "./list.js";
import { itemRow } from "./row.js";

/** @import {Screen} from "../core/router.js" */
/** @import {Item, Page} from "../core/types.js" */
/** @import {Filter} from "./filters.js" */

const PAGE = 40;

/**
 * @param {AbortSignal} signal
 * @returns {Screen}
 */
export function inboxScreen(signal) {
  /** @type {Filter} */
  let filter = {};
  let hasStarted = false;
  /** @param {Filter} change */
  const narrow = (change) => go(link(["inbox"], { ...filter, ...change }), { replace: true });
  const linkTo = (/** @type {string[]} */ ...parts) => link(["inbox", ...parts], filter);
  const controls = filterControls(narrow, signal);

  /** @type {Pager<Item>} */
  const pager = new Pager({
    signal,
    above: [controls.element, agentQuestions(signal)],
    fetch: (cursor, signal) => fetchItems(filter, cursor, signal),
    arrange: (items) => (filter.q ? items : items.toSorted(newestFirst)),
    row(item, before) {
      const isFirstPart = item.split && !filter.q && item.split.id !== before?.split?.id;
      return itemRow(
        item,
        linkTo(item.id),
        isFirstPart ? { key: "split", render: () => splitHead(item) } : undefined,
      );
    },
    empty: () =>
      Object.values(filter).some(Boolean)
        ? empty(
            "search",
            "No matches",
            "Nothing in the inbox fits this.",
            linkButton("Clear filters", link(["inbox"])),
          )
        : empty(
            "inbox",
            "Your inbox is empty",
            "Whatever you capture is filed here.",
            linkButton("Capture a thought", link(["chat"]), { kind: "primary" }),
          ),
  });
  keepCurrent(
    pager,
    () => ({ fits: (item) => fits(item, filter), compare: filter.q ? undefined : newestFirst }),
    signal,
  );
  const view = split({
    title: "Inbox",
    action: linkButton("Capture", link(["chat"]), { icon: "plus" }),
    list: [pager.element],
    placeholder: () =>
      empty(
        "inbox",
        "Choose an item",
        "Read it, answer it, give it a date, or grow it into a design.",
      ),
    signal,
  });

  return {
    element: view.element,
    show({ parts: [id], query: { q, bucket, status, done } }) {
      const isSameList =
        hasStarted && JSON.stringify(filter) === JSON.stringify({ q, bucket, status, done });
      [filter, hasStarted] = [{ q, bucket, status, done }, true];
      controls.update(filter);
      if (!isSameList) pager.restart();
      view.open(id, (id, life) => itemDetail(id, { label: "Back to the inbox", linkTo }, life));
      pager.select(id);
    },
  };
}

/**
 * The parts of a split capture stand together, in the order in which they were said.
 * @type {(a: Item, b: Item) => number}
 */
const newestFirst = (a, b) =>
  ascending(b.createdAt, a.createdAt) ||
  ascending(b.split?.id ?? b.id, a.split?.id ?? a.id) ||
  (a.split?.index ?? 0) - (b.split?.index ?? 0);

/** @type {(filter: Filter, cursor: string | undefined, signal: AbortSignal) => Promise<Page<Item>>} */
async function fetchItems(filter, cursor, signal) {
  if (!filter.q) return read(withQuery("/api/inbox", { ...filter, cursor, limit: PAGE }), signal);
  const { status, ...query } = filter;
  /** @type {{items: Item[]}} */
  const { items } = await read(withQuery("/api/search", { ...query, limit: 100 }), signal);
  return { items: items.filter((item) => fits(item, { status })), nextCursor: null };
}

/** @param {Item} item */
const splitHead = (item) =>
  h(
    "div",
    { class: "group-head" },
    h("span", { class: "eyebrow" }, "Split from one capture"),
    button("Join", () => join(item), { icon: "join", kind: "quiet small" }),
  );
