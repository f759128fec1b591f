// A session's task list and artifact list, as both the chat and the Brainstorm screen show them.

import { words } from "../core/format.js";
import { link } from "../core/router.js";
import { button, section, tag } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { icon } from "../ui/icons.js";

/** @import {Artifact, Session, Task} from "../core/types.js" */
/** @import {Thread} from "../thread/thread.js" */
/** @import {Row} from "../ui/dom.js" */
/** @import {IconName} from "../ui/icons.js" */

/** @type {Map<string, IconName>} */
const TASK_ICONS = new Map([
  ["completed", "done"],
  ["failed", "alert"],
  ["skipped", "skipped"],
  ["stopped", "skipped"],
]);
const TONES = new Map(Object.entries({ ready_for_handoff: "ask", failed: "bad" }));
const HANDOFFS = new Map([
  ["running", ["Handing off", "live"]],
  ["interrupted", ["Handoff needs you", "ask"]],
  ["finished", ["Handed off", "good"]],
  ["cancelled", ["Handoff stopped"]],
  ["failed", ["Handoff failed", "bad"]],
]);

/** @param {Session} session */
export function sessionTag({ status, handoff }) {
  // A session that has gone on since a failed handoff is told by its own status.
  const [label, tone] =
    handoff && ["completed", "failed"].includes(status)
      ? (HANDOFFS.get(handoff.status ?? "") ?? ["Handed off"])
      : [words(status), TONES.get(status)];
  return tag(label, tone);
}

/**
 * @param {any} state A thread's.
 * @returns {Task[]}
 */
export const tasksOf = (state) => (Array.isArray(state?.tasks) ? state.tasks : []);

/** @param {Task[]} tasks */
export function taskCount(tasks) {
  const settled = tasks.filter(({ status }) => status === "completed" || status === "skipped");
  return `${settled.length} of ${tasks.length}`;
}

/**
 * Such as " · 1 failed", or nothing.
 * @param {Task[]} tasks
 */
export const setbacks = (tasks) =>
  ["failed", "stopped"]
    .map((kind) => [tasks.filter(({ status }) => status === kind).length, kind])
    .map(([number, kind]) => (number ? ` · ${number} ${kind}` : ""))
    .join("");

/**
 * The task list as a section, or nothing for a thread that has none.
 * @param {Thread | undefined} thread
 * @returns {Row[]}
 */
export function taskRows(thread) {
  const tasks = tasksOf(thread?.transcript.state);
  const way = thread && wayOn(thread, tasks);
  const render = () => {
    const retry =
      way &&
      h(
        "div",
        { class: "actions" },
        button(way, () => thread.say(way), { kind: "small" }),
      );
    const element = section(
      `Tasks · ${taskCount(tasks)}${setbacks(tasks)}`,
      taskList(tasks),
      retry,
    );
    element.toggleAttribute("data-working", thread?.isRunning ?? false);
    return element;
  };
  const version = [JSON.stringify(tasks), thread?.isRunning, way];
  return tasks.length > 0 ? [{ key: "tasks", version, render }] : [];
}

/**
 * What to tell a panel that stands still. A failed run offers its own way on, and so does a question.
 * @type {(thread: Thread, tasks: Task[]) => string | undefined}
 */
function wayOn(thread, tasks) {
  if (thread.isBusy || thread.hasFailed || thread.questions.length > 0) return undefined;
  const statuses = tasks.map(({ status }) => status);
  return statuses.includes("stopped")
    ? "Carry on"
    : statuses.includes("failed")
      ? "Try again"
      : undefined;
}

/**
 * @param {Task[]} tasks
 * @returns {HTMLElement}
 */
function taskList(tasks) {
  const rows = tasks.map(({ title, status, error, subtasks = [] }) =>
    h(
      "li",
      { "data-status": status },
      h(
        "div",
        {},
        icon(TASK_ICONS.get(status) ?? "ring"),
        h(
          "span",
          {},
          title,
          h("span", { class: status === "stopped" ? "soft" : "unseen" }, `: ${words(status)}`),
        ),
      ),
      error && !subtasks.some((subtask) => subtask.error) && h("small", {}, error),
      subtasks.length > 0 && taskList(subtasks),
    ),
  );
  return h("ol", { class: "tasks" }, rows);
}

/** @type {(sessionId: string, artifacts: Artifact[]) => HTMLElement} */
export function artifactList(sessionId, artifacts) {
  if (artifacts.length === 0)
    return h("p", { class: "soft" }, "Documents appear here as they are written.");
  const rows = artifacts.map(({ path, title }) =>
    h(
      "li",
      {},
      h(
        "a",
        { href: link(["brainstorm", sessionId], { file: path }) },
        icon(/\.(html?|json)$/.test(path) ? "tool" : "file"),
        h("span", {}, title || path, title && h("small", {}, path)),
      ),
    ),
  );
  return h("ul", { class: "artifacts" }, rows);
}
