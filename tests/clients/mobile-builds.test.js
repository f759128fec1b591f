// The builds of the mobile app that speak. react-native-sse.test.js has what all builds share.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { describe, it } from "node:test";

import { assertFiled, assertFinished, assertParked, custom, steps } from "./support/events.js";
import { SUITE, start } from "./support/gateway.js";
import { files, unsure } from "./support/model.js";
import { LatestPhone, Phone } from "./support/phone.js";

const clip = (name) => readFileSync(new URL(`../data/audio/${name}`, import.meta.url));
const THOUGHT = "Coffee with Mira about the greenhouse";

async function startUnsure(t, Build) {
  const { gateway, model } = await start(t);
  model.hears(THOUGHT);
  model.classifier("It is for the garden", unsure("Projects", "Ideas"));
  model.classifier("We build it in May", files("Projects", 0.8));
  model.classifier(THOUGHT, unsure("People", "Projects"));
  return { gateway, model, phone: new Build(gateway.url) };
}

/** The item that the latest build is asked about. It shows no question for any other event. */
function askedInWords(events) {
  assertFinished(events, "interrupt");
  const { inboxItemId, questionText } = custom(events, "MISUNDERSTOOD");
  assert.ok(questionText);
  return inboxItemId;
}

describe("the build 057e721", SUITE, () => {
  it("speaks, sees its three dots, is asked, and taps a bucket", async (t) => {
    const { gateway, phone } = await startUnsure(t, Phone);

    const asked = await phone.voiceCapture(clip("errand.m4a"));

    assertParked(asked);
    assert.deepEqual(steps(asked), ["Perception", "Orchestrator", "Classifier"]);
    const { threadId } = custom(asked, "HITL_REQUIRED");
    assertFiled(await phone.respond(threadId, "People"), "People", 0.85);
    assert.deepEqual(await gateway.inbox(), [[THOUGHT, "classified", "People"]]);
  });

  it("reads why a file is refused", async (t) => {
    const { phone } = await startUnsure(t, Phone);

    await assert.rejects(phone.voiceCapture("text"), { xhrStatus: 415, message: /not audio/ });
  });
});

describe("the build 206a1e0", SUITE, () => {
  for (const [way, capture] of Object.entries({
    types: (phone) => phone.capture(THOUGHT),
    dictates: (phone) => phone.dictate(THOUGHT),
    records: (phone) => phone.voiceCapture(clip("errand-floats.wav")),
  })) {
    it(`${way}, and types its answers`, async (t) => {
      const { gateway, phone } = await startUnsure(t, LatestPhone);

      const item = askedInWords(await capture(phone));
      const again = await phone.followUp(item, "It is for the garden", 1);

      assert.equal(askedInWords(again), item);
      assert.equal(custom(again, "HITL_REQUIRED"), undefined);
      assertFiled(await phone.followUp(item, "We build it in May", 2), "Projects", 0.8);
      const { source } = await gateway.request("GET", `/api/inbox/${item}`);
      assert.equal(source, way === "types" ? "text" : "voice");
    });
  }

  it("speaks its answers, and ticks the task off", async (t) => {
    const { model, phone } = await startUnsure(t, LatestPhone);
    const item = askedInWords(await phone.voiceCapture(clip("errand.m4a")));

    model.hears("It is for the garden");
    const again = await phone.voiceFollowUp(item, clip("errand.wav"), 1);
    assert.equal(askedInWords(again), item);
    assert.equal(custom(again, "HITL_REQUIRED"), undefined);
    model.hears("Admin.");
    assertFiled(await phone.voiceFollowUp(item, clip("answer.m4a"), 2), "Admin", 0.85);

    const { tasks, totalCount } = await phone.fetch("GET", "/api/tasks");
    assert.deepEqual([tasks[0].id, tasks[0].name, totalCount], [item, "A title", 1]);
    await phone.fetch("DELETE", `/api/tasks/${item}`);
    assert.deepEqual(await phone.fetch("GET", "/api/tasks"), { tasks: [], totalCount: 0 });
  });
});
