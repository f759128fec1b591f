// The controls of a form that each hold one value, or one list of plain ones.

import { onTheClock } from "../core/days.js";
import { field } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { isSameValue } from "./schema.js";

/** @import {Schema} from "../core/types.js" */
/** @import {Choice} from "./schema.js" */

/**
 * @typedef {object} Field
 * @property {HTMLElement} element
 * @property {() => unknown} read Gives undefined if it is left empty.
 * @property {(isNeeded: boolean) => void} check Has the browser refuse the form if this is wrong.
 */

/** @typedef {{label: string, schema: Schema, isOptional: boolean, initial: any, root: Schema}} Wanted */

const FORMATS = new Map(
  Object.entries({
    email: "email",
    uri: "url",
    date: "date",
    time: "time",
    "date-time": "datetime-local",
  }),
);

/** @param {{description?: unknown}} described */
const helpOf = ({ description }) => typeof description === "string" && description;

/**
 * @param {Wanted} wanted
 * @param {HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement} control
 * @param {() => unknown} read
 * @param {(value: any) => string | false | undefined} [fault]
 * @returns {Field}
 */
function labelled({ label, schema, isOptional }, control, read, fault) {
  return {
    element: field(label, control, { isOptional, help: helpOf(schema) }),
    read,
    check(isNeeded) {
      control.required = isNeeded && !schema.nullable;
      control.setCustomValidity((read() !== undefined && fault?.(read())) || "");
    },
  };
}

/**
 * An `input` would drop the line breaks of the text that it starts with.
 * @type {(value: unknown, attributes: Record<string, unknown>) => HTMLInputElement | HTMLTextAreaElement}
 */
export const textBox = (value, attributes) =>
  typeof value === "string" && value.includes("\n")
    ? h("textarea", { ...attributes, type: undefined, class: "growing", dir: "auto" }, value)
    : h("input", { type: "text", ...attributes, value, dir: "auto" });

/** @param {Wanted} wanted */
export function text(wanted) {
  const { schema, initial } = wanted;
  const type = FORMATS.get(schema.format) ?? "text";
  const isInstant = type === "datetime-local";
  const value = isInstant && Date.parse(initial) ? onTheClock(new Date(initial)) : initial;
  const input = textBox(value, { type });
  function read() {
    if (!input.value) return undefined;
    if (type === "time") return `${input.value}:00`.slice(0, 8);
    return isInstant ? new Date(input.value).toISOString() : input.value;
  }
  return labelled(wanted, input, read, (value) => textFault(value, schema));
}

/**
 * HTML's own `pattern` must match the whole text, where a schema's may match any part.
 * @type {(value: string, schema: Schema) => string | false}
 */
