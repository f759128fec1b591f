// The gateway's change feed, which is how every screen learns what is true now.

import { confirmUser } from "./account.js";
import { bodyOf, codeOf, connection, get, send, withQuery } from "./api.js";
import { readFrames } from "./stream.js";
import { backOff, retrying } from "./timing.js";
import { Topic } from "./topic.js";

/** @import {Item, Question, ThreadSummary} from "./types.js" */

const MOST_REFUSALS = 5;

export const changes = {
  /** Each has `item` unless it was deleted. @type {Topic<{id: string, item?: Item}>} */
  item: new Topic(),
  /** @type {Topic<{id: string, item?: Question}>} */
  question: new Topic(),
  /** @type {Topic<{id: string, agent: string, item?: ThreadSummary}>} */
  thread: new Topic(),
  /** Some changes were missed, so whatever is shown must be read again. */
  lost: new Topic(),
  /** The gateway is back, so whatever could not be read may be tried again. */
  resumed: new Topic(),
};
connection.changed.listen(() => connection.isUp && changes.resumed.tell());

const deletedThreads = new Set();
changes.thread.listen(({ agent, id, item }) =>
  deletedThreads[item ? "delete" : "add"](`${agent}/${id}`),
);

/**
 * A thread's session and runs go a moment after it does, so a list may still have them.
 * @type {(agent: string, id: string) => boolean}
 */
export const isThreadDeleted = (agent, id) => deletedThreads.has(`${agent}/${id}`);

/** @type {Promise<string> | undefined} */
let cursor;

function takeCursor() {
  cursor ??= get("/api/changes").then(
    (page) => page.cursor,
    (error) => {
      cursor = undefined;
      throw error;
    },
  );
  return cursor;
}

/**
 * Reads something that the feed is to keep current. The cursor comes first, so no change falls between.
 * @type {(address: string, signal?: AbortSignal) => Promise<any>}
 */
export const read = async (address, signal) => bodyOf(await readResponse(address, signal));

/** @type {(address: string, signal?: AbortSignal) => Promise<Response>} */
export function readResponse(address, signal) {
  const attempt = () =>
    Promise.all([confirmUser(), takeCursor()]).then(() => send("GET", address, { signal }));
  return retrying(
    attempt,
    (error, failures) => codeOf(error) === "rate_limited" && failures < MOST_REFUSALS,
    signal,
  );
}

/**
 * A hidden tab lets go of its stream, since a browser allows a site only six, and catches up later.
 * @param {AbortSignal} signal
 */
export async function followChanges(signal) {
  let [attempt, failures] = [new AbortController(), 0];
  function opened() {
    if (failures > 0) changes.resumed.tell();
    failures = 0;
  }
  const reconnect = () => attempt.abort();
  document.addEventListener("visibilitychange", reconnect, { signal });
  // Only a request can tell: a gateway on this machine is still there when the network is not.
  for (const type of ["online", "offline"]) addEventListener(type, reconnect, { signal });
  signal.addEventListener("abort", reconnect);

  for (; !signal.aborted; failures++) {
    attempt = new AbortController();
    try {
      if (!document.hidden) await listen(attempt.signal, opened);
    } catch (error) {
      if (["expired", "bad_cursor"].includes(codeOf(error) ?? "")) {
        cursor = undefined;
        changes.lost.tell();
      }
    }
    if (!attempt.signal.aborted) await backOff(failures, attempt.signal);
  }
}

/** @type {(signal: AbortSignal, onOpen: () => void) => Promise<void>} */
async function listen(signal, onOpen) {
  const [since] = await Promise.all([takeCursor(), confirmUser()]);
  const headers = { Accept: "text/event-stream" };
  const response = await send("GET", withQuery("/api/changes", { since }), { headers, signal });
  onOpen();
  for await (const frames of readFrames(response)) {
    for (const { id, event } of frames) {
      cursor = Promise.resolve(id);
      /** @type {Record<string, Topic<any>>} */ (changes)[event.kind]?.tell(event);
    }
  }
}
