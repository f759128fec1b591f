// Everything that a user says is stored first and sent from here, in order, until the gateway has it.
// A letter's id is its idempotency key, so a lost reply or a second tab cannot start it twice.

import { adopted, confirmUser } from "../core/account.js";
import { codeOf, connection, explain, isTransient } from "../core/api.js";
import { changes } from "../core/feed.js";
import {
  changedElsewhere,
  currentUser,
  forget,
  namesFrom,
  outlastsPage,
  recall,
  remember,
} from "../core/storage.js";
import { backOff, delay, serially } from "../core/timing.js";
import { Topic } from "../core/topic.js";
import { dropRecording } from "./recordings.js";
import { deliver, withdraw } from "./requests.js";

/**
 * @typedef {object} Letter
 * @property {string} id Also the id of the user's message.
 * @property {number} order
 * @property {string} [user] It is shown to nobody else, and sent with nobody else's key.
 * @property {string} agent
 * @property {string} threadId
 * @property {string} text What the timeline shows.
 * @property {string} address Empty for words that can no longer be sent anywhere.
 * @property {any} body
 * @property {boolean} [opensThread]
 * @property {boolean} [needsHistory] Its agent is to get the thread too, as that is when it is sent.
 * @property {string} [repeats] The id of a message that it sends again.
 * @property {string} [answers] A question's id.
 * @property {string} [asked] That question's words.
 * @property {string} [itemId] The item that the question was about.
 * @property {number} [seconds] Set for a recording.
 * @property {boolean} [isGrowing] It is still being recorded, by the page that holds the lock of its id.
 * @property {boolean} [isTap] An answer by one tap, which is small enough to be sent by a closing page.
 * @property {number} [heldUntil] It waits until then.
 * @property {string} [replaces] The id of a discarded letter that it is a copy of.
 * @property {boolean} [isWithdrawn] Its user has taken it back, and the gateway is yet to be told.
 * @property {string} [refusal] Why the gateway would not take it.
 * @property {boolean} [isFinal] Sending it again would get the same refusal.
 */

const FOLDER = "outbox.";
const FINAL_CODES = ["already_answered", "expired", "not_found", "text_too_long", "audio_too_long"];
const TOO_LONG = "It is too long. Shorten it, or send it in parts.";
const BUSY_MS = 3000;
const TAKE_OVER_MS = 3000;
const WITHDRAW_AGAIN_MS = 60_000;
let wake = new AbortController();
/** @type {number | undefined} */
let holdTimer;

export const outbox = {
  changed: new Topic(),
  /** @type {Topic<{letter: Letter, runId?: string}>} */
  delivered: new Topic(),
  /** Told of a letter that was taken back after its agent had got it. @type {Topic<Letter>} */
  tooLate: new Topic(),

  /** The user's letters that wait or were refused. One that is still being recorded is not among them. */
  letters: () => own().filter(({ isWithdrawn, isGrowing }) => !isWithdrawn && !isGrowing),

  /**
   * The answer to a question that is on its way.
   * @param {string} questionId
   */
  answerTo: (questionId) =>
    outbox.letters().find(({ answers, refusal }) => answers === questionId && !refusal),

  /** @param {Omit<Letter, "order">} letter */
  post(letter) {
    const order = Math.max(Date.now(), (own().at(-1)?.order ?? 0) + 1);
    save({ ...letter, order, user: currentUser() });
  },

  /** @param {Letter} letter */
  isKept: (letter) => outlastsPage(FOLDER + letter.id),

  /** @param {Letter} letter */
  retry: (letter) => save({ ...letter, refusal: undefined }),

  /**
   * One that was on its way may have arrived, with only the reply lost, so the gateway is told.
   * @param {Letter} letter
   */
  async discard(letter) {
    const { id, order, user, agent, threadId, answers, refusal, isGrowing } = letter;
    if (refusal || isGrowing) return remove(letter);
    save({
      id,
      order,
      user,
      agent,
      threadId,
      answers,
      text: "",
      address: "",
      body: {},
      isWithdrawn: true,
    });
    await dropRecording(letter);
  },

  flush() {
    wake.abort();
    sendAll();
  },
};

/** @param {Letter} letter */
export const isHeld = ({ heldUntil = 0 }) => heldUntil > Date.now();

/** @returns {Letter[]} */
const stored = () => namesFrom(FOLDER).flatMap((name) => recall(name) ?? []);

