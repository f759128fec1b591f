// The box that a message is typed in. An unsent draft outlasts a reload.

import { drafts } from "../core/drafts.js";
import { tap } from "../ui/controls.js";
import { form, h } from "../ui/dom.js";
import { icon } from "../ui/icons.js";

/** @import {Child} from "../ui/dom.js" */

const hasKeyboard = () => !matchMedia("(pointer: coarse)").matches;

/**
 * @param {object} options
 * @param {string} options.draft The name that the draft is kept under.
 * @param {(text: string) => void} options.send
 * @param {() => unknown} [options.stop]
 * @param {Child} [options.tools]
 * @param {{button: HTMLElement, status: HTMLElement}} [options.microphone]
 * @param {AbortSignal} signal
 */
export function composer({ draft, send, stop = () => {}, tools, microphone }, signal) {
  const input = h(
    "textarea",
    { rows: 1, "aria-label": "Message", dir: "auto" },
    drafts.read(draft),
  );
  const sendButton = h("button", { class: "round primary", "aria-label": "Send" }, icon("send"));
  const stopButton = h(
    "button",
    {
      type: "button",
      class: "round stop",
      "aria-label": "Stop",
      hidden: true,
      onclick: tap(stop),
    },
    icon("stop"),
  );
  const buttons = h(
    "div",
    { class: "composer-buttons" },
    stopButton,
    microphone?.button,
    sendButton,
  );
  const element = form(
    { class: tools ? "composer roomy" : "composer" },
    submit,
    input,
    microphone?.status,
    tools,
    buttons,
  );
  let isBlocked = false;

  function edited() {
    drafts.write(draft, input.value);
    fit();
  }

  function fit() {
    sendButton.disabled = isBlocked || !input.value.trim();
    if (CSS.supports("field-sizing", "content") || !input.isConnected) return;
    input.style.height = "auto";
    input.style.height = `${input.scrollHeight}px`;
  }

  function submit() {
    if (sendButton.disabled) return;
    const text = input.value;
    input.value = "";
    edited();
    input.focus();
    send(text);
  }

  input.addEventListener("input", edited);
  drafts.changed.listen((name) => {
    if (name !== draft) return;
    input.value = drafts.read(draft) ?? "";
    fit();
  }, signal);
  input.addEventListener("keydown", (event) => {
    // A phone's keyboard has no other way to break a line.
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || !hasKeyboard()) return;
    event.preventDefault();
    submit();
  });

  return {
    element,
    /** Not on a phone, where the keyboard would cover the page. */
    focus: () => hasKeyboard() && input.focus(),
    /** @param {string} text */
    suggest(text) {
      input.value = text;
      edited();
      input.focus();
    },
    /** @param {{placeholder: string, canStop?: boolean, canSend?: boolean, canRecord?: boolean}} state */
    update({ placeholder, canStop = false, canSend = true, canRecord = false }) {
      if (microphone) microphone.button.hidden = !canRecord;
      input.placeholder = placeholder;
      stopButton.hidden = !canStop;
      sendButton.hidden = canStop && !canSend;
      isBlocked = !canSend;
      fit();
    },
  };
}
