// What the browser remembers, which all belongs to one user. Where storage is full or forbidden,
// values last as long as the page.

import { Topic } from "./topic.js";

const PREFIX = "agui.";
/** @type {Map<string, string>} */
const unsaved = new Map();
/** The user whom this tab shows. @type {string | undefined} */
let owner = recall("user");

/** Told the name of each value that another tab changes. @type {Topic<string>} */
export const changedElsewhere = new Topic();
globalThis.addEventListener?.("storage", ({ key }) => {
  changedElsewhere.tell(key?.slice(PREFIX.length) ?? "");
});

export const currentUser = () => owner;

/** Whether the browser has passed to another user, or to nobody, behind this tab's back. */
export const hasChangedHands = () => recall("user") !== owner;

/**
 * The theme is nobody's, and each unsent message names its own user.
 * @param {string} name
 */
const outlastsUser = (name) => name === "scheme" || name.startsWith("outbox.");

/**
 * Makes `user` the owner of all that is remembered.
 * @param {string} user
 */
export function giveTo(user) {
  write("user", (owner = user));
}

/** Drops all that belongs to the last user. After it, no tab of theirs can write. */
export function clear() {
  for (const name of ["user", ...namesFrom("")]) if (!outlastsUser(name)) remove(name);
}

/**
 * @param {string} name
 * @returns {any}
 */
export function recall(name) {
  try {
    return (
      JSON.parse(unsaved.get(name) ?? localStorage.getItem(PREFIX + name) ?? "null") ?? undefined
    );
  } catch {
    return undefined;
  }
}

/** @type {(name: string, value: unknown) => void} */
export function remember(name, value) {
  if (outlastsUser(name) || !hasChangedHands()) write(name, value);
}

/** @param {string} name */
export function forget(name) {
  if (outlastsUser(name) || !hasChangedHands()) remove(name);
}

/** @param {string} name */
export const outlastsPage = (name) => !unsaved.has(name);

/** @param {string} start */
export function namesFrom(start) {
  return [...new Set([...savedNames(), ...unsaved.keys()])].filter((name) =>
    name.startsWith(start),
  );
}

/** @type {(name: string, value: unknown) => void} */
function write(name, value) {
  const json = JSON.stringify(value);
  try {
    localStorage.setItem(PREFIX + name, json);
    unsaved.delete(name);
  } catch {
    unsaved.set(name, json);
  }
}

/** @param {string} name */
function remove(name) {
  unsaved.delete(name);
  if (savedNames().includes(name)) localStorage.removeItem(PREFIX + name);
}

function savedNames() {
  try {
    const keys = Object.keys(localStorage).filter((key) => key.startsWith(PREFIX));
    return keys.map((key) => key.slice(PREFIX.length));
  } catch {
    return [];
  }
}
