import assert from "node:assert/strict";
import { describe, it } from "node:test";

import { SUITE } from "../../clients/support/gateway.js";
import { files, held, unsure } from "../../clients/support/model.js";
import {
  PHONE,
  assertAccessible,
  button,
  counted,
  keptOffline,
  link,
  say,
  settled,
  thinking,
  timeline,
} from "../support/browser.js";
import { NETWORK_ERRORS, startBehindDoor } from "../support/door.js";
import { setUp } from "../support/suite.js";

describe("capturing", SUITE, () => {
  it("files a capture, and shows its steps and tool calls on the way", async (t) => {
    const { page, model, gateway } = await setUp(t);
    const verdict = held(files("Admin", 0.9));
    model.classifier("Buy milk", verdict.reply);
    await page.goto("/");
    await page.getByRole("heading", { name: "What’s on your mind?" }).waitFor();
    await assertAccessible(page);
    await page.keyboard.type("Buy milk");
    await page.keyboard.press("Enter");

    await thinking(page)
      .filter({ hasText: /Orchestrator.*Classifier.*\d+ s/ })
      .waitFor();
    await timeline(page).getByText("Handed to Classifier").waitFor();
    await assertAccessible(page);
    verdict.release();
    await settled(page);
    await counted(thinking(page), 0);
    await link(page, "Filed → Admin (0.90)").click();
    await page.getByRole("heading", { name: "A title" }).waitFor();
    assert.deepEqual(await gateway.inbox(), [["Buy milk", "classified", "Admin"]]);
  });

  it("asks about an unclear one, which a tap answers", async (t) => {
    const { page, model, gateway } = await setUp(t, PHONE);
    model.classifier("A podcast", unsure("Ideas", "Projects"));
    await page.goto("/");
    await say(page, "A podcast");

    await counted(page.locator(".bucket"), 4);
    assert.deepEqual(await page.locator(".bucket.likely").allTextContents(), [
      "Ideas45%",
      "Projects40%",
    ]);
    await counted(timeline(page).getByText("Does this belong in Ideas or Projects?"), 1);
    await link(page, "Inbox 1 open question").waitFor();
    await assertAccessible(page);
    await button(page, /^Projects/).tap();
    await link(page, "Filed → Projects (0.85)").waitFor();
    await page.locator(".badge").waitFor({ state: "hidden" });
    assert.deepEqual(await gateway.inbox(), [["A podcast", "classified", "Projects"]]);
  });

  it("keeps each question under its own capture, to be typed to or dismissed", async (t) => {
    const { page, model, gateway } = await setUp(t);
    model.classifier("for Sundays", files("Projects", 0.8));
    model.classifier("Vague", unsure("Ideas", "Projects"));
    await page.goto("/");
    for (const text of ["Vague one", "Vague two"]) await say(page, text);
    const cards = page.locator(".question");
    await counted(cards, 2);

    await cards.first().getByRole("textbox").fill("A plan for Sundays");
    await button(cards.first(), "Answer").click();
    await link(page, "Filed → Projects (0.80)").waitFor();
    assert.match(await timeline(page).textContent(), /Vague one.*for Sundays.*Filed.*Vague two/);
    await button(cards, "Dismiss").click();
    await timeline(page).getByText("kept in the inbox as unresolved").waitFor();
    assert.deepEqual(await gateway.inbox(), [
      ["Vague two", "unresolved"],
      ["Vague one", "classified", "Projects"],
    ]);
  });

  it("picks a capture up after a reload, and shows it once", async (t) => {
    const { page, model } = await setUp(t);
    const verdict = held(files("Admin", 0.9));
    model.classifier("Buy milk", verdict.reply);
    await page.goto("/");
    await say(page, "Buy milk");
    await verdict.asked;
    await page.reload();
    await thinking(page).waitFor();
    verdict.release();
    await settled(page);
    for (const text of ["Buy milk", "Handed to Classifier", "Filed → Admin"]) {
      assert.equal(await timeline(page).getByText(text).count(), 1, text);
    }
  });

  it("keeps a refused capture, with the reason", async (t) => {
    const { page, gateway } = await setUp(t, { expected: /status of 413/ });
    await page.goto("/");
    await say(page, "long ".repeat(14_000));
    await page.getByRole("alert").filter({ hasText: "Not sent." }).waitFor();
    await button(page, "Discard").click();
    await page.getByText("Nothing said yet").waitFor();
    assert.deepEqual(await gateway.inbox(), []);
  });
});

describe("without a connection", SUITE, () => {
  it("keeps captures through a reload, and sends each once and in order", async (t) => {
    const options = {
      ...PHONE,
      start: startBehindDoor,
      serviceWorkers: "allow",
      expected: NETWORK_ERRORS,
    };
    const { page, model, gateway } = await setUp(t, options);
    model.classifier("Buy", files("Admin", 0.9));
    await page.goto("/");
    await keptOffline(page);

    gateway.door.shut();
    for (const text of ["Buy milk", "Buy bread"]) await say(page, text);
    await page.reload();
    await counted(page.getByText("Waiting for a connection"), 2);
    await page.getByText("Offline. 2 messages will be sent").waitFor();
    await assertAccessible(page);
    assert.deepEqual(await gateway.inbox(), []);

    gateway.door.open();
    await page.evaluate(() => dispatchEvent(new Event("online")));
    await counted(link(page, "Filed → Admin (0.90)"), 2);
    await page.reload();
    await counted(link(page, "Filed → Admin (0.90)"), 2);
    assert.deepEqual(
      (await gateway.inbox()).map(([text]) => text),
      ["Buy bread", "Buy milk"],
    );
  });

  it("sends the same key again when the reply was lost, so the capture is filed once", async (t) => {
    const { page, model, gateway } = await setUp(t, { expected: NETWORK_ERRORS });
    model.classifier("Buy milk", files("Admin", 0.9));
    const keys = [];
    await page.route("**/api/agent/capture/run", async (route) => {
      if (keys.push(route.request().headers()["idempotency-key"]) > 1) return route.continue();
      await route.fetch();
      await route.abort("connectionreset");
    });
    await page.goto("/");
    await say(page, "Buy milk");
    await settled(page);
    assert.ok(keys[0]);
    assert.deepEqual(keys, [keys[0], keys[0]]);
    assert.equal(await link(page, "Filed → Admin").count(), 1);
    assert.deepEqual(await gateway.inbox(), [["Buy milk", "classified", "Admin"]]);
  });
});
