import assert from "node:assert/strict";
import { describe, it } from "node:test";

import { SUITE } from "../../clients/support/gateway.js";
import { PHONE, assertAccessible, button, counted, say } from "../support/browser.js";
import { talk } from "../support/talk.js";

/** Has the agent ask with `responseSchema`, and resolves with what `fillIn` leads to. */
async function answered({ page, agent }, run, responseSchema, fillIn) {
  const message = `Question ${run.input.runId}`;
  run.ask({ message, responseSchema });
  await page.locator(".question").getByText(message).waitFor();
  await fillIn();
  const next = await agent.next();
  return [next, next.input.resume[0].payload];
}

describe("several questions at once", SUITE, () => {
  it("show each answer until the last, and wait for a run that is under way", async (t) => {
    const { page, agent, run } = await talk(t, { expected: /status of 409/ });
    const interrupts = ["City", "Day"].map((id) => ({
      id,
      reason: "input_required",
      message: `Which ${id}?`,
    }));
    run.finish({ type: "interrupt", interrupts });
    async function answer(question, text) {
      await page.getByRole("region", { name: question }).getByRole("textbox").fill(text);
      await page.keyboard.press("Enter");
    }
    await counted(page.locator(".question"), 2);
    await say(page, "What is free?");
    const chatting = await agent.next();
    await answer("Which City?", "Paris");
    await button(page, "Undo").waitFor();
    chatting.write("Monday is.").finish();
    await page.getByText("Goes with the other answers").waitFor();
    await page.reload();
    await page
      .locator(".said")
      .filter({ hasText: /Which City.*Paris/ })
      .waitFor();
    await answer("Which Day?", "Monday");
    assert.deepEqual(
      (await agent.next()).input.resume.map(({ payload }) => payload),
      ["Paris", "Monday"],
    );
  });
});

describe("a form", SUITE, () => {
  it("sends what its user sees, for schemas as Pydantic and Zod write them", async (t) => {
    const chat = await talk(t, PHONE);
    const { page } = chat;
    const send = () => button(page, "Send answer").click();
    const $defs = {
      Day: { title: "Day", type: "string", enum: ["mon", "tue", "wed"] },
      Invoice: {
        type: "object",
        required: ["company"],
        properties: {
          company: { type: "string" },
          paper: { type: "boolean", default: false },
          copies: { type: "integer", default: 1 },
        },
      },
      Guest: { type: "object", required: ["name"], properties: { name: { type: "string" } } },
    };
    const booking = {
      $defs,
      type: "object",
      required: ["kind", "code", "note"],
      properties: {
        kind: { const: "booking" },
        days: { type: "array", items: { $ref: "#/$defs/Day" }, default: ["tue"] },
        invoice: { anyOf: [{ $ref: "#/$defs/Invoice" }, { type: "null" }], default: null },
        size: {
          oneOf: [
            { const: 1, title: "Single" },
            { const: 2, title: "Double" },
          ],
          default: 2,
        },
        code: { type: "string", pattern: "^[A-Z]{3}" },
        note: { anyOf: [{ type: "string" }, { type: "null" }] },
        tags: { type: "array", items: { type: "string" } },
        guests: { type: "array", items: { $ref: "#/$defs/Guest" } },
      },
    };
    let [run, payload] = await answered(chat, chat.run, booking, async () => {
      await counted(page.getByPlaceholder("JSON"), 0);
      await page.getByLabel("Code").fill("ab");
      await send();
      await page.locator("input:invalid:focus").fill("ABC-1");
      await assertAccessible(page);
      await send();
    });
    assert.deepEqual(payload, {
      kind: "booking",
      days: ["tue"],
      size: 2,
      code: "ABC-1",
      note: null,
    });

    [run, payload] = await answered(chat, run, booking, async () => {
      await page.getByLabel("Code").fill("XYZ");
      await page.getByLabel("tue").uncheck();
      await page.getByLabel("Size").selectOption("Single");
      await page.getByLabel("Tags").fill("quiet\n\n high floor ");
      await button(page, "Add").click();
      await page.getByLabel("Name").fill("Zoë");
      await page.getByLabel("Paper").check();
      await send();
      await page.locator("input:invalid:focus").fill("Acme");
      await send();
    });
    const invoice = { company: "Acme", paper: true, copies: 1 };
    assert.deepEqual(payload, {
      kind: "booking",
      days: [],
      invoice,
      size: 1,
      code: "XYZ",
      note: null,
      tags: ["quiet", "high floor"],
      guests: [{ name: "Zoë" }],
    });

    const variant = (type, more) => ({
      type: "object",
      properties: { type: { const: type }, ...more },
    });
    const decision = {
      oneOf: [variant("approve"), variant("reject", { reason: { type: "string" } })],
    };
    [run, payload] = await answered(chat, run, decision, async () => {
      await page.getByRole("combobox").selectOption("reject");
      await page.getByLabel("Reason").fill("Too dear");
      await send();
    });
    assert.deepEqual(payload, { type: "reject", reason: "Too dear" });

    const letter = {
      type: ["object", "null"],
      properties: {
        body: { type: "string", default: "Hi Bob,\n\nThanks" },
        copies: {
          type: "object",
          default: { toMe: true },
          properties: { toMe: { type: "boolean" } },
        },
        party: {
          type: "object",
          required: ["guests"],
          properties: { guests: booking.properties.guests },
        },
      },
      $defs,
    };
    [run, payload] = await answered(chat, run, letter, async () => {
      await page.getByLabel("To me").uncheck();
      await send();
    });
    assert.deepEqual(payload, { body: "Hi Bob,\n\nThanks", copies: { toMe: false } });

    const consent = {
      required: ["terms", "place"],
      properties: {
        terms: { type: "boolean", const: true, title: "I accept" },
        smoker: { anyOf: [{ type: "boolean" }, { type: "null" }], default: null },
        version: { type: ["string", "integer"] },
        place: { type: "array", prefixItems: [{ type: "number" }, { type: "number" }] },
      },
    };
    [run, payload] = await answered(chat, run, consent, async () => {
      for (const [label, text] of Object.entries({
        Version: "1.10",
        "Place 1": "1",
        "Place 2": "2.5",
      }))
        await page.getByLabel(label).fill(text);
      await send();
      await page.locator("input:invalid:focus").check();
      await send();
    });
    assert.deepEqual(payload, { terms: true, version: "1.10", place: [1, 2.5] });

    [run, payload] = await answered(chat, run, { type: "boolean" }, () => say(page, "yes!"));
    assert.equal(payload, true);

    const speed = {
      oneOf: [
        { const: "eco", title: "Slowly" },
        { const: "exp", title: "By tomorrow" },
      ],
    };
    [, payload] = await answered(chat, run, speed, () =>
      button(page, "By tomorrow").press("Enter"),
    );
    assert.equal(payload, "exp");
  });
});
