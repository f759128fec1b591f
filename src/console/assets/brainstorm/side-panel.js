// A session's tasks and artifacts beside its chat. A narrow screen gets a one-line link instead.

import { count } from "../core/format.js";
import { link } from "../core/router.js";
import { linkButton, section, tag } from "../ui/controls.js";
import { fill, h, reconcile } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { artifactList, sessionTag, setbacks, taskCount, taskRows, tasksOf } from "./parts.js";
import { SessionWatch, sessionIdOf } from "./session.js";

/** @import {Thread} from "../thread/thread.js" */

/**
 * @param {Thread} thread
 * @param {AbortSignal} signal
 */
export function sidePanel(thread, signal) {
  const element = h("aside", { class: "side-panel", "aria-label": "Session" });
  const summary = h("span");
  const strip = h("a", { class: "session-strip" }, icon("file"), summary, icon("chevron"));
  const watch = new SessionWatch("", signal);

  function update() {
    const id = sessionIdOf(thread) ?? "";
    if (id !== watch.id) {
      watch.id = id;
      watch.refresh();
    }
    const href = link(["brainstorm", id]);
    Object.assign(strip, { href, hidden: !id });
    const { session, artifacts } = watch;
    const tasks = tasksOf(thread.transcript.state);
    fill(
      summary,
      tasks.length > 0 && `${taskCount(tasks)} tasks${setbacks(tasks)} · `,
      artifacts.length > 0 ? count(artifacts.length, "artifact") : "No artifacts yet",
    );
    const head = () =>
      h(
        "div",
        { class: "side-head" },
        h("h2", {}, "Session"),
        thread.isRunning ? tag("Working", "live") : session && sessionTag(session),
      );

    const files = () => section("Artifacts", artifactList(id, artifacts));
    reconcile(element, [
      {
        key: "head",
        version: [session?.status, session?.handoff?.status, thread.isRunning],
        render: head,
      },
      ...taskRows(thread),
      { key: "artifacts", version: [JSON.stringify(artifacts)], render: files },
      ...(session ? [{ key: `open:${id}`, render: () => linkButton("Open session", href) }] : []),
    ]);
  }

  watch.follow(thread);
  watch.changed.listen(update, signal);
  return { element, strip, update };
}
