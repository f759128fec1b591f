// What can be done to an item, from its row, its page or its receipt. Each edit can be undone.

import { codeOf, get, path, request } from "../core/api.js";
import { dueName, timeZone } from "../core/days.js";
import { drafts } from "../core/drafts.js";
import { changes } from "../core/feed.js";
import { startRun } from "../core/stream.js";
import { formWith } from "../outbox/requests.js";
import { openThread } from "../thread/start.js";
import { confirmed } from "../ui/dialog.js";
import { toast } from "../ui/toast.js";
import { fetchRecording } from "../voice/player.js";

/** @import {Item} from "../core/types.js" */

/** @param {{id: string}} item */
export const editDraft = ({ id }) => `item.${id}`;

/**
 * Screens hear of the result as they would from the feed, only sooner.
 * @type {(item: {id: string}, fields: object, etag?: string) => Promise<Item>}
 */
export async function edit({ id }, fields, etag) {
  const body = { ...fields, timeZone: timeZone() };
  const item = await request("PATCH", path`/api/inbox/${id}`, {
    body,
    headers: etag ? { "If-Match": etag } : {},
  });
  changes.item.tell({ id, item });
  return item;
}

/**
 * Says what was done, and offers to put it back unless the item changes again first.
 * @type {(text: string, edited: Item, inverse: object | false) => void}
 */
export function offerUndo(text, edited, inverse) {
  const undo = (/** @type {object} */ fields) => () =>
    edit(edited, fields, edited.etag).catch((error) => {
      throw codeOf(error) === "stale"
        ? new Error("It has changed since, so nothing was undone.")
        : error;
    });
  toast(text, inverse ? undo(inverse) : undefined);
}

/** @type {(item: Item, bucket: string) => Promise<void>} */
export async function file(item, bucket) {
  const before = item.status === "classified" && item.classificationMeta?.bucket;
  offerUndo(
    `Filed in ${bucket}`,
    await edit(item, { bucket }),
    Boolean(before) && before !== bucket && { bucket: before },
  );
}

/** @param {Item} item */
export async function toggleDone(item) {
  const done = !item.completedAt;
  offerUndo(done ? "Done" : "Open again", await edit(item, { done }), { done: !done });
}

/** @type {(item: Item, due: string | null) => Promise<void>} */
export async function setDue({ id }, due) {
  // Its dialog may have been open for a while.
  const before = await get(path`/api/inbox/${id}`);
  const after = await edit(before, { due });
  offerUndo(after.due ? `Due: ${dueName(after.due)}` : "No date", after, { due: before.due });
}

/** @param {Item} item */
export async function join({ id }) {
  const { count } = await get(path`/api/inbox/${id}/parts`);
  const consequence = `Its ${count} parts become one item, and cannot be split again.`;
  if (!(await confirmed("Join this capture?", consequence, "Join", "primary"))) return undefined;
  /** @type {Item} */
  const item = await request("POST", path`/api/inbox/${id}/unsplit`);
  changes.item.tell({ id: item.id, item });
  return item;
}

/** @param {Item} item */
export async function remove(item) {
  const consequence = "Its questions and runs go with it. This cannot be undone.";
  if (!(await confirmed("Delete this item?", consequence, "Delete"))) return false;
  await request("DELETE", path`/api/inbox/${item.id}`);
  drafts.drop(editDraft(item));
  changes.item.tell({ id: item.id });
  toast("Deleted");
  return true;
}

/**
 * The gateway knows the same sound as the same capture, and tries it again.
 * @param {Item} item
 */
export async function transcribeAgain({ id }) {
  await startRun("/api/voice-capture", { body: formWith(await fetchRecording(id)) });
}

/** @param {Item} item */
export async function brainstorm({ id, rawText }) {
  const body = { profile_id: "default", inbox_item_id: id };
  const session = await request("POST", "/api/brainstorm/sessions", { body });
  openThread({ agent: "brainstorm", id: session.id }, rawText);
}
