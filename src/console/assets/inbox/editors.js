// Changing an item's words, and its date.

import { codeOf, get, path } from "../core/api.js";
import { dayIn, dayOf, onTheClock } from "../core/days.js";
import { drafts } from "../core/drafts.js";
import { button, field, submitting, tapButton } from "../ui/controls.js";
import { openDialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { toast } from "../ui/toast.js";
import { keepTyping } from "../ui/typing.js";
import { edit, editDraft, offerUndo, setDue } from "./actions.js";

/** @import {Item} from "../core/types.js" */

/** @param {Item} item */
export const wordsOf = ({ title, rawText }) => ({ title: title ?? "", text: rawText });

/**
 * It is open for as long as the item has a draft. Only what was changed is sent, and not over
 * what another device has changed meanwhile.
 * @type {(item: Item, redraw: () => void, signal: AbortSignal) => HTMLElement}
 */
export function wordsEditor(item, redraw, signal) {
  const name = editDraft(item);
  const fields = {
    title: h("input", { type: "text", maxlength: 500, dir: "auto", value: item.title }),
    text: h("textarea", { class: "growing", rows: 4, dir: "auto" }, item.rawText),
  };
  keepTyping(name, fields, signal);

  function leave() {
    drafts.drop(name);
    redraw();
  }

  function cancel() {
    const draft = drafts.read(name);
    leave();
    if (draft?.title === undefined && draft?.text === undefined) return;
    toast("Edit discarded", async () => {
      drafts.write(name, draft);
      redraw();
    });
  }

  /** @returns {Promise<void>} */
  async function save() {
    const { base = wordsOf(item), ...typed } = drafts.read(name) ?? {};
    const keys = /** @type {("title" | "text")[]} */ (Object.keys(typed)).filter(
      (key) => typed[key] !== base[key],
    );
    if (keys.length === 0) return leave();
    const current = await get(path`/api/inbox/${item.id}`);
    const theirs = wordsOf(current);
    const clash = keys.find((key) => theirs[key] !== base[key] && theirs[key] !== typed[key]);
    if (clash) {
      drafts.write(name, { ...typed, base: theirs });
      throw new Error(
        `The ${clash} was changed elsewhere to “${theirs[clash]}”. Save again to replace that with yours.`,
      );
    }
    const pick = (/** @type {Record<string, string>} */ words) =>
      Object.fromEntries(keys.map((key) => [key, words[key]]));
    try {
      offerUndo(
        "Saved",
        await edit(item, pick(typed), current.etag),
        theirs.text !== "" && pick(theirs),
      );
    } catch (error) {
      if (codeOf(error) === "stale") return save();
      throw error;
    }
    leave();
  }

  return submitting(
    "Save",
    save,
    [field("Title", fields.title), field("Text", fields.text)],
    button("Cancel", cancel),
  );
}

/** @param {Item} item */
export function openDueEditor(item) {
  openDialog("Due date", ({ close }) => {
    const { due } = item;
    const day = h("input", {
      type: "date",
      required: true,
      max: "9998-12-31",
      value: due && dayOf(due),
    });
    const time = h("input", {
      type: "time",
      value: due?.datetime && onTheClock(new Date(due.datetime)).slice(11),
    });
    const choose = (/** @type {string} */ date) =>
      setDue(item, time.value ? new Date(`${date}T${time.value}`).toISOString() : date).then(close);
    const nextMonday = (8 - new Date().getDay()) % 7 || 7;
    const shortcuts = Object.entries({ Today: 0, Tomorrow: 1, "Next week": nextMonday });
    return [
      h(
        "div",
        { class: "actions even" },
        shortcuts.map(([label, days]) => tapButton(label, () => choose(dayIn(days)))),
      ),
      submitting(
        "Set",
        () => choose(day.value),
        [
          h(
            "div",
            { class: "side-by-side" },
            field("Date", day),
            field("Time", time, { isOptional: true }),
          ),
        ],
        due && tapButton("No date", () => setDue(item, null).then(close), { kind: "quiet" }),
      ),
    ];
  });
}
