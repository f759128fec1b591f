import assert from "node:assert/strict";
import { describe, it } from "node:test";

import { SUITE } from "../../clients/support/gateway.js";
import { classify, files, unsure } from "../../clients/support/model.js";
import { PHONE, assertAccessible, button, counted, link, rows } from "../support/browser.js";
import { setUp } from "../support/suite.js";

const capture = (gateway, text) => gateway.stream("POST", "/api/capture", { text });

describe("the inbox", SUITE, () => {
  it("pages through 200 items, each once and in order, and keeps its place", async (t) => {
    const { page, model, gateway } = await setUp(t, PHONE);
    model.classifier("Chore", files("Admin", 0.9));
    const texts = Array.from({ length: 200 }, (_, i) => `Chore ${i}`);
    for (const text of texts) await capture(gateway, text);
    await page.goto("/#/inbox");
    await counted(rows(page), 40);
    for (let shown = 40; shown < 200; shown += 40) {
      await rows(page)
        .nth(shown - 1)
        .scrollIntoViewIfNeeded();
      await counted(rows(page), shown + 40);
    }
    assert.deepEqual(await page.locator(".row-text").allTextContents(), texts.toReversed());

    await rows(page).last().scrollIntoViewIfNeeded();
    const place = await rows(page).last().boundingBox();
    await rows(page).last().tap();
    await button(page, "Back to the inbox").tap();
    assert.deepEqual(await rows(page).last().boundingBox(), place);
  });

  it("searches, filters, refiles and deletes", async (t) => {
    const { page, model, gateway } = await setUp(t);
    const items = { "Buy milk": "Admin", "Buy a kite": "Ideas", "A poem": "Ideas" };
    for (const [title, bucket] of Object.entries(items)) {
      model.classifier(title, classify({ bucket, confidence: 0.9, title }));
      await capture(gateway, title);
    }
    await page.goto("/#/inbox");
    await counted(rows(page), 3);
    await page.getByRole("searchbox").fill("BUY");
    await counted(rows(page), 2);
    await page.getByRole("radio", { name: "Ideas" }).check();
    await counted(rows(page), 1);
    await page.reload();
    await link(page, "Buy a kite").click();
    await button(page, /^Projects/).waitFor();
    await assertAccessible(page);

    await button(page, /^Projects/).click();
    await page.getByText("No matches").waitFor();
    await link(page, "Clear filters").click();
    await link(page, "Buy milk").click();
    await button(page, "Delete").click();
    await button(page.getByRole("dialog"), "Delete").click();
    await counted(rows(page), 2);
    assert.deepEqual(await gateway.inbox(), [
      ["A poem", "classified", "Ideas"],
      ["Buy a kite", "classified", "Projects"],
    ]);
  });

  it("counts open questions, and answers them from a row or from the item", async (t) => {
    const { page, model, gateway } = await setUp(t, PHONE);
    model.classifier("Vague", unsure("Ideas", "Projects"));
    for (const text of ["Vague one", "Vague two", "Vague three"]) await capture(gateway, text);
    await page.goto("/#/inbox?status=pending");
    await link(page, "Inbox 3 open questions").waitFor();
    await counted(rows(page), 3);
    await assertAccessible(page);

    await button(rows(page).first(), "File in Ideas").tap();
    await link(page, "Inbox 2 open questions").waitFor();
    await link(page, "Vague two").tap();
    await button(page.locator(".question"), "People").tap();
    await page.getByText("Questions and answers").waitFor();
    await button(page, "Back to the inbox").tap();
    await link(page, "Vague one").tap();
    await button(page, "Dismiss").tap();
    await page.locator(".badge").waitFor({ state: "hidden" });
    assert.deepEqual(await gateway.inbox(), [
      ["Vague three", "classified", "Ideas"],
      ["Vague two", "classified", "People"],
      ["Vague one", "unresolved"],
    ]);
  });

  it("has a loading, a failed and an empty state", async (t) => {
    const { page } = await setUp(t, { expected: /status of 503/ });
    let hold;
    const held = new Promise((resolve) => (hold = resolve));
    await page.route("**/api/inbox?*", hold, { times: 1 });
    await page.goto("/#/inbox");
    await page.getByRole("status", { name: "Loading" }).waitFor();
    await (
      await held
    ).fulfill({ status: 503, json: { code: "store_unavailable", detail: "The store is away." } });
    await page.getByRole("alert").filter({ hasText: "The store is away." }).waitFor();
    await button(page, "Try again").click();
    await page.getByText("Your inbox is empty").waitFor();
  });
});

describe("a run's page", SUITE, () => {
  it("shows step times, tokens and events", async (t) => {
    const { page, model, gateway } = await setUp(t, PHONE);
    model.classifier("milk", files("Admin", 0.9));
    const [{ inputTokens }] = (await capture(gateway, "Buy milk")).at(-1).usage;
    await page.goto("/#/runs");
    await link(page, "Finished").tap();
    await page.locator(".events").getByText("RUN_FINISHED").waitFor();
    assert.match(
      await page.locator(".waterfall").textContent(),
      /^Orchestrator[\d.]+ m?sClassifier[\d.]+ m?s$/,
    );
    assert.ok(
      (await page.locator(".figures").textContent()).includes(
        `Tokens in${inputTokens.toLocaleString("en-GB")}`,
      ),
    );
    await page.locator(".events").getByText("CLASSIFIED", { exact: true }).tap();
    await page.getByText('"bucket": "Admin"').waitFor();
    await assertAccessible(page);
  });
});
