// A list of items that follows the change feed.

import { connection } from "../core/api.js";
import { changes } from "../core/feed.js";
import { questions } from "../core/questions.js";
import { outbox } from "../outbox/outbox.js";

/** @import {Item} from "../core/types.js" */
/** @import {Pager} from "../ui/pager.js" */

/**
 * @typedef {object} Order
 * @property {(item: Item) => boolean} fits
 * @property {(a: Item, b: Item) => number} [compare] Left out if only the gateway knows the order.
 */

/** A row that no longer belongs stays for a moment, to show what became of it. */
const LINGER_MS = 1200;
/** An import adds thousands of items, which are better read a page at a time. */
const MOST_ADDED = 200;

/** @type {(a: string, b: string) => number} */
export const ascending = (a, b) => Number(a > b) - Number(a < b);

/** @type {(pager: Pager<Item>, order: () => Order, signal: AbortSignal) => void} */
export function keepCurrent(pager, order, signal) {
  /** @param {Item} item */
  const put = (item) =>
    pager.edit((items) => {
      const { fits, compare } = order();
      const shown = items.find(({ id }) => id === item.id);
      if (shown && shown.updatedAt > item.updatedAt) return items;
      if (!compare || !fits(item)) return items.map((one) => (one === shown ? item : one));
      const [others, last] = [items.filter((one) => one !== shown), items.at(-1)];
      // What sorts after the last row comes with a later page.
      return pager.hasMore && last && compare(item, last) > 0
        ? others
        : [...others, item].sort(compare);
    });

  let added = 0;
  changes.item.listen(({ id, item }) => {
    if (!item) return pager.edit((items) => items.filter((one) => one.id !== id));
    const [{ fits, compare }, before] = [order(), pager.items.length];
    put(item);
    added += pager.items.length - before;
    if (added > MOST_ADDED) {
      added = 0;
      return pager.restart();
    }
    if (fits(item)) return compare || pager.freshen();
    setTimeout(
      () => pager.edit((items) => items.filter((one) => one.id !== id || order().fits(one))),
      LINGER_MS,
    );
  }, signal);
  for (const topic of [questions.changed, outbox.changed, connection.changed])
    topic.listen(pager.redraw, signal);
}
