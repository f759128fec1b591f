// The same conversations go to the official client directly and through the gateway, and must come
// out the same. DIFFERENTIAL_SEEDS=FIRST..END chooses them.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { it } from "node:test";

import { HttpAgent } from "@ag-ui/client";

import { Conversation, THOUGHT } from "./support/conversations.js";
import { AUTHORIZATION, start } from "./support/gateway.js";

const [FIRST, END] = (process.env.DIFFERENTIAL_SEEDS ?? "0..150").split("..").map(Number);
const TURNS = 6;

/** An agent that sends whatever events its request names, and keeps the last request. */
async function startAgent(t) {
  const agent = {};
  const server = createServer(async (request, response) => {
    const { threadId, runId, forwardedProps } = (agent.request = await json(request));
    response.writeHead(200, { "Content-Type": "text/event-stream" });
    const frame = (event) => {
      const ids = ["RUN_STARTED", "RUN_FINISHED"].includes(event.type) && { threadId, runId };
      return `data: ${JSON.stringify({ ...event, ...ids })}\n\n`;
    };
    response.end([{ type: "RUN_STARTED" }, ...forwardedProps.events].map(frame).join(""));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close());
  return Object.assign(agent, { url: `http://127.0.0.1:${server.address().port}/` });
}

/** Returns how the run ended, since the client's promise resolves either way. */
async function run(client, events) {
  let end;
  const onEvent = ({ event }) => void (end = event.code ?? event.type);
  await client.runAgent({ forwardedProps: { events } }, { onEvent });
  return end;
}

const comparable = (messages) =>
  JSON.parse(JSON.stringify(messages)).map((message) =>
    `${message.content}`.startsWith(THOUGHT) ? { ...message, id: THOUGHT } : message,
  );

const holdings = ({ messages, state }) => ({ messages: comparable(messages), state });

it(
  "a client holds the same through the gateway as without it",
  { timeout: 3_600_000 },
  async (t) => {
    t.mock.method(console, "warn", () => {});
    const agent = await startAgent(t);
    const config = `agents.any.url = "${agent.url}"\nlimits.requests_per_second = 0`;
    const { gateway } = await start(t, { config });

    for (let seed = FIRST; seed < END; seed++) {
      const [conversation, threadId] = [new Conversation(seed), `thread-${seed}`];
      const client = (url) => new HttpAgent({ url, threadId, headers: AUTHORIZATION });
      const [direct, relayed] = [client(agent.url), client(`${gateway.url}/api/agent/any/run`)];

      for (let turn = 0; turn < TURNS; turn++) {
        const move = conversation.nextMove(direct.messages);
        for (const each of [direct, relayed]) each.setMessages(move(each.messages));
        const events = [...conversation.nextReply(direct.messages), ...conversation.nextEnd()];
        const same = (what, actual, expected) =>
          assert.deepEqual(
            actual,
            expected,
            `${what} differs in turn ${turn} of seed ${seed}:\n${[actual, expected, events].map((it) => JSON.stringify(it)).join("\n")}`,
          );

        const [end, sent] = [await run(direct, events), holdings(agent.request)];
        same("the end", await run(relayed, events), end);
        same("the request", holdings(agent.request), sent);
        same("the live client", holdings(relayed), holdings(direct));
        same("the thread", holdings(await gateway.thread("any", threadId)), holdings(direct));

        // A client puts a snapshot's results behind their calls, so one without the gateway gets one too.
        const [joined, copy] = [client(`${gateway.url}/api/agent/any/connect`), client(agent.url)];
        const snapshots = [
          { type: "MESSAGES_SNAPSHOT", messages: direct.messages },
          { type: "STATE_SNAPSHOT", snapshot: direct.state },
        ];
        same(
          "the end of connect",
          await run(joined, []),
          await run(copy, [...snapshots, { type: "RUN_FINISHED" }]),
        );
        same("a client that connects", holdings(joined), holdings(copy));
      }
    }
  },
);
