import assert from "node:assert/strict";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { describe, it } from "node:test";

import { KEY, SUITE } from "../../clients/support/gateway.js";
import { launch } from "../../clients/support/launch.js";
import { PHONE, assertAccessible, button, link, say, settled, signIn } from "../support/browser.js";
import { setUp } from "../support/suite.js";

/** The gateway as a newcomer starts it, with no key and no model. It downloads no encoder. */
async function startBare(t) {
  const cwd = await mkdtemp(join(tmpdir(), "agui-console-"));
  const options = { cwd, env: { AGUI_ENCODER_ENABLED: "false" } };
  const server = launch(
    resolve(process.env.AGUI_GATEWAY_BIN),
    ["--listen", "127.0.0.1:0"],
    options,
  );
  t.after(() => server.kill().then(() => rm(cwd, { recursive: true })));
  const [url] = await server.announced(/http:\S+$/);
  return { gateway: { url } };
}

describe("getting in", SUITE, () => {
  it("needs no key and no model on a first start", async (t) => {
    const { page } = await setUp(t, { start: startBare, key: null });
    await page.goto("/");
    await page.getByRole("radio", { name: "Brainstorm" }).check();
    await page.getByText("This agent needs a model.").waitFor();
    await page.getByRole("radio", { name: "Capture" }).check();
    await say(page, "Renew the car insurance by Friday");
    await settled(page);
    await link(page, "Filed → Admin").waitFor();
  });

  it("asks for a key, remembers it, and forgets it on signing out", async (t) => {
    const { page } = await setUp(t, { ...PHONE, key: null, expected: /status of 401/ });
    let refusals = 0;
    page.on("response", (response) => (refusals += response.status() === 401));
    await page.goto("/#/inbox");
    await signIn(page, "not-the-key");
    await page.getByText("That key was not accepted.").waitFor();
    await assertAccessible(page);
    await signIn(page, KEY);
    await page.getByText("Your inbox is empty").waitFor();
    await page.reload();
    await page.getByText("Your inbox is empty").waitFor();

    await button(page, "Settings").tap();
    await assertAccessible(page);
    await button(page, "Sign out").tap();
    await page.getByLabel("API key").waitFor();
    assert.deepEqual(await page.evaluate(() => Object.keys(localStorage)), []);
    assert.equal(refusals, 1, "only the wrong key is refused");
  });

  it("asks again when the remembered key has been withdrawn", async (t) => {
    const { page } = await setUp(t, { key: "an-old-key", expected: /status of 401/ });
    await page.goto("/");
    await page.getByText("The saved key is no longer accepted.").waitFor();
  });
});
