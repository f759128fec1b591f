// The letter for each thing that a user can say.

import { newId, path } from "../core/api.js";
import { isBuiltIn } from "../core/catalog.js";
import { timeZone } from "../core/days.js";
import { playTime } from "../core/format.js";
import { outbox } from "./outbox.js";

/** @import {Question} from "../core/types.js" */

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
 * @param {boolean} [options.opensThread]
 * @param {string} [options.repeats] The id of the message that is to be replied to anew, in place of a new one.
 */
export function postMessage({ agent, id: threadId }, text, { opensThread, repeats } = {}) {
  const id = newId();
  const body = {
    threadId,
    runId: newId(),
    protocolVersion: "1.0",
    messages: repeats ? [] : [{ id, role: "user", content: text }],
    ...(agent === "capture" && { forwardedProps: hereAndNow() }),
  };
  // A remote agent may remember nothing.
  const needsHistory = !isBuiltIn(agent) && !opensThread;
  outbox.post({
    id,
    agent,
    threadId,
    text,
    opensThread,
    repeats,
    needsHistory,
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
    isTap,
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
