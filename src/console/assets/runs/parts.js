// What the list of runs and a run's page both show.

import { agentName } from "../core/catalog.js";
import { duration } from "../core/format.js";
import { tag } from "../ui/controls.js";

/** @import {Run} from "../core/types.js" */

const STATUSES = new Map([
  ["running", ["Running", "live"]],
  ["finished", ["Finished", "good"]],
  ["interrupted", ["Paused to ask", "ask"]],
  ["cancelled", ["Stopped"]],
  ["failed", ["Failed", "bad"]],
]);

/** @param {Run} run */
export function runTag({ status }) {
  const [label, tone] = STATUSES.get(status) ?? [status];
  return tag(label, tone);
}

/**
 * A recording has no words yet as its run begins.
 * @param {Run} run
 */
export const titleOf = ({ title, agent }) =>
  title ?? (agent === "capture" ? "A recording" : `${agentName(agent)} run`);

/** @param {Run} run */
export const timeTaken = ({ createdAt, finishedAt }) =>
  finishedAt ? duration(Date.parse(finishedAt) - Date.parse(createdAt)) : undefined;

/** @type {(run: Run, kind: "inputTokens" | "outputTokens") => number} */
export const tokens = ({ usage }, kind) =>
  usage.reduce((sum, spent) => sum + (spent[kind] ?? 0), 0);
