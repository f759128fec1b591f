// Reading a JSON Schema as Pydantic, Zod and MCP servers write them, and a value that fits one.

import { words } from "../core/format.js";

/** @import {Schema} from "../core/types.js" */

/** @typedef {{value: unknown, label: string, description?: string}} Choice */

export const YES_OR_NO = [
  { value: true, label: "Yes" },
  { value: false, label: "No" },
];
const MAX_REFERENCES = 8;

/** @type {(value: unknown) => any[]} */
const listIn = (value) => (Array.isArray(value) ? value : []);

/**
 * Looks through references, `allOf` and "this or null". Real alternatives are left in `oneOf`.
 * @param {Schema | undefined} schema
 * @param {Schema | undefined} root
 * @returns {Schema}
 */
export function resolved(schema, root = schema, depth = 0) {
  if (!schema || typeof schema !== "object" || depth > MAX_REFERENCES) return {};
  const { $ref, allOf, anyOf, oneOf, ...own } = schema;
  const inner = (/** @type {Schema} */ part) => resolved(part, root, depth + 1);
  const given = listIn(oneOf ?? anyOf).map(inner);
  const options = given.filter(({ type }) => type !== "null");
  const parts = [
    typeof $ref === "string" ? inner(pointedAt($ref, root)) : {},
    ...listIn(allOf).map(inner),
    options.length > 1 || options[0]?.const !== undefined ? { oneOf: options } : (options[0] ?? {}),
    own,
  ];
  const merged = Object.assign({}, ...parts);
  if (merged.properties)
    merged.properties = Object.assign({}, ...parts.map((part) => part.properties));
  merged.required = parts.flatMap((part) => listIn(part.required));
  merged.nullable ||= options.length < given.length || listIn(merged.type).includes("null");
  return merged;
}

/** @type {(reference: string, root: any) => Schema} */
const pointedAt = (reference, root) =>
  reference
    .split("/")
    .slice(1)
    .reduce((parent, key) => parent?.[key.replaceAll("~1", "/").replaceAll("~0", "~")], root);

/**
 * @param {Schema} schema A resolved one.
 * @returns {string[]}
 */
export function typesOf(schema) {
  const implied = schema.properties
    ? "object"
    : schema.items
      ? "array"
      : listIn(schema.oneOf).flatMap(typesOf);
  return [...new Set([schema.type ?? implied].flat())].filter((type) => type !== "null");
}

/**
 * The values that it allows, if it lists them all.
 * @param {Schema} schema A resolved one.
 * @returns {Choice[] | undefined}
 */
export function choicesOf(schema) {
  if ("const" in schema) {
    const { const: value, title, description } = schema;
    return [{ value, label: typeof title === "string" ? title : inWords(value), description }];
  }
  if (Array.isArray(schema.enum)) {
    const named = schema.enum.map((value, i) => ({
      value,
      label: String(schema.enumNames?.[i] ?? inWords(value)),
    }));
    return named.filter(({ value }) => value !== null);
  }
  const parts = listIn(schema.oneOf).map(choicesOf);
  return parts.length > 0 && parts.every((part) => part !== undefined) ? parts.flat() : undefined;
}

/** @type {(a: unknown, b: unknown) => boolean} */
export const isSameValue = (a, b) => JSON.stringify(a) === JSON.stringify(b);

/** @type {(key: string, schema: Schema) => string} */
export const labelOf = (key, { title }) => (typeof title === "string" ? title : words(key));

/**
 * A value as a person would say it, with the titles that its schema gives.
 * @param {unknown} value
 * @param {Schema} [given]
 * @param {Schema} [root]
 * @returns {string}
 */
export function inWords(value, given, root = given) {
  const schema = resolved(given, root);
  const choice = choicesOf(schema)?.find((one) => isSameValue(one.value, value));
  if (choice) return choice.label;
  if (typeof value === "boolean") return value ? "Yes" : "No";
  if (value === null) return "None";
  if (Array.isArray(value))
    return value.map((one) => inWords(one, schema.items, root)).join(", ") || "None";
  if (typeof value !== "object") return String(value);
  const lines = Object.entries(value).map(([key, part]) => {
    const label = labelOf(key, schema.properties?.[key] ?? {});
    return `${label}${/[?:.]$/.test(label) ? "" : ":"} ${inWords(part, schema.properties?.[key], root)}`;
  });
  return lines.join("\n") || "Answered";
}
