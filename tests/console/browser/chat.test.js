import assert from "node:assert/strict";
import { describe, it } from "node:test";

import { SUITE } from "../../clients/support/gateway.js";
import {
  PHONE,
  assertAccessible,
  button,
  link,
  say,
  settled,
  thinking,
  timeline,
} from "../support/browser.js";
import { NETWORK_ERRORS, startBehindDoor } from "../support/door.js";
import { talk } from "../support/talk.js";

const replies = (page) => page.locator(".reply").allTextContents();

describe("a chat with a remote agent", SUITE, () => {
  it("shows the text once after a reload mid-run", async (t) => {
    const { page, run } = await talk(t);
    run.call("get_weather", { city: "Turin" }, "Sunny").write("The first half");
    await page.getByText("The first half").waitFor();
    await page.reload();
    await page.getByText("The first half").waitFor();
    await thinking(page).waitFor();
    run.write(", and the **rest**.").finish();
    await page.locator(".reply strong").waitFor();
    assert.deepEqual(
      (await replies(page)).map((text) => text.trim()),
      ["The first half, and the rest."],
    );
    for (const text of ["Look it up", "get_weather"]) {
      assert.equal(await timeline(page).getByText(text).count(), 1, text);
    }
  });

  it("shows the text once after a dropped connection", async (t) => {
    const { page, gateway, run } = await talk(t, {
      start: startBehindDoor,
      expected: NETWORK_ERRORS,
    });
    run.write("Before");
    await page.getByText("Before").waitFor();
    gateway.door.shut();
    run.write(", during");
    await page.getByText("Offline.").waitFor();
    gateway.door.open();
    await page.getByText("Before, during").waitFor();
    run.write(" and after.").finish();
    await settled(page);
    assert.deepEqual(await replies(page), ["Before, during and after."]);
  });

  it("stops a run, keeps what was said, and sends the history with the next message", async (t) => {
    const { page, agent, run } = await talk(t);
    run.write("So far");
    await page.getByText("So far").waitFor();
    await button(page, "Stop").click();
    await run.closed;
    await page.getByText("Stopped ·").waitFor();
    await say(page, "Go on");
    const next = await agent.next();
    assert.deepEqual(
      next.input.messages.map(({ content }) => content),
      ["Look it up", "So far", "Go on"],
    );
  });

  it("says why a run failed, and opens it on a timeline without step times", async (t) => {
    const { page, run } = await talk(t);
    run
      .send("STEP_STARTED", { stepName: "Fetch" })
      .send("RUN_ERROR", { message: "The library is closed." });
    await page.getByRole("alert").filter({ hasText: "The library is closed." }).waitFor();
    await link(page, "Inspect run").click();
    await page.locator(".waterfall li").filter({ hasText: "Fetch" }).waitFor();
    await page.locator(".events").getByText("RUN_ERROR").waitFor();
    await assertAccessible(page);
  });

  it("answers with a form built from the schema", async (t) => {
    const { page, agent, run } = await talk(t, PHONE);
    const properties = {
      city: { type: "string" },
      nights: { type: "integer", minimum: 1 },
      room: { $ref: "#/$defs/Room" },
      lateArrival: { type: "boolean" },
      extras: { type: "array", items: { enum: ["cot", "parking"] } },
      note: { anyOf: [{ type: "string" }, { type: "null" }] },
    };
    const $defs = { Room: { enum: ["single", "double"] } };
    run.ask({
      message: "Which booking?",
      responseSchema: { type: "object", properties, $defs, required: ["city", "nights"] },
    });
    await page.getByLabel("City").fill("Turin");
    await button(page, "Send answer").click();
    await page.locator("input[type=number]:invalid:focus").fill("2");
    await page.getByLabel("Room").selectOption("double");
    for (const label of ["Late arrival", "parking"]) await page.getByLabel(label).check();
    await assertAccessible(page);
    await button(page, "Send answer").click();
    const { input } = await agent.next();
    assert.deepEqual(input.resume[0].payload, {
      city: "Turin",
      nights: 2,
      room: "double",
      lateArrival: true,
      extras: ["parking"],
    });
  });

  it("answers a round of questions, then a yes or no, then by typing", async (t) => {
    const { page, agent, run } = await talk(t);
    const options = (...labels) =>
      labels.map((label) => ({ label, description: `About ${label}` }));
    const questions = [
      {
        question: "Who is it for?",
        header: "Users",
        multiSelect: false,
        options: options("Staff", "Guests"),
      },
      {
        question: "Where does it run?",
        header: "Platforms",
        multiSelect: true,
        options: options("Web", "Phone"),
      },
      { question: "What is left out?", header: "Non-goals", multiSelect: false, options: [] },
    ];
    run.ask({ message: "Three questions", metadata: { questions } });
    for (const label of ["Guests", "Web", "Phone"]) await page.getByLabel(label).check();
    await page.getByLabel("Non-goals").fill("Billing");
    await button(page, "Send answer").click();
    const second = await agent.next();
    assert.deepEqual(second.input.resume[0].payload, {
      Users: "Guests",
      Platforms: ["Web", "Phone"],
      "Non-goals": "Billing",
    });

    second.ask({ message: "Go ahead?", responseSchema: { type: "boolean" } });
    await button(page, "No").click();
    const third = await agent.next();
    assert.equal(third.input.resume[0].payload, false);

    third.ask({ message: "Why not?" });
    await page.getByPlaceholder("Type your answer…").waitFor();
    await say(page, "Too soon");
    assert.equal((await agent.next()).input.resume[0].payload, "Too soon");
  });

  it("shows LangGraph's own pause, after a reload too, and answers it in that way", async (t) => {
    const { page, agent, run } = await talk(t);
    const value = JSON.stringify({ message: "Pay Al?", responseSchema: { type: "boolean" } });
    run.send("CUSTOM", { name: "on_interrupt", value }).finish();
    await button(page, "Yes").waitFor();
    await page.reload();
    await timeline(page).getByText("Pay Al?").waitFor();
    await button(page, "Yes").click();
    const { input } = await agent.next();
    assert.deepEqual([input.forwardedProps.command.resume, input.resume], [true, undefined]);
  });

  it("keeps a draft for each tab, and reopens and deletes a thread from the list", async (t) => {
    const { page, gateway, run } = await talk(t);
    run.write("Found it").finish();
    await settled(page);
    const [message, tabs] = [page.getByRole("textbox", { name: "Message" }), page.locator(".tabs")];
    await message.fill("Half a thought");
    await link(page, "New thread").click();
    await page.locator(".landing").waitFor();
    assert.equal(await message.inputValue(), "");
    await button(tabs, "Close Look it up").click();

    await button(page, "All threads").click();
    const dialog = page.getByRole("dialog", { name: "Threads" });
    await dialog.getByRole("radio", { name: "research" }).check();
    await link(dialog, "Look it up").click();
    await timeline(page).getByText("Found it").waitFor();
    assert.equal(await message.inputValue(), "Half a thought");

    await button(page, "All threads").click();
    await button(dialog, "Delete Look it up").waitFor();
    await assertAccessible(page);
    await button(dialog, "Delete Look it up").click();
    await button(page, "Delete").click();
    await page.locator(".landing").waitFor();
    assert.equal((await gateway.request("GET", "/api/agent/research/threads")).count, 0);
  });
});
