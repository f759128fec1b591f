// A round of questions, each with its options and room for other words.

import { elementId, h } from "../ui/dom.js";
import { option } from "./inputs.js";

/** @import {Field} from "./inputs.js" */
/** @import {Poll} from "./interrupt.js" */

/** @type {(round: Poll[], heading: string | undefined, initial: any) => Field} */
export function roundForm(round, heading, initial) {
  const parts = round.map((poll) =>
    pollField(poll, poll.question === heading, initial?.[poll.header]),
  );
  return {
    element: h(
      "div",
      { class: "fields" },
      parts.map(({ element }) => element),
    ),
    read: () => Object.fromEntries(parts.map(({ read }, i) => [round[i].header, read()])),
    check: () => parts.forEach(({ check }) => check(true)),
  };
}

/** @type {(poll: Poll, isShownAbove: boolean, initial: unknown) => Field} */
function pollField({ question, header, multiSelect, options = [] }, isShownAbove, initial) {
  const [name, labels] = [elementId(), options.map(({ label }) => label)];
  const advised = options
    .filter(({ recommended }) => multiSelect && recommended)
    .map(({ label }) => label);
  const given = [initial ?? advised].flat().map(String);
  const boxes = labels.map((label) =>
    h("input", { type: multiSelect ? "checkbox" : "radio", name, checked: given.includes(label) }),
  );
  const hint = options.length > 0 ? "Something else" : "Your answer";
  const own = h("input", {
    type: "text",
    dir: "auto",
    "aria-label": `${header}: ${hint}`,
    placeholder: `${hint}…`,
    value: given.filter((one) => !labels.includes(one)).join(", "),
  });
  // Own words and a single option replace each other, but the words stay to go back to.
  own.addEventListener("input", () => multiSelect || boxes.forEach((box) => (box.checked = false)));
  const picked = () => labels.filter((_, i) => boxes[i].checked);
  const all = () => [...picked(), own.value.trim()].filter(Boolean);
  return {
    element: h(
      "fieldset",
      { class: "options" },
      h("legend", { class: isShownAbove && "unseen" }, question),
      options.map((one, i) => option(boxes[i], one)),
      own,
    ),
    read: () => (multiSelect ? all() : (all()[0] ?? "")),
    // None of several options is an answer too.
    check: () => (own.required = !(multiSelect && options.length > 0) && picked().length === 0),
  };
}
