// The Inbox screen: every capture, newest first. Its filters live in the route.

import { get, withQuery } from "../core/api.js";
import { agentName, catalog } from "../core/catalog.js";
import { shorten } from "../core/format.js";
import { pending } from "../core/pending.js";
import { go, link } from "../core/router.js";
import { every } from "../core/timing.js";
import { outbox } from "../thread/outbox.js";
import { threadLink } from "../thread/tabs.js";
import { dot, linkButton } from "../ui/controls.js";
import { fill, form, h } from "../ui/dom.js";
import { agentIcon, icon } from "../ui/icons.js";
import { Pager } from "../ui/pager.js";
import { split } from "../ui/split.js";
import { empty } from "../ui/states.js";
import { itemChanged, itemDeleted } from "./actions.js";
import { itemDetail } from "./detail.js";
import { STATUSES, itemRow } from "./row.js";

/** @import {Screen} from "../core/router.js" */
/** @import {Item} from "../core/types.js" */

/** @typedef {{q?: string, bucket?: string, status?: string}} Filter */

const PAGE = 40;
const TYPING_MS = 200;
const FRESHEN_MS = 10_000;

/**
 * @param {AbortSignal} signal
 * @returns {Screen}
 */
export function inboxScreen(signal) {
  /** @type {Filter | undefined} */
  let filter;
  /** @type {string | undefined} */
  let openId;
  /** @param {Filter} change */
  const narrow = (change) => go(link(["inbox"], { ...filter, ...change }), { replace: true });
  const back = () => go(link(["inbox"], filter));
  const controls = filterControls(narrow, signal);
  const elsewhere = h("div", { class: "elsewhere" });

  /** @type {Pager<Item>} */
  const pager = new Pager({
    signal,
    fetch: (cursor, signal) =>
      get(withQuery("/api/inbox", { ...filter, cursor, limit: PAGE }), signal),
    row: (item) => itemRow(item, link(["inbox", item.id], filter)),
    empty: () =>
      Object.values(filter ?? {}).some(Boolean)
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
            captureButton(),
          ),
  });
  const view = split({
    title: "Inbox",
    action: linkButton("Capture", link(["chat"]), { icon: "plus" }),
    list: [controls.element, elsewhere, pager.element],
    placeholder: () =>
      empty("inbox", "Choose an item", "Read it, answer it, refile it, or grow it into a design."),
    signal,
  });

  itemChanged.listen(
    (item) => (fits(item, filter) ? pager.update(item) : pager.remove(item.id)),
    signal,
  );
  itemDeleted.listen((id) => {
    pager.remove(id);
    if (id === openId) go(link(["inbox"], filter), { replace: true });
  }, signal);
  const drawElsewhere = () => fill(elsewhere, agentQuestions());
  pending.changed.listen(drawElsewhere, signal);
  pending.changed.listen(() => pager.freshen(), signal);
  outbox.delivered.listen(() => pager.freshen(), signal);
  every(FRESHEN_MS, () => pager.freshen(), signal);
  drawElsewhere();

  return {
    element: view.element,
    show({ parts: [id], query: { q, bucket, status } }) {
      const isSameList = JSON.stringify(filter) === JSON.stringify({ q, bucket, status });
      [filter, openId] = [{ q, bucket, status }, id];
      controls.update(filter);
      if (!isSameList) pager.restart();
      view.open(id, (id, life) => itemDetail(id, back, life));
      pager.select(id);
    },
  };
}

const captureButton = () => linkButton("Capture a thought", link(["chat"]), { kind: "primary" });

/** @type {(item: Item, filter?: Filter) => boolean} */
const fits = (item, { status, bucket } = {}) =>
  (!status || item.status === status) && (!bucket || item.classificationMeta?.bucket === bucket);

/** The agent of a question from `/api/ask`, which has no thread to open. */
const NO_AGENT = "$ask";

/** On this origin, since `public_url` may be unset. @param {string} url */
const ownPage = (url) => url.slice(url.lastIndexOf("/answer/"));

/** The badge also counts questions that are about no item, so they need a place here. */
function agentQuestions() {
  return pending.questions
    .filter(({ agent }) => agent !== "capture")
    .map(({ agent, threadId, interrupt, answerUrl }) =>
      h(
        "a",
        { href: agent === NO_AGENT ? ownPage(answerUrl) : threadLink({ agent, id: threadId }) },
        agentIcon(agent),
        h(
          "span",
          {},
          h("strong", {}, `${agent === NO_AGENT ? "A script" : agentName(agent)} asks `),
          shorten(interrupt.message ?? "for an answer", 90),
        ),
        icon("chevron"),
      ),
    );
}

/**
 * @param {(change: Filter) => void} narrow
 * @param {AbortSignal} signal
 */
function filterControls(narrow, signal) {
  const search = h("input", {
    type: "search",
    "aria-label": "Search the inbox",
    placeholder: "Search",
  });
  const options = [...STATUSES].map(([value, label]) => new Option(label, value));
  const select = h("select", { "aria-label": "Status" }, new Option("Any status", ""), options);
  const names = ["", ...catalog.buckets.map(({ name }) => name)];
  // Only filed items are in a bucket, so a bucket and a status replace each other.
  const radios = names.map((bucket) =>
    h("input", { type: "radio", name: "bucket", onchange: () => narrow({ bucket, status: "" }) }),
  );
  select.addEventListener("change", () => narrow({ status: select.value, bucket: "" }));

  /** @type {number | undefined} */
  let timer;
  const find = () => {
    clearTimeout(timer);
    timer = undefined;
    if (!signal.aborted) narrow({ q: search.value.trim() });
  };
  search.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(find, TYPING_MS);
  });

  const pills = names.map((name, i) =>
    h("label", { class: "pill" }, radios[i], name && dot(name), name || "All"),
  );
  return {
    element: form(
      { class: "filters", role: "search" },
      find,
      h("div", { class: "search" }, icon("search"), search),
      select,
      h("div", { class: "pills", role: "radiogroup", "aria-label": "Bucket" }, pills),
    ),
    /** @param {Filter} filter */
    update({ q = "", bucket = "", status = "" }) {
      if (timer === undefined && search.value.trim() !== q) search.value = q;
      select.value = status;
      radios.forEach((radio, i) => (radio.checked = names[i] === bucket));
    },
  };
}