function textFault(value, { pattern, minLength = 0, maxLength = Infinity }) {
  const { length } = [...value];
  if (length < minLength) return `This needs at least ${minLength} characters.`;
  if (length > maxLength) return `This takes at most ${maxLength} characters.`;
  try {
    const flags = /\\[pP]\{/.test(pattern) ? "u" : "";
    return !new RegExp(pattern ?? "", flags).test(value) && `This must match ${pattern}`;
  } catch {
    // Another language's pattern is left for its agent to check.
    return false;
  }
}

/** @type {(wanted: Wanted, type: string) => Field} */
export function number(wanted, type) {
  const input = h("input", { type: "number", step: "any", value: wanted.initial });
  const read = () => (input.value ? input.valueAsNumber : undefined);
  return labelled(wanted, input, read, (value) => numberFault(value, wanted.schema, type));
}

/** @type {(value: any, schema: Schema, type: string) => string | false} */
function numberFault(
  value,
  { minimum, maximum, exclusiveMinimum: above, exclusiveMaximum: below, multipleOf },
  type,
) {
  if (!Number.isFinite(value)) return "This must be a number.";
  if (type === "integer" && !Number.isInteger(value)) return "This must be a whole number.";
  if (value < minimum) return `This must be at least ${minimum}.`;
  if (value > maximum) return `This must be at most ${maximum}.`;
  if (typeof above === "number" && value <= above) return `This must be more than ${above}.`;
  if (typeof below === "number" && value >= below) return `This must be less than ${below}.`;
  const steps = value / multipleOf;
  return Math.abs(steps - Math.round(steps)) > 1e-6 && `This must be a multiple of ${multipleOf}.`;
}

/** @type {(input: HTMLInputElement, option: {label: string, description?: unknown}) => HTMLElement} */
export const option = (input, described) =>
  h("label", { class: "option" }, input, optionText(described));

/** @param {{label: string, description?: unknown}} described */
export const optionText = (described) =>
  h(
    "span",
    { dir: "auto" },
    described.label,
    helpOf(described) && h("small", {}, helpOf(described)),
  );

/** @type {(wanted: Wanted) => Field} */
export function checkbox({ label, schema, initial }) {
  const input = h("input", { type: "checkbox", checked: initial === true });
  return {
    element: option(input, { label, description: schema.description }),
    read: () => input.checked,
    check: (isNeeded) => (input.required = isNeeded && schema.const === true),
  };
}

/** @type {(wanted: Wanted, choices: Choice[]) => Field} */
export function oneChoice(wanted, choices) {
  const options = choices.map(({ value, label }) =>
    h("option", { selected: isSameValue(value, wanted.initial) }, label),
  );
  const select = h("select", {}, new Option("Choose…", ""), options);
  return labelled(wanted, select, () => choices[select.selectedIndex - 1]?.value);
}

/** @type {(wanted: Wanted, choices: Choice[]) => Field} */
export function severalChoices(wanted, choices) {
  const isTicked = (/** @type {Choice} */ { value }) =>
    [wanted.initial].flat().some((one) => isSameValue(one, value));
  const boxes = choices.map((choice) =>
    h("input", { type: "checkbox", checked: isTicked(choice) }),
  );
  const read = () =>
    listOrNothing(
      wanted,
      choices.filter((_, i) => boxes[i].checked).map(({ value }) => value),
    );
  return {
    element: group(
      wanted,
      "options",
      boxes.map((box, i) => option(box, choices[i])),
    ),
    read,
    check: (isNeeded) =>
      boxes[0]?.setCustomValidity(
        ((isNeeded || read()) && lengthFault(read() ?? [], wanted.schema)) || "",
      ),
  };
}

/** @type {(wanted: Wanted, item: Schema, type: string) => Field} */
export function lines(wanted, item, type) {
  const area = h(
    "textarea",
    { rows: 3, dir: "auto", placeholder: "One on each line" },
    [wanted.initial ?? []].flat().join("\n"),
  );
  const entries = () =>
    area.value
      .split("\n")
      .map((line) => line.trim())
      .filter(Boolean);
  const read = () =>
    listOrNothing(
      wanted,
      entries().map((line) =>
        type === "string" || Number.isNaN(Number(line)) ? line : Number(line),
      ),
    );
  const lineFault = (/** @type {any} */ value) => {
    const fault = type === "string" ? textFault(value, item) : numberFault(value, item, type);
    return fault && `${value}: ${fault}`;
  };
  const fault = (/** @type {unknown[]} */ list) =>
    list.map(lineFault).find(Boolean) || lengthFault(list, wanted.schema);
  const made = labelled(wanted, area, read, fault);
  return { ...made, check: (isNeeded) => made.check(isNeeded && wanted.schema.minItems > 0) };
}

/**
 * An empty list is sent only where leaving it out would mean something else.
 * @type {(wanted: Wanted, list: unknown[]) => unknown[] | undefined}
 */
export const listOrNothing = ({ isOptional, schema }, list) =>
  list.length > 0 || !isOptional || schema.default?.length > 0 ? list : undefined;

/** @type {(list: unknown[], schema: Schema) => string | false} */
export const lengthFault = ({ length }, { minItems = 0, maxItems = Infinity }) =>
  (length < minItems && `Give at least ${minItems}.`) ||
  (length > maxItems && `Give at most ${maxItems}.`);

/** @type {(wanted: Wanted, kind: string, children: HTMLElement[]) => HTMLElement} */
export const group = ({ label, schema, isOptional }, kind, children) =>
  h(
    "fieldset",
    { class: kind },
    h("legend", {}, label, isOptional && h("small", {}, " optional")),
    helpOf(schema) && h("small", {}, helpOf(schema)),
    children,
  );

/**
 * For what has no better control. Plain words count as a string, where one is allowed.
 * @type {(wanted: Wanted, types: string[]) => Field}
 */
export function json(wanted, types) {
  const [{ initial }, takesWords] = [wanted, types.length === 0 || types.includes("string")];
  const area = h(
    "textarea",
    { class: !takesWords && "mono", rows: takesWords ? 1 : 3, placeholder: !takesWords && "JSON" },
    typeof initial === "string" ? initial : JSON.stringify(initial, null, 2),
  );
  function read() {
    if (!area.value.trim()) return undefined;
    try {
      const value = JSON.parse(area.value);
      const kinds = [
        Array.isArray(value) ? "array" : typeof value,
        Number.isInteger(value) && "integer",
      ];
      const fits = types.length === 0 || types.some((type) => kinds.includes(type));
      return takesWords && !fits ? area.value : value;
    } catch {
      return area.value;
    }
  }
  return labelled(
    wanted,
    area,
    read,
    (value) => !takesWords && value === area.value && "This is not valid JSON.",
  );
}
