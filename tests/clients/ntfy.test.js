// Real agents' questions through a real ntfy server, and back by its buttons.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { describe, it } from "node:test";

import { SUITE, start } from "./support/gateway.js";
import { calls } from "./support/model.js";
import { press, startNtfy } from "./support/ntfy.js";
import { PEER_SUITE, usePeer } from "./support/peer.js";

async function setUp(t, more = "") {
  const ntfy = await startNtfy(t);
  const config = `notify = { ntfy_url = "${ntfy.url}", delay_seconds = 0 }\n${more}`;
  const { gateway } = await start(t, { config });
  await gateway.request("PATCH", "/api/me", { ntfyTopic: "phone" });
  return { gateway, firstMessage: () => ntfy.firstMessage("phone") };
}

/** Has the peer's model pay these people in one turn, and returns the message that asks. */
async function askToPay(t, peer, people, path = "") {
  peer.model.after("Pay", { toolCalls: people.flatMap((to) => calls("pay", { to }).toolCalls) });
  peer.model.addFixture({ match: { predicate: () => true }, response: { content: "Settled." } });
  const agent = `[agents.shop]
    url = "${peer.url}${path}"
    on_approve = { approved = true }
    on_decline = { approved = false }`;
  const { gateway, firstMessage } = await setUp(t, agent);
  const messages = [{ id: "m", role: "user", content: "Pay" }];
  const input = { threadId: randomUUID(), runId: "r", protocolVersion: "1.0", messages };
  await gateway.stream("POST", "/api/agent/shop/run", input);

  /** What the agent has said last, once its newest run has ended. */
  async function lastWords() {
    const [{ id }] = (await gateway.request("GET", "/api/runs")).items;
    await gateway.stream("GET", `/api/runs/${id}/events`);
    return (await gateway.thread("shop", input.threadId)).messages.at(-1).content;
  }
  return { message: await firstMessage(), lastWords, gateway, threadId: input.threadId };
}

describe("LangGraph and ntfy", PEER_SUITE, () => {
  const peer = usePeer("frameworks/langgraph_shop.py");
  for (const [path, label, paid] of [
    ["", "Yes", 1],
    ["standard", "Yes", 1],
    ["", "No", 0],
  ]) {
    it(`goes on once at /${path} when ${label} is pressed twice`, async (t) => {
      const { message, lastWords } = await askToPay(t, peer, ["Al"], path);
      assert.deepEqual([message.title, message.message], ["shop asks", 'Pay Al?\npay {"to":"Al"}']);
      const presses = await Promise.all([press(message, label), press(message, label)]);
      assert.deepEqual(
        presses.map(({ status }) => status),
        [200, 200],
      );
      assert.equal(await lastWords(), "Settled.");
      assert.equal((await press(message, label)).status, 200);
      assert.equal((await press(message, label === "Yes" ? "No" : "Yes")).status, 409);

      assert.equal((await peer.ledger()).length, paid);
      assert.equal(peer.model.getRequests().length, 2);
    });
  }

  it("says so when the agent has lost its pause in a restart, and keeps the thread", async (t) => {
    const { message, lastWords, gateway, threadId } = await askToPay(t, peer, ["Al"]);
    await peer.restart();
    await press(message, "Yes");
    await lastWords();
    const [run] = (await gateway.request("GET", "/api/runs")).items;
    assert.deepEqual([run.error.code, await peer.ledger()], ["upstream_forgot", []]);
    const { messages } = await gateway.thread("shop", threadId);
    assert.equal(messages[0].content, "Pay");

    messages.push({ id: "again", role: "user", content: "Hello" });
    const input = { threadId, runId: "next", protocolVersion: "1.0", messages };
    const events = await gateway.stream("POST", "/api/agent/shop/run", input);
    assert.equal(events.at(-1).type, "RUN_FINISHED");
    const thread = await gateway.thread("shop", threadId);
    assert.ok(["Pay", "Hello"].every((text) => thread.messages.some((it) => it.content === text)));
  });

  it("has no buttons when it is unclear which of two calls is asked about", async (t) => {
    const { message } = await askToPay(t, peer, ["Al", "Bo"]);
    assert.equal(message.actions, undefined);
    assert.match(await (await fetch(message.click)).text(), /does not say which/);
  });
});

describe("LangChain's middleware and ntfy", PEER_SUITE, () => {
  const peer = usePeer("frameworks/langchain_shop.py");
  const dismiss = ({ click }) => fetch(click, { method: "POST", body: "status=cancelled" });
  const say = ({ click }, response) =>
    fetch(click, {
      method: "POST",
      headers: { "content-type": "application/json" },
      body: JSON.stringify({ response }),
    });
  const waver = async (message) => {
    assert.equal((await say(message, "maybe")).status, 422);
    await say(message, "yes");
  };
  for (const [way, answer, paid] of [
    ["Yes", (message) => press(message, "Yes"), ["Al", "Bo"]],
    ["No", (message) => press(message, "No"), []],
    ["a plain yes, and no other word,", waver, ["Al", "Bo"]],
    ["a dismissal", dismiss, []],
  ]) {
    it(`takes ${way} for both of its actions`, async (t) => {
      const { message, lastWords } = await askToPay(t, peer, ["Al", "Bo"]);
      assert.equal(message.message, 'Approve pay, pay?\npay {"to":"Al"}\npay {"to":"Bo"}');
      await answer(message);
      assert.equal(await lastWords(), "Settled.");
      assert.deepEqual((await peer.ledger()).sort(), paid);
    });
  }
});

describe("ntfy", SUITE, () => {
  it("takes awkward text and buttons as they are", async (t) => {
    const { gateway, firstMessage } = await setUp(t);
    const options = ['Ja, "bitte"; 🏺', "a=b, c", "long ".repeat(12).trim(), "a fourth"];
    const text = "<b>Zoë</b> {{.x}} \\n =?UTF-8?B?aGk=?=\nsecond line";
    const { questionId } = await gateway.request("POST", "/api/ask", { message: text, options });
    const message = await firstMessage();
    assert.deepEqual([message.message, message.actions.length], [`${text}\n3. ${options[2]}`, 3]);
    await press(message, options[0]);
    const { answer } = await gateway.request("GET", `/api/questions/${questionId}`);
    assert.equal(answer.payload, options[0]);
  });

  it("takes a question that is too long for it, cut and with a link to the rest", async (t) => {
    const { gateway, firstMessage } = await setUp(t);
    const body = { message: `${'"<😀'.repeat(5000)} The end?`, options: ["yes"] };
    await gateway.request("POST", "/api/ask", body);
    const { message, actions, attachment, click } = await firstMessage();
    assert.deepEqual([message.at(-1), actions, attachment], ["…", undefined, undefined]);
    assert.match(await (await fetch(click)).text(), /The end\?/);
  });
});
