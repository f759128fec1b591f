// What kind of answer an interrupt wants.

import { YES_OR_NO, choicesOf, inWords, resolved, typesOf } from "./schema.js";

/** @import {Interrupt, Question} from "../core/types.js" */

/**
 * @typedef {{label: string, description?: string, recommended?: boolean}} Option
 * @typedef {{question: string, header: string, multiSelect?: boolean, options?: Option[]}} Poll
 */

/**
 * @param {Interrupt} interrupt
 * @returns {Poll[]}
 */
export function roundOf({ metadata }) {
  const isPoll = (/** @type {any} */ one) =>
    typeof one?.question === "string" &&
    typeof one.header === "string" &&
    Array.isArray(one.options ?? []) &&
    (one.options ?? []).every((/** @type {any} */ option) => typeof option?.label === "string");
  return Array.isArray(metadata?.questions) && metadata.questions.every(isPoll)
    ? metadata.questions
    : [];
}

/**
 * Whether any plain words are a fit answer. The gateway wraps them for an agent that wants messages.
 * @param {Interrupt} interrupt
 */
export function takesWords(interrupt) {
  const schema = resolved(interrupt.responseSchema);
  const [types, item] = [typesOf(schema), resolved(schema.items, interrupt.responseSchema)];
  const fields = Object.keys(item.properties ?? { role: {}, content: {} });
  const isMessage = fields.includes("role") && fields.some((field) => /^contents?$/.test(field));
  const wantsMessages = typesOf(item).includes("object") && isMessage;
  const isRuled =
    choicesOf(schema) ||
    schema.pattern ||
    schema.format ||
    schema.maxLength ||
    schema.minLength > 1;
  const isFree = (types.length === 0 || types.includes("string")) && !isRuled;
  return isFree || wantsMessages || roundOf(interrupt).length > 0;
}

/**
 * Its answers, if there are only so many.
 * @param {Interrupt} interrupt
 */
export function choicesFor({ responseSchema }) {
  const schema = resolved(responseSchema);
  return choicesOf(schema) ?? (typesOf(schema).join() === "boolean" ? YES_OR_NO : undefined);
}

/**
 * The buckets on offer, if it asks where a capture goes.
 * @param {Question} question
 * @returns {string[]}
 */
export function bucketsOf({ agent, interrupt }) {
  const buckets = agent === "capture" && interrupt.responseSchema?.properties?.bucket?.enum;
  return Array.isArray(buckets) && takesWords(interrupt) ? buckets : [];
}

/**
 * Whether a message is just the question, or the round with its options spelt out.
 * @type {(text: string, interrupt: Interrupt) => boolean}
 */
export function onlyAsks(text, interrupt) {
  const [first] = roundOf(interrupt);
  return (
    text === interrupt.message || (first !== undefined && text.startsWith(`${first.question}\n`))
  );
}

/** @type {(interrupt: Interrupt, payload: any) => string} */
export function describeAnswer(interrupt, payload) {
  const round = roundOf(interrupt);
  const isOnePoll = round.length === 1 && payload?.[round[0].header] !== undefined;
  return isOnePoll ? inWords(payload[round[0].header]) : inWords(payload, interrupt.responseSchema);
}
