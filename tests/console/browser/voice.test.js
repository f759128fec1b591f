import assert from "node:assert/strict";
import { describe, it } from "node:test";

import { SUITE } from "../../clients/support/gateway.js";
import { files } from "../../clients/support/model.js";
import {
  PHONE,
  assertAccessible,
  button,
  counted,
  eventually,
  keptOffline,
  link,
  say,
  settled,
  timeline,
} from "../support/browser.js";
import { NETWORK_ERRORS, startBehindDoor } from "../support/door.js";
import { setUp } from "../support/suite.js";

const HEARING = { ...PHONE, permissions: ["microphone"] };

async function listening(t, options) {
  const started = await setUp(t, { ...HEARING, ...options });
  started.model.hears("Buy milk tomorrow");
  started.model.classifier("milk", files("Admin", 0.9));
  await started.page.goto("/");
  return started;
}

const reaches = (page, seconds) => page.locator(".recording").getByText(`0:0${seconds}`).waitFor();

async function record(page) {
  await button(page, "Record").tap();
  await reaches(page, 1);
  await button(page, "Send the recording").tap();
}

async function assertPlays(scope) {
  await button(scope, "Play").click();
  await eventually(
    () => scope.locator("audio").evaluate(({ currentTime }) => currentTime > 0.2),
    true,
  );
}

describe("a recording", SUITE, () => {
  it("is filed after two taps or a hold, and plays back", async (t) => {
    const { page, gateway } = await listening(t, { timezoneId: "Pacific/Kiritimati" });
    await record(page);
    await link(page, /Filed → Admin.*Tomorrow/).waitFor();
    await timeline(page).getByText("Buy milk tomorrow").waitFor();
    await assertPlays(timeline(page));
    await assertAccessible(page);

    await button(page, "Record").tap();
    await reaches(page, 2);
    await button(page, "Discard the recording").tap();
    await button(page, "Record").hover();
    await page.mouse.down();
    await reaches(page, 1);
    await page.mouse.up();
    await counted(link(page, "Filed → Admin"), 2);

    const { items } = await gateway.request("GET", "/api/inbox");
    assert.deepEqual(
      items.map(({ source, audio }) => [source, audio.seconds > 0.5]),
      [
        ["voice", true],
        ["voice", true],
      ],
    );
    await link(page, "Filed → Admin").last().tap();
    await assertPlays(page.locator(".detail"));
  });

  it("is not begun by the second half of a double tap, and can be had back once discarded", async (t) => {
    const { page, gateway } = await listening(t);
    await say(page, "Ideas: a kite");
    await settled(page);
    await button(page, "Record").tap();
    await reaches(page, 1);
    const { x, y } = await button(page, "Send the recording").boundingBox();
    const devTools = await page.context().newCDPSession(page);
    // The taps carry their own times, so a busy machine cannot part them.
    const tapAt = async (timestamp) => {
      for (const type of ["mousePressed", "mouseReleased"]) {
        await devTools.send("Input.dispatchMouseEvent", {
          type,
          timestamp,
          x: x + 20,
          y: y + 20,
          button: "left",
          clickCount: 1,
        });
      }
    };
    const now = Date.now() / 1000;
    await tapAt(now);
    await button(page, "Record").waitFor();
    await tapAt(now + 0.2);
    await link(page, "Filed → Admin").waitFor();

    await button(page, "Record").press("Enter");
    await reaches(page, 2);
    await button(page, "Discard the recording").tap();
    await button(page, "Undo").press("Enter");
    await counted(link(page, "Filed → Admin"), 2);
    assert.equal((await gateway.inbox()).length, 3);
  });

  it("waits offline through a reload, and is filed once, as of when it was made", async (t) => {
    const options = { start: startBehindDoor, serviceWorkers: "allow", expected: NETWORK_ERRORS };
    const { page, gateway } = await listening(t, options);
    await keptOffline(page);
    gateway.door.shut();
    await record(page);
    await page.getByText("Waiting for a connection").waitFor();
    await page.reload();
    await assertPlays(timeline(page));
    const backAt = new Date().toISOString();
    gateway.door.open();
    await link(page, "Filed → Admin").waitFor();
    const { items } = await gateway.request("GET", "/api/inbox");
    assert.deepEqual(
      items.map(({ rawText, capturedAt }) => [rawText, capturedAt < backAt]),
      [["Buy milk tomorrow", true]],
    );
    await eventually(
      () => page.evaluate(async () => (await (await caches.open("recordings")).keys()).length),
      0,
    );
  });

  it("is sent as far as it got when its page dies", async (t) => {
    const { page, gateway } = await listening(t);
    await button(page, "Record").tap();
    await reaches(page, 3);
    await page.reload();
    await eventually(() => gateway.inbox(), [["Buy milk tomorrow", "classified", "Admin"]]);
  });

  it("says why it was not transcribed, and is tried again", async (t) => {
    const { page, model, gateway } = await listening(t);
    model.prependFixture({
      match: { endpoint: "transcription" },
      response: { error: { message: "No." }, status: 400 },
    });
    await record(page);
    await link(page, "In the inbox as Unresolved").tap();
    model.hears("Buy milk");
    await button(page.getByRole("alert").filter({ hasText: "not transcribed" }), "Try again").tap();
    await page.getByText("Buy milk").filter({ visible: true }).first().waitFor();
    await eventually(() => gateway.inbox(), [["Buy milk", "classified", "Admin"]]);
  });

  it("says so when the microphone is blocked", async (t) => {
    const { page } = await listening(t, { permissions: [] });
    await button(page, "Record").tap();
    await page.getByText("The microphone is blocked for this site.").waitFor();
  });
});
