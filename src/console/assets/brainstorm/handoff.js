// Handing a finished document to the agent that will act on it, and how that went.

import { path, request } from "../core/api.js";
import { drafts } from "../core/drafts.js";
import { go, link } from "../core/router.js";
import { threadLink } from "../thread/tabs.js";
import { button, field, note, problem, submitting } from "../ui/controls.js";
import { openDialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { keepTyping } from "../ui/typing.js";

/** @import {Artifact, Handoff, Session} from "../core/types.js" */

const DOINGS = new Map([
  ["running", "is working on"],
  ["interrupted", "has a question about"],
]);

/** @param {Handoff | null} handoff */
const hasFailed = (handoff) => ["failed", "cancelled"].includes(handoff?.status ?? "");

/**
 * `retry` names the failure that its user has seen, so a second device cannot start it twice.
 * @type {(session: Session, fields: object) => Promise<{workflow_id: string}>}
 */
const handOff = ({ id, handoff }, fields) =>
  request("POST", path`/api/brainstorm/sessions/${id}/handoff`, {
    body: { ...fields, retry: hasFailed(handoff) ? handoff?.workflow_id : undefined },
  });

/** @type {(session: Session, artifacts: Artifact[], preferred: string | undefined) => void} */
export function openHandoff(session, artifacts, preferred) {
  openDialog("Hand off", ({ close, signal }) => {
    const draft = `handoff.${session.id}`;
    const options = artifacts.map((one) =>
      h("option", { value: one.path, selected: one.path === preferred }, one.path),
    );
    const [file, title, notes] = [
      h("select", {}, options),
      h("input", { type: "text" }),
      h("textarea", { rows: 3 }),
    ];
    keepTyping(draft, { title, notes }, signal);

    async function send() {
      const reply = await handOff(session, {
        artifact_path: file.value,
        issue_title: title.value.trim() || undefined,
        issue_description: notes.value.trim() || undefined,
      });
      drafts.drop(draft);
      go(link(["runs", reply.workflow_id]));
    }

    const fields = [
      field("Document", file),
      field("Title", title, { isOptional: true }),
      field("Description", notes, { isOptional: true }),
    ];
    return [
      h(
        "p",
        { class: "soft" },
        "The document starts a run of the handoff agent. Unless that fails, this session is then complete.",
      ),
      submitting("Hand off", send, fields, button("Cancel", close)),
    ];
  });
}

/** @type {(session: Session, handoff: Handoff) => HTMLElement} */
export function handoffState(session, handoff) {
  const { workflow_id, agent, thread_id, artifact_path, status, error } = handoff;
  const [who, what] = [agent ?? "The handoff agent", artifact_path ?? "the document"];
  const run = h("a", { href: link(["runs", workflow_id]) }, "Inspect run");
  const thread =
    agent && thread_id && h("a", { href: threadLink({ agent, id: thread_id }) }, "Open its thread");
  if (!hasFailed(handoff)) {
    const text = `${who} ${DOINGS.get(status ?? "") ?? "was given"} ${what}.`;
    return note("handoff", text, thread, run);
  }
  const retry =
    artifact_path &&
    button("Try again", () => handOff(session, { artifact_path }), { kind: "small" });
  return problem(
    `Handing ${what} to ${who} ${status === "failed" ? "failed" : "was stopped"}. ${error?.message ?? ""}`,
    retry,
    run,
  );
}
