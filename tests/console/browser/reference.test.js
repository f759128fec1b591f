import assert from "node:assert/strict";
import { join } from "node:path";
import { describe, it } from "node:test";

import { KEY, SUITE } from "../../clients/support/gateway.js";
import { unsure } from "../../clients/support/model.js";
import { button, counted, link, PHONE } from "../support/browser.js";
import { setUp } from "../support/suite.js";

const RECORDING = join(import.meta.dirname, "../../data/audio/errand.m4a");

/** Sends an operation's example as it stands, with a recording if it has a place for one. */
async function tryOut(page, operationId) {
  const operation = page.locator(`.opblock[id$="-${operationId}"]`);
  await operation.locator(".opblock-summary-control").click();
  await button(operation, "Try it out").click();
  await button(operation, "Execute").waitFor();
  for (const field of await operation.locator("input[type=file]").all()) {
    await field.setInputFiles(RECORDING);
  }
  const replied = page.waitForResponse((response) => response.url().includes("/api/"));
  await button(operation, "Execute").click();
  const response = await replied;
  assert.equal(response.status(), 200, await response.text());
  await operation.locator(".live-responses-table .response").getByText("200").first().waitFor();
  return response.json();
}

describe("the API reference", SUITE, () => {
  it("lists every operation, with no key and nothing from elsewhere", async (t) => {
    const { page, gateway, model } = await setUp(t, { key: null, colorScheme: "dark" });
    const origins = new Set();
    page.on("request", (request) => origins.add(new URL(request.url()).origin));
    const { paths } = await gateway.request("GET", "/openapi.json");
    await page.goto(`/docs?url=${model.url}/other.json&configUrl=${model.url}/config.json`);
    await counted(page.locator(".opblock"), Object.values(paths).flatMap(Object.keys).length);
    await page.locator("html.dark-mode").waitFor();
    assert.equal(await link(page, "Console").getAttribute("href"), "/");
    assert.deepEqual([...origins], [gateway.url]);
  });

  it("sends its examples with a key, which it does not keep, on a small phone", async (t) => {
    const viewport = { width: 360, height: 740 };
    const { page, gateway, model } = await setUp(t, { ...PHONE, viewport, key: null });
    model.addFixture({
      match: { toolName: "classify_and_file" },
      response: unsure("Admin", "Ideas"),
    });
    model.hears("Buy stamps");
    await page.goto("/docs");
    await button(page, "Authorize").click();
    await page.locator(".modal-ux").getByRole("textbox").fill(KEY);
    await button(page, "Apply credentials").click();
    await button(page, "Close").click();

    assert.equal((await tryOut(page, "capture_text")).question.threadId, "hobby");
    await tryOut(page, "respond");
    assert.deepEqual(await gateway.inbox(), [["pottery", "classified", "Ideas"]]);
    assert.equal((await tryOut(page, "voice_capture")).items[0].source, "voice");

    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), viewport.width);
    const kept = await page.context().storageState({ indexedDB: true });
    const keptByTab = await page.evaluate(() => ({ ...sessionStorage }));
    assert.ok(!JSON.stringify([kept, keptByTab]).includes(KEY));
  });
});
