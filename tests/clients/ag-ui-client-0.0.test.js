// Clients from before 1.0 send no protocolVersion, and each rejects some of what 1.0 allows.

import assert from "node:assert/strict";
import { describe, it } from "node:test";

import { HttpAgent as Agent42 } from "ag-ui-client-0.0.42";
import { HttpAgent as Agent47 } from "ag-ui-client-0.0.47";
import { HttpAgent as Agent57 } from "ag-ui-client-0.0.57";

import { Chat, resolved } from "./support/chat.js";
import { assertFiled, assertParked } from "./support/events.js";
import { SUITE, start } from "./support/gateway.js";
import { files, unsure } from "./support/model.js";

const CAPTURE = "Coffee with Mira about the greenhouse";
const PROSE = { content: "Let me weigh the buckets." };

for (const [version, HttpAgent] of Object.entries({ "0.0.42": Agent42, "0.0.47": Agent47 })) {
  describe(`@ag-ui/client ${version}`, SUITE, () => {
    it("files two captures in one chat", async (t) => {
      const { gateway, model } = await start(t);
      model.classifier("Buy stamps", files("Admin", 0.9, PROSE));
      model.classifier(CAPTURE, files("People", 0.7));
      const chat = new Chat(t, HttpAgent, gateway);

      assertFiled(await chat.say("Buy stamps"), "Admin", 0.9);
      assertFiled(await chat.say(CAPTURE), "People", 0.7);

      assert.deepEqual(chat.transcript(), [
        "Buy stamps",
        "Filed → Admin (0.90)",
        CAPTURE,
        "Filed → People (0.70)",
      ]);
    });

    it("answers a question by naming a bucket in the chat", async (t) => {
      const { gateway, model } = await start(t);
      model.classifier(CAPTURE, unsure("People", "Projects"));
      const chat = new Chat(t, HttpAgent, gateway);

      const { message } = assertParked(await chat.say(CAPTURE));
      assertFiled(await chat.say(" projects!"), "Projects", 0.85);

      assert.deepEqual(chat.transcript(), [
        CAPTURE,
        message,
        " projects!",
        "Filed → Projects (0.85)",
      ]);
      assert.deepEqual(await gateway.inbox(), [[CAPTURE, "classified", "Projects"]]);
    });

    // A parked run sends a snapshot, where a message with a role that they lack would be fatal.
    it("answers twice in words while the Classifier reasons aloud", async (t) => {
      const { gateway, model } = await start(t);
      model.classifier(CAPTURE, unsure("People", "Projects", PROSE));
      model.classifier("She has a plot", unsure("Projects", "Ideas", PROSE));
      model.classifier("We start in May", files("Projects", 0.8, PROSE));
      const chat = new Chat(t, HttpAgent, gateway);

      const first = assertParked(await chat.say(CAPTURE));
      const second = assertParked(await chat.say("She has a plot"));
      assertFiled(await chat.say("We start in May"), "Projects", 0.8);

      assert.deepEqual(chat.transcript(), [
        CAPTURE,
        first.message,
        "She has a plot",
        second.message,
        "We start in May",
        "Filed → Projects (0.80)",
      ]);
      assert.deepEqual(await gateway.inbox(), [[CAPTURE, "classified", "Projects"]]);
      assert.deepEqual(await gateway.pending(), []);
    });
  });
}

describe("@ag-ui/client 0.0.57", SUITE, () => {
  it("answers a question with resume", async (t) => {
    const { gateway, model } = await start(t);
    model.classifier(CAPTURE, unsure("People", "Projects", PROSE));
    const chat = new Chat(t, Agent57, gateway);

    const interrupt = assertParked(await chat.say(CAPTURE));
    assert.deepEqual(chat.agent.pendingInterrupts, [interrupt]);
    assertFiled(await chat.resume(resolved(interrupt, "People")), "People", 0.85);

    assert.deepEqual(chat.agent.pendingInterrupts, []);
    assert.deepEqual(chat.transcript(), [CAPTURE, interrupt.message, "Filed → People (0.85)"]);
  });

  it("gets a cancel as RUN_ERROR, since it rejects the cancelled outcome", async (t) => {
    const { gateway, model } = await start(t);
    const chat = new Chat(t, Agent57, gateway);
    const stalled = model.stall(CAPTURE);

    const running = chat.say(CAPTURE);
    await stalled;
    await gateway.request("POST", `${await chat.runPath()}/cancel`);

    const { type, code } = (await running).at(-1);
    assert.deepEqual({ type, code }, { type: "RUN_ERROR", code: "cancelled" });
  });
});
