// The sound of letters that wait. It is too large for `localStorage`, so it is kept in a cache.

/** @typedef {{id: string, seconds?: number}} Owner */

const CACHE = "recordings";
/** For a browser whose storage is full or forbidden. @type {Map<string, Blob>} */
const unsaved = new Map();

/** @param {Owner} letter */
const nameOf = ({ id }) => `/recordings/${id}`;

/** @type {(letter: Owner, sound: Blob) => Promise<void>} */
export async function keepRecording(letter, sound) {
  try {
    await (await caches.open(CACHE)).put(nameOf(letter), new Response(sound));
    unsaved.delete(letter.id);
  } catch {
    unsaved.set(letter.id, sound);
  }
}

/** @param {Owner} letter */
export const isRecordingKept = ({ id }) => !unsaved.has(id);

/** @param {Owner} letter */
export async function readRecording(letter) {
  const sound = unsaved.get(letter.id) ?? (await (await caches.match(nameOf(letter)))?.blob());
  if (!sound) throw new Error("The browser no longer has the recording.");
  return sound;
}

/** @param {Owner} letter */
export async function dropRecording(letter) {
  if (letter.seconds === undefined) return;
  unsaved.delete(letter.id);
  await caches
    .open(CACHE)
    .then((cache) => cache.delete(nameOf(letter)))
    .catch(() => {});
}
