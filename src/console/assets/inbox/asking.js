// The questions that are about no item. The badge counts them, so the Inbox has a place for them.

import { SCRIPT, agentName } from "../core/catalog.js";
import { shorten } from "../core/format.js";
import { questions } from "../core/questions.js";
import { threadLink } from "../thread/tabs.js";
import { button } from "../ui/controls.js";
import { h, reconcile } from "../ui/dom.js";
import { agentIcon, icon } from "../ui/icons.js";

/** @import {Question} from "../core/types.js" */

const SHOWN_AT_FIRST = 3;

/** @param {AbortSignal} signal */
export function agentQuestions(signal) {
  const element = h("div", { class: "asking" });
  let showsAll = false;

  function draw() {
    const all = questions.where(({ agent }) => agent !== "capture").reverse();
    const shown = showsAll || all.length <= SHOWN_AT_FIRST + 1 ? all : all.slice(0, SHOWN_AT_FIRST);
    const more = () =>
      button(
        `Show all ${all.length} questions from agents`,
        () => {
          showsAll = true;
          draw();
        },
        { kind: "quiet small" },
      );
    reconcile(element, [
      ...shown.map((question) => ({ key: question.questionId, render: () => row(question) })),
      ...(shown.length < all.length ? [{ key: "more", version: [all.length], render: more }] : []),
    ]);
  }

  questions.changed.listen(draw, signal);
  draw();
  return element;
}

/** @param {Question} question */
function row({ agent, threadId, interrupt, answerUrl }) {
  // On this origin, since `public_url` may be unset.
  const href =
    agent === SCRIPT
      ? answerUrl.slice(answerUrl.lastIndexOf("/answer/"))
      : threadLink({ agent, id: threadId });
  return h(
    "a",
    { href },
    agentIcon(agent),
    h(
      "span",
      {},
      h("strong", {}, `${agentName(agent)} asks `),
      shorten(interrupt.message ?? "for an answer", 90),
    ),
    icon("chevron"),
  );
}
