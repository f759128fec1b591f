// One assistant in LangGraph, Strands and ADK. Each conversation is had twice, directly and through
// the gateway, and must end in the same messages and state.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { describe, it } from "node:test";

import { HttpAgent } from "@ag-ui/client";

import { Chat, resolved } from "./support/chat.js";
import { assertFinished, custom, text } from "./support/events.js";
import { start } from "./support/gateway.js";
import { calls, wordsOf } from "./support/model.js";
import { PEER_SUITE, usePeer } from "./support/peer.js";

const APPROVED = { approved: true };
const PICK = { name: "pick", description: "Has the user pick.", parameters: { type: "object" } };

const lastCall = ({ messages }) => messages.flatMap(({ toolCalls = [] }) => toolCalls).at(-1);

function addResult(agent, content) {
  agent.addMessage({ id: randomUUID(), role: "tool", toolCallId: lastCall(agent).id, content });
}

// How a client approves in each agent's own way. Each returns the parameters of its next run.
const byCommand = () => ({ forwardedProps: { command: { resume: APPROVED } } });
const byResume = (agent) => ({ resume: agent.pendingInterrupts.map((it) => resolved(it, APPROVED)) });
const byResult = (agent) => addResult(agent, '{"confirmed":true}');

const FRAMEWORKS = {
  "langgraph_shop.py": [
    { name: "LangGraph with its defaults", question: "Pay Al?", approve: byCommand },
    { name: "LangGraph with standard interrupts", path: "standard", question: "Pay Al?", approve: byResume },
  ],
  "strands_shop.py": [{ name: "Strands", question: "Approve call to pay?", approve: byResume }],
  "adk_shop.py": [{ name: "ADK", question: 'Approve pay {"to":"Al"}?', approve: byResult }],
};

/** Ids are made anew in each conversation, so each gives way to the order in which it first appears. */
function comparable({ messages, state }) {
  const ids = messages.flatMap(({ id, toolCalls = [] }) => [id, ...toolCalls.map((call) => call.id)]);
  const renamed = (json, id) => json.replaceAll(id, `#${ids.indexOf(id)}`);
  const byLength = ids.toSorted((one, other) => other.length - one.length);
  return { messages: JSON.parse(byLength.reduce(renamed, JSON.stringify(messages))), items: state.items };
}

class Direct {
  constructor(url, threadId) {
    this.agent = new HttpAgent({ url, threadId });
  }

  say(content, parameters) {
    this.agent.addMessage({ id: randomUUID(), role: "user", content });
    return this.run(parameters);
  }

  run(parameters) {
    return this.agent.runAgent(parameters);
  }
}

function script(model) {
  model.after("What does tea cost?", calls("price", { item: "tea" }));
  model.after("Add eggs", calls("add_item", { item: "eggs" }));
  model.after("Let me pick", calls("pick"));
  model.after("Pay Al", calls("pay", { to: "Al" }));
  const both = ["Al", "Bo"].flatMap((to) => calls("pay", { to }).toolCalls);
  model.after("Pay both", { toolCalls: both });
  // Anything else is repeated, so that the reply shows what the model was sent.
  const heard = ({ messages }) => messages.filter(({ role }) => role === "user" || role === "tool");
  const response = (request) => ({ content: `Heard ${heard(request).map(wordsOf).join(" | ")}` });
  model.addFixture({ match: { predicate: () => true }, response });
}

for (const [file, variants] of Object.entries(FRAMEWORKS)) {
  describe(file, PEER_SUITE, () => {
    const peer = usePeer(`frameworks/${file}`);
    for (const variant of variants) describe(variant.name, () => cases(peer, variant));
  });
}

