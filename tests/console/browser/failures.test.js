import assert from "node:assert/strict";
import { describe, it } from "node:test";

import { SUITE } from "../../clients/support/gateway.js";
import { calls, files, unsure } from "../../clients/support/model.js";
import { brainstorms } from "../support/brainstorm.js";
import {
  assertAccessible,
  button,
  counted,
  keptOffline,
  link,
  rows,
  say,
  timeline,
} from "../support/browser.js";
import { NETWORK_ERRORS, startBehindDoor } from "../support/door.js";
import { setUp } from "../support/suite.js";
import { talk } from "../support/talk.js";

describe("a run that fails", SUITE, () => {
  it("says why in its thread for good, and is tried again", async (t) => {
    const { page, agent, run, otherDevice } = await talk(t);
    run.write("Half a").send("RUN_ERROR", { message: "The library is closed." });
    await link(page, "Runs 1 new failure").waitFor();
    await page.reload();
    const failure = page.getByRole("alert").filter({ hasText: "The library is closed." });
    await button(failure, "Try again").click();
    const again = await agent.next();
    assert.deepEqual(
      again.input.messages.map(({ content }) => content),
      ["Look it up"],
    );
    again.write("So far");
    await page.getByText("So far").waitFor();
    await counted(failure, 0);
    await button(page, "Stop").click();
    await page.getByText("Stopped ·").waitFor();
    await say(page, "Something else");
    (await agent.next()).write("Done").finish();
    await page.getByText("Done", { exact: true }).first().waitFor();

    const other = await otherDevice();
    await other.goto(page.url());
    await timeline(other).getByText("Done").waitFor();
    assert.match(
      await timeline(other).textContent(),
      /Look it up.*So far.*Stopped.*Something else.*Done$/s,
    );
    await link(other, "Inspect run").click();
    await other.getByRole("heading", { name: "Look it up" }).waitFor();
    await counted(other.getByText("Repaired"), 0);
    await other.getByRole("radio", { name: "Failed" }).check();
    await counted(rows(other), 1);
    await link(other, /Look it up.*The library is closed/).waitFor();
  });

  it("asks again with the form as it was filled in, and then shows the answer in words", async (t) => {
    const { page, agent, run } = await talk(t);
    const properties = { city: { type: "string" }, late_arrival: { type: "boolean" } };
    run.ask({ message: "Which booking?", responseSchema: { type: "object", properties } });
    await page.getByLabel("City").fill("Turin");
    agent.refuseNext(500);
    await button(page, "Send answer").click();
    await page.getByText("Your last answer ended in an error.").waitFor();
    await page.reload();
    assert.equal(await page.getByLabel("City").inputValue(), "Turin");
    await assertAccessible(page);
    await button(page, "Send answer").click();
    const next = await agent.next();
    assert.deepEqual(next.input.resume[0].payload, { city: "Turin", late_arrival: false });
    next.ask({ message: "Pay now?", responseSchema: { type: "boolean" } });
    await button(page, "No").click();
    (await agent.next()).write("Booked").finish();
    await timeline(page).getByText("Booked").waitFor();
    await page.reload();
    await timeline(page).getByText("Booked").waitFor();
    assert.deepEqual((await page.locator(".said").allTextContents()).slice(-2), [
      "Which booking?You: City: Turin\nLate arrival: No",
      "Pay now?You: No",
    ]);
  });

  it("asks a capture's question again when the model fails on a typed answer", async (t) => {
    const { page, model, gateway } = await setUp(t);
    const replies = [{ error: { message: "No." }, status: 400 }];
    model.classifier("for Sundays", () => replies.shift() ?? files("Projects", 0.8));
    model.classifier("Vague", unsure("Ideas", "Projects"));
    await page.goto("/");
    await say(page, "Vague one");
    const card = page.locator(".question");
    await card.getByRole("textbox").fill("A plan for Sundays");
    await button(card, "Answer").click();
    await card.getByText("Your last answer ended in an error.").waitFor();
    assert.equal(await card.getByRole("textbox").inputValue(), "A plan for Sundays");
    await button(card, "Answer").click();
    await link(page, "Filed → Projects").waitFor();
    assert.deepEqual(await gateway.inbox(), [["Vague one", "classified", "Projects"]]);
  });

  it("shows its cause on the Brainstorm screen, and then the section that is asked about", async (t) => {
    const { page, model } = await setUp(t);
    brainstorms(
      model,
      { error: { message: "No." }, status: 400 },
      calls(
        "ask_user",
        { question: "Is this section right?" },
        { content: "One valve for each bed." },
      ),
    );
    await page.goto("/#/chat?agent=brainstorm");
    await say(page, "A garden");
    await timeline(page).getByRole("alert").waitFor();
    await link(page, "Open session").click();
    await button(page.getByRole("alert").filter({ hasText: /model/ }), "Carry on").click();
    await page.getByText("Is this section right?").waitFor();
    await page.getByText("One valve for each bed.").waitFor();
  });
});

describe("a gateway that accepts connections and never replies", SUITE, () => {
  it("leaves the page able to open, and a capture plainly unsent", async (t) => {
    const options = { start: startBehindDoor, serviceWorkers: "allow", expected: NETWORK_ERRORS };
    const { page, gateway } = await setUp(t, options);
    await page.goto("/");
    await keptOffline(page);
    gateway.door.silence();
    await page.reload();
    await say(page, "Ideas: a kite");
    await page.getByText(/Sending…|Waiting for a connection/).waitFor();
    await page.getByText("Offline. 1 message will be sent").waitFor();
    gateway.door.open();
    await link(page, "Filed → Ideas").waitFor();
  });
});
