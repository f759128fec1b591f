// Where a capture is, under its message. It follows the item, whatever was said at the time.

import { link } from "../core/router.js";
import { join } from "../inbox/actions.js";
import { STATUSES, dueTag, titleOf } from "../inbox/parts.js";
import { button, hueOf } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { icon } from "../ui/icons.js";

/** @import {Capture, Item} from "../core/types.js" */
/** @import {Child, Row} from "../ui/dom.js" */

/** @type {(filing: {bucket: string, confidence?: number}, href?: string, ...more: Child[]) => HTMLElement} */
export const receipt = ({ bucket, confidence }, href = link(["inbox"], { bucket }), ...more) =>
  h(
    "a",
    { class: "receipt", href, "--hue": hueOf(bucket) },
    icon("done"),
    h(
      "span",
      { class: "receipt-text" },
      h(
        "span",
        {},
        "Filed → ",
        h("strong", {}, bucket),
        confidence !== undefined && [" ", h("small", {}, `(${confidence.toFixed(2)})`)],
      ),
      more,
    ),
    icon("chevron"),
  );

/**
 * @param {Capture} capture
 * @returns {Row[]}
 */
export function receiptRows({ items }) {
  const [first] = items;
  // A card or a shimmer stands for these.
  if (!first || ["pending", "processing"].includes(first.status)) return [];
  const render = () =>
    items.length === 1
      ? itemReceipt(first, false)
      : h(
          "div",
          { class: "receipts" },
          items.map((item) => itemReceipt(item, true)),
          button("Join into one", () => join(first), { icon: "join", kind: "quiet small" }),
        );
  return [{ key: `receipt:${first.id}`, version: [items.map(({ etag }) => etag).join()], render }];
}

/** @type {(item: Item, isPart: boolean) => HTMLElement} */
function itemReceipt(item, isPart) {
  const { id, status, classificationMeta: meta, completedAt } = item;
  const href = link(["inbox", id]);
  if (status !== "classified" || !meta) {
    return h(
      "a",
      { class: "receipt quiet", href },
      icon("inbox"),
      h("span", {}, "In the inbox as ", h("strong", {}, STATUSES.get(status))),
      icon("chevron"),
    );
  }
  return receipt(
    { bucket: meta.bucket, confidence: isPart ? undefined : meta.confidence },
    href,
    completedAt ? h("small", {}, "Done") : dueTag(item),
    isPart && h("small", { class: "receipt-title", dir: "auto" }, titleOf(item)),
  );
}
