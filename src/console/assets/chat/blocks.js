// How each thing in a timeline looks.

import { targetsOf } from "../brain/derive.js";
import { percent, pretty, shorten } from "../core/format.js";
import { fieldsOf, handoffTarget, isFailure } from "../thread/messages.js";
import { code } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { markdown, plain } from "../ui/markdown.js";

/** @import {ToolCall} from "../core/types.js" */
/** @import {Child} from "../ui/dom.js" */
/** @import {IconName} from "../ui/icons.js" */

/** @type {(text: string, speaker: string | undefined, isStreaming: boolean) => HTMLElement} */
export const reply = (text, speaker, isStreaming) =>
  h(
    "div",
    { class: isStreaming ? "reply streaming" : "reply" },
    speaker && h("p", { class: "eyebrow" }, speaker),
    isStreaming ? plain(text) : markdown(text),
  );

/** @type {(file: string, href: string) => HTMLElement} */
export const written = (file, href) =>
  h(
    "a",
    { class: "receipt written", href, "data-slot": "tool-call", "data-node": file },
    icon("file"),
    h("span", {}, "Wrote ", h("strong", {}, file)),
    icon("chevron"),
  );

/** @type {(name: IconName, label: Child[], detail: () => Child[], attributes?: object) => HTMLElement} */
function disclosure(name, label, detail, attributes = {}) {
  const summary = h("summary", {}, icon(name), h("span", {}, label), icon("chevron"));
  const element = h("details", { class: "aside", ...attributes }, summary);
  // Arguments can be a whole document, so they are laid out only when asked for.
  element.addEventListener("toggle", () => element.append(h("div", {}, detail())), { once: true });
  return element;
}

/** @param {string} text */
export const reasoning = (text) => disclosure("spark", ["Reasoning"], () => [plain(text)]);

/** @type {(type: string | undefined, json: string) => HTMLElement} */
export const activity = (type, json) =>
  disclosure("runs", [type ?? "Activity"], () => [code(pretty(json))]);

/** @type {(call: ToolCall, result: string | undefined, isWorking: boolean) => HTMLElement} */
export function toolCall(call, result, isWorking) {
  const [name, ...label] = isFailure(result) ? failure(call) : summarise(call);
  const detail = () => [
    h("p", { class: "eyebrow" }, "Arguments of ", h("code", {}, call.function.name)),
    code(pretty(call.function.arguments || "{}")),
    result !== undefined && h("p", { class: "eyebrow" }, "Result"),
    result !== undefined && code(pretty(result)),
  ];
  const node = targetsOf(call, result)[0]?.label;
  return disclosure(name, label, detail, {
    "data-slot": "tool-call",
    "data-node": node,
    "data-working": isWorking,
  });
}

/**
 * @param {ToolCall} call
 * @returns {[IconName, ...Child[]]}
 */
function summarise({ function: { name, arguments: json } }) {
  const { bucket, confidence, query, path } = fieldsOf(json);
  const strong = (/** @type {unknown} */ text) => h("strong", {}, shorten(String(text), 80));
  const agent = handoffTarget(name);
  if (agent) return ["handoff", "Handed to ", strong(agent)];
  if (name === "classify_and_file" && bucket) {
    const sureness = typeof confidence === "number" && `, ${percent(confidence)} sure`;
    return ["tag", "Read it as ", strong(bucket), sureness];
  }
  if (name === "mark_as_junk") return ["tag", "Read it as junk"];
  if (name === "search_inbox" && query) return ["search", "Searched the inbox for ", strong(query)];
  if (name === "write_file" && path) return ["file", "Wrote ", strong(path)];
  if (name === "read_file" && path) return ["file", "Opened ", strong(path)];
  if (name === "ask_user") return ["question", "Asked you"];
  return ["tool", h("code", {}, name)];
}

/** @type {(call: ToolCall) => [IconName, ...Child[]]} */
const failure = (call) => ["alert", h("code", {}, call.function.name), " failed"];
