// The Runs screen: recent runs of every agent. Its filters live in the route.

import { withQuery } from "../core/api.js";
import { agentName, catalog } from "../core/catalog.js";
import { changes, isThreadDeleted, read } from "../core/feed.js";
import { count } from "../core/format.js";
import { go, link } from "../core/router.js";
import { linkButton, pills, when } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { Pager } from "../ui/pager.js";
import { split } from "../ui/split.js";
import { empty } from "../ui/states.js";
import { runDetail } from "./detail.js";
import { failures } from "./failures.js";
import { runTag, timeTaken, titleOf, tokens } from "./parts.js";

/** @import {Screen} from "../core/router.js" */
/** @import {Run} from "../core/types.js" */

const STATUSES = [
  { value: "", content: "All" },
  { value: "failed", content: "Failed" },
  { value: "running", content: "Running" },
];

/**
 * @param {AbortSignal} signal
 * @returns {Screen}
 */
export function runsScreen(signal) {
  /** @type {{status: string, agent: string} | undefined} */
  let filter;
  const narrow = (/** @type {object} */ change) =>
    go(link(["runs"], { ...filter, ...change }), { replace: true });
  const statuses = pills("Status", STATUSES, (status) => narrow({ status }));
  const agents = h(
    "select",
    { "aria-label": "Agent", onchange: () => narrow({ agent: agents.value }) },
    new Option("Any agent", ""),
    catalog.agents.map(({ name }) => new Option(agentName(name), name)),
  );

  /** @type {Pager<Run>} */
  const pager = new Pager({
    signal,
    above: [h("div", { class: "filters in-line" }, statuses.element, agents)],
    async fetch(cursor, signal) {
      const page = await read(withQuery("/api/runs", { ...filter, cursor, limit: 40 }), signal);
      // A capture's runs go with its item, and not with its thread.
      const isKept = (/** @type {Run} */ { agent, threadId }) =>
        agent === "capture" || !isThreadDeleted(agent, threadId);
      return { ...page, items: page.items.filter(isKept) };
    },
    row: (run) => ({ render: () => runRow(run, link(["runs", run.id], filter)) }),
    empty: () =>
      filter?.status || filter?.agent
        ? empty(
            "search",
            "No such runs",
            "None of the runs that are kept fits this.",
            linkButton("Show all", link(["runs"])),
          )
        : empty("runs", "No runs yet", "Each message to an agent starts one."),
  });
  const view = split({
    title: "Runs",
    list: [pager.element],
    placeholder: () =>
      empty("runs", "Choose a run", "See its steps, its tokens and every event that it sent."),
    signal,
  });
  // A run changes its thread as it starts and ends, and a first capture has only its item.
  for (const topic of [changes.thread, changes.item]) topic.listen(() => pager.freshen(), signal);
  failures.changed.listen(failures.markSeen, signal);
  failures.markSeen();

  return {
    element: view.element,
    show({ parts: [id], query: { status = "", agent = "" } }) {
      if (JSON.stringify(filter) !== JSON.stringify((filter = { status, agent }))) pager.restart();
      statuses.show(status);
      agents.value = agent;
      view.open(id, (id, life) => runDetail(id, () => go(link(["runs"], filter)), life));
      pager.select(id);
    },
  };
}

/** @type {(run: Run, href: string) => HTMLElement} */
function runRow(run, href) {
  const spent = tokens(run, "inputTokens") + tokens(run, "outputTokens");
  const figures = [agentName(run.agent), timeTaken(run), spent > 0 && count(spent, "token")]
    .filter(Boolean)
    .join(" · ");
  return h(
    "a",
    { class: "row", href },
    h("span", { class: "row-title", dir: "auto" }, titleOf(run)),
    run.status === "failed"
      ? h("span", { class: "row-text bad" }, run.error?.message)
      : h("span", { class: "row-text" }, figures),
    h(
      "span",
      { class: "row-meta" },
      runTag(run),
      run.status === "failed" && agentName(run.agent),
      when(run.createdAt),
    ),
  );
}
