// With SCREENSHOTS=FOLDER, a picture of each screen is kept there, in both themes.

import assert from "node:assert/strict";
import { describe, it } from "node:test";

import { remoteAgent } from "../support/agent.js";
import { PHONE, assertAccessible, button } from "../support/browser.js";
import { furnish, layoutFaults } from "../support/screens.js";
import { setUp } from "../support/suite.js";

const NARROW = { ...PHONE, viewport: { width: 360, height: 740 } };
const DEVICES = {
  phone: NARROW,
  large: { ...NARROW, fontSize: 32 },
  landscape: { ...PHONE, viewport: { width: 740, height: 360 } },
  desktop: {},
};

/** Unlike `goto`, it waits until the last screen is gone, which may have a button of the same name. */
const visit = (page, hash) =>
  page.evaluate(
    (hash) =>
      location.hash === hash ||
      new Promise((resolve) => {
        addEventListener("hashchange", () => resolve(), { once: true });
        location.hash = hash;
      }),
    hash,
  );

describe("every screen", { timeout: 600_000 }, () => {
  it("fits 360 px, twice the text size, landscape and 1440 px", async (t) => {
    const agent = await remoteAgent(t);
    const { gateway, model, otherDevice } = await setUp(t, { config: agent.config });
    const screens = await furnish(gateway, model, agent);
    const faults = [];

    for (const [device, { fontSize = 16, ...options }] of Object.entries(DEVICES)) {
      const page = await otherDevice({ ...options, permissions: ["microphone"] });
      const devTools = await page.context().newCDPSession(page);
      await devTools.send("Page.setFontSizes", { fontSizes: { standard: fontSize } });
      await page.goto("/");
      for (const [name, route, text, prepare] of screens) {
        await visit(page, `#/${route}`);
        await prepare?.(page);
        await page.getByText(text).filter({ visible: true }).last().waitFor();
        faults.push(...(await layoutFaults(page)).map((fault) => `${device} ${name}: ${fault}`));
        for (const colorScheme of process.env.SCREENSHOTS ? ["dark", "light"] : []) {
          await page.emulateMedia({ colorScheme });
          await page.screenshot({
            path: `${process.env.SCREENSHOTS}/${device}-${colorScheme}-${name}.png`,
          });
        }
        if (device === "phone")
          await assertAccessible(page).catch(({ actual }) => faults.push(name, ...actual));
        if (name === "inbox") assert.ok((await page.locator(".pager").boundingBox()).height > 280);
        if (name === "recording") await button(page, "Discard the recording").click();
      }
      await page.close();
    }
    assert.deepEqual(faults, []);
  });
});
