// What a thread shows, in order: messages, tool calls, receipts, questions, failures and unsent letters.

import { sessionIdOf } from "../brainstorm/session.js";
import { agentName } from "../core/catalog.js";
import { questions } from "../core/questions.js";
import { link } from "../core/router.js";
import { outbox } from "../outbox/outbox.js";
import { unsentRow } from "../outbox/unsent.js";
import { questionRow } from "../question/card.js";
import { describeAnswer, onlyAsks } from "../question/interrupt.js";
import { fieldsOf, filingOf, isFailure, resultsOf, textOf } from "../thread/messages.js";
import { h } from "../ui/dom.js";
import { said } from "../ui/said.js";
import { fetchRecording, player } from "../voice/player.js";
import * as blocks from "./blocks.js";
import { endingRow, outcomeRows } from "./progress.js";
import { receipt, receiptRows } from "./receipts.js";

/** @import {Message, Question, ToolCall} from "../core/types.js" */
/** @import {Letter} from "../outbox/outbox.js" */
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
  const {
    transcript: { messages },
    stored,
    run,
  } = thread;
  const [results, open] = [resultsOf(messages), thread.isLoaded ? questions.on(thread) : []];
  const places = new Map(open.map((question) => [question, placeOf(thread, question)]));
  const ids = new Set(messages.map(({ id }) => id));
  const endingsAfter = (/** @type {string | null} */ id, /** @type {boolean} */ isEnd) =>
    stored.endings
      .filter(({ afterMessageId }) => afterMessageId === id)
      .map((ending, i, all) => endingRow(thread, ending, isEnd && i === all.length - 1));

  /** What the agent said last, which an answer need not quote again. */
  let heard = "";
  /** @param {string | undefined} question */
  const unlessHeard = (question) =>
    heard.includes(question?.split("\n")[0] ?? "") ? undefined : question;
  /** @param {Letter} letter */
  const letterRow = (letter) => unsentRow(letter, unlessHeard(letter.asked));
  /** @param {Question} question */
  const askRow = (question) => {
    const answer = outbox.answerTo(question.questionId);
    return answer
      ? letterRow(answer)
      : questionRow(question, {
          item: stored.captureOf(question.inboxItemId)?.items[0],
          showsFailures: true,
        });
  };

  const rows = messages.flatMap((message, index) => {
    if (only && !only(message)) return [];
    const [asked, capture] = [
      open.filter((question) => places.get(question) === index),
      stored.captures.get(message.id),
    ];
    // An open question's card takes the place of the words that asked it.
    const isReplaced = asked.some(
      (question) =>
        !outbox.answerTo(question.questionId) && onlyAsks(textOf(message), question.interrupt),
    );
    const words =
      message.role === "user"
        ? [userRow(thread, message, unlessHeard)]
        : isReplaced
          ? []
          : agentRows(thread, message);
    if (message.role === "user") heard = "";
    else if (message.role === "assistant") heard += textOf(message);
    const calls = only
      ? []
      : (message.toolCalls ?? []).filter((call) => !isBookkeeping(thread, call));
    const isLive =
      thread.isRunning && capture !== undefined && capture === stored.captureOf(run?.itemId);
    return [
      ...words,
      ...calls.map((call) => callRow(thread, message, call, results.get(call.id))),
      ...endingsAfter(message.id, index === messages.length - 1),
      ...(capture?.messageIds.at(-1) === message.id && !isLive ? receiptRows(capture) : []),
      ...asked.map(askRow),
    ];
  });

  const foot = thread.isRunning
    ? progress
      ? [{ key: "thinking", render: () => progress }]
      : []
    : run && !only
      ? outcomeRows(thread, run)
      : [];
  const isPlaced = (/** @type {Letter} */ { id, answers, refusal }) =>
    ids.has(id) || (!refusal && open.some(({ questionId }) => questionId === answers));
  return [
    ...(only ? [] : endingsAfter(null, messages.length === 0)),
    ...rows,
    ...(open.length > 0 ? stored.held.map(heldRow) : []),
    ...open.filter((question) => places.get(question) === -1).map(askRow),
    ...foot,
    ...thread.delivered
      .filter(({ id, repeats }) => !ids.has(id) && !repeats)
      .map(({ id, text }) => ({ key: `delivered:${id}`, render: () => said(text) })),
    ...thread.letters.filter((letter) => !isPlaced(letter)).map(letterRow),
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

/**
 * The panel saves its own progress after every phase, which its task list tells better.
 * @type {(thread: Thread, call: ToolCall) => boolean}
 */
const isBookkeeping = ({ agent }, call) =>
  agent === "panel" && fieldsOf(call.function.arguments).path === "workflow-session.json";

/** @type {(thread: Thread, message: Message, unlessHeard: (question?: string) => string | undefined) => Row} */
function userRow({ stored, run }, message, unlessHeard) {
  const [answer, capture] = [stored.answers.get(message.id), stored.captures.get(message.id)];
  const payload = /** @type {any} */ (answer?.payload);
  // Words that were wrapped for the agent read better as the gateway unwrapped them.
  const isForm = answer && payload?.text === undefined && payload?.[0]?.role === undefined;
  const text = isForm ? describeAnswer(answer.interrupt, payload) : textOf(message);
  const question = unlessHeard(
    run?.letter?.id === message.id ? run.letter.asked : answer?.interrupt.message,
  );
  const spoken = capture?.messageIds[0] === message.id ? capture.items[0] : undefined;
  function render() {
    const sound = spoken?.audio && player(spoken.audio.seconds, () => fetchRecording(spoken.id));
    return text || !sound ? said(text, { question, foot: sound }) : said(sound);
  }
  return {
    key: `message:${message.id}`,
    version: [text, question, spoken?.audio?.seconds],
    render,
  };
}

/** @type {(thread: Thread, message: Message) => Row[]} */
function agentRows(thread, message) {
  const { id, role, name } = message;
  const isStreaming = thread.transcript.open.has(id);
  const speaker = name === agentName(thread.agent) ? undefined : name;
  const text = role === "activity" ? JSON.stringify(message.content) : textOf(message);
  const isOutdone =
    thread.stored.captures.has(id) && name === "Classifier" && text.startsWith("Filed → ");
  if (!text || isOutdone || !["assistant", "reasoning", "activity"].includes(role)) return [];
  const itemId = thread.transcript.live.has(id) ? thread.run?.itemId : undefined;
  function render() {
    if (role === "reasoning") return blocks.reasoning(text);
    if (role === "activity") return blocks.activity(message.activityType, text);
    const filing = filingOf(message);
    return filing
      ? receipt(filing, itemId && link(["inbox", itemId]))
      : blocks.reply(text, speaker, isStreaming);
  }
  return [{ key: `message:${id}`, version: [text, isStreaming, itemId], render }];
}

/** @type {(thread: Thread, message: Message, call: ToolCall, result: string | undefined) => Row} */
function callRow(thread, message, call, result) {
  const { name, arguments: json } = call.function;
  const { live, open } = thread.transcript;
  const sessionId = name === "write_file" && sessionIdOf(thread);
  const isWorking = thread.isRunning && result === undefined && live.has(message.id);
  function render() {
    const file = result !== undefined && !isFailure(result) && fieldsOf(json).path;
    return sessionId && typeof file === "string"
      ? blocks.written(file, link(["brainstorm", sessionId], { file }))
      : blocks.toolCall(call, result, isWorking);
  }
  const version = [open.has(call.id) || json, result, isWorking, sessionId];
  return { key: `call:${message.id}:${call.id}`, version, render };
}
