// The rows of one message.

import { sessionIdOf } from "../brainstorm/session.js";
import { agentName } from "../core/catalog.js";
import { link } from "../core/router.js";
import { describeAnswer } from "../question/interrupt.js";
import { fieldsOf, filingOf, isFailure, textOf } from "../thread/messages.js";
import { said } from "../ui/said.js";
import { fetchRecording, player } from "../voice/player.js";
import * as blocks from "./blocks.js";
import { receipt } from "./receipts.js";

/** @import {Message, ToolCall} from "../core/types.js" */
/** @import {Thread} from "../thread/thread.js" */
/** @import {Row} from "../ui/dom.js" */

/**
 * An answer quotes its question, unless the agent has just said that.
 * @type {(question: string | undefined, heard: string) => string | undefined}
 */
export const unlessHeard = (question, heard) =>
  heard.includes(question?.split("\n")[0] ?? "") ? undefined : question;

/**
 * The panel saves its own progress after every phase, which its task list tells better.
 * @type {(thread: Thread, call: ToolCall) => boolean}
 */
const isBookkeeping = ({ agent }, call) =>
  agent === "panel" && fieldsOf(call.function.arguments).path === "workflow-session.json";

/** @type {(thread: Thread, message: Message, heard: string) => Row} */
export function userRow({ stored, run }, message, heard) {
  const [answer, capture] = [stored.answers.get(message.id), stored.captures.get(message.id)];
  const payload = /** @type {any} */ (answer?.payload);
  // Words that were wrapped for the agent read better as the gateway unwrapped them.
  const isForm = answer && payload?.text === undefined && payload?.[0]?.role === undefined;
  const text = isForm ? describeAnswer(answer.interrupt, payload) : textOf(message);
  const question = unlessHeard(
    run?.letter?.id === message.id ? run.letter.asked : answer?.interrupt.message,
    heard,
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
export function agentRows(thread, message) {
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

/** @type {(thread: Thread, message: Message, results: Map<string | undefined, string>) => Row[]} */
export const callRows = (thread, message, results) =>
  (message.toolCalls ?? [])
    .filter((call) => !isBookkeeping(thread, call))
    .map((call) => callRow(thread, message, call, results.get(call.id)));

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
