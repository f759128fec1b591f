// Here the gateway is the client, of an OpenAI-compatible server that someone else wrote.

import assert from "node:assert/strict";
import { describe, it } from "node:test";

import { HttpAgent } from "@ag-ui/client";

import { Chat, resolved } from "./support/chat.js";
import { assertFiled, assertParked, custom, joined } from "./support/events.js";
import { SUITE, start } from "./support/gateway.js";
import { HANDOFF, MODEL_KEY, calls, classify, files } from "./support/model.js";

const CAPTURE = "Renew the passport";
/** With no Orchestrator call, every request to the model is the Classifier's. */
const DIRECT = { orchestrator: "auto" };

async function startWithChat(t, options) {
  const { gateway, model } = await start(t, options);
  return { gateway, model, chat: new Chat(t, HttpAgent, gateway) };
}

const statuses = (model) => model.getRequests().map(({ response }) => response.status);

describe("the Responses client, against aimock", SUITE, () => {
  const RESPONSES = { modelPath: "/v1/responses" };
  const paths = (model) => [...new Set(model.getRequests().map(({ path }) => path))];

  it("files a capture after one correction, and reports the tokens", async (t) => {
    const { gateway, model, chat } = await startWithChat(t, RESPONSES);
    const title = 'Renew "护照" \\ café';
    const usage = { input_tokens: 300, output_tokens: 20 };
    const predicate = ({ messages }) => messages.at(-1).role === "tool";
    const response = classify({ bucket: "Admin", confidence: 0.9, title }, { usage });
    model.addFixture({ match: { predicate }, response, chunkSize: 2 });
    model.classifier(CAPTURE, files("Travel", 0.9));

    const events = await chat.say(CAPTURE);

    assertFiled(events, "Admin", 0.9);
    const { inboxItemId } = custom(events, "CLASSIFIED");
    assert.equal((await gateway.request("GET", `/api/inbox/${inboxItemId}`)).title, title);
    assert.ok(events.at(-1).usage[0].inputTokens >= 300);
    assert.deepEqual([paths(model), statuses(model)], [["/v1/responses"], [200, 200, 200]]);
  });

  it("is changed to when Chat Completions refuses tools", async (t) => {
    const { model, chat } = await startWithChat(t, DIRECT);
    model.classifier(CAPTURE, files("Admin", 0.9));
    model.nextRequestError(400, { message: "To use function tools, use /v1/responses." });

    assertFiled(await chat.say(CAPTURE), "Admin", 0.9);

    assert.deepEqual(paths(model), ["/v1/chat/completions", "/v1/responses"]);
  });

  for (const [api, options] of Object.entries({ Responses: RESPONSES, "Chat Completions": {} })) {
    it(`keeps the reasoning of a brainstorm in ${api} through the official client`, async (t) => {
      const { gateway, model } = await start(t, options);
      const chat = new Chat(t, HttpAgent, gateway, { name: "brainstorm" });
      const file = { path: "notes.md", content: "Seeds" };
      model.after("An idea", calls("write_file", file, { reasoning: "I will note it." }));
      model.after("Saved notes.md.", { content: "Noted.", reasoning: "That is done." });
      model.after("More", { content: "Go on." });

      const events = await chat.say("An idea");
      await chat.say("More");

      assert.equal(joined(events, "REASONING_MESSAGE_CONTENT"), "I will note it.That is done.");
      const stated = chat.agent.messages.filter(({ encryptedValue }) => encryptedValue);
      assert.deepEqual(
        stated.slice(0, 2).map(({ role, content }) => [role, content]),
        [
          ["assistant", undefined],
          ["assistant", "Noted."],
        ],
      );
      const { messages } = await gateway.thread("brainstorm", chat.agent.threadId);
      assert.deepEqual(messages, chat.agent.messages);
    });
  }

  it("asks the user after a cut stream", async (t) => {
    const { model, chat } = await startWithChat(t, { ...RESPONSES, ...DIRECT });
    const options = { chunkSize: 4, latency: 5, truncateAfterChunks: 5 };
    model.classifier(CAPTURE, files("Admin", 0.9), options);

    assert.match(assertParked(await chat.say(CAPTURE)).message, /broken off/);
  });
});

