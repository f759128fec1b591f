// Following a run's events to its end, across dropped connections.

import { TRANSIENT_CODES, isTransient, path, send } from "./api.js";
import { backOff } from "./timing.js";

/** @import {Options} from "./api.js" */
/** @import {AgentEvent} from "./types.js" */

// Three missed heartbeats. A phone that changes network leaves the socket open but dead.
const SILENCE_MS = 45_000;

/**
 * Sends a request that starts a run, and returns the run's id. The run does not need its stream.
 * @param {string} address
 * @param {Options} [options]
 */
export async function startRun(address, options) {
  const response = await send("POST", address, options);
  response.body?.cancel().catch(() => {});
  return /\/runs\/([^/]+)\/events/.exec(response.headers.get("Location") ?? "")?.[1];
}

/**
 * Gives each event to `receive` once, in groups that arrived together. Resolves with the last.
 * @param {string} runId
 * @param {(events: AgentEvent[]) => void} receive
 * @param {AbortSignal} signal
 * @returns {Promise<AgentEvent>}
 */
export async function followRun(runId, receive, signal) {
  const address = path`/api/runs/${runId}/events?protocolVersion=1.0`;
  let cursor = "";
  for (let failures = 0; ; failures++) {
    try {
      /** @type {Record<string, string>} */
      const headers = cursor ? { "Last-Event-ID": cursor } : {};
      const response = await send("GET", address, { headers, signal });
      for await (const frames of readFrames(response)) {
        const kept = frames.filter(({ event }) => !asksToRejoin(event, failures));
        if (kept.length === 0) continue;
        const last = kept[kept.length - 1];
        [cursor, failures] = [last.id, 0];
        receive(kept.map(({ event }) => event));
        if (["RUN_FINISHED", "RUN_ERROR"].includes(last.event.type)) return last.event;
      }
    } catch (error) {
      if (!isTransient(error)) throw error;
    }
    signal.throwIfAborted();
    await backOff(failures, signal);
  }
}

/**
 * Such an error is usually about the stream. If it keeps coming, it is how the run really ended.
 * @type {(event: AgentEvent, failures: number) => boolean}
 */
const asksToRejoin = ({ type, code }, failures) =>
  type === "RUN_ERROR" && TRANSIENT_CODES.includes(code) && failures < 5;

/**
 * Ends quietly when the connection does, and drops a frame that was cut.
 * @param {Response} response
 */
export async function* readFrames({ body }) {
  if (!body) return;
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  const close = () => reader.cancel().catch(() => {});
  let rest = "";
  try {
    for (;;) {
      const timer = setTimeout(close, SILENCE_MS);
      const chunk = await reader.read().catch(() => undefined);
      clearTimeout(timer);
      if (!chunk || chunk.done) return;
      const frames = (rest + chunk.value).split("\n\n");
      rest = frames.pop() ?? "";
      yield frames.flatMap(parseFrame);
    }
  } finally {
    close();
  }
}

/**
 * @param {string} frame
 * @returns {{id: string, event: AgentEvent}[]}
 */
function parseFrame(frame) {
  const lines = frame.split("\n");
  const field = (/** @type {string} */ start) =>
    lines.find((line) => line.startsWith(start))?.slice(start.length);
  const data = field("data: ");
  return data ? [{ id: field("id: ") ?? "", event: JSON.parse(data) }] : [];
}
