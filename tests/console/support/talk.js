// Getting a conversation or a capture under way.

import { remoteAgent } from "./agent.js";
import { say } from "./browser.js";
import { setUp } from "./suite.js";

/** A thread with a remote agent whose first run has begun. */
export async function talk(t, options) {
  const agent = await remoteAgent(t);
  const started = await setUp(t, { config: agent.config, ...options });
  await started.page.goto("/");
  await started.page.getByRole("radio", { name: "research" }).check();
  await say(started.page, "Look it up");
  return { ...started, agent, run: await agent.next() };
}

/** Captures as another app would, and returns the item. */
export async function capture(gateway, text, more) {
  const { items } = await gateway.request("POST", "/api/capture", { text, stream: false, ...more });
  return items[0];
}
