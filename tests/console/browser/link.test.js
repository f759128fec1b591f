// A question that reaches a browser with no console open: its page, and a push.

import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { SUITE } from "../../clients/support/gateway.js";
import { PHONE, assertAccessible, button, link } from "../support/browser.js";
import { setUp } from "../support/suite.js";

const MARKUP = "<img id=bad src=x onerror=bad()><script>bad()</script>";

describe("an answer link", SUITE, () => {
  it("is answered on a phone with no script, and sends no referrer", async (t) => {
    const { gateway, page } = await setUp(t, { ...PHONE, key: null, javaScriptEnabled: false });
    const properties = {
      seats: { type: "integer", title: "Seats" },
      meals: { type: "array", items: { enum: [MARKUP, 'Fish & "chips"'] } },
      note: { type: "string", title: "Note" },
    };
    const question = { message: MARKUP, responseSchema: { type: "object", properties } };
    const { answerUrl, questionId } = await gateway.request("POST", "/api/ask", question);
    const referrers = [];
    page.on("request", (request) => referrers.push(request.headers().referer || null));
    await page.goto(answerUrl);
    assert.equal(await page.getByRole("heading").textContent(), MARKUP);
    await page.getByLabel("Seats").fill("2");
    for (const box of await page.getByRole("checkbox").all()) await box.check();
    await page.getByLabel("Note").fill("Zoë\n{aisle}");
    await button(page, "Send").click();
    await page.getByRole("status").filter({ hasText: MARKUP }).waitFor();

    assert.deepEqual([await page.locator("#bad, script").count(), referrers], [0, [null, null]]);
    const { answer } = await gateway.request("GET", `/api/questions/${questionId}`);
    const meals = properties.meals.items.enum;
    assert.deepEqual(answer.payload, { seats: 2, meals, note: "Zoë\n{aisle}" });
  });

  it("is how the inbox opens a script's question", async (t) => {
    const { gateway, page } = await setUp(t, PHONE);
    await gateway.request("POST", "/api/ask", { message: `Ship ${"x".repeat(200)}?` });
    await page.goto("/#/inbox");
    await link(page, /A script asks/).click();
    await page.getByText("Answer in another way").click();
    await assertAccessible(page);
    await button(page, "Yes").click();
    await page.getByRole("status").filter({ hasText: "Yes" }).waitFor();
    assert.deepEqual(await gateway.pending(), []);
  });
});

describe("the service worker", SUITE, () => {
  it("shows a push, and a button of it answers", async (t) => {
    const options = { serviceWorkers: "allow", permissions: ["notifications"] };
    const { gateway, page } = await setUp(t, options);
    const { answerUrl, questionId } = await gateway.request("POST", "/api/ask", {
      message: "Ship?",
    });
    const started = page.context().waitForEvent("serviceworker");
    await page.goto("/");
    const worker = await started;
    await page.evaluate(() => navigator.serviceWorker.ready);

    const actions = ["yes", "no"].map((title) => ({
      title,
      body: JSON.stringify({ response: title }),
    }));
    const data = JSON.stringify({
      title: "Asks",
      body: "Ship?",
      url: answerUrl,
      tag: "t",
      actions,
    });
    const devTools = await page.context().newCDPSession(page);
    const message = { origin: gateway.url, registrationId: "0", data };
    await devTools.send("ServiceWorker.enable");
    const pressSecond = async () => {
      const [notification] = await globalThis.registration.getNotifications();
      if (!notification) return false;
      const { action } = notification.actions[1];
      const click = new globalThis.NotificationEvent("notificationclick", { notification, action });
      // Only the browser's own events can be waited on.
      return dispatchEvent(Object.assign(click, { waitUntil() {} }));
    };
    // A busy browser can lose the push. A copy has the same tag, and so replaces the first.
    do {
      await devTools.send("ServiceWorker.deliverPushMessage", message);
      await sleep(500);
    } while (!(await worker.evaluate(pressSecond)));
    const { answer } = await gateway.request("GET", `/api/questions/${questionId}?wait=60`);
    assert.equal(answer.payload, "no");
  });
});
