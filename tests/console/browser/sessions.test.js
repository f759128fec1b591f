import { describe, it } from "node:test";

import { SUITE } from "../../clients/support/gateway.js";
import { calls, held } from "../../clients/support/model.js";
import { remoteAgent } from "../support/agent.js";
import { brainstorms, filled, panels } from "../support/brainstorm.js";
import { assertAccessible, button, counted, link, say, timeline } from "../support/browser.js";
import { setUp } from "../support/suite.js";
import { capture } from "../support/talk.js";

const tasks = (page) => page.getByRole("complementary");

async function startPanel(t, replies, topic) {
  const started = await setUp(t);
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

  it("ticks the roles that it recommends", async (t) => {
    const { page } = await startPanel(t, {}, "A clinic");
    await page.getByText("How should this be analysed?").waitFor();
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
