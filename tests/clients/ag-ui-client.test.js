import assert from "node:assert/strict";
import { describe, it } from "node:test";

import { HttpAgent } from "@ag-ui/client";

import { Chat, cancelled, resolved } from "./support/chat.js";
import { assertFiled, assertFinished, assertParked, steps, text } from "./support/events.js";
import { SUITE, start } from "./support/gateway.js";
import { ECHO, files, unsure } from "./support/model.js";

const CAPTURE = "Coffee with Mira about the greenhouse";

/** A chat whose first capture waits for an answer. */
async function parked(t) {
  const { gateway, model } = await start(t);
  model.classifier(CAPTURE, unsure("People", "Projects"));
  const chat = new Chat(t, HttpAgent, gateway);
  return { gateway, model, chat, interrupt: assertParked(await chat.say(CAPTURE)) };
}

async function assertNothingPending({ gateway, chat }) {
  assert.deepEqual(chat.agent.pendingInterrupts, []);
  assert.deepEqual(await gateway.pending(), []);
}

describe("@ag-ui/client 1.0", SUITE, () => {
  it("files a capture, hides the echo and shows the Classifier's prose as reasoning", async (t) => {
    const { gateway, model } = await start(t);
    const capture = "Renew the passport 🛂\n护照";
    model.classifier(capture, files("Admin", 0.9, { content: "One errand, so Admin." }));
    const chat = new Chat(t, HttpAgent, gateway);

    const events = await chat.say(capture);

    assertFiled(events, "Admin", 0.9);
    assert.deepEqual(steps(events), ["Orchestrator", "Classifier"]);
    assert.deepEqual(chat.transcript(), [capture, "Filed → Admin (0.90)"]);
    assert.deepEqual(chat.transcript(["reasoning"]), ["One errand, so Admin."]);
    assert.ok(!JSON.stringify(chat.agent.messages).includes(ECHO));
    const calls = chat.agent.messages.flatMap(({ toolCalls }) => toolCalls ?? []);
    assert.deepEqual(
      calls.map((call) => call.function.name),
      ["handoff_to_classifier", "classify_and_file"],
    );
    // Two successful requests: the echo really was sent, and no call phrased the confirmation.
    assert.deepEqual(
      model.getRequests().map(({ response }) => response.status),
      [200, 200],
    );
    assert.deepEqual(await gateway.inbox(), [[capture, "classified", "Admin"]]);
  });

  it("resumes a parked capture after the gateway is killed", async (t) => {
    const { gateway, chat, interrupt } = await parked(t);
    assert.deepEqual(chat.agent.pendingInterrupts, [interrupt]);
    assert.deepEqual(interrupt.message.match(/People|Projects|Ideas|Admin/g), [
      "People",
      "Projects",
    ]);

    await gateway.kill();
    await gateway.start();
    assert.equal((await gateway.pending())[0].interruptId, interrupt.id);

    assertFiled(await chat.resume(resolved(interrupt, { bucket: "Projects" })), "Projects", 0.85);
    await assertNothingPending({ gateway, chat });
    assert.deepEqual(chat.transcript(), [CAPTURE, interrupt.message, "Filed → Projects (0.85)"]);
    assert.deepEqual(await gateway.inbox(), [[CAPTURE, "classified", "Projects"]]);
  });

  it("asks a second question when a text answer does not settle the first", async (t) => {
    const { gateway, model, chat, interrupt: first } = await parked(t);
    model.classifier("She has a plot", { content: "Will you build it together?" });
    model.classifier("Yes, in spring", files("Projects", 0.8));

    const second = assertParked(await chat.resume(resolved(first, { text: "She has a plot" })));
    assert.notEqual(second.id, first.id);
    assert.deepEqual(chat.agent.pendingInterrupts, [second]);

    const events = await chat.resume(resolved(second, "Yes, in spring"));

    // The client resends whatever a snapshot gave it, and none of that is a new capture.
    assert.deepEqual(await gateway.inbox(), [[CAPTURE, "classified", "Projects"]]);
    assertFiled(events, "Projects", 0.8);
    assert.deepEqual(
      model
        .getLastRequest()
        .body.messages.slice(1)
        .map(({ content }) => content),
      [CAPTURE, first.message, "She has a plot", "Will you build it together?", "Yes, in spring"],
    );
    assert.deepEqual(chat.transcript(["assistant"]), [
      first.message,
      second.message,
      "Filed → Projects (0.80)",
    ]);
    await assertNothingPending({ gateway, chat });
  });

  it("leaves the item unresolved after a cancelled resume", async (t) => {
    const { gateway, chat, interrupt } = await parked(t);

    assertFinished(await chat.resume(cancelled(interrupt)));

    await assertNothingPending({ gateway, chat });
    assert.deepEqual(await gateway.inbox(), [[CAPTURE, "unresolved"]]);
  });

  it("is not trapped by a question that was answered elsewhere", async (t) => {
    const { gateway, model, chat, interrupt } = await parked(t);
    const [{ inboxItemId }] = await gateway.pending();
    await gateway.request("PATCH", `/api/inbox/${inboxItemId}/recategorize`, {
      new_bucket: "Ideas",
    });

    const events = await chat.resume(resolved(interrupt, "People"));

    assertFinished(events);
    assert.match(text(events), /Ideas/);
    await assertNothingPending({ gateway, chat });
    model.classifier("Buy stamps", files("Admin", 0.9));
    assertFiled(await chat.say("Buy stamps"), "Admin", 0.9);
    assert.deepEqual(await gateway.inbox(), [
      ["Buy stamps", "classified", "Admin"],
      [CAPTURE, "classified", "Ideas"],
    ]);
  });

  it("is not trapped by a question whose item was deleted", async (t) => {
    const { gateway, chat, interrupt } = await parked(t);
    const [{ inboxItemId }] = await gateway.pending();
    await gateway.request("DELETE", `/api/inbox/${inboxItemId}`);

    assertFinished(await chat.resume(resolved(interrupt, "People")));

    await assertNothingPending({ gateway, chat });
    assert.deepEqual(await gateway.inbox(), []);
  });

  it("answers two parked captures of one thread in one run", async (t) => {
    const { gateway, model, chat, interrupt: first } = await parked(t);
    model.classifier("Solar panels", unsure("Ideas", "Admin"));
    // A client refuses to run past an interrupt that it knows of, so this is a second window.
    const other = new Chat(t, HttpAgent, gateway);
    other.agent.threadId = chat.agent.threadId;
    const second = assertParked(await other.say("Solar panels"));
    assert.deepEqual(new Set(other.agent.pendingInterrupts), new Set([first, second]));

    const events = await other.resume(resolved(first, "People"), resolved(second, "Ideas"));

    assertFinished(events);
    assert.deepEqual(other.transcript().slice(-2), [
      "Filed → People (0.85)",
      "Filed → Ideas (0.85)",
    ]);
    await assertNothingPending({ gateway, chat: other });
    assert.deepEqual(await gateway.inbox(), [
      ["Solar panels", "classified", "Ideas"],
      [CAPTURE, "classified", "People"],
    ]);
  });

  it("ends a cancelled run with the cancelled outcome, and keeps the capture", async (t) => {
    const { gateway, model } = await start(t);
    const chat = new Chat(t, HttpAgent, gateway);
    const stalled = model.stall(CAPTURE);

    const running = chat.say(CAPTURE);
    await stalled;
    await gateway.request("POST", `${await chat.runPath()}/cancel`);

    assertFinished(await running, "cancelled");
    assert.deepEqual(await gateway.inbox(), [[CAPTURE, "unresolved"]]);
  });
});
