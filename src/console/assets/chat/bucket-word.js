// A bucket's name, typed in the composer while a capture waits for one, is an answer and no new capture.

import { get, path } from "../core/api.js";
import { catalog } from "../core/catalog.js";
import { moment } from "../core/format.js";
import { questions } from "../core/questions.js";
import { outbox } from "../outbox/outbox.js";
import { labelNamed } from "../question/naming.js";
import { reply } from "../question/card.js";
import { bucketsOf } from "../question/interrupt.js";
import { button, tap } from "../ui/controls.js";
import { openDialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { toast } from "../ui/toast.js";

/** @import {Question} from "../core/types.js" */

const MOST_OFFERED = 5;

/**
 * Takes `text` as an answer if it is one, and otherwise has it captured.
 * @param {string} text
 * @param {string | undefined} threadId
 * @param {{capture(): void, keep(): void}} otherwise
 */
export function answerOrCapture(text, threadId, { capture, keep }) {
  const bucket = labelNamed(
    text,
    catalog.buckets.map(({ name }) => name),
  );
  const waiting = questions.where(
    (question) =>
      bucketsOf(question).includes(bucket ?? "") && !outbox.answerTo(question.questionId),
  );
  if (!bucket || waiting.length === 0) return capture();
  const here = waiting.filter((question) => question.threadId === threadId);
  if (here.length === 1) return reply(here[0], { text: bucket });

  let choice = keep;
  const closed = openDialog(`What goes in ${bucket}?`, ({ close }) => {
    const choose = (/** @type {() => void} */ act) => {
      choice = act;
      close();
    };
    const answer = (/** @type {Question} */ question) => () => {
      reply(question, { text: bucket });
      if (here.length === 0) toast(`Filing it in ${bucket}`);
    };
    const offered = (here.length > 0 ? here : waiting).slice(-MOST_OFFERED).reverse();
    return [
      h(
        "div",
        { class: "options" },
        offered.map((question) => captureButton(question, () => choose(answer(question)))),
      ),
      h(
        "div",
        { class: "actions end" },
        button("Capture it as a new thought", () => choose(capture)),
      ),
    ];
  });
  closed.addEventListener("abort", () => choice());
}

/** @type {(question: Question, pick: () => void) => HTMLElement} */
function captureButton({ inboxItemId, createdAt }, pick) {
  const label = h("span", { class: "clamped", dir: "auto" }, `The capture of ${moment(createdAt)}`);
  get(path`/api/inbox/${inboxItemId ?? ""}`).then(
    ({ rawText }) => (label.textContent = rawText),
    () => {},
  );
  return h(
    "button",
    { type: "button", class: "option", onclick: tap(pick) },
    label,
    icon("chevron"),
  );
}
