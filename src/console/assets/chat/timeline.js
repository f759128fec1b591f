// A thread as a column that follows its end.

import { every } from "../core/timing.js";
import { h, reconcile } from "../ui/dom.js";
import { empty, failed, loading } from "../ui/states.js";
import { thinking } from "./progress.js";
import { threadRows } from "./rows.js";
import { keepToEnd } from "./scrolling.js";

/** @import {Thread} from "../thread/thread.js" */
/** @import {Row} from "../ui/dom.js" */

/**
 * @param {Thread} thread
 * @param {AbortSignal} signal
 */
export function timeline(thread, signal) {
  const column = h("div", { class: "timeline" });
  const element = h(
    "section",
    { class: "scroller", tabindex: 0, "aria-label": "Conversation" },
    column,
  );
  const progress = thinking(thread);
  every(500, () => thread.isRunning && progress.update(), signal);

  return {
    element,
    toEnd: keepToEnd(element, column, signal),
    update() {
      if (thread.isRunning) progress.update();
      const rows = [...stateRows(thread), ...threadRows(thread, { progress: progress.element })];
      const nothing = {
        key: "empty",
        render: () => empty("chat", "Nothing said yet", "Write the first message below."),
      };
      reconcile(column, rows.length > 0 ? rows : [nothing]);
    },
  };
}

/**
 * @param {Thread} thread
 * @returns {Row[]}
 */
function stateRows(thread) {
  const render = () =>
    thread.failure ? failed(thread.failure, () => thread.refresh()) : loading();
  return thread.isLoaded ? [] : [{ key: "state", version: [String(thread.failure)], render }];
}
