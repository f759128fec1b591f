// Folds one run's events into the messages and state that came before it.

import { patched } from "./patch.js";

/** @import {AgentEvent, Message, ToolCall} from "../core/types.js" */

export class Transcript {
  /** The ids of the messages that this run wrote. @type {Set<string>} */
  live = new Set();
  /** The ids of the messages and tool calls that are still streaming. @type {Set<string>} */
  open = new Set();
  /** @type {{name: string, isDone: boolean}[]} */
  steps = [];
  /** @type {Map<string, ToolCall>} */
  #calls = new Map();
  #before;
  #own;
  #after;
  #keepsEarlier;

  /**
   * @param {Message[]} messages
   * @param {any} state
   * @param {object} [options]
   * @param {number} [options.at] Where the run's messages go, if not at the end.
   * @param {boolean} [options.keepsEarlier] A snapshot may cover just a part of the thread.
   * @param {Message} [options.opening] What the user said to start it, until a snapshot has the gateway's copy.
   */
  constructor(messages, state, { at = messages.length, keepsEarlier = false, opening } = {}) {
    this.#before = messages.slice(0, at);
    this.#own = opening ? [opening] : [];
    this.#after = messages.slice(at);
    this.#keepsEarlier = keepsEarlier;
    this.state = state;
  }

  get messages() {
    return [...this.#before, ...this.#own, ...this.#after];
  }

  /** @param {AgentEvent} event */
  apply(event) {
    const { type, messageId, toolCallId, delta } = event;
    switch (type) {
      case "STEP_STARTED":
        this.steps = this.steps.filter(({ name }) => name !== event.stepName);
        this.steps.push({ name: event.stepName, isDone: false });
        break;
      case "STEP_FINISHED":
        for (const step of this.steps) step.isDone ||= step.name === event.stepName;
        break;
      case "TEXT_MESSAGE_START":
      case "REASONING_MESSAGE_START": {
        const message = this.#write(messageId, event.role ?? "assistant");
        if (event.name) message.name = event.name;
        this.open.add(messageId);
        break;
      }
      case "TEXT_MESSAGE_CONTENT":
      case "REASONING_MESSAGE_CONTENT": {
        const message = this.#write(messageId, type.startsWith("TEXT") ? "assistant" : "reasoning");
        message.content = (message.content ?? "") + delta;
        break;
      }
      case "TOOL_CALL_START": {
        const message = this.#write(event.parentMessageId ?? toolCallId, "assistant");
        const call = {
          id: toolCallId,
          type: "function",
          function: { name: event.toolCallName, arguments: "" },
        };
        message.toolCalls = [
          ...(message.toolCalls ?? []).filter(({ id }) => id !== toolCallId),
          call,
        ];
        this.#calls.set(toolCallId, call);
        this.open.add(toolCallId);
        break;
      }
      case "TOOL_CALL_ARGS": {
        const call = this.#calls.get(toolCallId);
        if (call) call.function.arguments += delta;
        break;
      }
      case "TEXT_MESSAGE_END":
      case "REASONING_MESSAGE_END":
      case "TOOL_CALL_END":
        this.open.delete(toolCallId ?? messageId);
        break;
      case "TOOL_CALL_RESULT":
        Object.assign(this.#write(messageId, "tool"), { toolCallId, content: event.content });
        break;
      case "ACTIVITY_SNAPSHOT": {
        const { activityType, content } = event;
        Object.assign(this.#write(messageId, "activity"), { activityType, content });
        break;
      }
      case "ACTIVITY_DELTA": {
        const message = this.#find(messageId);
        if (message) message.content = patched(message.content, event.patch);
        break;
      }
      case "STATE_SNAPSHOT":
        this.state = event.snapshot;
        break;
      case "STATE_DELTA":
        this.state = patched(this.state ?? {}, delta);
        break;
      case "MESSAGES_SNAPSHOT":
        this.#restate(event.messages);
        break;
      case "RUN_FINISHED":
      case "RUN_ERROR":
        this.open.clear();
        break;
    }
  }

  /** @param {string} id */
  #find(id) {
    const matches = (/** @type {Message} */ message) => message.id === id;
    return (
      this.#own.findLast(matches) ?? this.#before.findLast(matches) ?? this.#after.find(matches)
    );
  }

  /** @type {(id: string, role: string) => Message} */
  #write(id, role) {
    let message = this.#find(id);
    if (!message) this.#own.push((message = { id, role }));
    // The history may hold this run already, if it ended while that was being read.
    else if (!this.live.has(id)) delete message.content;
    this.live.add(id);
    return message;
  }

  /** @param {Message[]} snapshot */
  #restate(snapshot) {
    if (!this.#keepsEarlier) [this.#before, this.#after] = [[], []];
    const earlier = new Set([...this.#before, ...this.#after].map(({ id }) => id));
    this.#own = snapshot.filter(({ id }) => !earlier.has(id));
    for (const id of earlier) this.live.delete(id);
    for (const call of this.#own.flatMap((message) => message.toolCalls ?? [])) {
      this.#calls.set(call.id, call);
    }
  }
}
