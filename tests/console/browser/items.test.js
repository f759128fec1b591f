import assert from "node:assert/strict";
import { describe, it } from "node:test";

import { SUITE } from "../../clients/support/gateway.js";
import { button, composer, counted, link, rows, say } from "../support/browser.js";
import { setUp } from "../support/suite.js";
import { capture } from "../support/talk.js";

const read = (gateway, { id }) => gateway.request("GET", `/api/inbox/${id}`);

describe("an item", SUITE, () => {
  it("gets a date in the device's zone, is ticked off in Today, and comes back", async (t) => {
    const { page, gateway } = await setUp(t, { timezoneId: "Pacific/Kiritimati" });
    const item = await capture(gateway, "Admin: buy stamps");
    await page.goto("/");
    await say(page, "Admin: call the dentist tomorrow at 3pm");
    await link(page, "Tomorrow, 15:00").waitFor();
    await page.goto(`/#/inbox/${item.id}`);
    await button(page, "Set a date").click();
    await button(page.getByRole("dialog"), "Today").click();
    await page.getByText("Due: Today").waitFor();

    await link(page.getByRole("navigation"), "Today").click();
    await page.getByRole("heading", { name: "Today", level: 2 }).waitFor();
    await counted(rows(page), 1);
    await page.getByRole("checkbox", { name: "Buy stamps" }).click();
    await page.getByText("Nothing is due today").waitFor();
    assert.ok((await read(gateway, item)).completedAt);
    await button(page, "Undo").click();
    await page.getByRole("checkbox", { name: "Buy stamps", checked: false }).waitFor();
    await page.getByRole("radio", { name: "Upcoming" }).check();
    await link(page, /Call the dentist.*Tomorrow, 15:00/).waitFor();
    await counted(rows(page), 1);
  });

  it("is edited through a reload, and not over another device's edit unawares", async (t) => {
    const { page, gateway } = await setUp(t, { expected: /status of 412/ });
    const item = await capture(gateway, "Ideas: a kite");
    await page.goto(`/#/inbox/${item.id}`);
    await button(page, "Edit").click();
    await page.getByLabel("Text").fill("A box kite");
    await page.reload();
    await page.getByLabel("Text").waitFor();
    await gateway.request("PATCH", `/api/inbox/${item.id}`, { text: "A red kite", title: "Kites" });
    await button(page, "Save").click();
    await page
      .getByRole("alert")
      .filter({ hasText: "changed elsewhere to “A red kite”" })
      .waitFor();
    await button(page, "Save").click();
    await page.locator(".raw-text").getByText("A box kite").waitFor();
    const { title, rawText, originalText } = await read(gateway, item);
    assert.deepEqual([title, rawText, originalText], ["Kites", "A box kite", "Ideas: a kite"]);

    await gateway.request("PATCH", `/api/inbox/${item.id}`, { text: "A blue kite" });
    await button(page, "Undo").click();
    await page.getByText("It has changed since, so nothing was undone.").waitFor();
  });

  it("gives up what was being typed in it when it is deleted elsewhere", async (t) => {
    const { page, gateway } = await setUp(t);
    const item = await capture(gateway, "Ideas: a kite");
    await page.goto(`/#/inbox/${item.id}`);
    await button(page, "Edit").click();
    await page.getByLabel("Text").fill("A box kite");
    await gateway.request("DELETE", `/api/inbox/${item.id}`);
    await button(page, "Keep as a new thought").click();
    assert.equal(await composer(page).inputValue(), "A box kite");
  });

  it("is found by its words in any order, with a slip", async (t) => {
    const { page, gateway } = await setUp(t);
    for (const text of ["People: Gary the plumber is back in May", "Ideas: a kite"])
      await capture(gateway, text);
    await page.goto("/#/inbox");
    await counted(rows(page), 2);
    await page.getByRole("searchbox").fill("plumer gary");
    await counted(rows(page), 1);
    await link(page, "Gary the plumber").waitFor();
  });

  it("stands with the other parts of its capture, until they are joined", async (t) => {
    const { page, gateway, otherDevice } = await setUp(t);
    const text = "People: ask Maya. Admin: book the dentist. Ideas: a kite";
    await capture(gateway, text, { split: true, threadId: "t" });
    const chat = await otherDevice();
    await chat.goto("/#/chat/capture/t");
    await counted(link(chat, "Filed →"), 3);
    await page.goto("/#/inbox");
    await counted(rows(page), 3);
    assert.deepEqual(await page.locator(".row-title").allTextContents(), [
      "Ask Maya",
      "Book the dentist",
      "A kite",
    ]);
    await button(page, "Join").click();
    await button(page.getByRole("dialog"), "Join").click();
    await counted(rows(page), 1);
    await counted(link(chat, "Filed →"), 1);
    assert.deepEqual(await gateway.inbox(), [[text, "classified", "People"]]);
  });
});
