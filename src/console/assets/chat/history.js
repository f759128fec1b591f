// Every stored thread, the last used first, for opening again, renaming or deleting.

import { path, request, withQuery } from "../core/api.js";
import { agentName, catalog, keepsSession } from "../core/catalog.js";
import { changes, read } from "../core/feed.js";
import { forgetThread, threadLink } from "../thread/tabs.js";
import { button, field, iconButton, pills, submitting, tag, when } from "../ui/controls.js";
import { confirmed, openDialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { agentIcon } from "../ui/icons.js";
import { Pager } from "../ui/pager.js";
import { empty } from "../ui/states.js";

/** @import {Tab} from "../thread/tabs.js" */

/** @typedef {{id: string, tab: Tab, title: string, usedAt: string, archived: boolean}} Listed */

/** @param {(tab: Tab) => void} onDeleted */
export function openHistory(onDeleted) {
  openDialog("Threads", ({ signal, close }) => {
    let agentId = "";
    /** @type {Pager<Listed>} */
    const pager = new Pager({
      signal,
      row: (thread) => ({ render: () => row(thread, close, onDeleted) }),
      empty: () => empty("chat", "No threads yet", "What you say to an agent is kept here."),
      async fetch(cursor, signal) {
        const address = withQuery("/api/threads", {
          agentId,
          cursor,
          limit: 30,
          includeArchived: "true",
        });
        const { threads, nextCursor } = await read(address, signal);
        return { items: threads.map(listed), nextCursor };
      },
    });
    const agents = catalog.agents.map(({ name }) => ({ value: name, content: agentName(name) }));
    const filter = pills("Agent", [{ value: "", content: "All" }, ...agents], (agent) => {
      agentId = agent;
      pager.restart();
    });
    changes.thread.listen(() => pager.freshen(), signal);
    pager.restart();
    return [filter.show(agentId), pager.element];
  });
}

/** @type {(thread: any) => Listed} */
function listed({ id, agentId: agent, name, lastRunAt, archived }) {
  return {
    id: threadLink({ agent, id }),
    tab: { agent, id },
    title: name ?? "Untitled thread",
    usedAt: lastRunAt,
    archived,
  };
}

/** @type {(thread: Listed, close: () => void, onDeleted: (tab: Tab) => void) => HTMLElement} */
function row({ tab, title, usedAt, archived }, close, onDeleted) {
  return h(
    "div",
    { class: "row-with-action" },
    h(
      "a",
      { class: "row", href: threadLink(tab), onclick: close },
      h("span", { class: "row-title", dir: "auto" }, title),
      h(
        "span",
        { class: "row-meta" },
        h("span", { class: "mark" }, agentIcon(tab.agent), agentName(tab.agent)),
        when(usedAt),
        archived && tag("Archived"),
      ),
    ),
    iconButton("edit", `Rename ${title}`, () => rename(tab, title)),
    iconButton("trash", `Delete ${title}`, async () => (await remove(tab)) && onDeleted(tab)),
  );
}

/** @type {(tab: Tab, title: string) => void} */
function rename({ agent: agentId, id }, title) {
  openDialog("Rename the thread", ({ close }) => {
    const name = h("input", {
      type: "text",
      value: title,
      required: true,
      maxlength: 200,
      autofocus: true,
      dir: "auto",
    });
    const save = () =>
      request("PATCH", path`/api/threads/${id}`, { body: { agentId, name: name.value } }).then(
        close,
      );
    queueMicrotask(() => name.select());
    return [submitting("Rename", save, [field("Name", name)], button("Cancel", close))];
  });
}

/** @param {Tab} tab */
async function remove(tab) {
  const lost = keepsSession(tab.agent)
    ? "messages, questions and artifacts"
    : "messages, runs and questions";
  const consequence =
    tab.agent === "capture"
      ? "Its messages go. What you captured stays in the inbox."
      : `Its ${lost} go with it.`;
  if (!(await confirmed("Delete this thread?", consequence, "Delete"))) return false;
  await request("DELETE", path`/api/agent/${tab.agent}/threads/${tab.id}`);
  // The feed closes its tab, perhaps before this reply has come.
  forgetThread(tab);
  return true;
}
