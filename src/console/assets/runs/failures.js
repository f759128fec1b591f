// The runs that have failed since the user last looked at the Runs screen.

import { withQuery } from "../core/api.js";
import { changes, read } from "../core/feed.js";
import { changedElsewhere, recall, remember } from "../core/storage.js";
import { serially } from "../core/timing.js";
import { Topic } from "../core/topic.js";

/** @import {Run} from "../core/types.js" */

const SEEN = "failuresSeen";
/** When each of the latest ended, by the gateway's clock. @type {string[]} */
let times = [];

export const failures = {
  changed: new Topic(),

  get unseen() {
    return times.filter((time) => time > (recall(SEEN) ?? "")).length;
  },

  markSeen() {
    if (failures.unseen === 0) return;
    remember(SEEN, times.toSorted().at(-1));
    if (failures.unseen === 0) failures.changed.tell();
  },
};

/** @param {AbortSignal} signal */
export function followFailures(signal) {
  const load = serially(async () => {
    const page = await read(withQuery("/api/runs", { status: "failed", limit: 10 }), signal).catch(
      () => undefined,
    );
    times = page?.items.map((/** @type {Run} */ { finishedAt }) => finishedAt) ?? times;
    failures.changed.tell();
  });
  changes.thread.listen(
    ({ item }) => (item ? item.lastRun?.status === "failed" : failures.unseen > 0) && load(),
    signal,
  );
  changes.lost.listen(load, signal);
  changedElsewhere.listen((name) => name === SEEN && failures.changed.tell(), signal);
  load();
}
