// A CopilotKit React app in Chromium, with the gateway between it and a LangGraph agent.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { after, before, describe, it } from "node:test";

import { KEY } from "../clients/support/gateway.js";
import { calls } from "../clients/support/model.js";
import { PEER_SUITE, usePeer } from "../clients/support/peer.js";
import { button, counted } from "../console/support/browser.js";
import { setUp } from "../console/support/suite.js";
import { serveSite } from "./site.js";

describe("a CopilotKit React app", PEER_SUITE, () => {
  const peer = usePeer("frameworks/langgraph_shop.py");
  let site;
  before(async () => (site = await serveSite()));
  after(() => site?.close());

  /** Its test fails if any request does, or goes anywhere but to the site and the gateway. */
  async function startApp(t, { path = "", more = {} } = {}) {
    const { gateway, page } = await setUp(t, {
      config: `hide_agents = ["capture", "brainstorm", "panel"]
               cors.origins = ["${site.url}"]
               agents.default = { url = "${peer.url}${path}", ask_tools = ["pick_colour"] }`,
    });
    const failed = [];
    const isForeign = ({ hostname }) => hostname !== "127.0.0.1";
    await page.route(isForeign, (route) => route.abort());
    page.on("response", (reply) => reply.ok() || failed.push(`${reply.status()} ${reply.url()}`));
    page.on("requestfailed", (request) => {
      // The client drops a stream once it has read the last event, and so does a reload.
      const { errorText } = request.failure();
      if (errorText !== "net::ERR_ABORTED") failed.push(`${errorText} ${request.url()}`);
    });
    t.after(() => assert.deepEqual(failed, []));

    async function open(thread) {
      const query = new URLSearchParams({ gateway: gateway.url, key: KEY, thread, ...more });
      const connected = page.waitForResponse(/\/connect$/);
      await page.goto(`${site.url}/?${query}`);
      await connected;
      await page.getByRole("list", { name: "Threads" }).waitFor({ state: "attached" });
    }
    async function say(text) {
      await page.getByTestId("copilot-chat-textarea").fill(text);
      await page.getByTestId("copilot-send-button").click();
    }
    const sees = (text) => page.getByTestId("copilot-message-list").getByText(text).waitFor();
    const thread = randomUUID();
    await open(thread);
    return { gateway, page, thread, open, say, sees, reload: () => open(thread) };
  }

  it("chats, and has the conversation after a reload", async (t) => {
    const { say, sees, reload, gateway, thread } = await startApp(t);
    peer.model.after("What does tea cost?", calls("price", { item: "tea" }));
    peer.model.after("tea costs 3", { content: "Three pounds." });
    peer.model.after("Thanks", { content: "Any time." });
    await say("What does tea cost?");
    await sees("Three pounds.");

    await reload();
    await sees("What does tea cost?");
    await sees("Three pounds.");
    await say("Thanks");
    await sees("Any time.");
    assert.deepEqual((await gateway.thread("default", thread)).replaced, []);
  });

  it("lists, renames, archives and deletes threads with useThreads", async (t) => {
    const { page, open, say, sees, reload, gateway } = await startApp(t);
    for (const name of ["Bread", "Cheese", "Eggs"]) {
      peer.model.after(name, { content: `${name} it is.` });
      await open(name);
      await say(name);
      await sees(`${name} it is.`);
    }
    const rows = page.getByRole("list", { name: "Threads" }).getByRole("listitem");
    const names = () => rows.locator("span").allTextContents();
    await reload();
    assert.deepEqual(await names(), ["Eggs", "Cheese", "Bread"]);

    for (const [name, action] of Object.entries({ Bread: "Rename", Cheese: "Archive", Eggs: "Delete" })) {
      const done = page.waitForResponse((reply) => reply.url().includes(`/threads/${name}`));
      await button(rows.filter({ hasText: name }), action).click();
      await done;
    }
    await reload();
    assert.deepEqual(await names(), ["Bread, renamed"]);
    const { threads } = await gateway.request("GET", "/api/threads?includeArchived=true");
    assert.deepEqual(threads.map(({ id, archived }) => [id, archived]), [["Cheese", true], ["Bread", false]]);
  });

  for (const [path, kind] of [["", "Event"], ["standard", "Interrupt"]]) {
    it(`has useInterrupt's card after a reload, from the agent at /${path}`, async (t) => {
      const { page, say, sees, reload, gateway } = await startApp(t, { path });
      peer.model.after("Pay them", calls("pay", { to: "Al" }));
      peer.model.after("paid Al", calls("pay", { to: "Bo" }));
      peer.model.after("paid Bo", { content: "Both are paid." });
      await say("Pay them");
      await button(page, `${kind}: Pay Al?`).waitFor();

      await gateway.kill();
      await gateway.start();
      await reload();
      await button(page, `${kind}: Pay Al?`).click();
      await button(page, `${kind}: Pay Bo?`).click();
      await sees("Both are paid.");

      await reload();
      await sees("Both are paid.");
      await counted(button(page, /Pay/), 0);
      assert.deepEqual([await peer.ledger(), await gateway.pending()], [["Al", "Bo"], []]);
    });
  }

  it("has useHumanInTheLoop's card after a reload, and its question is listed", async (t) => {
    const { page, say, sees, reload, gateway } = await startApp(t);
    peer.model.after("Buy paint", calls("pick_colour", { question: "Which colour?" }));
    peer.model.after("red", { content: "Red it is." });
    await say("Buy paint");
    await button(page, "Which colour?").waitFor();
    assert.equal((await gateway.pending())[0].questionText, "Which colour?");

    await reload();
    await button(page, "Which colour?").click();
    await sees("Red it is.");
    assert.deepEqual(await gateway.pending(), []);
  });

  it("shows suggestions, which leave no thread and no run", async (t) => {
    const { page, say, sees, gateway, thread } = await startApp(t, { more: { suggest: "" } });
    const suggestions = [{ title: "Add milk", message: "Milk too" }];
    const match = { toolName: "copilotkitSuggest" };
    peer.model.addFixture({ match, response: calls("copilotkitSuggest", { suggestions }) });
    peer.model.after("Tea", { content: "Tea it is." });
    peer.model.after("Milk too", { content: "And milk." });
    await say("Tea");
    await page.getByTestId("copilot-suggestion").getByText("Add milk").click();
    await sees("And milk.");

    const { threads } = await gateway.request("GET", "/api/threads");
    const { items } = await gateway.request("GET", "/api/runs");
    assert.deepEqual(threads.map(({ id }) => id), [thread]);
    assert.deepEqual(items.map(({ title }) => title), ["Milk too", "Tea"]);
  });
});
