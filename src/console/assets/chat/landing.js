// A thread before its first message: pick an agent, and write.

import { atmosphere } from "../brain/atmosphere.js";
import { newId } from "../core/api.js";
import { agentName, catalog, isAvailable } from "../core/catalog.js";
import { NEW_THREAD, drafts } from "../core/drafts.js";
import { link } from "../core/router.js";
import { openThread, showThread } from "../thread/start.js";
import { pills } from "../ui/controls.js";
import { fill, h } from "../ui/dom.js";
import { agentIcon } from "../ui/icons.js";
import { microphone } from "../voice/microphone.js";
import { answerOrCapture } from "./bucket-word.js";
import { composer } from "./composer.js";

const INVITATIONS = new Map([
  [
    "capture",
    {
      title: "What’s on your mind?",
      placeholder: "A thought, a chore…",
      examples: [
        "Renew the car insurance by Friday",
        "What if the garden watered itself?",
        "Plan the kitchen remodel",
      ],
    },
  ],
  [
    "brainstorm",
    {
      title: "Grow an idea into a design",
      placeholder: "Describe the idea…",
      examples: ["A shopping list that works offline", "A tool library for our street"],
    },
  ],
  [
    "panel",
    {
      title: "Put a topic to the panel",
      placeholder: "Name the topic…",
      examples: ["Booking for a small clinic", "A recipe scaler --count 2 --yes"],
    },
  ],
]);

/**
 * @param {string | undefined} wanted An agent's name.
 * @param {AbortSignal} signal
 */
export function landing(wanted, signal) {
  const listed = catalog.agents.map(({ name }) => name);
  let agent =
    [wanted, "capture"].find((name) => name && listed.includes(name)) ?? listed[0] ?? "capture";
  const [title, about, examples] = [h("h2"), h("p"), h("div", { class: "examples" })];
  const id = newId();
  const choices = listed.map((value) => ({ value, content: [agentIcon(value), agentName(value)] }));
  const onSent = () => showThread({ agent: "capture", id, name: "Recording" });
  const box = composer(
    {
      draft: NEW_THREAD,
      send,
      tools: pills("Agent", choices, choose).show(agent),
      microphone: microphone({ threadId: id, opensThread: true, onSent }, signal),
    },
    signal,
  );

  /** @param {string} text */
  function send(text) {
    const capture = () => openThread({ agent, id }, text);
    if (agent !== "capture") return capture();
    answerOrCapture(text, undefined, { capture, keep: () => drafts.append(NEW_THREAD, text) });
  }

  /** @param {string} name */
  function choose(name) {
    agent = name;
    history.replaceState(null, "", link(["chat"], { agent }));
    draw();
  }

  function draw() {
    const invitation = INVITATIONS.get(agent);
    const canSend = agent === "capture" || isAvailable(agent);
    title.textContent = invitation?.title ?? `Talk to ${agent}`;
    about.textContent = canSend
      ? (catalog.agents.find(({ name }) => name === agent)?.description ?? "")
      : "This agent needs a model. Start the gateway with AGUI_MODEL_URL and AGUI_MODEL_NAME set.";
    const example = (/** @type {string} */ text) =>
      h("button", { type: "button", class: "example", onclick: () => box.suggest(text) }, text);
    fill(examples, canSend && invitation?.examples.map(example));
    box.update({
      placeholder: invitation?.placeholder ?? "Write a message…",
      canSend,
      canRecord: agent === "capture" && catalog.hears,
    });
  }

  draw();
  const draft = h(
    "div",
    { class: "landing" },
    h("div", { class: "invitation" }, title, about),
    box.element,
    examples,
  );
  return {
    element: h("div", { class: "stage" }, atmosphere(signal).element, draft),
    focus: box.focus,
  };
}
