// What can be done to an item, from its row, its page or its receipt. Each edit can be undone.

import { get, path, request } from "../core/api.js";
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

/** @type {(item: Item, bucket: string) => Promise<void>} */
export async function file(item, bucket) {
  const before = item.status === "classified" ? item.classificationMeta?.bucket : undefined;
  await edit(item, { bucket });
  toast(
    `Filed in ${bucket}`,
    before && before !== bucket ? () => edit(item, { bucket: before }) : undefined,
  );
}

/** @param {Item} item */
export async function toggleDone(item) {
  const done = !item.completedAt;
  await edit(item, { done });
  toast(done ? "Done" : "Open again", () => edit(item, { done: !done }));
}

/** @type {(item: Item, due: string | null) => Promise<void>} */
export async function setDue(item, due) {
  const { due: now } = await edit(item, { due });
  toast(now ? `Due: ${dueName(now)}` : "No date", () => edit(item, { due: item.due }));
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
