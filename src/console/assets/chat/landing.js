// A thread before its first message: pick an agent, and write.

import { atmosphere } from "../brain/atmosphere.js";
import { agentName, catalog, isAvailable } from "../core/catalog.js";
import { go, link } from "../core/router.js";
import { openThread } from "../thread/outbox.js";
import { nameThread, threadLink } from "../thread/tabs.js";
import { fill, h } from "../ui/dom.js";
import { agentIcon } from "../ui/icons.js";
import { composer } from "./composer.js";

const INVITATIONS = new Map([
  [
    "capture",
    {
      title: "What’s on your mind?",
      placeholder: "A thought, a chore, a name…",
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
  const choices = catalog.agents.map(({ name }) => {
    const input = h("input", {
      type: "radio",
      name: "agent",
      checked: name === agent,
      onchange: () => choose(name),
    });
    return h("label", { class: "pill" }, input, agentIcon(name), agentName(name));
  });
  const picker = h("div", { class: "pills", role: "radiogroup", "aria-label": "Agent" }, choices);
  const box = composer({ draft: "new", send, tools: picker });

  /** @param {string} text */
  function send(text) {
    const tab = { agent, id: openThread(agent, text) };
    nameThread(tab, text);
    go(threadLink(tab));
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
    box.update({ placeholder: invitation?.placeholder ?? "Write a message…", canSend });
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