const own = () =>
  stored()
    .filter(({ user }) => user === currentUser())
    .sort((a, b) => a.order - b.order);

/** @param {Letter} letter */
function save(letter) {
  remember(FOLDER + letter.id, letter);
  outbox.changed.tell();
  outbox.flush();
}

/** @param {Letter} letter */
async function remove(letter) {
  forget(FOLDER + letter.id);
  outbox.changed.tell();
  await dropRecording(letter);
}

const sendAll = serially(async () => {
  for (let failures = 0; ;) {
    const waiting = own().filter(({ refusal }) => !refusal);
    waiting.filter(({ isGrowing }) => isGrowing).forEach(waitForRecorder);
    const { id } = waiting.find((letter) => !letter.isGrowing && !isHeld(letter)) ?? {};
    if (!id) return waitForHolds(waiting.filter(isHeld));
    try {
      await confirmUser();
      await handOver(id);
      failures = 0;
    } catch (error) {
      // It waits for its user's next key.
      if (codeOf(error) === "unauthorized") return;
      if (isTransient(error)) await backOff(failures++, (wake = new AbortController()).signal);
      else noteRefusal(id, error);
    }
  }
});

/**
 * Its user or another tab may change a letter during any wait, so it is read again after each.
 * @type {(id: string) => Letter | undefined}
 */
const current = (id) => recall(FOLDER + id);

/** @param {string} id */
async function handOver(id) {
  const letter = current(id);
  if (!letter) return;
  if (!letter.isWithdrawn) {
    const runId = await deliver(letter);
    if (current(id)?.isWithdrawn) return;
    forget(FOLDER + id);
    outbox.delivered.tell({ letter, runId });
    // Its card would come back for the moment until the feed says so.
    if (letter.answers) changes.question.tell({ id: letter.answers });
  } else if (!(await withdraw(letter))) {
    const copy = own().find(({ replaces }) => replaces === id);
    if (copy) await remove(copy);
    else outbox.tooLate.tell(letter);
  }
  await remove(letter);
}

/** @type {(id: string, error: unknown) => void} */
function noteRefusal(id, error) {
  const [letter, code] = [current(id), codeOf(error) ?? ""];
  if (!letter) return;
  if (letter.isWithdrawn) save({ ...letter, heldUntil: Date.now() + WITHDRAW_AGAIN_MS });
  else if (code === "thread_busy") save({ ...letter, heldUntil: Date.now() + BUSY_MS });
  // It did arrive once, and its user has deleted what it made.
  else if (code === "deleted" && !letter.answers) remove(letter);
  else
    save({
      ...letter,
      refusal: code === "text_too_long" ? TOO_LONG : explain(error),
      isFinal: FINAL_CODES.includes(code),
    });
}

const watched = new Set();

/**
 * A recording whose page has died is sent as far as it got.
 * @param {Letter} letter
 */
async function waitForRecorder({ id }) {
  if (watched.has(id)) return;
  watched.add(id);
  // The lock is free a moment before another tab's last write can be read here.
  await navigator.locks.request(id, () => delay(1000));
  const letter = current(id);
  if (letter?.isGrowing) save({ ...letter, isGrowing: false });
}

/** @param {Letter[]} held */
function waitForHolds(held) {
  clearTimeout(holdTimer);
  if (held.length === 0) return;
  const next = Math.min(...held.map(({ heldUntil = 0 }) => heldUntil));
  holdTimer = setTimeout(() => {
    outbox.changed.tell();
    outbox.flush();
  }, next - Date.now());
}

connection.changed.listen(() => connection.isUp && wake.abort());
changedElsewhere.listen((name) => {
  if (!name.startsWith(FOLDER)) return;
  outbox.changed.tell();
  // The tab that wrote it sends it. This one steps in if it is still there later.
  clearTimeout(holdTimer);
  holdTimer = setTimeout(outbox.flush, TAKE_OVER_MS);
});
adopted.listen(() => {
  for (const letter of stored()) if (!letter.user) save({ ...letter, user: currentUser() });
});
// A hidden page may be frozen or closed, so an answer stops waiting to be undone.
document.addEventListener("visibilitychange", () => {
  if (!document.hidden) return;
  for (const letter of own())
    if (letter.isTap && isHeld(letter)) save({ ...letter, heldUntil: undefined });
});