function cases(peer, { name, path = "", question, approve }) {
  async function setUp(t, { asks = "adk_request_confirmation", more = "" } = {}) {
    script(peer.model);
    const url = peer.url + path;
    const config = `[agents.shop]\nurl = "${url}"\nask_tools = ["${asks}"]\n${more}`;
    const { gateway } = await start(t, { config });
    const threadId = randomUUID();
    const window = () => new Chat(t, HttpAgent, gateway, { name: "shop", threadId });
    async function reload() {
      const chat = window();
      return Object.assign(chat, { events: await chat.connect() });
    }
    const respond = (body) => gateway.stream("POST", "/api/ag-ui/respond", body);
    return { gateway, threadId, chat: window(), direct: new Direct(url), reload, respond, url };
  }

  /** Has the conversation both ways, and returns what was said last. */
  async function compare(t, converse) {
    const { gateway, chat, direct, reload } = await setUp(t);
    await converse(direct);
    await converse(chat);
    assert.deepEqual(comparable(chat.agent), comparable(direct.agent));
    assert.deepEqual(comparable((await reload()).agent), comparable(direct.agent));
    const { items } = await gateway.request("GET", "/api/runs");
    assert.deepEqual(items.flatMap(({ repairs, error }) => error ?? Object.keys(repairs)), []);
    assert.deepEqual(await gateway.pending(), []);
    return { said: chat.transcript().at(-1), state: chat.agent.state };
  }

  it("chats, and calls a tool of its own", async (t) => {
    const { said } = await compare(t, async (chat) => {
      await chat.say("Hello");
      await chat.say("What does tea cost?");
    });
    assert.match(said, /^Heard Hello .* tea cost\? .*tea costs 3/);
  });

  it("calls the client's tool", async (t) => {
    const { said } = await compare(t, async (chat) => {
      await chat.say("Let me pick", { tools: [PICK] });
      addResult(chat.agent, "the red one");
      await chat.run({ tools: [PICK] });
    });
    assert.match(said, /the red one/);
  });

  it("shares state both ways", async (t) => {
    const { state } = await compare(t, async (chat) => {
      chat.agent.setState({ items: ["tea"] });
      await chat.say("Add eggs");
    });
    assert.deepEqual(state.items, ["tea", "eggs"]);
  });

  for (const keepsId of [true, false]) {
    it(`takes an edit under ${keepsId ? "the same" : "a new"} id`, async (t) => {
      const { said } = await compare(t, async (chat) => {
        await chat.say("Hello");
        await chat.say("Buy tee");
        const [hello, reply, typo] = chat.agent.messages;
        const id = keepsId ? typo.id : randomUUID();
        chat.agent.setMessages([hello, reply, { ...typo, id, content: "Buy tea" }]);
        await chat.run();
      });
      // With no gateway too, ADK ignores the one kind of edit and LangGraph the other.
      const isIgnored = name.startsWith(keepsId ? "ADK" : "LangGraph");
      assert.equal(/^Heard .*Buy tea$/.test(said), !isIgnored, said);
    });
  }

  it("asks by a tool in ask_tools, which /respond answers", async (t) => {
    const { gateway, chat, direct, reload, respond, threadId } = await setUp(t, { asks: "pick" });
    await chat.say("Let me pick", { tools: [PICK] });
    assert.equal((await gateway.pending()).length, 1);
    assert.match(text(await respond({ thread_id: threadId, response: "red" })), /^Heard .*red/);

    await direct.say("Let me pick", { tools: [PICK] });
    addResult(direct.agent, "red");
    await direct.run({ tools: [PICK] });
    assert.deepEqual(comparable((await reload()).agent), comparable(direct.agent));
  });

  it("is approved by its client, in its own way", async (t) => {
    await compare(t, async (chat) => {
      await chat.say("Pay Al");
      await chat.run(approve(chat.agent));
    });
    assert.deepEqual(await peer.ledger(), ["Al", "Al"]);
  });

  it("lists its pause, which outlives kill -9 and is answered once by /respond", async (t) => {
    const { gateway, chat, direct, reload, respond } = await setUp(t);
    const live = await chat.say("Pay Al");
    await gateway.kill();
    await gateway.start();
    const [{ questionId, questionText }, ...others] = await gateway.pending();
    assert.deepEqual([questionText, others], [question, []]);
    const pause = (events) => [custom(events, "on_interrupt"), events.at(-1).outcome];
    assert.deepEqual(pause((await reload()).events), pause(live));

    const answer = () => respond({ question_id: questionId, response: APPROVED });
    for (const events of [...(await Promise.all([answer(), answer()])), await answer()]) {
      assertFinished(events);
      assert.match(text(events), /paid Al/);
    }
    await chat.run(approve(chat.agent));
    assert.deepEqual(await peer.ledger(), ["Al"]);

    await direct.say("Pay Al");
    await direct.run(approve(direct.agent));
    assert.deepEqual(comparable((await reload()).agent), comparable(direct.agent));
  });

  it("does not pay on a cancel, and the thread goes on", async (t) => {
    const { chat, threadId, reload, respond } = await setUp(t);
    await chat.say("Pay Al");
    assertFinished(await respond({ thread_id: threadId, status: "cancelled" }));
    assert.match(text(await (await reload()).say("Hello")), /Hello$/);
    assert.deepEqual(await peer.ledger(), []);
  });

  it("goes on with a paused thread that it had before the gateway", async (t) => {
    const { chat, threadId, url } = await setUp(t, { more: "keep_thread_ids = true" });
    const before = new Direct(url, threadId);
    await before.say("Pay Al");
    chat.agent.setMessages(before.agent.messages);
    chat.agent.pendingInterrupts = before.agent.pendingInterrupts;
    assert.match(text(await chat.run(approve(chat.agent))), /paid Al/);
  });

  if (name === "ADK") {
    it("keeps its pause through an answer that it could not read", async (t) => {
      const { gateway, chat, threadId, respond } = await setUp(t);
      await chat.say("Pay Al");
      const unclear = { thread_id: threadId, response: "Who is Al?" };
      await assert.rejects(gateway.request("POST", "/api/ag-ui/respond", unclear), /a yes or a no/);
      assert.match(text(await respond({ ...unclear, response: "Yes." })), /paid Al/);
    });

    it("forgets its pause on a chat, and so the question is closed", async (t) => {
      const { gateway, chat, direct } = await setUp(t);
      for (const client of [chat, direct]) {
        await client.say("Pay Al");
        await client.say("Hello");
      }
      await direct.run(approve(direct.agent));
      assert.deepEqual([await peer.ledger(), await gateway.pending()], [[], []]);
    });
  }

  if (name === "Strands") {
    it("refuses an edit while it waits, and goes on after a cancel", async (t) => {
      const { chat, threadId, reload, respond } = await setUp(t);
      await chat.say("Pay Al");
      chat.agent.pendingInterrupts = [];
      chat.agent.setMessages([{ ...chat.agent.messages[0], content: "Never mind" }]);
      assert.equal((await chat.run()).at(-1).code, "PENDING_INTERRUPTS");
      assertFinished(await respond({ thread_id: threadId, status: "cancelled" }));
      assert.match(text(await (await reload()).say("Hello")), /Hello$/);
      assert.deepEqual(await peer.ledger(), []);
    });

    it("has two approvals at once, given one by one", async (t) => {
      const { gateway, chat, direct, reload, respond } = await setUp(t);
      await chat.say("Pay both");
      const [first, second] = await gateway.pending();
      assertFinished(await respond({ question_id: first.questionId, response: APPROVED }), "interrupt");
      assert.deepEqual(await peer.ledger(), []);
      assertFinished(await respond({ question_id: second.questionId, response: APPROVED }));
      assert.deepEqual((await peer.ledger()).sort(), ["Al", "Bo"]);

      await direct.say("Pay both");
      await direct.run(approve(direct.agent));
      assert.deepEqual(comparable((await reload()).agent), comparable(direct.agent));
    });
  }

  if (path === "standard") {
    it("closes its question when the answer comes in LangGraph's older way", async (t) => {
      const { gateway, chat } = await setUp(t);
      await chat.say("Pay Al");
      chat.agent.pendingInterrupts = [];
      assert.match(text(await chat.run(byCommand())), /paid Al/);
      assert.deepEqual(await gateway.pending(), []);
    });
  }
}
