import assert from "node:assert/strict";
import { describe, it } from "node:test";

import { KEY, OTHER_KEY, SUITE } from "../../clients/support/gateway.js";
import { files } from "../../clients/support/model.js";
import { button, composer, eventually, link, say, settled, signIn } from "../support/browser.js";
import { startBehindDoor } from "../support/door.js";
import { setUp } from "../support/suite.js";
import { capture } from "../support/talk.js";

const SECRET = /secret/i;

/** All that a page shows or holds, but for the unsent messages, which name their user. */
const traces = (page) =>
  page.evaluate(() => {
    const kept = Object.entries(localStorage).filter(([name]) => !name.startsWith("agui.outbox."));
    const typed = [...document.querySelectorAll("textarea, input")].map(({ value }) => value);
    return JSON.stringify([document.body.innerHTML, location.href, typed, kept]);
  });

async function inboxOf(gateway, key) {
  const reply = await fetch(`${gateway.url}/api/inbox`, {
    headers: { Authorization: `Bearer ${key}` },
  });
  return (await reply.json()).items.map(({ rawText }) => rawText);
}

async function signOut(page) {
  await button(page, "Settings").click();
  await button(page, "Sign out").click();
}

describe("when the user changes", SUITE, () => {
  it("keeps an unsent capture for its own user, after their key was withdrawn", async (t) => {
    const options = { start: startBehindDoor, expected: /net::ERR_|status of 401/ };
    const { page, model, gateway } = await setUp(t, options);
    model.classifier("Secret", files("Admin", 0.9));
    await page.goto("/");
    await composer(page).waitFor();
    gateway.door.shut();
    await say(page, "Secret errand");
    await page.getByText("Waiting for a connection").waitFor();
    await composer(page).fill("Secret draft");

    const withdrawn = { status: 401, json: { code: "unauthorized", detail: "No." } };
    await page.route("**/api/**", (route) =>
      route.request().headers().authorization === `Bearer ${KEY}`
        ? route.fulfill(withdrawn)
        : route.continue(),
    );
    gateway.door.open();
    await page.getByText("The saved key is no longer accepted.").waitFor();
    await signIn(page, OTHER_KEY);
    await say(page, "Ideas: a kite");
    await settled(page);
    assert.doesNotMatch(await traces(page), SECRET);
    assert.deepEqual(await inboxOf(gateway, OTHER_KEY), ["Ideas: a kite"]);

    await page.unrouteAll();
    await signOut(page);
    await signIn(page, KEY);
    await eventually(() => inboxOf(gateway, KEY), ["Secret errand"]);
  });

  it("empties every other tab, and none writes its user's things back", async (t) => {
    const { page, gateway } = await setUp(t);
    const item = await capture(gateway, "Ideas: a secret plan", { threadId: "t" });
    const [chat, inbox] = [await page.context().newPage(), await page.context().newPage()];
    await chat.goto("/#/chat/capture/t");
    await link(chat.locator(".tabs"), "secret plan").waitFor();
    await composer(chat).fill("Secret draft");
    await inbox.goto(`/#/inbox/${item.id}?q=secret`);
    await inbox.getByRole("heading", { name: "secret plan" }).waitFor();

    await page.goto("/");
    await signOut(page);
    for (const tab of [page, chat, inbox]) {
      await tab.getByLabel("API key").waitFor();
      assert.doesNotMatch(await traces(tab), SECRET);
    }
    await signIn(page, OTHER_KEY);
    for (const tab of [page, chat, inbox]) {
      await composer(tab).waitFor();
      assert.doesNotMatch(await traces(tab), SECRET);
    }
  });

  it("keeps the drafts of a user who comes back with a new key", async (t) => {
    const { page } = await setUp(t, { expected: /status of 401/ });
    await page.goto("/");
    await composer(page).fill("Half a thought");
    await page.evaluate(() => localStorage.setItem("agui.key", '"an-old-key"'));
    await page.reload();
    await signIn(page, KEY);
    assert.equal(await composer(page).inputValue(), "Half a thought");
  });

  it("gives what version 0.1.0 left to the user of its key, and to nobody else", async (t) => {
    const { page, gateway, otherDevice } = await setUp(t, { expected: /status of 401|favicon/ });
    const messages = [{ id: "l", role: "user", content: "Ideas: secret letter" }];
    const left = {
      "outbox.l": {
        id: "l",
        order: 1,
        agent: "capture",
        threadId: "t",
        text: "Ideas: secret letter",
        address: "/api/agent/capture/run",
        body: { threadId: "t", runId: "r", messages },
      },
      "draft.new": "Secret draft",
      titles: [{ agent: "capture", id: "t", title: "Secret title" }],
    };
    async function upgrade(device) {
      await device.goto("/console/icon.svg");
      await device.evaluate(
        (values) =>
          Object.entries(values).forEach(([name, value]) =>
            localStorage.setItem(`agui.${name}`, JSON.stringify(value)),
          ),
        left,
      );
      await device.goto("/");
    }

    const shared = await otherDevice({ key: "a-withdrawn-key" });
    await upgrade(shared);
    await signIn(shared, OTHER_KEY);
    await say(shared, "Ideas: a kite");
    await settled(shared);
    assert.doesNotMatch(await traces(shared), SECRET);
    assert.deepEqual(await inboxOf(gateway, OTHER_KEY), ["Ideas: a kite"]);

    await upgrade(page);
    assert.equal(await composer(page).inputValue(), "Secret draft");
    await eventually(() => inboxOf(gateway, KEY), ["Ideas: secret letter"]);
  });
});
