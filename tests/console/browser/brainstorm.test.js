import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { describe, it } from "node:test";

import { SUITE } from "../../clients/support/gateway.js";
import { calls, files, held } from "../../clients/support/model.js";
import { remoteAgent } from "../support/agent.js";
import { brainstorms, filled, panels } from "../support/brainstorm.js";
import {
  PHONE,
  assertAccessible,
  button,
  counted,
  link,
  say,
  timeline,
} from "../support/browser.js";
import { setUp } from "../support/suite.js";

const PATH = "docs/plans/garden design.md";
const DESIGN =
  "# Garden design\n\n| Bed | Litres |\n|:--|--:|\n| Herbs | 2 |\n\n- [ ] Buy a valve at https://example.com/valves\n";

describe("brainstorming", SUITE, () => {
  it("grows an inbox item into a document, to read, export and hand off", async (t) => {
    const builder = await remoteAgent(t, "builder");
    const config = `${builder.config}\nbrainstorm = { handoff = "builder" }`;
    const { page, model, gateway } = await setUp(t, { config });
    model.classifier("garden", files("Ideas", 0.9));
    const options = [
      { label: "Rain barrel", description: "Free, but it runs dry" },
      { label: "Mains" },
    ];
    brainstorms(
      model,
      calls("search_inbox", { query: "garden" }),
      calls("ask_user", { question: "Where does the water come from?", options }),
      calls("write_file", { path: PATH, content: DESIGN }),
      { content: "It is written." },
    );
    await gateway.stream("POST", "/api/capture", { text: "A garden that waters itself" });
    await page.goto("/#/inbox");
    await link(page, "A title").click();
    await button(page, "Brainstorm").click();

    await button(page, /^Rain barrel/).waitFor();
    await timeline(page).getByText("Searched the inbox for garden").waitFor();
    assert.equal(await timeline(page).getByText("Where does the water come from?").count(), 1);
    await link(page, "Inbox 1 open question").click();
    await link(page, "Brainstorm asks").click();
    await button(page, /^Rain barrel/).waitFor();
    await assertAccessible(page);
    await button(page, /^Rain barrel/).click();
    await timeline(page).getByText("It is written.").waitFor();
    assert.deepEqual(await page.locator(".said").allTextContents(), [
      "You: A garden that waters itself",
      "You: Rain barrel",
    ]);

    await link(page.getByRole("complementary"), "Garden design").click();
    await page.getByRole("cell", { name: "Herbs" }).waitFor();
    await page.getByRole("checkbox", { name: "To do" }).waitFor();
    await link(page, "https://example.com/valves").waitFor();
    await assertAccessible(page);
    const [download] = await Promise.all([
      page.waitForEvent("download"),
      button(page, "Export").click(),
    ]);
    assert.ok((await readFile(await download.path())).includes(PATH));

    await button(page, "Hand off").click();
    await page.getByLabel("Title").fill("Build the garden");
    await button(page.getByRole("dialog"), "Hand off").click();
    const run = await builder.next();
    assert.match(run.input.messages[0].content, /^Build the garden\s+# Garden design/);
    await page.getByRole("heading", { name: "Build the garden" }).waitFor();
    run.write("On it").finish();
    await page.locator(".page-head").getByText("Finished").waitFor();
  });

  it("answers the panel, follows its tasks to the specs, and deletes the session", async (t) => {
    const { page, model } = await setUp(t, PHONE);
    const analysis = held(filled("write_analysis"));
    panels(model, { write_analysis: analysis.reply });
    await page.goto("/#/brainstorm");
    await link(page, "Start a brainstorm").tap();
    await page.getByRole("radio", { name: "Panel" }).check();
    await say(page, "A clinic's bookings");
    await button(page, /^The whole panel/).tap();
    await page.getByLabel("Billing").check();
    await button(page, "Send answer").tap();
    await page.getByText("3 questions").waitFor();
    await assertAccessible(page);

    await link(page, "New thread").tap();
    await page.getByRole("radio", { name: "Panel" }).check();
    await say(page, "A recipe scaler --yes");
    await link(page, "3 of 6 tasks").tap();
    await page.getByText("ux-expert: In progress").waitFor();
    await assertAccessible(page);
    analysis.release();
    await page.getByText("Synthesis: Completed").waitFor();
    await counted(page.locator(".tasks .tasks"), 0);
    await link(page, "F-001").tap();
    await page.getByText("It MUST hold the slot.").waitFor();

    await button(page, "Delete").tap();
    await button(page.getByRole("dialog"), "Delete").tap();
    await link(page.locator(".rows"), "A clinic's bookings").waitFor();
    await counted(page.locator(".row"), 1);
  });
});
