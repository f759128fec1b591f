// An open thread: its timeline and composer over its own Brain, and a session's side panel.

import { atmosphere } from "../brain/atmosphere.js";
import { derive } from "../brain/derive.js";
import { sidePanel } from "../brainstorm/side-panel.js";
import { catalog, keepsSession } from "../core/catalog.js";
import { drafts } from "../core/drafts.js";
import { coalesced } from "../core/timing.js";
import { reply } from "../question/card.js";
import { choicesFor, takesWords } from "../question/interrupt.js";
import { labelNamed } from "../question/naming.js";
import { textOf } from "../thread/messages.js";
import { draftName } from "../thread/tabs.js";
import { Thread } from "../thread/thread.js";
import { h } from "../ui/dom.js";
import { announce } from "../ui/toast.js";
import { microphone } from "../voice/microphone.js";
import { answerOrCapture } from "./bucket-word.js";
import { composer } from "./composer.js";
import { timeline } from "./timeline.js";

/** @import {Tab} from "../thread/tabs.js" */

/**
 * @param {Tab} tab
 * @param {AbortSignal} signal
 */
export function conversation(tab, signal) {
  const thread = new Thread(tab.agent, tab.id, signal);
  const isCapture = tab.agent === "capture";
  const brain = atmosphere(signal);
  const messages = timeline(thread, signal);
  const box = composer(
    {
      draft: draftName(tab),
      send,
      stop: () => thread.stop(),
      microphone: isCapture
        ? microphone({ threadId: tab.id, onSent: messages.toEnd }, signal)
        : undefined,
    },
    signal,
  );
  const side = keepsSession(tab.agent) ? sidePanel(thread, signal) : undefined;

  // Each capture stands alone, and of several questions nobody can tell which one words are for.
  const question = () =>
    !isCapture && thread.questions.length === 1 ? thread.questions[0] : undefined;
  const awaitsWords = () =>
    thread.questions.some((one) => one === question() && takesWords(one.interrupt));

  /** @param {string} text */
  function send(text) {
    const asked = question();
    const choices = (asked && choicesFor(asked.interrupt)) ?? [];
    const named = labelNamed(
      text,
      choices.map(({ label }) => label),
    );
    messages.toEnd();
    if (asked && awaitsWords()) return reply(asked, { text });
    if (asked && named)
      return reply(asked, {
        text: named,
        payload: choices.find(({ label }) => label === named)?.value,
      });
    if (!isCapture) return thread.say(text);
    answerOrCapture(text, tab.id, {
      capture: () => thread.say(text),
      keep: () => drafts.append(draftName(tab), text),
    });
  }

  function draw() {
    const { messages: all, live, open } = thread.transcript;
    const hadFocus = messages.element.contains(document.activeElement);
    messages.update();
    // An answered card is gone, and would take the focus with it.
    if (hadFocus && document.activeElement === document.body) box.focus();
    brain.show(derive(all, { live, open }));
    side?.update();
    box.update({
      placeholder: isCapture ? "Another thought…" : awaitsWords() ? "Type your answer…" : "Reply…",
      canStop: thread.isRunning,
      canSend: isCapture || (thread.isLoaded && !thread.isBusy),
      canRecord: catalog.hears,
    });
  }

  thread.changed.listen(coalesced(draw, signal), signal);
  thread.heard.listen(({ type, outcome }) => {
    if (type !== "RUN_FINISHED") return;
    const { messages: all, live } = thread.transcript;
    const last = all.findLast(
      (message) => live.has(message.id) && message.role === "assistant" && textOf(message),
    );
    announce(last ? textOf(last) : (outcome?.interrupts?.[0].message ?? "Done."));
  }, signal);

  const ring = (/** @type {Event} */ { type, target }) => {
    const isEntering = type === "pointerover" || type === "focusin";
    const call = isEntering && target instanceof Element ? target.closest("[data-node]") : null;
    brain.highlight(call?.getAttribute("data-node") ?? undefined);
  };
  for (const type of ["pointerover", "pointerleave", "focusin", "focusout"]) {
    messages.element.addEventListener(type, ring);
  }

  draw();
  const dock = h("div", { class: "dock" }, box.element);
  const stage = h("div", { class: "stage threaded" }, brain.element, messages.element, dock);
  return {
    element: h("div", { class: "conversation" }, side?.strip, stage, side?.element),
    focus: box.focus,
  };
}
