// The sections of an item's page, under its words.

import { sessionTag } from "../brainstorm/parts.js";
import { catalog } from "../core/catalog.js";
import { moment, percent } from "../core/format.js";
import { go, link } from "../core/router.js";
import { threadLink } from "../thread/tabs.js";
import { button, dot, facts, hueOf, note, section, tap, when } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { fetchRecording, player } from "../voice/player.js";
import { file, join } from "./actions.js";
import { statusTag, titleOf } from "./parts.js";

/** @import {Item, Session} from "../core/types.js" */

/** @param {Item} item */
export function bucketPicker(item) {
  const meta = item.classificationMeta;
  const choices = catalog.buckets.map(({ name, description }) => {
    const isCurrent = item.status === "classified" && meta?.bucket === name;
    const score = meta?.allScores[name];
    return h(
      "button",
      {
        type: "button",
        class: "score",
        title: description,
        "aria-pressed": String(isCurrent),
        "--hue": hueOf(name),
        "--share": score ?? 0,
        // Even the current one is sent, since this page may be a moment behind.
        onclick: tap(() => file(item, name)),
      },
      isCurrent ? icon("check") : dot(name),
      h("span", {}, name),
      score !== undefined && [h("span", { class: "meter" }), h("small", {}, percent(score))],
    );
  });
  return section(
    item.status === "classified" ? "Refile" : "File it",
    h("div", { class: "scores" }, choices),
  );
}

/** @type {(item: Item, parts: Item[], linkTo: (id: string) => string) => HTMLElement} */
export function otherParts(item, parts, linkTo) {
  const links = parts.map((part) =>
    h(
      "a",
      { href: linkTo(part.id), "aria-current": part.id === item.id && "true" },
      h("span", { dir: "auto" }, titleOf(part)),
      statusTag(part),
    ),
  );
  async function joinAll() {
    const whole = await join(item);
    if (whole) go(linkTo(whole.id), { replace: true });
  }
  return section(
    "Split from one capture",
    h("div", { class: "links" }, links),
    h("div", { class: "actions" }, button("Join into one", joinAll, { icon: "join" })),
  );
}

/**
 * For one that was not filed. Its thread has the agent's reply, or the failure.
 * @param {Item} item
 */
export const outcome = ({ status, delegatedTo, threadId }) =>
  note(
    "chat",
    status === "delegated" ? `It was handed to ${delegatedTo}.` : "It was not filed.",
    h("a", { href: threadLink({ agent: "capture", id: threadId }) }, "See what happened"),
  );

/** @param {Session[]} sessions */
export function sessionLinks(sessions) {
  const links = sessions.map((session) =>
    h(
      "a",
      { href: link(["brainstorm", session.id]) },
      icon("spark"),
      h("span", {}, "Brainstorm · ", when(session.updated_at)),
      sessionTag(session),
    ),
  );
  return section("Grown from this", h("div", { class: "links" }, links));
}

/** @param {Item} item */
export function exchanges({ id, clarifications, spokenAnswers }) {
  const lines = clarifications
    .filter(({ answer }) => answer !== null)
    .map(({ question, answer }) =>
      h("li", {}, h("p", { class: "soft" }, question), h("p", { dir: "auto" }, answer)),
    );
  const sounds = spokenAnswers.map(({ seconds }, i) =>
    player(seconds, () => fetchRecording(id, i)),
  );
  return section("Questions and answers", h("ol", { class: "exchanges" }, lines), sounds);
}

/** @param {Item} item */
export const particulars = ({
  capturedAt,
  completedAt,
  originalText,
  status,
  classificationMeta: meta,
}) =>
  facts([
    ["Captured", moment(capturedAt)],
    ["First words", originalText],
    ["Done", completedAt && moment(completedAt)],
    ["Filed by", status === "classified" && meta?.classifiedBy.replace(/^User$/, "You")],
    ["Route", meta?.agentChain.join(" → ")],
  ]);
