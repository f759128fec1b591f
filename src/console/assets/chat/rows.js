// What a thread shows, in order: messages, receipts, questions, failures and unsent letters.

import { questions } from "../core/questions.js";
import { outbox } from "../outbox/outbox.js";
import { unsentRow } from "../outbox/unsent.js";
import { questionRow } from "../question/card.js";
import { describeAnswer, onlyAsks } from "../question/interrupt.js";
import { resultsOf, textOf } from "../thread/messages.js";
import { h, rowIf } from "../ui/dom.js";
import { said } from "../ui/said.js";
import { agentRows, callRows, unlessHeard, userRow } from "./message-rows.js";
import { endingRow, outcomeRows } from "./progress.js";
import { receiptRows } from "./receipts.js";

/** @import {Message, Question} from "../core/types.js" */
/** @import {Thread} from "../thread/thread.js" */
/** @import {Row} from "../ui/dom.js" */

/**
 * @param {Thread} thread
 * @param {object} [options]
 * @param {HTMLElement} [options.progress] Shown while a run works.
 * @param {(message: Message) => boolean} [options.only] Just the words of these messages.
 * @returns {Row[]}
 */
export function threadRows(thread, { progress, only } = {}) {
  const { messages } = thread.transcript;
  const results = resultsOf(messages);
  const open = thread.isLoaded ? questions.on(thread) : [];
  const places = new Map(open.map((question) => [question, placeOf(thread, question)]));
  const askedAt = (/** @type {number} */ index) =>
    open.filter((question) => places.get(question) === index);
  /** What the agent has said since its user last spoke. */
  let heard = "";

  const rows = only ? [] : endingRows(thread, undefined);
  messages.forEach((message, index) => {
    if (only && !only(message)) return;
    const asked = askedAt(index);
    if (message.role === "user") rows.push(userRow(thread, message, heard));
    else if (!asked.some((question) => hasCardFor(message, question)))
      rows.push(...agentRows(thread, message));
    if (message.role === "user") heard = "";
    else if (message.role === "assistant") heard += textOf(message);
    if (!only) rows.push(...callRows(thread, message, results));
    rows.push(
      ...endingRows(thread, message),
      ...receiptsAfter(thread, message),
      ...asked.map((question) => askingRow(thread, question, heard)),
    );
  });

  if (open.length > 0) rows.push(...thread.stored.held.map(heldRow));
  rows.push(...askedAt(-1).map((question) => askingRow(thread, question, heard)));
  if (thread.isRunning) rows.push(...rowIf(progress, "thinking", [], (element) => element));
  else if (thread.run && !only) rows.push(...outcomeRows(thread, thread.run));
  return [...rows, ...waitingRows(thread, open, heard)];
}

/**
 * An open question's card takes the place of the words that asked it.
 * @type {(message: Message, question: Question) => boolean}
 */
const hasCardFor = (message, { questionId, interrupt }) =>
  !outbox.answerTo(questionId) && onlyAsks(textOf(message), interrupt);

/**
 * Its card, or the answer that is on its way.
 * @type {(thread: Thread, question: Question, heard: string) => Row}
 */
function askingRow({ stored }, question, heard) {
  const letter = outbox.answerTo(question.questionId);
  if (letter) return unsentRow(letter, unlessHeard(letter.asked, heard));
  return questionRow(question, {
    item: stored.captureOf(question.inboxItemId)?.items[0],
    showsFailures: true,
  });
}

/**
 * The runs that failed or were stopped after this message, or before any.
 * @type {(thread: Thread, message: Message | undefined) => Row[]}
 */
function endingRows(thread, message) {
  const here = thread.stored.endings.filter(
    ({ afterMessageId }) => afterMessageId === (message?.id ?? null),
  );
  return here.map((ending) =>
    endingRow(
      thread,
      ending,
      ending === here.at(-1) && message === thread.transcript.messages.at(-1),
    ),
  );
}

/**
 * A capture's last message is followed by where it is, unless a run is about to change that.
 * @type {(thread: Thread, message: Message) => Row[]}
 */
function receiptsAfter({ stored, run, isRunning }, { id }) {
  const capture = stored.captures.get(id);
  const isChanging = isRunning && capture === stored.captureOf(run?.itemId);
  return capture?.messageIds.at(-1) === id && !isChanging ? receiptRows(capture) : [];
}

/**
 * What the user has said that is neither in the transcript nor in the place of a card.
 * @type {(thread: Thread, open: Question[], heard: string) => Row[]}
 */
function waitingRows({ transcript, delivered, letters }, open, heard) {
  const shown = new Set(transcript.messages.map(({ id }) => id));
  for (const { questionId } of open) shown.add(outbox.answerTo(questionId)?.id ?? "");
  return [
    ...delivered
      .filter(({ id, repeats }) => !shown.has(id) && !repeats)
      .map(({ id, text }) => ({ key: `delivered:${id}`, render: () => said(text) })),
    ...letters
      .filter(({ id }) => !shown.has(id))
      .map((letter) => unsentRow(letter, unlessHeard(letter.asked, heard))),
  ];
}

/** @type {(question: Question) => Row} */
function heldRow({ questionId, interrupt, answer }) {
  const text = answer?.payload === null ? "Dismissed" : describeAnswer(interrupt, answer?.payload);
  const foot = () => h("div", { class: "delivery" }, "Goes with the other answers");
  return {
    key: `held:${questionId}`,
    render: () => said(text, { question: interrupt.message, foot: foot() }),
  };
}

/**
 * The index of the message that a question's card follows, or -1 if it goes at the end.
 * @type {(thread: Thread, question: Question) => number}
 */
function placeOf({ transcript: { messages }, stored }, { interrupt, inboxItemId }) {
  const end = stored.captureOf(inboxItemId)?.messageIds.at(-1);
  if (end) return messages.findIndex(({ id }) => id === end);
  const last = messages.findLastIndex(({ role }) => role === "assistant" || role === "user");
  return messages[last]?.role === "assistant" && onlyAsks(textOf(messages[last]), interrupt)
    ? last
    : -1;
}
