// One session: its last turn, its tasks as they run, and its artifacts to read.

import { threadRows } from "../chat/rows.js";
import { path, request } from "../core/api.js";
import { download } from "../core/download.js";
import { shorten } from "../core/format.js";
import { go, link } from "../core/router.js";
import { coalesced } from "../core/timing.js";
import { textOf } from "../thread/messages.js";
import { forgetThread, threadLink } from "../thread/tabs.js";
import { Thread } from "../thread/thread.js";
import { button, iconButton, section, tag, when } from "../ui/controls.js";
import { confirmed } from "../ui/dialog.js";
import { h, reconcile, rowIf } from "../ui/dom.js";
import { detailPage } from "../ui/split.js";
import { failed, loading } from "../ui/states.js";
import { handoffState, openHandoff } from "./handoff.js";
import { artifactList, sessionTag, taskRows, tasksOf } from "./parts.js";
import { reader } from "./reader.js";
import { SessionWatch } from "./session.js";

/** @import {Message, Session} from "../core/types.js" */
/** @import {Row} from "../ui/dom.js" */

const MOST_REPLIES = 3;

/**
 * @param {string} id
 * @param {AbortSignal} signal
 */
export function sessionDetail(id, signal) {
  const { element, actions, body } = detailPage("Back to the sessions", link(["brainstorm"]));
  const [turn, overview] = [h("div", { class: "timeline turn" }), h("div", { class: "overview" })];
  const watch = new SessionWatch(id, signal);
  const address = path`/api/brainstorm/sessions/${id}`;
  /** @type {Thread | undefined} */
  let thread;
  /** @type {string | undefined} */
  let chosen;
  /** @type {ReturnType<typeof reader> | undefined} */
  let sheet;
  let wantsScroll = false;

  const shownFile = () => chosen ?? watch.artifacts[0]?.path;

  async function remove() {
    if (
      !(await confirmed(
        "Delete this session?",
        "Its messages, questions and artifacts go with it.",
        "Delete",
      ))
    )
      return;
    await request("DELETE", address);
    if (thread) forgetThread(thread);
    go(link(["brainstorm"]), { replace: true });
  }

  /** @param {Session} session */
  function drawActions({ agent, status }) {
    const hasFiles = watch.artifacts.length > 0;
    const exportAll = () => download(`${address}/export`, `session-${id.slice(-8)}.zip`);
    const handOff = () => watch.session && openHandoff(watch.session, watch.artifacts, shownFile());
    const controls = {
      chat: () => iconButton("chat", "Chat", threadLink({ agent, id })),
      export: hasFiles && (() => iconButton("download", "Export", exportAll)),
      delete: () => iconButton("trash", "Delete", remove),
      handOff:
        watch.artifacts.some((artifact) => !artifact.path.endsWith(".json")) &&
        status !== "completed" &&
        (() => button("Hand off", handOff, { kind: "primary" })),
    };
    const rows = Object.entries(controls).flatMap(([key, render]) =>
      render ? [{ key, render }] : [],
    );
    reconcile(actions, rows);
  }

  function drawOverview() {
    const files = () => section("Artifacts", artifactList(id, watch.artifacts));
    reconcile(overview, [
      ...taskRows(thread),
      { key: "artifacts", version: [JSON.stringify(watch.artifacts)], render: files },
    ]);
    overview.querySelectorAll(".artifacts a").forEach((anchor, i) => {
      anchor.ariaCurrent = watch.artifacts[i].path === shownFile() ? "true" : null;
    });
  }

  function draw() {
    const { session, failure } = watch;
    if (!session) {
      const render = () => (failure ? failed(failure, () => watch.refresh()) : loading());
      reconcile(actions, []);
      return reconcile(body, [{ key: "state", version: [failure], render }]);
    }
    const open = (thread ??= follow(session));
    const file = shownFile();
    const head = () =>
      h(
        "header",
        { class: "page-head" },
        h(
          "p",
          { class: "row-meta" },
          open.isRunning ? tag("Working", "live") : sessionTag(session),
          when(session.updated_at),
        ),
        h("h2", { dir: "auto" }, shorten(session.topic ?? "Untitled session", 200)),
        session.inbox_item_id &&
          h("a", { href: link(["inbox", session.inbox_item_id]) }, "From an inbox item"),
      );
    /** @type {Row[]} */
    const rows = [
      { key: "head", version: [JSON.stringify(session), open.isRunning], render: head },
      ...rowIf(session.handoff, "handoff", [JSON.stringify(session.handoff)], (handoff) =>
        handoffState(session, handoff),
      ),
      { key: "turn", render: () => turn },
      { key: "overview", render: () => overview },
    ];
    if (file)
      rows.push({ key: `file:${file}`, render: () => (sheet = reader(id, file, signal)).element });
    drawActions(session);
    drawOverview();
    reconcile(turn, threadRows(open, { only: lastWords(open) }));
    reconcile(body, rows);
    if (wantsScroll) sheet?.element.scrollIntoView({ block: "nearest" });
    wantsScroll = false;
  }

  /** @param {Session} session */
  function follow({ agent }) {
    const followed = new Thread(agent, id, signal);
    followed.changed.listen(coalesced(draw, signal), signal);
    followed.heard.listen(({ name, value }) => {
      if (name === "ARTIFACT_CREATED" && value?.path === shownFile()) sheet?.load();
    }, signal);
    watch.follow(followed);
    return followed;
  }

  watch.changed.listen(draw, signal);
  watch.refresh();
  return {
    element,
    /** @param {string | undefined} file */
    read(file) {
      [chosen, wantsScroll] = [file, file !== undefined];
      draw();
    },
  };
}

/**
 * A question such as "Is this section right?" means nothing without the replies that led up to it.
 * @type {(thread: Thread) => (message: Message) => boolean}
 */
function lastWords({ agent, transcript: { messages, state }, questions, hasFailed }) {
  const turn = messages.slice(messages.findLastIndex(({ role }) => role === "user") + 1);
  const replies = turn.filter((message) => message.role === "assistant" && textOf(message));
  // The panel's task list tells its progress better than its words do, but not why it has stopped.
  const isTold = agent === "panel" && !tasksOf(state).some(({ status }) => status === "stopped");
  const shown = isTold ? [] : replies.slice(questions.length > 0 ? -MOST_REPLIES : -1);
  // A failure is shown after the last message, whoever said that.
  return (message) => shown.includes(message) || (hasFailed && message === messages.at(-1));
}
