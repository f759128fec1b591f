// Who is signed in. When that changes the page is loaded anew, so nothing of the last user stays in memory.

import { connection, get, request } from "./api.js";
import { dropPush } from "./push.js";
import {
  changedElsewhere,
  clear,
  currentUser,
  forget,
  giveTo,
  hasChangedHands,
  recall,
  remember,
} from "./storage.js";
import { Topic } from "./topic.js";

/** Told when what an earlier version left with no owner has been given to the key's user. */
export const adopted = new Topic();
/** @type {Promise<void> | undefined} */
let confirmation;

/** Resolves once the gateway has said that the key is still that of this tab's user. */
export function confirmUser() {
  confirmation ??= askWhoItIs().catch((error) => {
    confirmation = undefined;
    throw error;
  });
  return confirmation;
}

async function askWhoItIs() {
  const { user } = await get("/api/me");
  if (hasChangedHands()) return leave();
  if (currentUser() === undefined) {
    giveTo(user);
    remember("key", (connection.key ??= ""));
    adopted.tell();
  } else if (user !== currentUser()) {
    await switchTo(user, connection.key ?? "");
  }
}

/** @param {string} key */
export async function signIn(key) {
  const { user } = await request("GET", "/api/me", { headers: { Authorization: `Bearer ${key}` } });
  if (user === currentUser() && !hasChangedHands()) remember("key", key);
  else await switchTo(user, key);
  [connection.key, confirmation] = [key, Promise.resolve()];
}

/** @type {(user: string, key: string) => Promise<void>} */
async function switchTo(user, key) {
  const hadUser = currentUser() !== undefined;
  await dropPush();
  clear();
  giveTo(user);
  remember("key", key);
  if (hadUser) await leave();
}

/** The rest is kept for now, since the next key may be the same user's. */
export function dropKey() {
  if (recall("key") === connection.key) forget("key");
  [connection.key, confirmation] = [undefined, undefined];
}

export async function signOut() {
  await dropPush();
  clear();
  await leave();
}

/**
 * Empties the page, and its address too, which may hold a search.
 * @returns {Promise<never>}
 */
function leave() {
  document.body.replaceChildren();
  if (currentUser() !== undefined) history.replaceState(null, "", "/");
  location.reload();
  return new Promise(() => {});
}

function followOtherTabs() {
  if (hasChangedHands()) leave();
  else if (recall("key") !== connection.key) location.reload();
}

changedElsewhere.listen((name) => ["user", "key", ""].includes(name) && followOtherTabs());
// A frozen tab hears no storage events.
addEventListener("pageshow", ({ persisted }) => persisted && followOtherTabs());
document.addEventListener("visibilitychange", followOtherTabs);
// A gateway that was away may have been restarted with other keys.
connection.changed.listen(() => connection.isUp || (confirmation = undefined));
