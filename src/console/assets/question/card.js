// An open question, with the quickest way to answer it that its interrupt allows.

import { get, path } from "../core/api.js";
import { shorten } from "../core/format.js";
import { postAnswer } from "../outbox/letters.js";
import { problem, tap, tapButton } from "../ui/controls.js";
import { elementId, form, h } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { markdown } from "../ui/markdown.js";
import { bucketChoice } from "./buckets.js";
import { answerSoFar, keepAnswer, noteAnswered } from "./drafts.js";
import { optionText, textBox } from "./inputs.js";
import { bucketsOf, choicesFor, describeAnswer, roundOf, takesWords } from "./interrupt.js";
import { roundForm } from "./round.js";
import { schemaForm } from "./schema-form.js";

/** @import {Interrupt, Item, Question} from "../core/types.js" */
/** @import {Answer} from "../outbox/letters.js" */
/** @import {Child, Row} from "../ui/dom.js" */
/** @import {Field} from "./inputs.js" */
/** @import {Choice} from "./schema.js" */

/** @type {(question: Question, answer: Answer) => void} */
export function reply(question, answer) {
  noteAnswered(question);
  postAnswer(question, answer);
}

/**
 * @param {Question} question
 * @param {object} around
 * @param {Item} [around.item] The capture that it is about, if that is at hand.
 * @param {boolean} [around.showsFailures] Whether the page already says why its last answer failed.
 * @returns {Row}
 */
export const questionRow = (question, { item, showsFailures = false }) => ({
  key: `question:${question.questionId}`,
  render: () => card(question, item, showsFailures),
});

/** @type {(question: Question, item: Item | undefined, showsFailures: boolean) => HTMLElement} */
function card(question, item, showsFailures) {
  const [id, { interrupt, previous }] = [elementId(), question];
  const dismiss = () => reply(question, { text: "Dismissed", isCancel: true, isTap: true });
  return h(
    "section",
    { class: "question", "aria-labelledby": id },
    h(
      "div",
      { class: "question-head" },
      h(
        "span",
        { class: "eyebrow" },
        icon("question"),
        previous ? "Answer again" : "Needs your answer",
      ),
      tapButton("Dismiss", dismiss, { kind: "quiet small" }),
    ),
    h("div", { id, class: "question-text" }, markdown(heading(interrupt))),
    previous &&
      h(
        "p",
        { class: "soft" },
        `Your last answer ended in an error. It was: ${shorten(describeAnswer(interrupt, previous.payload), 120)}`,
      ),
    previous && !showsFailures && problem(previous.error.message),
    controls(question, item),
  );
}

/** @param {Interrupt} interrupt */
function heading(interrupt) {
  const asked = roundOf(interrupt).map(({ question }) => question);
  if (asked.length > 1 && interrupt.message === asked.join("\n"))
    return `${asked.length} questions`;
  return interrupt.message || "The agent needs an answer to go on.";
}

/** @type {(question: Question, item: Item | undefined) => Child[]} */
function controls(question, item) {
  const { interrupt, inboxItemId } = question;
  const [round, buckets, initial] = [
    roundOf(interrupt),
    bucketsOf(question),
    answerSoFar(question),
  ];
  if (buckets.length > 0) {
    const scored = item
      ? Promise.resolve(item)
      : get(path`/api/inbox/${inboxItemId ?? ""}`).catch(() => undefined);
    const pick = (/** @type {string} */ text) => reply(question, { text, isTap: true });
    return [bucketChoice(buckets, scored, pick), typed(question, "Or say more about it")];
  }
  if (round.length === 1 && !round[0].multiSelect) {
    const [{ question: asked, options = [] }] = round;
    return [
      asked !== interrupt.message && h("p", {}, asked),
      options.length > 0 &&
        choiceButtons(
          question,
          options.map((option) => ({ ...option, value: option.label })),
        ),
      typed(question, options.length > 0 ? "Or in your own words" : "Your answer"),
    ];
  }
  if (round.length > 0) return [filledIn(question, roundForm(round, interrupt.message, initial))];
  if (takesWords(interrupt)) return [typed(question, "Your answer")];

  const choices = choicesFor(interrupt);
  return [
    choices
      ? choiceButtons(question, choices)
      : filledIn(question, schemaForm(interrupt.responseSchema ?? {}, initial)),
  ];
}

/** @type {(question: Question, choices: Choice[]) => HTMLElement} */
function choiceButtons(question, choices) {
  const buttons = choices.map((choice) => {
    const onclick = tap(() =>
      reply(question, { text: choice.label, payload: choice.value, isTap: true }),
    );
    return h(
      "button",
      { type: "button", class: "option", onclick },
      optionText(choice),
      icon("chevron"),
    );
  });
  return h("div", { class: "options" }, buttons);
}

/** @type {(question: Question, label: string) => HTMLElement} */
function typed(question, label) {
  const before = answerSoFar(question);
  const input = textBox(typeof before === "string" && before, {
    "aria-label": label,
    placeholder: `${label}…`,
    required: true,
    oninput: () => keepAnswer(question, input.value, input.value.trim()),
  });
  const submit = () => input.value.trim() && reply(question, { text: input.value });
  return form({ class: "inline-form" }, submit, input, h("button", { class: "button" }, "Answer"));
}

/** @type {(question: Question, field: Field) => HTMLElement} */
function filledIn(question, { element, read, check }) {
  const text = () => describeAnswer(question.interrupt, read());
  const oninput = () => {
    check(true);
    const hasTyping = [
      ...element.querySelectorAll("input:not([type=checkbox], [type=radio]), textarea"),
    ].some((input) => "value" in input && input.value);
    keepAnswer(question, read(), hasTyping ? text() : undefined);
  };
  check(true);
  const send = h(
    "div",
    { class: "actions end" },
    h("button", { class: "button primary" }, "Send answer"),
  );
  return form(
    { class: "fields", oninput },
    () => reply(question, { text: text(), payload: read() }),
    element,
    send,
  );
}
