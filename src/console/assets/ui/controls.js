// The small parts that every screen is made of.

import { explain } from "../core/api.js";
import { catalog } from "../core/catalog.js";
import { ago, moment } from "../core/format.js";
import { elementId, fill, form, h } from "./dom.js";
import { icon } from "./icons.js";
import { isSecondTap } from "./taps.js";
import { toast } from "./toast.js";

/** @import {Child} from "./dom.js" */
/** @import {IconName} from "./icons.js" */

/** @typedef {{icon?: IconName, kind?: string}} Look */

const HUES = 6;

/**
 * A click handler that ignores further clicks while `work` runs, and reports its failure.
 * @param {() => unknown} work
 */
export function action(work) {
  return async (/** @type {Event} */ { currentTarget }) => {
    const control = /** @type {HTMLElement} */ (currentTarget);
    if (control.ariaBusy) return;
    control.ariaBusy = "true";
    try {
      await work();
    } catch (error) {
      if (!(error instanceof DOMException && error.name === "AbortError")) toast(explain(error));
    } finally {
      control.ariaBusy = null;
    }
  };
}

/**
 * An `action` that decides something in one tap, and so ignores the second half of a double tap.
 * @param {() => unknown} work
 */
export function tap(work) {
  const act = action(work);
  return (/** @type {MouseEvent} */ event) => isSecondTap(event) || act(event);
}

/** @type {(label: string, onclick: Function, look?: Look) => HTMLButtonElement} */
const buttonWith = (label, onclick, { icon: name, kind = "" } = {}) =>
  h(
    "button",
    { type: "button", class: `button ${kind}`, onclick },
    name && icon(name),
    h("span", {}, label),
  );

/** @type {(label: string, work: () => unknown, look?: Look) => HTMLButtonElement} */
export const button = (label, work, look) => buttonWith(label, action(work), look);

/** @type {(label: string, work: () => unknown, look?: Look) => HTMLButtonElement} */
export const tapButton = (label, work, look) => buttonWith(label, tap(work), look);

/** @type {(label: string, href: string, look?: Look) => HTMLAnchorElement} */
export const linkButton = (label, href, { icon: name, kind = "" } = {}) =>
  h("a", { href, class: `button ${kind}` }, name && icon(name), h("span", {}, label));

/**
 * One of several, as a row of pills.
 * @param {string} label
 * @param {{value: string, content: Child | Child[]}[]} options
 * @param {(value: string) => void} choose
 */
export function pills(label, options, choose) {
  const name = elementId();
  const radios = options.map(({ value }) =>
    h("input", { type: "radio", name, value, onchange: () => choose(value) }),
  );
  const labels = options.map(({ content }, i) => h("label", { class: "pill" }, radios[i], content));
  return {
    element: h("div", { class: "pills", role: "radiogroup", "aria-label": label }, labels),
    /** @param {string} value */
    show(value) {
      for (const radio of radios) radio.checked = radio.value === value;
      return this.element;
    },
  };
}

/** @type {(label: string, control: HTMLElement, more?: {isOptional?: boolean, help?: Child}) => HTMLElement} */
export const field = (label, control, { isOptional, help } = {}) =>
  h(
    "label",
    { class: "field" },
    h("span", {}, label, isOptional && h("small", {}, " optional")),
    control,
    help && h("small", {}, help),
  );

/** @type {(name: IconName, text: Child | Child[], ...ways: Child[]) => HTMLElement} */
export const note = (name, text, ...ways) =>
  h(
    "div",
    { class: "note" },
    icon(name),
    h("div", {}, h("p", {}, text), ways.some(Boolean) && h("div", { class: "actions" }, ways)),
  );

/** @type {(text: Child | Child[], ...ways: Child[]) => HTMLElement} */
export const problem = (text, ...ways) =>
  Object.assign(note("alert", text, ...ways), { className: "problem", role: "alert" });

/**
 * A form that waits for `work`, and shows its failure with all that was typed still in place.
 * @type {(verb: string, work: () => Promise<unknown>, fields: Child[], ...buttons: Child[]) => HTMLFormElement}
 */
export function submitting(verb, work, fields, ...buttons) {
  const [submit, outcome] = [
    h("button", { class: "button primary" }, verb),
    h("div", { class: "outcome" }),
  ];
  async function send() {
    if (submit.ariaBusy) return;
    submit.ariaBusy = "true";
    fill(outcome);
    await work().catch((error) => fill(outcome, problem(explain(error))));
    submit.ariaBusy = null;
  }
  return form(
    { class: "fields" },
    send,
    fields,
    outcome,
    h("div", { class: "actions end" }, ...buttons, submit),
  );
}

/** @type {(name: IconName, label: string, target: string | (() => unknown)) => HTMLElement} */
export function iconButton(name, label, target) {
  const attributes = { class: "icon-button", "aria-label": label, title: label };
  return typeof target === "string"
    ? h("a", { ...attributes, href: target }, icon(name))
    : h("button", { ...attributes, type: "button", onclick: tap(target) }, icon(name));
}

/** @param {string} bucket */
export function hueProperty(bucket) {
  const index = catalog.buckets.findIndex(({ name }) => name === bucket);
  return index < 0 ? "--ink-faint" : `--hue-${index % HUES}`;
}

/** @param {string} bucket */
export const hueOf = (bucket) => `var(${hueProperty(bucket)})`;

/** @param {string} bucket */
export const dot = (bucket) => h("span", { class: "dot", "--hue": hueOf(bucket) });

/** @param {string} bucket */
export const bucketTag = (bucket) =>
  h("span", { class: "tag", "--hue": hueOf(bucket) }, dot(bucket), bucket);

/** @type {(label: string, tone?: string) => HTMLElement} */
export const tag = (label, tone) => h("span", { class: "tag", "data-tone": tone }, label);

/** @param {string} time */
export const when = (time) => h("time", { datetime: time, title: moment(time) }, ago(time));

/** Keeps every "5 min ago" on the page true. */
export function refreshTimes() {
  for (const time of document.querySelectorAll("time")) time.textContent = ago(time.dateTime);
}

/** @type {(title: string, ...children: (Child | Child[])[]) => HTMLElement} */
export const section = (title, ...children) =>
  h("section", { class: "section" }, h("h3", { class: "eyebrow" }, title), ...children);

/** @param {[string, Child][]} pairs Those with no value are left out. */
export function facts(pairs) {
  const known = pairs.filter(([, value]) => value);
  return h(
    "dl",
    { class: "facts" },
    known.map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value))),
  );
}

/** @param {string} text */
export const code = (text) => h("pre", { class: "code", tabindex: 0 }, text);
