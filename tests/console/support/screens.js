// A gateway with something on every screen, and the way to each of those screens.

import { readFile } from "node:fs/promises";

import { AUTHORIZATION } from "../../clients/support/gateway.js";
import { calls, classify, unsure } from "../../clients/support/model.js";
import { brainstorms, panels } from "./brainstorm.js";
import { button } from "./browser.js";

const SECTION = "## Watering\n\nOne valve for each bed opens at dawn, and skips a day after rain.";
const DESIGN =
  "# Garden design\n\n- [x] Measure the beds\n- [ ] Buy a valve from https://example.com/valves\n";
const FILINGS = [
  ["Renew the car insurance today at 11pm", "Admin", "Renew the car insurance"],
  ["Send the meter reading", "Admin", "Send the meter reading"],
  [
    "What if the garden watered itself whenever the soil got dry?",
    "Ideas",
    "A self-watering garden",
  ],
];
const BOOKING = {
  type: "object",
  required: ["city"],
  properties: {
    city: { type: "string" },
    extras: { type: "array", items: { enum: ["Breakfast", "Parking"] }, default: ["Breakfast"] },
    invoice: { type: "object", properties: { company: { type: "string" } } },
  },
};

const turn = (gateway, agent, threadId, content) =>
  gateway.stream("POST", `/api/agent/${agent}/run`, {
    threadId,
    runId: crypto.randomUUID(),
    protocolVersion: "1.0",
    messages: [{ id: crypto.randomUUID(), role: "user", content }],
  });

/** Returns each screen as `[name, route, what to wait for, what to do first]`. */
export async function furnish(gateway, model, agent) {
  const capture = (text, more) =>
    gateway.request("POST", "/api/capture", { text, threadId: "notes", stream: false, ...more });
  const ids = [];
  for (const [text, bucket, title] of FILINGS) {
    model.classifier(text, classify({ bucket, confidence: 0.92, title }));
    ids.push((await capture(text)).items[0].id);
  }
  await gateway.request("PATCH", `/api/inbox/${ids[1]}`, { due: "2026-01-05" });
  await capture("People: ask Maya about her new job. Admin: book the dentist tomorrow", {
    split: true,
  });
  model.hears("Pick up the dry cleaning today");
  model.classifier(
    "dry cleaning",
    classify({ bucket: "Admin", confidence: 0.88, title: "Pick up the dry cleaning" }),
  );
  const body = new FormData();
  body.append(
    "file",
    new Blob([await readFile(new URL("../../data/audio/errand.ogg", import.meta.url))]),
  );
  for (const [name, value] of [
    ["threadId", "notes"],
    ["stream", "false"],
  ])
    body.append(name, value);
  const reply = await fetch(`${gateway.url}/api/voice-capture`, {
    method: "POST",
    headers: AUTHORIZATION,
    body,
  });
  const [spoken] = (await reply.json()).items;
  model.classifier("podcast", unsure("Ideas", "Projects", {}));
  const [unclear] = (await capture("A podcast about old maps")).items;

  const options = [
    { label: "Yes, go on", description: "Next come the parts" },
    { label: "Change it" },
  ];
  brainstorms(
    model,
    calls("write_file", { path: "docs/garden-design.md", content: DESIGN }),
    calls("ask_user", { question: "Is this section right?", options }, { content: SECTION }),
  );
  const session = await gateway.request("POST", "/api/brainstorm/sessions", {
    profile_id: "p",
    inbox_item_id: ids[2],
  });
  await turn(gateway, "brainstorm", session.id, FILINGS[2][0]);
  panels(model, { sketch_interface: { content: "No." } });
  await turn(gateway, "panel", "clinic", "Booking for a small clinic --yes --ui-explore");

  const asked = turn(gateway, "research", "trip", "Book me a room for the conference");
  (await agent.next())
    .write("I found three hotels.")
    .ask({ message: "Which booking?", responseSchema: BOOKING });
  await asked;
  const failing = turn(gateway, "research", "papers", "Find papers on tidal power");
  (await agent.next())
    .write("The best known is")
    .send("RUN_ERROR", { message: "The library is closed." });
  await failing;
  const [failed] = (await gateway.request("GET", "/api/runs?status=failed")).items;

  const press = (name) => (page) => button(page, name).click();
  return [
    ["landing", "chat", "What’s on your mind?"],
    ["recording", "chat?agent=capture", "0:00", press("Record")],
    ["captures", "chat/capture/notes", "45%"],
    ["form", "chat/research/trip", "Which booking?"],
    ["failure", "chat/research/papers", "The library is closed."],
    ["brainstorm-chat", `chat/brainstorm/${session.id}`, "Watering"],
    ["panel-chat", "chat/panel/clinic", "Wrote"],
    ["threads", "chat", "Find papers on tidal power", press("All threads")],
    ["today", "today", "Overdue"],
    ["inbox", "inbox", "Split from one capture"],
    ["spoken", `inbox/${spoken.id}`, "Refile"],
    ["unclear", `inbox/${unclear.id}`, "45%"],
    // By key, since a click so soon after the last one in that corner would count as a double tap.
    ["editor", `inbox/${ids[2]}`, "Save", (page) => button(page, "Edit").press("Enter")],
    ["date", `inbox/${ids[0]}`, "Next week", press(/^Today/)],
    ["sessions", "brainstorm", "Booking for a small clinic"],
    ["session", `brainstorm/${session.id}`, "Measure the beds"],
    ["panel", "brainstorm/clinic", "Role analysis"],
    ["runs", "runs", "The library is closed."],
    ["run", `runs/${failed.id}`, "RUN_ERROR"],
    ["settings", "today", "On this device", press("Settings")],
  ];
}

/** What a designer would not sign: a word broken in two, or a control that runs off the screen. */
export const layoutFaults = (page) =>
  page.evaluate(() => {
    const faults = [];
    const isShown = (element) =>
      element.checkVisibility({ visibilityProperty: true }) &&
      !element.closest(".unseen, code, pre, textarea");
    const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
    while (texts.nextNode()) {
      const node = texts.currentNode;
      for (const { 0: word, index } of isShown(node.parentElement)
        ? node.data.matchAll(/(?<![\w/.-])\p{L}{2,12}(?![\w/.-]\w)/gu)
        : []) {
        const range = new Range();
        range.setStart(node, index);
        range.setEnd(node, index + word.length);
        if (new Set([...range.getClientRects()].map(({ top }) => Math.round(top))).size > 1)
          faults.push(`${word} is broken`);
      }
    }
    for (const control of [...document.querySelectorAll("a, button, input, select")].filter(
      isShown,
    )) {
      const { left, right } = control.getBoundingClientRect();
      const isOut =
        (left < -1 || right > innerWidth + 1) && !control.closest(".tabs, .examples, .pills");
      if (isOut) faults.push(`${control.ariaLabel ?? control.textContent} is off the screen`);
    }
    return faults;
  });
