// The Inbox's search box and filters.

import { catalog } from "../core/catalog.js";
import { dot, pills } from "../ui/controls.js";
import { form, h } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { STATUSES } from "./parts.js";

/** @import {Item} from "../core/types.js" */

/** @typedef {{q?: string, bucket?: string, status?: string, done?: string}} Filter */

const TYPING_MS = 200;

/** @type {(item: Item, filter: Filter) => boolean} */
export const fits = ({ status, classificationMeta, completedAt }, filter) =>
  (!filter.status || status === filter.status) &&
  (!filter.bucket || (status === "classified" && classificationMeta?.bucket === filter.bucket)) &&
  (!filter.done || String(Boolean(completedAt)) === filter.done);

/**
 * @param {(change: Filter) => void} narrow
 * @param {AbortSignal} signal
 */
export function filterControls(narrow, signal) {
  const search = h("input", {
    type: "search",
    "aria-label": "Search the inbox",
    placeholder: "Search",
    dir: "auto",
  });
  const select = h(
    "select",
    { "aria-label": "Status" },
    new Option("Any status", ""),
    new Option("To do", "false"),
    new Option("Done", "true"),
    [...STATUSES].map(([value, label]) => new Option(label, value)),
  );
  // Only filed items are in a bucket, so a bucket and a status replace each other.
  const buckets = pills(
    "Bucket",
    [
      { value: "", content: "All" },
      ...catalog.buckets.map(({ name }) => ({ value: name, content: [dot(name), name] })),
    ],
    (bucket) => narrow({ bucket, status: "" }),
  );
  select.addEventListener("change", () =>
    narrow(
      STATUSES.has(select.value)
        ? { status: select.value, done: "", bucket: "" }
        : { status: "", done: select.value },
    ),
  );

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

  return {
    element: form(
      { class: "filters", role: "search" },
      find,
      h("div", { class: "search" }, icon("search"), search),
      select,
      buckets.element,
    ),
    /** @param {Filter} filter */
    update({ q = "", bucket = "", status = "", done = "" }) {
      if (timer === undefined && search.value.trim() !== q) search.value = q;
      select.value = status || done;
      buckets.show(bucket);
    },
  };
}
