// One item in full: its words, its sound, its question, its date, and what can be done with it.

import { connection, gone, isMissing, path, withQuery } from "../core/api.js";
import { isAvailable } from "../core/catalog.js";
import { dueName, isOverdue } from "../core/days.js";
import { NEW_THREAD, drafts } from "../core/drafts.js";
import { changes, read } from "../core/feed.js";
import { questions } from "../core/questions.js";
import { go, link } from "../core/router.js";
import { coalesced, serially } from "../core/timing.js";
import { outbox } from "../outbox/outbox.js";
import { unsentRow } from "../outbox/unsent.js";
import { questionRow } from "../question/card.js";
import { bucketsOf } from "../question/interrupt.js";
import { button, iconButton, problem, tapButton, when } from "../ui/controls.js";
import { h, reconcile, rowIf } from "../ui/dom.js";
import { said } from "../ui/said.js";
import { detailPage } from "../ui/split.js";
import { failed, loading } from "../ui/states.js";
import { fetchRecording, player } from "../voice/player.js";
import { brainstorm, editDraft, remove, toggleDone, transcribeAgain } from "./actions.js";
import { openDueEditor, wordsEditor, wordsOf } from "./editors.js";
import { hasMoreText, statusTag, titleOf } from "./parts.js";
import {
  bucketPicker,
  exchanges,
  otherParts,
  outcome,
  particulars,
  sessionLinks,
} from "./sections.js";

/** @import {Item, Session} from "../core/types.js" */
/** @import {Row} from "../ui/dom.js" */

/**
 * @param {string} id
 * @param {{label: string, linkTo(...id: string[]): string}} list The one that it was opened from.
 * @param {AbortSignal} signal
 */