describe("the model client, against aimock", SUITE, () => {
  it("gathers arguments that come two characters at a time", async (t) => {
    const { gateway, model, chat } = await startWithChat(t);
    const title = 'Renew "护照" \\ café';
    model.classifier(CAPTURE, classify({ bucket: "Admin", confidence: 0.9, title }), {
      chunkSize: 2,
    });

    const events = await chat.say(CAPTURE);

    assertFiled(events, "Admin", 0.9);
    const { inboxItemId } = custom(events, "CLASSIFIED");
    assert.equal((await gateway.request("GET", `/api/inbox/${inboxItemId}`)).title, title);
  });

  it("reports the tokens of both calls", async (t) => {
    const { gateway, model, chat } = await startWithChat(t);
    model.orchestrator({ ...HANDOFF, usage: { prompt_tokens: 100, completion_tokens: 7 } });
    const usage = { prompt_tokens: 300, completion_tokens: 20 };
    model.classifier(CAPTURE, files("Admin", 0.9, { usage }));

    const events = await chat.say(CAPTURE);

    assertFiled(events, "Admin", 0.9);
    const reported = events.at(-1).usage;
    const sum = (field) => reported.reduce((total, entry) => total + entry[field], 0);
    assert.deepEqual([sum("inputTokens"), sum("outputTokens")], [400, 27]);
    assert.deepEqual((await gateway.request("GET", await chat.runPath())).usage, reported);
  });

  it("sends the key as api-key to an Azure deployment URL", async (t) => {
    const modelPath = "/openai/deployments/notes?api-version=2024-10-21";
    const { model, chat } = await startWithChat(t, { modelPath });
    model.classifier(CAPTURE, files("Admin", 0.9));

    assertFiled(await chat.say(CAPTURE), "Admin", 0.9);

    // aimock hides the key's value in its journal, but refuses a wrong one.
    const { path, headers } = model.getLastRequest();
    assert.equal(path, "/openai/deployments/notes/chat/completions?api-version=2024-10-21");
    assert.ok("api-key" in headers);
    assert.ok(!("authorization" in headers));
  });

  it("tries again after a 429", async (t) => {
    const { model, chat } = await startWithChat(t, DIRECT);
    model.classifier(CAPTURE, files("Admin", 0.9));
    model.nextRequestError(429);

    assertFiled(await chat.say(CAPTURE), "Admin", 0.9);

    assert.deepEqual(statuses(model), [429, 200]);
  });

  const good = files("Admin", 0.9);
  const broken = { toolCalls: [{ name: "classify_and_file", arguments: '{"bucket": "Adm' }] };
  for (const [fault, { response, options, requests }] of Object.entries({
    "only 500s": {
      response: { status: 500, error: { message: `Failed for ${MODEL_KEY}` } },
      requests: 3,
    },
    // The latency lets the first chunks out before aimock drops the connection.
    "a cut stream": {
      response: good,
      options: { chunkSize: 4, latency: 5, truncateAfterChunks: 5 },
      requests: 3,
    },
    "a body that is malformed JSON": { response: good, options: { chaos: { malformedRate: 1 } } },
    "arguments that are malformed JSON": { response: broken, requests: 2 },
  })) {
    it(`asks the user, and loses nothing, after ${fault}`, async (t) => {
      const { gateway, model, chat } = await startWithChat(t, DIRECT);
      model.classifier(CAPTURE, response, options);

      const events = await chat.say(CAPTURE);

      const interrupt = assertParked(events);
      assert.match(interrupt.message, /model/);
      assert.ok(!JSON.stringify(events).includes(MODEL_KEY));
      if (requests) assert.equal(model.getRequests().length, requests);
      assert.deepEqual(await gateway.inbox(), [[CAPTURE, "pending"]]);
      assertFiled(await chat.resume(resolved(interrupt, "Admin")), "Admin", 0.85);
    });
  }
});
