// A list that fetches its next page as its end comes into view, and stays true as things change.

import { changes } from "../core/feed.js";
import { coalesced, delay, serially, successive } from "../core/timing.js";
import { fill, h, reconcile } from "./dom.js";
import { failed, loading } from "./states.js";

/** @import {Page} from "../core/types.js" */
/** @import {Child, Row} from "./dom.js" */

/** The least time between two readings of the whole list. */
const FRESHEN_MS = 300;

/** @template {{id: string}} T */
export class Pager {
  /** @type {T[]} */
  items = [];
  /** Undefined before the first page, and null after the last. @type {string | null | undefined} */
  #cursor;
  /** Edits that came while a page was on its way, and may be newer than it. @type {(() => void)[] | undefined} */
  #missed;
  #hasFailed = false;
  #isStale = false;
  /** @type {string | undefined} */
  #selected;
  #list = h("ul", { class: "rows" });
  #end = h("div", { class: "rows-end" });
  #options;
  #nextSignal;
  #signal;
  #sight;

  /**
   * @param {object} options
   * @param {(cursor: string | undefined, signal: AbortSignal) => Promise<Page<T>>} options.fetch
   * @param {(item: T, before: T | undefined) => Omit<Row, "key">} options.row Its link is marked when it is selected.
   * @param {() => HTMLElement} options.empty
   * @param {(items: T[]) => T[]} [options.arrange] For rows that are not shown in the order of their pages.
   * @param {Child[]} [options.above] What scrolls with the list.
   * @param {AbortSignal} options.signal
   */
  constructor(options) {
    const { signal, above } = (this.#options = options);
    this.#nextSignal = successive(signal);
    this.#signal = this.#nextSignal();
    this.element = h("div", { class: "pager" }, above, this.#list, this.#end);
    /** Draws the rows whose version has changed, soon. */
    this.redraw = coalesced(() => this.#draw(), signal);
    this.#sight = new IntersectionObserver(
      (entries) =>
        entries.some((entry) => entry.isIntersecting) && !this.#hasFailed && this.#work(),
      { root: this.element, rootMargin: "600px" },
    );
    signal.addEventListener("abort", () => this.#sight.disconnect());
    changes.resumed.listen(() => this.#hasFailed && this.#work(), signal);
    changes.lost.listen(() => this.freshen(), signal);
  }

  /** Whether there may be items after the last one that is shown. */
  get hasMore() {
    return this.#cursor !== null;
  }

  restart() {
    this.#signal = this.#nextSignal();
    [this.items, this.#cursor, this.#isStale] = [[], undefined, false];
    fill(this.#end, loading(5));
    this.#draw();
    this.#work();
  }

  /** Reads again as much as is shown, and leaves the scroll position alone. */
  freshen() {
    this.#isStale = true;
    this.#work();
  }

  /** @param {(items: T[]) => T[]} change It may be applied again, to a later page. */
  edit(change) {
    const apply = () => (this.items = change(this.items));
    this.#missed?.push(apply);
    apply();
    this.redraw();
  }

  /** @param {string | undefined} id */
  select(id) {
    this.#selected = id;
    this.#draw();
  }

  #work = serially(async () => {
    const [signal, isAgain] = [this.#signal, this.#isStale && this.#cursor !== undefined];
    if (signal.aborted || (!isAgain && this.#cursor === null)) return;
    [this.#missed, this.#hasFailed, this.#isStale] = [[], false, false];
    if (!isAgain) fill(this.#end, loading(this.items.length > 0 ? 1 : 5));
    try {
      const page = await (isAgain
        ? this.#readAgain(signal)
        : this.#options.fetch(this.#cursor ?? undefined, signal));
      signal.throwIfAborted();
      const all = [...(isAgain ? [] : this.items), ...page.items];
      this.items = [...new Map(all.map((item) => [item.id, item])).values()];
      this.#cursor = page.nextCursor;
      for (const apply of this.#missed.splice(0)) apply();
      this.#missed = undefined;
      this.#draw();
      // Observing anew reports the end again if a short page has left it in view.
      this.#sight.disconnect();
      if (this.#cursor) this.#sight.observe(this.#end);
      if (isAgain) await delay(FRESHEN_MS);
    } catch (error) {
      this.#missed = undefined;
      if (signal.aborted) return;
      this.#hasFailed = true;
      this.#isStale ||= isAgain;
      fill(this.#end, failed(error, this.#work));
    }
  });

  /**
   * @param {AbortSignal} signal
   * @returns {Promise<Page<T>>}
   */
  async #readAgain(signal) {
    let { items, nextCursor } = await this.#options.fetch(undefined, signal);
    while (nextCursor && items.length < this.items.length) {
      const page = await this.#options.fetch(nextCursor, signal);
      [items, nextCursor] = [[...items, ...page.items], page.nextCursor];
    }
    return { items, nextCursor };
  }

  #draw() {
    const items = this.#options.arrange?.(this.items) ?? this.items;
    const rows = items.map((item, i) => {
      const { version = [], render } = this.#options.row(item, items[i - 1]);
      return {
        key: item.id,
        version: [JSON.stringify(item), ...version],
        render: () => h("li", {}, render()),
      };
    });
    const focused = [...this.#list.children].findIndex((row) =>
      row.contains(document.activeElement),
    );
    reconcile(this.#list, rows);
    // The keyboard goes on from the row that has taken the place of one that left.
    const heir =
      focused >= 0 &&
      document.activeElement === document.body &&
      (this.#list.children[focused] ?? this.#list.lastElementChild);
    if (heir) heir.querySelector("a")?.focus({ preventScroll: true });
    items.forEach(({ id }, i) => {
      const anchor = this.#list.children[i].querySelector("a.row");
      if (anchor) anchor.ariaCurrent = id === this.#selected ? "true" : null;
    });
    if (this.#cursor === undefined || this.#hasFailed || this.#missed) return;
    const isEmpty = this.items.length === 0 && this.#cursor === null;
    reconcile(
      this.#end,
      isEmpty ? [{ key: "empty", version: [this.#signal], render: this.#options.empty }] : [],
    );
  }
}
