// The gateway's agents and buckets. They are remembered, so that the page can open offline.

import { get } from "./api.js";
import { words } from "./format.js";
import { recall, remember } from "./storage.js";

/** @import {Agent, Bucket} from "./types.js" */

const BUILT_IN = ["capture", "brainstorm", "panel"];
/** The agent of a question from `/api/ask`, which has no thread to open. */
export const SCRIPT = "$ask";

/** @type {{version: string, hears: boolean, agents: Agent[], buckets: Bucket[]}} */
export const catalog = { version: "", hears: false, agents: [], buckets: [], ...recall("catalog") };

/** @param {string} agent */
export const isBuiltIn = (agent) => BUILT_IN.includes(agent);

/** @param {string} agent */
export const keepsSession = (agent) => agent === "brainstorm" || agent === "panel";

/** @param {string} agent */
export function agentName(agent) {
  if (agent === SCRIPT) return "A script";
  return isBuiltIn(agent) ? words(agent) : agent;
}

/** @param {string} name */
export const isAvailable = (name) =>
  catalog.agents.some((agent) => agent.name === name && agent.available !== false);

export async function loadCatalog() {
  const [info, buckets] = await Promise.all([get("/api/info"), get("/api/buckets")]);
  const rank = (/** @type {Agent} */ { name }) => (isBuiltIn(name) ? BUILT_IN.indexOf(name) : 9);
  catalog.version = info.version;
  catalog.hears = info.audioFileTranscriptionEnabled;
  catalog.agents = Object.values(info.agents).sort((a, b) => rank(a) - rank(b));
  catalog.buckets = buckets.items;
  remember("catalog", catalog);
}
