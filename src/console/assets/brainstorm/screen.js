// The Brainstorm screen: the sessions of both the brainstorm agent and the panel.

import { agentName, isAvailable } from "../core/catalog.js";
import { changes, isThreadDeleted, readResponse } from "../core/feed.js";
import { shorten } from "../core/format.js";
import { link } from "../core/router.js";
import { linkButton, when } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { Pager } from "../ui/pager.js";
import { split } from "../ui/split.js";
import { empty } from "../ui/states.js";
import { sessionDetail } from "./detail.js";
import { sessionTag } from "./parts.js";

/** @import {Screen} from "../core/router.js" */
/** @import {Page, Session} from "../core/types.js" */

/**
 * @param {AbortSignal} signal
 * @returns {Screen}
 */
export function brainstormScreen(signal) {
  const start = link(["chat"], { agent: "brainstorm" });
  const pager = new Pager({
    signal,
    fetch: fetchSessions,
    row: (session) => ({ render: () => sessionRow(session) }),
    empty: () =>
      empty(
        "spark",
        "No sessions yet",
        "Talk an idea through, and it ends as a design document.",
        isAvailable("brainstorm")
          ? linkButton("Start a brainstorm", start, { kind: "primary" })
          : h("p", {}, "It needs a model, and this gateway has none."),
      ),
  });
  const view = split({
    title: "Brainstorm",
    action: linkButton("New", start, { icon: "plus" }),
    list: [pager.element],
    placeholder: () =>
      empty("file", "Choose a session", "Follow its tasks, read what it wrote, and hand it off."),
    signal,
  });
  /** @type {ReturnType<typeof sessionDetail> | undefined} */
  let detail;

  /** @type {(id: string, life: AbortSignal) => HTMLElement} */
  function open(id, life) {
    detail = sessionDetail(id, life);
    return detail.element;
  }

  pager.restart();
  changes.thread.listen(({ agent }) => agent !== "capture" && pager.freshen(), signal);
  return {
    element: view.element,
    show({ parts: [id], query }) {
      view.open(id, open);
      pager.select(id);
      if (id) detail?.read(query.file);
    },
  };
}

/** @type {(next: string | undefined, signal: AbortSignal) => Promise<Page<Session>>} */
async function fetchSessions(next, signal) {
  const response = await readResponse(`/api/brainstorm/sessions${next ?? ""}`, signal);
  // Only the query is taken from the link, so the key goes nowhere but here.
  const query = /<[^>?]*(\?[^>]*)>;\s*rel="?next/.exec(response.headers.get("Link") ?? "")?.[1];
  /** @type {Session[]} */
  const sessions = await response.json();
  return {
    items: sessions.filter(({ agent, id }) => !isThreadDeleted(agent, id)),
    nextCursor: query ?? null,
  };
}

/** @param {Session} session */
const sessionRow = (session) =>
  h(
    "a",
    { class: "row", href: link(["brainstorm", session.id]) },
    h(
      "span",
      { class: "row-title", dir: "auto" },
      shorten(session.topic ?? "Untitled session", 120),
    ),
    h(
      "span",
      { class: "row-meta" },
      sessionTag(session),
      agentName(session.agent),
      when(session.updated_at),
    ),
  );
