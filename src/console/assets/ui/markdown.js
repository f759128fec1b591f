// Markdown, which the gateway renders and sanitises. Until it has, the text is shown as it is.

import { request } from "../core/api.js";
import { h } from "./dom.js";

const BATCH_TEXTS = 100;
const BATCH_CHARS = 500_000;
const MAX_CACHED = 500;
const HAS_SYNTAX = /[\n*_`#[<|~&@\\]|:\/\/|www\.|^\s*([-+>]|\d+[.)])\s/;

/** @type {Map<string, string>} */
const cache = new Map();
/** @type {{text: string, element: HTMLElement}[]} */
const waiting = [];

/** @param {string} text */
export const plain = (text) => h("div", { class: "prose plain", dir: "auto" }, text);

/** @param {string} text */
export function markdown(text) {
  const element = plain(text);
  const html = cache.get(text);
  if (html !== undefined) show(element, html);
  else if (HAS_SYNTAX.test(text) && waiting.push({ text, element }) === 1)
    queueMicrotask(renderWaiting);
  return element;
}

function renderWaiting() {
  while (waiting.length > 0) {
    let chars = 0;
    const full = waiting.findIndex(
      ({ text }, i) => (chars += text.length) > BATCH_CHARS || i === BATCH_TEXTS,
    );
    render(waiting.splice(0, full < 0 ? waiting.length : Math.max(1, full)));
  }
}

/** @param {{text: string, element: HTMLElement}[]} batch */
async function render(batch) {
  const body = { texts: batch.map(({ text }) => text) };
  const reply = await request("POST", "/api/markdown", { body }).catch(() => undefined);
  if (!reply) return;
  batch.forEach(({ text, element }, i) => {
    cache.set(text, reply.html[i]);
    show(element, reply.html[i]);
  });
  for (const text of [...cache.keys()].slice(0, -MAX_CACHED)) cache.delete(text);
}

/** @type {(element: HTMLElement, html: string) => void} */
function show(element, html) {
  // eslint-disable-next-line no-restricted-syntax -- The gateway has escaped every tag in the source.
  element.innerHTML = html;
  element.classList.remove("plain");
  for (const anchor of element.querySelectorAll("a")) {
    Object.assign(anchor, { target: "_blank", rel: "noopener noreferrer" });
  }
  for (const scroller of element.querySelectorAll("pre, table"))
    scroller.setAttribute("tabindex", "0");
  for (const box of element.querySelectorAll("input"))
    box.ariaLabel = box.checked ? "Done" : "To do";
}
