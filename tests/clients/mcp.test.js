// The MCP server, in the official TypeScript client.

import assert from "node:assert/strict";
import { describe, it } from "node:test";

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

import { KEY, OTHER_KEY, SUITE, start } from "./support/gateway.js";
import { classify, unsure } from "./support/model.js";

async function connect(t, gateway, key, more = {}) {
  const client = new Client({ name: "test", version: "1" });
  const requestInit = { headers: { Authorization: `Bearer ${key}`, ...more } };
  t.after(() => client.close());
  await client.connect(
    new StreamableHTTPClientTransport(new URL(`${gateway.url}/mcp`), { requestInit }),
  );
  async function call(name, given = {}) {
    const { isError, content, structuredContent } = await client.callTool({
      name,
      arguments: given,
    });
    if (isError) throw new Error(content[0].text);
    assert.deepEqual(JSON.parse(content[0].text), structuredContent);
    return structuredContent;
  }
  return { client, call };
}

describe("the MCP server", SUITE, () => {
  it("lists seven tools, and each works", async (t) => {
    const { gateway, model } = await start(t);
    const { client, call } = await connect(t, gateway, KEY);
    const { tools } = await client.listTools();
    assert.deepEqual(tools.map(({ name }) => name).sort(), [
      "ask_human",
      "capture_thought",
      "fetch",
      "get_answer",
      "list_thoughts",
      "search",
      "update_thought",
    ]);
    assert.ok(tools.every(({ description }) => description.length > 10));

    const content = "Renew the boat's insurance tomorrow";
    model.classifier(content, classify({ bucket: "Admin", confidence: 0.9, title: "Insurance" }));
    const { id } = await call("capture_thought", { content });
    const url = `${gateway.url}/#/inbox/${id}`;
    assert.deepEqual(await call("search", { query: "insurance boats" }), {
      results: [{ id, title: "Insurance", url }],
    });
    const { metadata, ...thought } = await call("fetch", { id });
    assert.deepEqual(thought, { id, title: "Insurance", text: content, url });
    assert.deepEqual([metadata.bucket, metadata.due.string], ["Admin", "tomorrow"]);

    const updated = await call("update_thought", {
      id,
      done: true,
      bucket: "projects",
      due: null,
      title: null,
    });
    assert.deepEqual(updated.metadata, { ...metadata, done: true, bucket: "Projects" });
    assert.deepEqual((await call("list_thoughts")).thoughts, [updated]);
    assert.deepEqual((await call("list_thoughts", { done: false })).thoughts, []);

    const asked = await call("ask_human", { message: "Pay it?", options: ["Pay", "Wait"] });
    assert.doesNotMatch(JSON.stringify(asked), /\/answer\//);
    const { questionId } = asked;
    assert.equal((await call("get_answer", { questionId })).status, "open");
    const waiting = call("get_answer", { questionId, waitSeconds: 50 });
    await gateway.stream("POST", "/api/ag-ui/respond", { questionId, response: "Wait" });
    assert.deepEqual(await waiting, { ...asked, status: "answered", answer: "Wait" });
  });

  it("keeps a capture that is unclear, and says what is wrong with a call", async (t) => {
    const { gateway, model } = await start(t);
    const { call } = await connect(t, gateway, KEY);
    model.classifier("kiln", unsure("Ideas", "People"));
    const { id, question } = await call("capture_thought", { content: "kiln" });
    assert.equal(question.status, "open");
    assert.deepEqual(await gateway.inbox(), [["kiln", "pending"]]);
    await assert.rejects(call("capture_thought", { content: " " }), /no text/);
    await assert.rejects(call("search", {}), /query/);
    await assert.rejects(call("update_thought", { id, bucket: "Nowhere" }), /Admin/);
    await assert.rejects(call("update_thought", { id }), /Nothing is to be changed/);
  });

  it("shows nothing of another user, and nothing with no key", async (t) => {
    const { gateway } = await start(t);
    const [ana, ben] = await Promise.all([KEY, OTHER_KEY].map((key) => connect(t, gateway, key)));
    const { id } = await ana.call("capture_thought", { content: "A secret", bucket: "Ideas" });
    const { questionId } = await ana.call("ask_human", { message: "A secret?" });

    assert.deepEqual((await ben.call("search", { query: "secret" })).results, []);
    assert.deepEqual((await ben.call("list_thoughts")).thoughts, []);
    await assert.rejects(ben.call("fetch", { id }), /not found/);
    await assert.rejects(ben.call("update_thought", { id, done: true }), /not found/);
    await assert.rejects(ben.call("get_answer", { questionId }), /not found/);
    await assert.rejects(connect(t, gateway, "wrong"), /unauthorized/);
    await assert.rejects(connect(t, gateway, KEY, { Origin: "https://evil.example" }), /forbidden/);
  });
});
