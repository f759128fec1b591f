// One run: its figures, its steps against the clock, and every event.

import { isMissing, path, request } from "../core/api.js";
import { agentName } from "../core/catalog.js";
import { changes, read } from "../core/feed.js";
import { count, duration, moment, shorten, words } from "../core/format.js";
import { followRun } from "../core/stream.js";
import { coalesced, every } from "../core/timing.js";
import { threadLink } from "../thread/tabs.js";
import { button, code, facts, linkButton, problem, section, when } from "../ui/controls.js";
import { fill, h, reconcile } from "../ui/dom.js";
import { detailPage } from "../ui/split.js";
import { failed, loading } from "../ui/states.js";
import { runTag, timeTaken, titleOf, tokens } from "./parts.js";
import { Trace } from "./trace.js";

/** @import {Run} from "../core/types.js" */
/** @import {Entry, Step} from "./trace.js" */

const ENTRIES_AT_ONCE = 500;

/** @type {(id: string, back: () => void, signal: AbortSignal) => HTMLElement} */
export function runDetail(id, back, signal) {
  const { element, actions, body } = detailPage("Back to the runs", back);
  const [summary, steps, events] = [
    h("div", { class: "stack" }),
    h("div"),
    h("ol", { class: "events" }),
  ];
  const ids = h("div");
  let [trace, limit] = [new Trace(), ENTRIES_AT_ONCE];
  /** @type {Run} */
  let run;

  const more = button("Show more events", () => {
    limit += ENTRIES_AT_ONCE;
    drawTrace();
  });

  async function readRun() {
    run = await read(path`/api/runs/${id}`, signal);
    const stop = () => request("POST", path`/api/runs/${id}/cancel`);
    fill(
      actions,
      linkButton("Open thread", threadLink({ agent: run.agent, id: run.threadId }), {
        icon: "chat",
      }),
      run.status === "running" && button("Stop", stop, { icon: "stop" }),
    );
    fill(summary, overview(run));
    fill(ids, particulars(run));
  }

  function drawTrace() {
    fill(steps, trace.steps.length > 0 && section("Steps", waterfall(run, trace.steps)));
    const start = Date.parse(run.createdAt);
    const rows = trace.entries.slice(0, limit).map((entry, i) => ({
      key: String(i),
      version: [entry.count],
      render: () => eventRow(entry, start),
    }));
    reconcile(events, rows);
    more.hidden = trace.entries.length <= limit;
  }

  async function load() {
    fill(body, loading());
    try {
      await readRun();
      trace = new Trace();
      drawTrace();

      fill(body, summary, steps, section("Events", events, more), ids);
      const redraw = coalesced(drawTrace, signal);
      const receive = (/** @type {Entry["event"][]} */ batch) => {
        for (const event of batch) trace.add(event);
        redraw();
      };
      await followRun(id, receive, signal);
      if (run.status === "running") await readRun().then(drawTrace);
    } catch (error) {
      fill(body, failed(error, load));
    }
  }

  // A run goes with its thread or its item.
  const checkItIsKept = () =>
    readRun().catch((error) => isMissing(error) && fill(body, failed(error, load)));
  for (const topic of [changes.thread, changes.item])
    topic.listen(({ item }) => item || checkItIsKept(), signal);
  every(1000, () => run?.status === "running" && drawTrace(), signal);
  load();
  return element;
}

/** @param {Run} run */
function overview(run) {
  const hasUsage = run.usage.length > 0;
  const figures = facts([
    ["Duration", timeTaken(run) ?? "Running"],
    ["Tokens in", hasUsage && tokens(run, "inputTokens").toLocaleString()],
    ["Tokens out", hasUsage && tokens(run, "outputTokens").toLocaleString()],
  ]);
  figures.className = "figures";

  const repairs = Object.entries(run.repairs).map(
    ([kind, times]) => `${words(kind).toLowerCase()} × ${times}`,
  );
  const notes = [
    run.attempt > 1 && `Taken over after a crash: this is attempt ${run.attempt}.`,
    repairs.length > 0 && `Repaired in the agent’s stream: ${repairs.join(", ")}.`,
  ].filter(Boolean);
  const asked = (run.outcome?.interrupts ?? []).map(({ message }) =>
    h("p", { class: "raw-text", dir: "auto" }, message),
  );
  return [
    h(
      "header",
      { class: "page-head" },
      h("p", { class: "row-meta" }, runTag(run), agentName(run.agent), when(run.createdAt)),
      h("h2", { dir: "auto" }, titleOf(run)),
      notes.length > 0 && h("p", { class: "soft" }, notes.join(" ")),
    ),
    run.error &&
      problem(
        [`${run.error.message} `, h("code", {}, run.error.code)],
        h("a", { href: threadLink({ agent: run.agent, id: run.threadId }) }, "Go on in its thread"),
      ),
    asked.length > 0 && section("It asked", asked),
    figures,
  ];
}

/** @param {Run} run */
const particulars = (run) =>
  facts([
    ["Started", moment(run.createdAt)],
    ["Model", run.usage.flatMap(({ model }) => model ?? []).join(", ")],
    ["Run", h("code", {}, run.id)],
    ["Thread", h("code", {}, run.threadId)],
  ]);

/** @type {(run: Run, steps: Step[]) => HTMLElement} */
function waterfall(run, steps) {
  const first = Date.parse(run.createdAt);
  const last = run.finishedAt ? Date.parse(run.finishedAt) : Date.now();
  const share = (/** @type {number} */ time) =>
    Math.min(1, Math.max(0, (time - first) / Math.max(1, last - first)));
  const rows = steps.map(({ name, start, end = last, isOpen }) =>
    h(
      "li",
      { "data-working": isOpen },
      h("span", {}, name),
      // A remote agent need not say when its steps were.
      h(
        "span",
        { class: "track" },
        start !== undefined && h("span", { "--from": share(start), "--to": share(end) }),
      ),
      h("small", {}, start === undefined ? "untimed" : duration(end - start)),
    ),
  );
  return h("ol", { class: "waterfall" }, rows);
}

/** @type {(entry: Entry, start: number) => HTMLElement} */
function eventRow({ event, count: deltas, text }, start) {
  const summary = h(
    "summary",
    {},
    h("code", {}, event.type),
    h("span", {}, shorten(text, 160)),
    deltas > 1 && h("small", {}, count(deltas, "delta")),
    typeof event.timestamp === "number" && h("small", {}, `+${duration(event.timestamp - start)}`),
  );
  const details = h("details", {}, summary);
  const whole = () => code(JSON.stringify(deltas > 1 ? { ...event, delta: text } : event, null, 2));
  details.addEventListener("toggle", () => details.append(whole()), { once: true });
  return h(
    "li",
    { "data-family": event.type === "RUN_ERROR" ? "ERROR" : event.type.split("_")[0] },
    details,
  );
}