export function itemDetail(id, list, signal) {
  const { element, actions, body } = detailPage(list.label, () => go(list.linkTo()));
  /** @type {{item?: Item, failure?: unknown, isDeleted?: boolean, parts: Item[], sessions: Session[]}} */
  const known = { parts: [], sessions: [] };
  const redraw = coalesced(draw, signal);

  const load = serially(async () => {
    try {
      const { items } = await read(path`/api/inbox/${id}/parts`, signal);
      if (known.isDeleted) return;
      known.parts = items;
      [known.item, known.failure] = [known.parts.find((part) => part.id === id), undefined];
    } catch (error) {
      known.failure = error;
      if (isMissing(error)) known.item = undefined;
    }
    if (!signal.aborted) draw();
  });
  const loadSessions = serially(async () => {
    known.sessions = await read(
      withQuery("/api/brainstorm/sessions", { inbox_item_id: id }),
      signal,
    ).catch(() => known.sessions);
    redraw();
  });

  function draw() {
    const { item, failure } = known;
    const hadFocus = body.contains(document.activeElement);
    const state = () => (failure ? failed(failure, load) : loading());
    reconcile(actions, item ? toolbar(item) : []);
    reconcile(
      body,
      item
        ? sections(item)
        : [{ key: "state", version: [failure], render: state }, ...orphanedEdit()],
    );
    if (hadFocus && document.activeElement === document.body) body.parentElement?.focus();
  }

  /** What was being typed when the item was deleted elsewhere. */
  function orphanedEdit() {
    const { title, text } = drafts.read(editDraft({ id })) ?? {};
    const keep = (/** @type {string} */ typed) => () => {
      drafts.append(NEW_THREAD, typed);
      drafts.drop(editDraft({ id }));
      go(link(["chat"]));
    };
    return rowIf(
      isMissing(known.failure) && [title, text].filter(Boolean).join("\n"),
      "orphan",
      [],
      (typed) =>
        said(typed, { foot: button("Keep as a new thought", keep(typed), { kind: "small" }) }),
    );
  }

  /** @type {(item: Item) => Row[]} */
  function toolbar(item) {
    const current = () => known.item ?? item;
    const startEditing = () => {
      drafts.write(editDraft(item), drafts.read(editDraft(item)) ?? { base: wordsOf(current()) });
      draw();
      body.querySelector("textarea")?.focus();
    };
    const bin = async () => (await remove(current())) && go(list.linkTo(), { replace: true });
    return [
      ...rowIf(isAvailable("brainstorm") && item.rawText, "grow", [], () =>
        button("Brainstorm", () => brainstorm(current()), { icon: "spark" }),
      ),
      { key: "edit", render: () => iconButton("edit", "Edit", startEditing) },
      { key: "delete", render: () => iconButton("trash", "Delete", bin) },
    ];
  }

  /** @type {(item: Item) => Row[]} */
  function sections(item) {
    const { etag, audio, transcriptionError, status } = item;
    const question = questions.about(id);
    const letters = outbox.letters().filter(({ itemId }) => itemId === id);
    const isEditing = Boolean(drafts.read(editDraft(item)));
    const retry = () => button("Try again", () => transcribeAgain(item), { kind: "small" });
    return [
      isEditing
        ? { key: "editor", render: () => wordsEditor(item, draw, signal) }
        : { key: "head", version: [etag], render: () => head(item) },
      ...rowIf(audio, "sound", [], ({ seconds }) => player(seconds, () => fetchRecording(id))),
      ...rowIf(status === "unresolved" && transcriptionError, "unheard", [etag], (cause) =>
        problem(`The recording is kept, but is not transcribed: ${cause}.`, retry()),
      ),
      ...rowIf(
        ["delegated", "unresolved"].includes(status) && !transcriptionError,
        "outcome",
        [status],
        () => outcome(item),
      ),
      ...(question && !outbox.answerTo(question.questionId)
        ? [questionRow(question, { item })]
        : []),
      ...letters.map((letter) => unsentRow(letter, letter.asked)),
      ...rowIf(
        known.parts.length > 1,
        "parts",
        known.parts.map((part) => part.etag),
        () => otherParts(item, known.parts, list.linkTo),
      ),
      ...rowIf(!question || bucketsOf(question).length === 0, "buckets", [etag], () =>
        bucketPicker(item),
      ),
      ...rowIf(known.sessions.length > 0, "sessions", [JSON.stringify(known.sessions)], () =>
        sessionLinks(known.sessions),
      ),
      ...rowIf(
        item.clarifications.some(({ answer }) => answer !== null) || item.spokenAnswers.length > 0,
        "exchanges",
        [etag],
        () => exchanges(item),
      ),
      { key: "particulars", version: [etag], render: () => particulars(item) },
    ];
  }

  changes.item.listen(({ id: changed, item }) => {
    if (changed === id && !item) {
      Object.assign(known, { item: undefined, failure: gone("item"), isDeleted: true });
      return redraw();
    }
    const part = known.parts.find((one) => one.id === changed);
    if (part ? part.etag !== item?.etag : changed === id) load();
  }, signal);
  changes.thread.listen(({ agent }) => agent === "brainstorm" && loadSessions(), signal);
  changes.lost.listen(load, signal);
  drafts.changed.listen((name) => name === editDraft({ id }) && redraw(), signal);
  changes.resumed.listen(() => known.failure && load(), signal);
  for (const topic of [questions.changed, outbox.changed, connection.changed])
    topic.listen(redraw, signal);
  draw();
  load();
  loadSessions();
  return element;
}

/** @param {Item} item */
function head(item) {
  const { due, completedAt } = item;
  const date = button(due ? dueName(due) : "Set a date", () => openDueEditor(item), {
    icon: "calendar",
  });
  date.toggleAttribute("data-overdue", Boolean(due && !completedAt && isOverdue(due)));
  const done = tapButton(completedAt ? "Done" : "Mark as done", () => toggleDone(item), {
    icon: completedAt ? "done" : "ring",
  });
  done.ariaPressed = String(Boolean(completedAt));
  return h(
    "header",
    { class: "page-head" },
    h("p", { class: "row-meta" }, statusTag(item), when(item.createdAt)),
    h("h2", { dir: "auto" }, titleOf(item)),
    hasMoreText(item) && h("p", { class: "raw-text", dir: "auto" }, item.rawText),
    h("div", { class: "actions" }, done, date),
  );
}
