import assert from "node:assert/strict";
import { describe, it } from "node:test";

import { SUITE } from "../../clients/support/gateway.js";
import { unsure } from "../../clients/support/model.js";
import {
  PHONE,
  assertAccessible,
  button,
  counted,
  eventually,
  link,
  rows,
  say,
  settled,
} from "../support/browser.js";
import { NETWORK_ERRORS, startBehindDoor } from "../support/door.js";
import { setUp } from "../support/suite.js";
import { capture, talk } from "../support/talk.js";

const patch = (gateway, { id }, fields) => gateway.request("PATCH", `/api/inbox/${id}`, fields);

describe("two devices", SUITE, () => {
  it("stay in step as one captures, answers, edits, ticks off, renames and deletes", async (t) => {
    const { page: phone, model, otherDevice } = await setUp(t, PHONE);
    model.classifier("podcast", unsure("Ideas", "Projects"));
    const desk = await otherDevice();
    const requests = [];
    await desk.clock.install();
    await desk.goto("/#/inbox");
    await desk.getByText("Your inbox is empty").waitFor();
    await phone.goto("/");
    await say(phone, "A podcast");

    await link(desk, "Inbox 1 open question").waitFor();
    await link(desk, "A podcast").click();
    await button(desk.locator(".question"), /^Projects/).click();
    await link(phone, "Filed → Projects").waitFor();
    await counted(phone.locator(".question"), 0);

    await button(desk, /^Ideas/).click();
    await link(phone, "Filed → Ideas").waitFor();
    await link(desk, "Chat").click();
    await button(desk, "All threads").click();
    await button(desk, "Rename A podcast").click();
    await desk.getByLabel("Name", { exact: true }).fill("Audio ideas");
    await desk.keyboard.press("Enter");
    await link(phone.locator(".tabs"), "Audio ideas").waitFor();

    await link(phone, "Filed → Ideas").tap();
    await desk.goto("/#/inbox");
    await link(desk, "A podcast").click();
    await button(phone, "Mark as done").tap();
    await desk.getByRole("checkbox", { checked: true }).waitFor();
    await button(desk, "Done").waitFor();

    desk.on("request", (request) => requests.push(request.url()));
    await button(phone, "Delete").tap();
    await button(phone.getByRole("dialog"), "Delete").tap();
    await desk.getByText("This item has been deleted").waitFor();
    await counted(rows(desk), 0);
    await desk.clock.runFor(40_000);
    assert.deepEqual(
      requests.filter((url) => /pending|api\/inbox\?/.test(url)),
      [],
      "nothing is polled",
    );
  });

  it("follow rows past the first page, also after being cut off", async (t) => {
    const { page, gateway } = await setUp(t, { start: startBehindDoor, expected: NETWORK_ERRORS });
    const items = [];
    for (let i = 0; i < 45; i++)
      items.push(await capture(gateway, `Chore ${i}`, { bucket: "Admin" }));
    await page.goto("/#/inbox?bucket=Admin");
    await rows(page).nth(39).scrollIntoViewIfNeeded();
    await counted(rows(page), 45);

    await patch(gateway, items[0], { title: "The very first" });
    await link(rows(page).last(), "The very first").waitFor();
    gateway.door.shut();
    await page.getByText("Offline.").waitFor();
    await patch(gateway, items[1], { bucket: "Ideas" });
    await gateway.request("DELETE", `/api/inbox/${items[2].id}`);
    await capture(gateway, "The newest", { bucket: "Admin" });
    gateway.door.open();
    await counted(rows(page), 44);
    await link(rows(page).first(), "The newest").waitFor();
    await eventually(
      async () => (await page.locator(".row-title").allTextContents()).slice(-2),
      ["Chore 3", "The very first"],
    );
  });

  it("read everything again when the feed's cursor is too old", async (t) => {
    const { page, gateway } = await setUp(t, { expected: /status of 410/ });
    await capture(gateway, "Ideas: a kite");
    await page.goto("/#/inbox");
    await counted(rows(page), 1);
    await gateway.request("DELETE", "/api/me?confirm=ana");
    await page.getByText("Your inbox is empty").waitFor();
    await capture(gateway, "Ideas: a poem");
    await link(page, "A poem").waitFor();
  });

  it("list every open question, past a hundred", async (t) => {
    const { page, gateway, model } = await setUp(t);
    model.classifier("Vague", unsure("Ideas", "Projects"));
    for (let i = 0; i < 5; i++)
      await gateway.request("POST", "/api/ask", { message: `Ship ${i}?` });
    for (let i = 0; i < 101; i++) await capture(gateway, `Vague ${i}`);
    await page.goto("/#/inbox");
    await link(page, "Inbox 106 open questions").waitFor();
    await button(page, "Show all 5 questions from agents").click();
    await link(page, "Ship 0?").waitFor();
  });

  it("keep each other's turns when a message has waited offline", async (t) => {
    const options = { start: startBehindDoor, expected: NETWORK_ERRORS };
    const { page, gateway, agent, run } = await talk(t, options);
    run.write("Found it").finish();
    await settled(page);
    gateway.door.shut();
    await say(page, "From the phone");
    const messages = [{ id: "desk", role: "user", content: "From the desk" }];
    const turn = gateway.stream("POST", "/api/agent/research/run", {
      threadId: page.url().split("/").at(-1),
      runId: "desk",
      messages,
    });
    (await agent.next()).write("Noted").finish();
    await turn;
    gateway.door.open();
    assert.deepEqual(
      (await agent.next()).input.messages.map(({ content }) => content),
      ["Look it up", "Found it", "From the desk", "Noted", "From the phone"],
    );
  });

  it("say so when an answer given offline loses to the other's", async (t) => {
    const { page, gateway, model } = await setUp(t, {
      start: startBehindDoor,
      expected: /net::ERR_|status of 409/,
    });
    model.classifier("podcast", unsure("Ideas", "Projects"));
    const { id } = await capture(gateway, "A podcast", { threadId: "t" });
    await page.goto("/#/chat/capture/t");
    await button(page, /^Ideas/).waitFor();
    gateway.door.shut();
    await button(page, /^Ideas/).click();
    await page.getByText("Waiting for a connection").waitFor();
    await gateway.stream("POST", "/api/ag-ui/respond", { inboxItemId: id, response: "People" });
    await link(page, "Runs").click();
    gateway.door.open();

    await page.getByText("1 message could not be sent.").waitFor();
    await button(page, "Review").click();
    await page
      .getByRole("alert")
      .filter({ hasText: /already answered.*People/ })
      .waitFor();
    await assertAccessible(page);
    assert.deepEqual(await gateway.inbox(), [["A podcast", "classified", "People"]]);
  });
});
