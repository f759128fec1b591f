// One recording. It is put in the outbox as it grows, so a page that dies loses only its last moment.

import { spokenLetter } from "../outbox/letters.js";
import { outbox } from "../outbox/outbox.js";
import { keepRecording } from "../outbox/recordings.js";

const SAVE_EVERY_MS = 1000;
const SHORTEST_SECONDS = 0.5;
const BITS_PER_SECOND = 48_000;

const CAUSES = new Map([
  [
    "NotAllowedError",
    "The microphone is blocked for this site. Allow it in the browser’s settings.",
  ],
  ["NotFoundError", "This device has no microphone."],
  ["NotReadableError", "The microphone is in use by another app."],
]);

/**
 * @param {string} threadId
 * @param {boolean} opensThread
 */
export async function startRecording(threadId, opensThread) {
  const stream = await openMicrophone();
  const recorder = new MediaRecorder(stream, { audioBitsPerSecond: BITS_PER_SECOND });
  const [letterAt, startedAt] = [spokenLetter(threadId, opensThread), performance.now()];
  /** @type {number | undefined} */
  let stoppedAt;
  const seconds = () => ((stoppedAt ?? performance.now()) - startedAt) / 1000;
  /** @type {Blob[]} */
  const chunks = [];
  let [saved, isWanted] = [Promise.resolve(), true];

  /** @param {boolean} isGrowing */
  function save(isGrowing) {
    const [letter, sound] = [letterAt(seconds()), new Blob(chunks, { type: chunks[0]?.type })];
    saved = saved
      .then(() => keepRecording(letter, sound))
      .then(() => outbox.post({ ...letter, isGrowing }));
  }

  recorder.addEventListener("dataavailable", ({ data }) => {
    chunks.push(data);
    if (recorder.state === "recording") save(true);
  });
  // It also stops by itself, when a call takes the microphone or a headset is unplugged.
  const stopped = new Promise((resolve) => recorder.addEventListener("stop", resolve));
  const ended = stopped.then(async () => {
    stoppedAt = performance.now();
    for (const track of stream.getTracks()) track.stop();
    const isSent = isWanted && seconds() >= SHORTEST_SECONDS;
    if (isSent) save(false);
    await saved;
    if (!isSent) await outbox.discard({ ...letterAt(0), order: 0, isGrowing: true });
    return isSent;
  });
  navigator.locks.request(letterAt(0).id, () => ended);
  recorder.start(SAVE_EVERY_MS);

  return {
    seconds,
    /** Resolves with whether it is on its way. */
    ended,
    sendAfterAll() {
      save(false);
      return saved;
    },
    finish: () => recorder.stop(),
    cancel() {
      isWanted = false;
      recorder.stop();
    },
  };
}

async function openMicrophone() {
  if (!navigator.mediaDevices)
    throw new Error("Browsers allow the microphone only on HTTPS or localhost.");
  return navigator.mediaDevices.getUserMedia({ audio: true }).catch((error) => {
    throw new Error(
      CAUSES.get(error.name) ?? `The microphone could not be opened: ${error.message}`,
    );
  });
}
