// A LangGraph agent behind the gateway. It repeats every photo in its state and in its raw events.

import assert from "node:assert/strict";
import { randomBytes, randomUUID } from "node:crypto";
import { describe, it } from "node:test";

import { HttpAgent } from "@ag-ui/client";

import { Chat } from "./support/chat.js";
import { assertFinished, text } from "./support/events.js";
import { start } from "./support/gateway.js";
import { PEER_SUITE, usePeer } from "./support/peer.js";

const PHOTO_BYTES = 2_000_000;

describe("LangGraph, behind the gateway", PEER_SUITE, () => {
  const peer = usePeer("photo_chat.py");

  it("takes phone photos with the default limits, and a reload shows them", async (t) => {
    const { gateway } = await start(t, { config: `agents.photos.url = "${peer.url}"` });
    const threadId = randomUUID();
    const window = () => new Chat(t, HttpAgent, gateway, { name: "photos", threadId });
    const chat = window();
    for (const count of [1, 2]) {
      const value = randomBytes(PHOTO_BYTES).toString("base64");
      const image = { type: "image", source: { type: "data", value, mimeType: "image/jpeg" } };
      const events = await chat.say([{ type: "text", text: "Look" }, image]);
      assertFinished(events);
      assert.equal(text(events), `Photos so far: ${count}`);
    }

    const reloaded = window();
    assertFinished(await reloaded.connect());
    const holdings = ({ agent }) =>
      JSON.stringify([agent.messages.map(({ content }) => content), agent.state]);
    assert.ok(holdings(reloaded) === holdings(chat));
  });
});
