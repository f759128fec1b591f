import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { createECDH, randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";

import { KEY, SUITE } from "../../clients/support/gateway.js";
import { PHONE, assertAccessible, button, composer, signIn } from "../support/browser.js";
import { setUp } from "../support/suite.js";

/** Chromium's own subscription would call its maker's push service, so this one names the test's. */
function subscribeAt(json) {
  const subscription = {
    toJSON: () => json,
    unsubscribe: async () => sessionStorage.removeItem("subscribed"),
  };
  PushManager.prototype.getSubscription = async () =>
    sessionStorage.subscribed ? subscription : null;
  PushManager.prototype.subscribe = async ({ applicationServerKey }) => {
    sessionStorage.subscribed = applicationServerKey;
    return subscription;
  };
}

describe("the app on a phone", SUITE, () => {
  it("takes what another app shares into the composer", async (t) => {
    const { page, gateway } = await setUp(t, { ...PHONE, key: null });
    const { action, params } = (await gateway.request("GET", "/console/manifest.webmanifest"))
      .share_target;
    const shared = {
      [params.title]: "Old <maps>",
      [params.text]: "Look https://example.com/a?b=c",
      [params.url]: "https://example.com/a?b=c",
    };
    await page.goto(`${action}?${new URLSearchParams(shared)}`);
    await signIn(page, KEY);
    await composer(page).waitFor();
    await page.reload();
    assert.equal(await composer(page).inputValue(), "Old <maps>\nLook https://example.com/a?b=c");
    assert.deepEqual(await gateway.inbox(), []);
  });

  it("turns notifications on, tests them, and drops the subscription on signing out", async (t) => {
    const server = createServer((_, response) => response.writeHead(201).end());
    await once(server.listen(0, "127.0.0.1"), "listening");
    t.after(() => server.close().closeAllConnections());
    const origin = `http://127.0.0.1:${server.address().port}`;
    const config = `public_url = "https://notes.example.com"\nnotify = { ntfy_url = "${origin}/ntfy", push_origins = ["${origin}"] }`;
    const options = {
      ...PHONE,
      config,
      serviceWorkers: "allow",
      permissions: ["notifications"],
      timezoneId: "Europe/Lisbon",
    };
    const { page, gateway } = await setUp(t, options);
    const keys = {
      p256dh: createECDH("prime256v1").generateKeys("base64url"),
      auth: randomBytes(16).toString("base64url"),
    };
    await page.addInitScript(subscribeAt, { endpoint: `${origin}/push`, keys });
    await page.goto("/");
    await button(page, "Settings").tap();

    async function turnOn(name) {
      await page.getByRole("switch", { name }).tap();
      await page.getByRole("switch", { name, checked: true }).waitFor();
    }
    await turnOn("On this device");
    const pushed = once(server, "request");
    await button(page, "Send a test").tap();
    assert.equal((await pushed)[0].url, "/push");
    await turnOn("In the ntfy app");
    await turnOn("Daily digest");
    await assertAccessible(page);
    const { timeZone, ntfyTopic, digestAt } = await gateway.request("GET", "/api/me");
    assert.deepEqual([timeZone, digestAt], ["Europe/Lisbon", "07:30"]);
    await page.getByText(`${origin}/ntfy/${ntfyTopic}`).waitFor();

    await button(page, "Sign out").tap();
    await page.getByLabel("API key").waitFor();
    assert.equal(await page.evaluate(() => sessionStorage.subscribed), undefined);
  });
});
