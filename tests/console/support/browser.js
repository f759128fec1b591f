// Chromium, and pages in it that fail their test if they log an error.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";

import axe from "axe-core";
import { chromium } from "playwright-core";

import { KEY } from "../../clients/support/gateway.js";

export const PHONE = { viewport: { width: 390, height: 844 }, hasTouch: true, isMobile: true };
export const DESKTOP = { viewport: { width: 1440, height: 900 } };
const PATIENCE_MS = 20_000;
const FAKE_MICROPHONE = [
  "--use-fake-device-for-media-stream",
  `--use-file-for-fake-audio-capture=${join(import.meta.dirname, "../../data/audio/errand.wav")}`,
];

export function launchBrowser() {
  const executablePath = ["chromium", "chromium-browser", "google-chrome"]
    .flatMap((name) => process.env.PATH.split(delimiter).map((folder) => join(folder, name)))
    .find(existsSync);
  assert.ok(executablePath, "Install Chromium, and put it on PATH.");
  const args = ["--disable-gpu", "--disable-quic", ...FAKE_MICROPHONE];
  return chromium.launch({ executablePath, args });
}

/**
 * A page in a profile of its own. `errors` collects what it logs, except what `expected` matches.
 * Motion is off unless asked for, which spares a busy machine the Brain's frames.
 */
export async function newPage(browser, gateway, { key = KEY, expected, ...options } = {}) {
  const origin = gateway.pageUrl ?? gateway.url;
  const localStorage = key ? [{ name: "agui.key", value: JSON.stringify(key) }] : [];
  const context = await browser.newContext({
    ...DESKTOP,
    baseURL: origin,
    locale: "en-GB",
    reducedMotion: "reduce",
    serviceWorkers: "block",
    storageState: { origins: [{ origin, localStorage }] },
    ...options,
  });
  context.setDefaultTimeout(PATIENCE_MS);
  const errors = [];
  context.on("weberror", (problem) => errors.push(problem.error().stack));
  context.on("console", (message) => {
    const text = `${message.text()} (${message.location().url})`;
    if (message.type() === "error" && !expected?.test(text)) errors.push(text);
  });
  return { page: await context.newPage(), errors };
}

export async function say(page, text) {
  await composer(page).fill(text);
  await page.getByRole("button", { name: "Send", exact: true }).click();
}

export async function signIn(page, key) {
  await page.getByLabel("API key").fill(key);
  await page.keyboard.press("Enter");
}

export const composer = (page) => page.getByRole("textbox", { name: "Message" });

export const rows = (page) => page.locator(".rows > li");

/** Waits until the service worker has kept the page. */
export const keptOffline = (page) =>
  page.evaluate(async () => {
    while (!(await caches.match("/"))) await new Promise(requestAnimationFrame);
  });

/** Waits until `read` gives `wanted`, for what no screen shows. */
export async function eventually(read, wanted) {
  const deadline = Date.now() + PATIENCE_MS;
  while (!isDeepStrictEqual(await read(), wanted) && Date.now() < deadline) await sleep(50);
  assert.deepEqual(await read(), wanted);
}

export const button = (scope, name) =>
  scope.getByRole("button", { name, exact: typeof name === "string" });

export const link = (scope, name) => scope.getByRole("link", { name });

export const timeline = (page) => page.getByRole("region", { name: "Conversation" });

export const thinking = (page) => page.locator('[data-slot="session-turn-thinking"]');

/** Waits until the run that the chat was following has ended. */
export const settled = (page) => link(timeline(page), "Inspect run").waitFor();

/** Waits until there are exactly `count` matches. */
export async function counted(locator, count) {
  // A view may be replaced between the two waits, so both must be seen to hold at once.
  do {
    if (count > 0) await locator.nth(count - 1).waitFor({ state: "attached" });
    await locator.nth(count).waitFor({ state: "detached" });
  } while ((await locator.count()) !== count);
}

/** Checks the page as it stands, in both themes, and that nothing makes it wider than its window. */
export async function assertAccessible(page) {
  if (!(await page.evaluate(() => "axe" in window))) await page.evaluate(axe.source);
  const findings = await page.evaluate(async () => {
    const root = document.documentElement;
    const before = root.dataset.colorScheme;
    const found = root.scrollWidth > root.clientWidth ? ["the page scrolls sideways"] : [];
    for (const [scheme, runOnly] of [["light"], ["dark", ["color-contrast"]]]) {
      root.dataset.colorScheme = scheme;
      const { violations } = await window.axe.run({
        runOnly,
        iframes: false,
        preload: false,
        resultTypes: ["violations"],
      });
      for (const { id, impact, nodes } of violations) {
        if (impact !== "serious" && impact !== "critical") continue;
        found.push(
          ...nodes.map(({ html, failureSummary }) => `${scheme} ${id}: ${html} ${failureSummary}`),
        );
      }
    }
    root.dataset.colorScheme = before;
    return found;
  });
  assert.deepEqual(findings, []);
}
