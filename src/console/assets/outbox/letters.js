// The letter for each thing that a user can say.

import { newId, path } from "../core/api.js";
import { timeZone } from "../core/days.js";
import { playTime } from "../core/format.js";
import { outbox } from "./outbox.js";

/** @import {Message, Question} from "../core/types.js" */

/**
 * @typedef {{agent: string, id: string}} Address
 * @typedef {{text: string, payload?: unknown, isCancel?: boolean, isTap?: boolean}} Answer
 */

/** How long an answer that took one tap can be undone. */
const UNDO_MS = 3000;

/** "Tomorrow" counts from when and where it was said, however long the letter waits. */
const hereAndNow = () => ({ capturedAt: new Date().toISOString(), timeZone: timeZone() });

/**
 * @param {Address} thread
 * @param {string} text
 * @param {object} [options]
 * @param {Message[]} [options.history]
 * @param {unknown} [options.state]
 * @param {boolean} [options.opensThread]
 * @param {Message} [options.again] The user's message that is to be replied to anew.
 */
export function postMessage(
  { agent, id: threadId },
  text,
  { history = [], state, opensThread, again } = {},
) {
  const id = newId();
  const body = {
    threadId,
    runId: newId(),
    protocolVersion: "1.0",
    messages: [...history, again ?? { id, role: "user", content: text }],
    state,
    ...(agent === "capture" && { forwardedProps: hereAndNow() }),
  };
  outbox.post({
    id,
    agent,
    threadId,
    text,
    opensThread,
    repeats: again?.id,
    address: path`/api/agent/${agent}/run`,
    body,
  });
}

/**
 * By the id of this very asking, so it can reach no other, however late it is sent.
 * @type {(question: Question, answer: Answer) => void}
 */
export function postAnswer(question, { text, payload = text, isCancel, isTap }) {
  const { questionId, agent, threadId, inboxItemId, interrupt } = question;
  outbox.post({
    id: newId(),
    agent,
    threadId,
    text,
    answers: questionId,
    asked: interrupt.message,
    itemId: inboxItemId ?? undefined,
    heldUntil: isTap ? Date.now() + UNDO_MS : undefined,
    address: "/api/ag-ui/respond",
    body: { questionId, ...(isCancel ? { status: "cancelled" } : { response: payload }) },
  });
}

/**
 * Begins a spoken capture. What it returns makes the letter for the sound so far.
 * @type {(threadId: string, opensThread: boolean) => (seconds: number) => Omit<import("./outbox.js").Letter, "order">}
 */
export function spokenLetter(threadId, opensThread) {
  const [id, body] = [
    newId(),
    { threadId, runId: newId(), protocolVersion: "1.0", ...hereAndNow() },
  ];
  return (seconds) => ({
    id,
    agent: "capture",
    threadId,
    text: `Recording, ${playTime(seconds)}`,
    seconds,
    opensThread,
    address: "/api/voice-capture",
    body,
  });
}
