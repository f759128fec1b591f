// A letter that the gateway does not have yet: why not, and what its user can do about it.

import { connection, newId } from "../core/api.js";
import { NEW_THREAD, drafts } from "../core/drafts.js";
import { go, link } from "../core/router.js";
import { draftName, forgetThread, threadLink } from "../thread/tabs.js";
import { tapButton } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { said } from "../ui/said.js";
import { toast } from "../ui/toast.js";
import { player } from "../voice/player.js";
import { isHeld, outbox } from "./outbox.js";
import { isRecordingKept, keepRecording, readRecording } from "./recordings.js";

/** @import {Row} from "../ui/dom.js" */
/** @import {Letter} from "./outbox.js" */

const SMALL = { kind: "quiet small" };

/**
 * @param {Letter} letter
 * @param {string} [question] What it answers, unless that is shown already.
 * @returns {Row}
 */
export function unsentRow(letter, question) {
  const render = () =>
    said(
      letter.seconds === undefined
        ? letter.text
        : player(letter.seconds, () => readRecording(letter)),
      {
        question,
        foot: delivery(letter),
      },
    );
  return { key: `letter:${letter.id}`, version: deliveryVersion(letter), render };
}

/** @param {Letter} letter */
export const deliveryVersion = (letter) => [letter.refusal, isHeld(letter), connection.isUp];

/** @param {Letter} letter */
export function delivery(letter) {
  if (letter.refusal) return refusal(letter);
  if (isHeld(letter)) {
    const undo = tapButton("Undo", () => outbox.discard(letter), { kind: "small", icon: "undo" });
    return h("div", { class: "delivery held" }, "Sending…", undo);
  }
  const isSafe = outbox.isKept(letter) && isRecordingKept(letter);
  const waiting = `Waiting for a connection${isSafe ? "" : ". Keep this page open"}`;
  return h(
    "div",
    { class: connection.isUp ? "delivery sending" : "delivery" },
    icon("clock"),
    connection.isUp ? "Sending…" : waiting,
    tapButton("Discard", () => discard(letter), SMALL),
  );
}

/** @param {Letter} letter */
function refusal(letter) {
  const isTyped = letter.seconds === undefined && !letter.answers && !letter.repeats;
  return h(
    "div",
    { class: "delivery refused" },
    h("span", { role: "alert" }, `Not sent. ${letter.refusal}`),
    !letter.isFinal && tapButton("Try again", () => outbox.retry(letter), SMALL),
    isTyped && tapButton("Edit", () => edit(letter), SMALL),
    tapButton("Discard", () => discard(letter), SMALL),
  );
}

/**
 * Puts its words back in the composer.
 * @param {Letter} letter
 */
function edit(letter) {
  const { agent, threadId: id, text, opensThread } = letter;
  outbox.discard(letter);
  const isOnlyLetter = opensThread && !outbox.letters().some(({ threadId }) => threadId === id);
  // A brainstorm's session may have been made before its first message.
  const startsAnew = isOnlyLetter && agent !== "brainstorm";
  const typedSince = startsAnew && drafts.read(draftName({ agent, id }));
  drafts.append(
    startsAnew ? NEW_THREAD : draftName({ agent, id }),
    [text, typedSince].filter(Boolean).join("\n\n"),
  );
  if (startsAnew) forgetThread({ agent, id });
  go(startsAnew ? link(["chat"], { agent }) : threadLink({ agent, id }));
}

/** @param {Letter} letter */
async function discard(letter) {
  const sound =
    letter.seconds === undefined ? undefined : await readRecording(letter).catch(() => undefined);
  // The cache's copy is about to go, and a blob that was read from it would go too.
  const copy = sound && new Blob([await sound.arrayBuffer()], { type: sound.type });
  outbox.discard(letter);
  toast("Discarded", async () => {
    // Its old id may have been withdrawn by now.
    const again = {
      ...letter,
      id: newId(),
      replaces: letter.id,
      body: letter.body.runId ? { ...letter.body, runId: newId() } : letter.body,
    };
    if (copy) await keepRecording(again, copy);
    outbox.post(again);
  });
}
