// The requests that send a letter, and that take one back.

import { codeOf, get, isMissing, path, request } from "../core/api.js";
import { startRun } from "../core/stream.js";
import { readRecording } from "./recordings.js";

/** @import {Message} from "../core/types.js" */
/** @import {Letter} from "./outbox.js" */

/**
 * Returns the id of the run that it started, if that is known.
 * @param {Letter} letter
 */
export async function deliver(letter) {
  const { id, address, seconds, needsHistory, isTap } = letter;
  let { body } = letter;
  if (seconds !== undefined) body = formWith(await readRecording(letter), body);
  if (needsHistory) body = await withHistory(letter);
  try {
    return await startRun(address, { body, headers: { "Idempotency-Key": id }, keepalive: isTap });
  } catch (error) {
    // It has arrived before, with the thread as it was then.
    if (!needsHistory || codeOf(error) !== "idempotency_key_reused") throw error;
  }
}

/**
 * A history that had waited with its letter would replace what another device has said since.
 * @param {Letter} letter
 */
async function withHistory({ agent, threadId, body, repeats }) {
  /** @type {{messages?: Message[], state?: unknown}} */
  const { messages = [], state } = await get(path`/api/agent/${agent}/threads/${threadId}`).catch(
    (error) => {
      if (!isMissing(error)) throw error;
      return {};
    },
  );
  const last = messages.findLastIndex(({ role }) => role === "user");
  if (repeats && messages[last]?.id !== repeats) throw new Error("The thread has gone on since.");
  const history = (repeats ? messages.slice(0, last + 1) : messages).filter(
    ({ role }) => role !== "activity",
  );
  return { ...body, state: state ?? undefined, messages: [...history, ...body.messages] };
}

/** @type {(recording: Blob, fields?: Record<string, string>) => FormData} */
export function formWith(recording, fields = {}) {
  const form = new FormData();
  for (const [name, value] of Object.entries(fields)) form.append(name, value);
  form.append("file", recording, "recording");
  return form;
}

/**
 * Makes sure that a letter has no effect. Returns false if an agent already has it.
 * @param {Letter} letter
 */
export async function withdraw({ id, answers }) {
  const { arrived, inboxItemId } = await request("POST", "/api/withdraw", {
    body: { idempotencyKey: id },
  });
  if (!arrived) return true;
  if (answers || !inboxItemId) return false;
  try {
    const { items } = await get(path`/api/inbox/${inboxItemId}/parts`);
    // The first part goes last, since it is how the others are found.
    for (const part of items.toReversed()) await request("DELETE", path`/api/inbox/${part.id}`);
  } catch (error) {
    if (!isMissing(error)) throw error;
  }
  return true;
}
