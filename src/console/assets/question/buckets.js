// Where a capture goes, as buttons.

import { catalog } from "../core/catalog.js";
import { percent } from "../core/format.js";
import { dot, hueOf, tap } from "../ui/controls.js";
import { fill, h } from "../ui/dom.js";

/** @import {Item} from "../core/types.js" */

/**
 * The two buckets that the classifier scored highest.
 * @param {Item | undefined} item
 */
export function likeliest(item) {
  const scores = Object.entries(item?.classificationMeta?.allScores ?? {});
  const offered = scores.filter(
    ([bucket, score]) => score > 0 && catalog.buckets.some(({ name }) => name === bucket),
  );
  return offered.sort(([, a], [, b]) => b - a).slice(0, 2);
}

/** @type {(bucket: string, pick: (bucket: string) => unknown, look: {isLikely?: boolean, note?: string, label?: string}) => HTMLElement} */
export const bucketButton = (bucket, pick, { isLikely, note, label }) =>
  h(
    "button",
    {
      type: "button",
      class: isLikely ? "bucket likely" : "bucket",
      "aria-label": label,
      "--hue": hueOf(bucket),
      onclick: tap(() => pick(bucket)),
    },
    dot(bucket),
    h("span", {}, bucket),
    note && h("small", {}, note),
  );

/** @type {(buckets: string[], item: Promise<Item | undefined>, pick: (bucket: string) => unknown) => HTMLElement} */
export function bucketChoice(buckets, item, pick) {
  const element = h("div", { class: "bucket-choice", role: "group", "aria-label": "Buckets" });
  // Drawn once, when the scores are in, so that no button moves under a finger.
  item.then(likeliest).then((likely) => {
    const others = buckets.filter((bucket) => !likely.some(([name]) => name === bucket));
    fill(
      element,
      likely.map(([name, score]) =>
        bucketButton(name, pick, { isLikely: true, note: percent(score) }),
      ),
      others.map((name) => bucketButton(name, pick, {})),
    );
  });
  return element;
}
