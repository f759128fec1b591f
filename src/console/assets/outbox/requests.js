// The requests that send a letter, and that take one back.

import { get, isMissing, path, request } from "../core/api.js";
import { startRun } from "../core/stream.js";
import { readRecording } from "./recordings.js";

/** @import {Letter} from "./outbox.js" */

/**
 * Returns the id of the run that it started.
 * @param {Letter} letter
 */
export async function deliver(letter) {
  const { id, address, body, seconds, answers, heldUntil } = letter;
  return startRun(address, {
    body: seconds === undefined ? body : formWith(await readRecording(letter), body),
    headers: { "Idempotency-Key": id },
    // A tapped answer is small, and may be let go as its page closes.
    keepalive: Boolean(answers && heldUntil),
  });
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
