import assert from "node:assert/strict";
import { describe, it } from "node:test";

import { SUITE } from "../../clients/support/gateway.js";
import { unsure } from "../../clients/support/model.js";
import {
  PHONE,
  button,
  composer,
  counted,
  eventually,
  link,
  rows,
  say,
  settled,
  timeline,
} from "../support/browser.js";
import { setUp } from "../support/suite.js";
import { capture, talk } from "../support/talk.js";

async function withQuestions(t, options, ...texts) {
  const started = await setUp(t, options);
  started.model.classifier("Vague", unsure("Ideas", "Projects"));
  for (const text of texts) await capture(started.gateway, text, { threadId: "t" });
  return started;
}

describe("a slip of the finger", SUITE, () => {
  it("files one row on a double tap, and can be undone", async (t) => {
    const { page, gateway } = await withQuestions(
      t,
      PHONE,
      "Vague one",
      "Vague two",
      "Vague three",
    );
    await page.goto("/#/inbox?status=pending");
    await counted(button(page, "File in Projects"), 3);
    const { x, y, width, height } = await button(
      rows(page).first(),
      "File in Projects",
    ).boundingBox();
    for (let taps = 0; taps < 2; taps++)
      await page.touchscreen.tap(x + width * 0.8, y + height / 2);
    await counted(rows(page), 2);

    await button(rows(page).first(), "File in Ideas").tap();
    await button(page, "Undo").press("Enter");
    await counted(button(page, "File in Ideas"), 2);
    await button(rows(page).last(), "File in Ideas").tap();
    await counted(rows(page), 1);
    assert.deepEqual(await gateway.inbox(), [
      ["Vague three", "classified", "Projects"],
      ["Vague two", "pending"],
      ["Vague one", "classified", "Ideas"],
    ]);
  });

  it("does not reach an agent once it is undone, and does if the page is closed", async (t) => {
    const { page, agent, run } = await talk(t);
    run.ask({ message: "Pay?", responseSchema: { type: "boolean" } });
    await button(page, "Yes").click();
    await button(page, "Undo").press("Enter");
    await button(page, "No").press("Enter");
    await page.goto("about:blank");
    assert.equal((await agent.next()).input.resume[0].payload, false);
  });

  it("takes back a capture whose reply was lost, and the discarding too", async (t) => {
    const { page, gateway } = await setUp(t, { expected: /net::ERR_|status of 404/ });
    await page.route("**/api/agent/capture/run", async (route) => {
      await route.fetch();
      await route.abort("connectionreset");
    });
    await page.goto("/");
    await composer(page).waitFor();
    await page.route("**/api/agent/capture/threads/**", (route) => route.abort());
    await say(page, "Ideas: a kite");
    await eventually(() => gateway.inbox(), [["Ideas: a kite", "classified", "Ideas"]]);
    await button(page, "Discard").press("Enter");
    await eventually(() => gateway.inbox(), []);
    await page.unrouteAll({ behavior: "wait" });
    await button(page, "Undo").press("Enter");
    await link(page, "Filed → Ideas").waitFor();
    assert.equal((await gateway.inbox()).length, 1);
  });
});

describe("a message that is discarded and then kept", SUITE, () => {
  it("reaches its agent once, though its reply was lost", async (t) => {
    const { page, gateway, agent, run } = await talk(t, { expected: /net::ERR_/ });
    run.write("Found it").finish();
    await settled(page);
    let isCutOff = false;
    await page.route("**/api/{withdraw,agent/research/threads/*}", (route) =>
      isCutOff ? route.abort() : route.continue(),
    );
    await page.route("**/api/agent/research/run", async (route) => {
      isCutOff = true;
      await route.fetch();
      await route.abort();
    });
    await say(page, "Pay it");
    (await agent.next()).write("Paid").finish();
    await button(page, "Discard").press("Enter");
    await button(page, "Undo").press("Enter");
    await button(page, "Discard").waitFor();
    isCutOff = false;
    await timeline(page).getByText("Paid").waitFor();
    await eventually(
      () => page.evaluate(() => Object.keys(localStorage).join().includes("outbox")),
      false,
    );
    assert.equal((await gateway.request("GET", "/api/runs")).count, 2);
  });
});

describe("a bucket's name in the composer", SUITE, () => {
  it("answers the thread's question, and asks which if there are several", async (t) => {
    const { page, gateway } = await withQuestions(t, {}, "Vague one", "Vague two");
    await page.goto("/#/chat/capture/t");
    await counted(page.locator(".question"), 2);
    await say(page, "Put it in people.");
    await button(page.getByRole("dialog", { name: "What goes in People?" }), "Vague one").click();
    await link(page, "Filed → People").waitFor();
    await say(page, "ideas");
    await link(page, "Filed → Ideas").waitFor();
    assert.deepEqual(await gateway.inbox(), [
      ["Vague two", "classified", "Ideas"],
      ["Vague one", "classified", "People"],
    ]);
  });
});

describe("what is typed", SUITE, () => {
  it("stays in a card through a reload, and is kept if another device answers first", async (t) => {
    const { page, gateway } = await withQuestions(t, {}, "Vague one");
    await page.goto("/#/chat/capture/t");
    const field = page.locator(".question").getByRole("textbox");
    await field.fill("It is for Sundays");
    await page.reload();
    assert.equal(await field.inputValue(), "It is for Sundays");
    await gateway.stream("POST", "/api/ag-ui/respond", { threadId: "t", response: "Admin" });
    await page
      .locator(".said")
      .filter({ hasText: /It is for Sundays.*answered elsewhere/ })
      .waitFor();
  });

  it("stays in a form when its thread is left", async (t) => {
    const { page, run } = await talk(t);
    const properties = {
      city: { type: "string" },
      extras: { type: "array", items: { enum: ["cot", "parking"] } },
    };
    run.ask({ message: "Which booking?", responseSchema: { properties } });
    await page.getByLabel("City").fill("Turin");
    await page.getByLabel("parking").check();
    await link(page, "Today").click();
    await page.getByText("Nothing is due today").waitFor();
    await link(page, "Chat").click();
    assert.deepEqual(
      [await page.getByLabel("City").inputValue(), await page.getByLabel("parking").isChecked()],
      ["Turin", true],
    );
  });

  it("can be edited after it is refused as too long", async (t) => {
    const { page } = await setUp(t, { expected: /status of 413/ });
    const long = "long ".repeat(14_000);
    await page.goto("/");
    await say(page, long);
    await button(page, "Edit").click();
    await page.locator(".landing").waitFor();
    assert.equal(await composer(page).inputValue(), long);
  });
});
