// A form for a JSON Schema: which control each part gets, and the parts that hold others.

import { button, iconButton } from "../ui/controls.js";
import { fill, h } from "../ui/dom.js";
import * as inputs from "./inputs.js";
import { YES_OR_NO, choicesOf, isSameValue, labelOf, resolved, typesOf } from "./schema.js";

/** @import {Schema} from "../core/types.js" */
/** @import {Field, Wanted} from "./inputs.js" */

/** @typedef {(key: string, schema: Schema, isOptional: boolean, initial: unknown) => Field} Nest */

/** A schema may refer to itself. */
const MAX_DEPTH = 4;

/**
 * @param {Schema} root
 * @param {unknown} initial What it is filled with, in place of the schema's defaults.
 */
export function schemaForm(root, initial) {
  /** @type {(depth: number) => Nest} */
  const at = (depth) => (key, given, isOptional, initial) => {
    const schema = resolved(given, root);
    // To give no answer at all is to dismiss the question.
    schema.nullable &&= depth > 0;
    // A referenced type's title is the name of a class, and not of this field.
    const wanted = {
      label: labelOf(key, given ?? {}),
      schema,
      root,
      isOptional,
      initial: initial ?? schema.default,
    };
    const [types, choices] = [typesOf(schema), choicesOf(schema)];
    const type = types.length === 1 ? types[0] : undefined;
    // Such as "I accept the terms", which must not be ticked for its user.
    if (schema.const === true) return inputs.checkbox({ ...wanted, initial });
    if (choices?.length === 1 && !isOptional) return fixed(choices[0].value);
    if (choices) return inputs.oneChoice(wanted, choices);
    if (type === "boolean" && schema.nullable) return inputs.oneChoice(wanted, YES_OR_NO);
    if (type === "boolean") return inputs.checkbox(wanted);
    if (type === "string") return inputs.text(wanted);
    if (type === "number" || type === "integer") return inputs.number(wanted, type);
    if (depth < MAX_DEPTH) {
      const nest = at(depth + 1);
      const hasVariants =
        type === "object" && schema.oneOf?.some((/** @type {Schema} */ one) => one.properties);
      if (hasVariants) return variants(wanted, nest);
      if (schema.properties) return object(wanted, nest, depth === 0);
      if (Array.isArray(schema.prefixItems)) return tuple(wanted, nest);
      if (type === "array") return array(wanted, resolved(schema.items, root), nest);
    }
    return inputs.json(wanted, types);
  };
  return at(0)("answer", root, false, initial);
}

/** @type {(value: unknown) => Field} */
const fixed = (value) => ({ element: h("span", { hidden: true }), read: () => value, check() {} });

/** @type {(wanted: Wanted, nest: Nest, isRoot: boolean) => Field} */
function object(wanted, nest, isRoot) {
  const { schema, root, isOptional, initial } = wanted;
  /** @type {(values: any) => (Field & {key: string, isNeeded: boolean, isNull: boolean})[]} */
  const partsWith = (values) =>
    Object.entries(schema.properties).map(([key, part]) => {
      const isNeeded = schema.required.includes(key);
      return {
        key,
        isNeeded,
        isNull: isNeeded && resolved(part, root).nullable,
        ...nest(key, part, !isNeeded, values?.[key]),
      };
    });
  /** @param {ReturnType<typeof partsWith>} parts */
  const valueOf = (parts) =>
    Object.fromEntries(
      parts
        .map(({ key, read, isNull }) => [key, read() ?? (isNull ? null : undefined)])
        .filter(([, value]) => value !== undefined),
    );

  const parts = partsWith(initial);
  // Defaults and unticked boxes do not mean that the user wants an object that may be left out.
  const mayBeLeftOut = (isOptional || schema.nullable) && !schema.default;
  const untouched = mayBeLeftOut ? valueOf(partsWith(undefined)) : undefined;
  const read = () => (isSameValue(valueOf(parts), untouched) ? undefined : valueOf(parts));
  const elements = parts.map(({ element }) => element);
  return {
    element: isRoot
      ? h("div", { class: "fields" }, elements)
      : inputs.group(wanted, "fields nested", elements),
    read,
    check(isNeeded) {
      const isSent = untouched ? read() !== undefined : isNeeded || isOptional;
      for (const part of parts) part.check(isSent && part.isNeeded);
    },
  };
}

