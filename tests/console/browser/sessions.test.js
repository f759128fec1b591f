import { describe, it } from "node:test";

import { SUITE } from "../../clients/support/gateway.js";
import { calls, held } from "../../clients/support/model.js";
import { remoteAgent } from "../support/agent.js";
import { brainstorms, filled, panels } from "../support/brainstorm.js";
import {
  assertAccessible,
  button,
  counted,
  eventually,
  link,
  say,
  settled,
  timeline,
} from "../support/browser.js";
import { NETWORK_ERRORS, startBehindDoor } from "../support/door.js";
import { setUp } from "../support/suite.js";
import { capture } from "../support/talk.js";

const tasks = (page) => page.getByRole("complementary");

async function startPanel(t, replies, topic, config) {
  const started = await setUp(t, { config });
  panels(started.model, replies);
  await started.page.goto("/#/chat?agent=panel");
  await say(started.page, topic);
  return started;
}

describe("the panel", SUITE, () => {
  it("shows a failed task with its cause, which Try again mends", async (t) => {
    let works = false;
    const sketch_interface = () => (works ? filled("sketch_interface") : { content: "No." });
    const { page } = await startPanel(t, { sketch_interface }, "e-commerce --yes --ui-explore");
    await tasks(page).getByText("Tasks · 5 of 6 · 1 failed").waitFor();
    await tasks(page)
      .getByText(/no usable answer/)
      .waitFor();
    await assertAccessible(page);
    works = true;
    await button(tasks(page), "Try again").click();
    await tasks(page).getByText("Tasks · 6 of 6").waitFor();
    await link(tasks(page), "html-prototypes/1-calendar.html").waitFor();
  });

  it("has nothing in progress after Stop, and carries on", async (t) => {
    const analysis = held(filled("write_analysis"));
    const { page } = await startPanel(t, { write_analysis: analysis.reply }, "A clinic --yes");
    await tasks(page).getByText("ux-expert: In progress").waitFor();
    await button(page, "Stop").click();
    await tasks(page).getByText("Role analysis: Stopped").waitFor();
    await page.reload();
    await tasks(page).getByText("Role analysis: Stopped").waitFor();
    await counted(tasks(page).getByText("In progress"), 0);
    analysis.release();
    await button(timeline(page), "Carry on").click();
    await tasks(page).getByText("Synthesis: Completed").waitFor();
  });

  it("keeps its earlier lines in the chat through a restart", async (t) => {
    const config = "runs = { lease_seconds = 1 }";
    const { page, model, gateway } = await setUp(t, {
      config,
      start: startBehindDoor,
      expected: NETWORK_ERRORS,
    });
    const synthesis = held(filled("synthesise_feature"));
    panels(model, { synthesise_feature: synthesis.reply });
    await page.goto("/#/chat?agent=panel");
    await say(page, "A clinic --yes");
    await synthesis.asked;
    await gateway.kill();
    await page.getByText("Waiting for the gateway").waitFor();
    synthesis.release();
    await gateway.start();
    await settled(page);
    await counted(timeline(page).getByText("My analysis is written"), 3);
    await counted(link(timeline(page), "Wrote guidance-specification.md"), 1);
  });

  it("explains a question that is asked about, and asks it again", async (t) => {
    const { page, model } = await startPanel(t, {}, "e-commerce");
    const response = calls("explain_question", {
      is_answer: false,
      explanation: "It is how many roles take part.",
    });
    model.addFixture({ match: { toolName: "explain_question" }, response });
    await button(page, /^The whole panel/).waitFor();
    await say(page, "what does the second option mean?");
    await timeline(page).getByText("It is how many roles take part.").waitFor();
    await button(page, /^The whole panel/).waitFor();
  });

  it("says on the Brainstorm screen that its budget is spent, and carries on", async (t) => {
    const { page, gateway } = await startPanel(
      t,
      {},
      "A clinic --yes",
      "panel = { token_budget = 1 }",
    );
    await link(page, "Open session").click();
    await page.getByText("has spent its token budget").waitFor();
    await counted(button(page, "Hand off"), 0);
    await button(page, "Carry on").click();
    await eventually(
      async () => (await gateway.request("GET", "/api/runs?status=finished")).count,
      2,
    );
  });

  it("ticks the roles that it recommends", async (t) => {
    const { page } = await startPanel(t, {}, "A clinic");
    await page.getByText("How should this be analysed?").first().waitFor();
    await say(page, "1");
    await page.getByLabel("Billing").waitFor();
    await say(page, "ok");
    await page.getByText("3 questions").waitFor();
    await say(page, "ok");
    await page.getByText("The first 3 are recommended.").first().waitFor();
    await counted(page.getByRole("checkbox", { checked: true }), 3);
    await button(page, "Send answer").click();
    await timeline(page).getByText("You: ui-designer, product-manager, ux-expert").waitFor();
  });
});

describe("a handoff", SUITE, () => {
  it("shows its failure, is tried again, and stands against another device's", async (t) => {
    const builder = await remoteAgent(t, "builder");
    const config = `${builder.config}\nbrainstorm = { handoff = "builder" }`;
    const { page, model, gateway, otherDevice } = await setUp(t, {
      config,
      expected: /status of 409/,
    });
    const write = (path) => calls("write_file", { path, content: `# ${path}` });
    brainstorms(model, write("a.md"), write("b.md"), { content: "Written." });
    const item = await capture(gateway, "Ideas: a garden");
    await page.goto(`/#/inbox/${item.id}`);
    await button(page, "Brainstorm").click();
    await timeline(page).getByText("Written.").waitFor();
    await page.goto(`/#/inbox/${item.id}`);
    await link(page, /^Brainstorm ·/).click();
    const session = page.url();

    builder.refuseNext(500);
    await button(page, "Hand off").click();
    await button(page.getByRole("dialog"), "Hand off").click();
    await page.locator(".page-head").getByText("Failed").waitFor();
    await page.goto(session);
    await page.locator(".page-head").getByText("Handoff failed").waitFor();
    await link(page.getByRole("alert").filter({ hasText: "500" }), "Inspect run").waitFor();
    await assertAccessible(page);

    const other = await otherDevice();
    await other.goto(session);
    await button(other, "Hand off").click();
    await other.getByLabel("Document").selectOption("b.md");
    await button(page, "Try again").click();
    const run = await builder.next();
    await page.locator(".page-head").getByText("Handing off").waitFor();
    await button(other.getByRole("dialog"), "Hand off").click();
    await other.getByRole("dialog").getByRole("alert").filter({ hasText: "a.md" }).waitFor();
    run.write("Built").finish();
    await page.locator(".page-head").getByText("Handed off").waitFor();
  });
});
