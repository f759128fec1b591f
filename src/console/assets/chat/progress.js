// The shimmer while a run works, and how it ended afterwards.

import { connection } from "../core/api.js";
import { isBuiltIn } from "../core/catalog.js";
import { duration } from "../core/format.js";
import { link } from "../core/router.js";
import { button, problem } from "../ui/controls.js";
import { fill, h } from "../ui/dom.js";
import { icon } from "../ui/icons.js";

/** @import {Ending} from "../core/types.js" */
/** @import {FollowedRun, Thread} from "../thread/thread.js" */
/** @import {Row} from "../ui/dom.js" */

const MAX_DONE_STEPS = 1;

/** @param {Thread} thread */
export function thinking(thread) {
  const steps = h("span", { class: "steps" });
  const clock = h("span", { class: "elapsed" });
  const element = h(
    "div",
    { class: "thinking", "data-slot": "session-turn-thinking" },
    steps,
    clock,
  );
  let drawn = "";

  function update() {
    const seconds = Math.floor((Date.now() - (thread.run?.startedAt ?? 0)) / 1000);
    clock.textContent = seconds < 60 ? `${Math.max(0, seconds)} s` : duration(seconds * 1000);
    const all = thread.transcript.steps;
    // Drawing the words again would restart their shimmer.
    if (drawn === (drawn = JSON.stringify([all, connection.isUp]))) return;
    const working = all.filter(({ isDone }) => !isDone).map(({ name }) => name);
    const done = all.filter(({ isDone }) => isDone).slice(-MAX_DONE_STEPS);
    fill(
      steps,
      done.map(({ name }) => h("span", { class: "step" }, icon("check"), name)),
      h(
        "span",
        { class: "shimmer" },
        connection.isUp ? working.join(", ") || "Thinking" : "Waiting for the gateway",
      ),
    );
  }
  return { element, update };
}

/** @param {string} runId */
const inspect = (runId) => h("a", { href: link(["runs", runId]) }, "Inspect run");

/**
 * How the run that was followed has ended, until the stored thread says so.
 * @type {(thread: Thread, run: FollowedRun) => Row[]}
 */
export function outcomeRows(thread, { id: runId, startedAt, endedAt = startedAt, end }) {
  if (thread.stored.endings.some((ending) => ending.runId === runId)) return [];
  const isStopped = end?.outcome?.type === "cancelled" || end?.code === "cancelled";
  if (isStopped || end?.type === "RUN_ERROR") {
    const error = { code: end?.code, message: end?.message };
    return [
      endingRow(
        thread,
        { runId, status: isStopped ? "cancelled" : "failed", error, afterMessageId: null },
        false,
      ),
    ];
  }
  const { steps } = thread.transcript;
  const way =
    steps.length <= 3 ? steps.map(({ name }) => name).join(" → ") : `${steps.length} steps`;
  const text = [way, duration(endedAt - startedAt)].filter(Boolean).join(" · ");
  return [
    {
      key: `outcome:${runId}`,
      render: () => h("p", { class: "ending" }, `${text} · `, inspect(runId)),
    },
  ];
}

/**
 * A run that failed or was stopped. The last of a thread offers a way on, unless a question does.
 * @type {(thread: Thread, ending: Ending, isLast: boolean) => Row}
 */
export function endingRow(thread, { runId, status, error }, isLast) {
  const isStuck =
    isLast && thread.agent !== "capture" && !thread.isBusy && thread.questions.length === 0;
  // The gateway's own agents keep their work, where a remote one's reply is made anew.
  const wayOn = () =>
    isBuiltIn(thread.agent)
      ? button("Carry on", () => thread.say("Carry on"), { kind: "small" })
      : button("Try again", () => thread.tryAgain(), { kind: "small" });
  const render = () =>
    status === "cancelled"
      ? h(
          "div",
          { class: "ending" },
          h("span", {}, "Stopped · ", inspect(runId)),
          isStuck && wayOn(),
        )
      : problem(error?.message ?? "The run failed.", isStuck && wayOn(), inspect(runId));
  return { key: `ending:${runId}`, version: [isStuck], render };
}