/** @type {(wanted: Wanted, nest: Nest) => Field} */
function tuple(wanted, nest) {
  /** @type {Schema[]} */
  const parts = wanted.schema.prefixItems;
  const properties = parts.map((part, i) => ({ title: `${wanted.label} ${i + 1}`, ...part }));
  const field = object(
    { ...wanted, schema: { ...wanted.schema, properties, required: Object.keys(parts) } },
    nest,
    false,
  );
  function read() {
    const values = /** @type {object | undefined} */ (field.read());
    return values && Array.from({ ...values, length: parts.length });
  }
  return { ...field, read };
}

/**
 * One of several objects: a choice of which, and then that one's fields.
 * @type {(wanted: Wanted, nest: Nest) => Field}
 */
function variants(wanted, nest) {
  const {
    root,
    schema: { oneOf, properties: shared, required: needed },
  } = wanted;
  /** @type {Schema[]} */
  const options = oneOf.map((/** @type {Schema} */ { properties, required, title }) => ({
    title,
    properties: { ...shared, ...properties },
    required: [...needed, ...required],
  }));
  const tagOf = (/** @type {Schema} */ { properties = {} }) =>
    Object.entries(properties).find(([, part]) => choicesOf(resolved(part, root))?.length === 1);
  const tags = options
    .map(tagOf)
    .map((tag) => tag && { key: tag[0], ...choicesOf(resolved(tag[1], root))?.[0] });
  const isInitial = (/** @type {Schema} */ option, /** @type {number} */ i) =>
    wanted.initial &&
    (tags[i]
      ? wanted.initial[tags[i].key] === tags[i].value
      : Object.keys(wanted.initial).every((key) => key in (option.properties ?? {})));
  const first = options.findIndex(isInitial);
  const choices = options.map((option, i) => ({
    value: i,
    label: String(option.title ?? tags[i]?.value ?? `Option ${i + 1}`),
  }));
  const which = inputs.oneChoice({ ...wanted, initial: first }, choices);
  const fields = options.map((option, i) => {
    const required = [...option.required, tags[i]?.key];
    return nest(
      "",
      { ...option, required, title: choices[i].label },
      false,
      i === first ? wanted.initial : undefined,
    );
  });
  const chosen = () => fields[Number(which.read())];
  const place = h("div", {}, chosen()?.element);
  which.element.addEventListener("input", () => fill(place, chosen()?.element));
  return {
    element: h("div", { class: "fields" }, which.element, place),
    read: () => chosen()?.read(),
    check(isNeeded) {
      which.check(isNeeded);
      chosen()?.check(true);
    },
  };
}

/** @type {(wanted: Wanted, item: Schema, nest: Nest) => Field} */
function array(wanted, item, nest) {
  const [choices, [type = "string"]] = [choicesOf(item), typesOf(item)];
  if (choices) return inputs.severalChoices(wanted, choices);
  if (["string", "number", "integer"].includes(type)) return inputs.lines(wanted, item, type);

  /** @type {Set<Field>} */
  const entries = new Set();
  const list = h("div", { class: "fields" });
  const edited = () => list.dispatchEvent(new Event("input", { bubbles: true }));
  /** @param {unknown} [initial] */
  function add(initial) {
    const entry = nest("entry", item, false, initial);
    const remove = iconButton("close", "Remove", () => {
      entries.delete(entry);
      row.remove();
      edited();
    });
    const row = list.appendChild(h("div", { class: "entry" }, entry.element, remove));
    entries.add(entry);
    edited();
  }
  const initial = Array.isArray(wanted.initial) ? wanted.initial : [];
  for (const value of initial.length > 0 || wanted.isOptional ? initial : [undefined]) add(value);
  const more = button("Add", () => add(), { icon: "plus", kind: "small" });
  // A button can hold no complaint, so this does.
  const complaint = h("input", { class: "unseen", tabindex: -1, "aria-label": wanted.label });
  const values = () => [...entries].map(({ read }) => read());
  return {
    element: inputs.group(wanted, "fields", [
      list,
      h("div", { class: "actions" }, more, complaint),
    ]),
    read: () => inputs.listOrNothing(wanted, values()),
    check(isNeeded) {
      const isSent = isNeeded || (wanted.isOptional && entries.size > 0);
      for (const { check } of entries) check(isSent);
      complaint.setCustomValidity((isSent && inputs.lengthFault(values(), wanted.schema)) || "");
    },
  };
}
