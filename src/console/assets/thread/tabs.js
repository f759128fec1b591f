// The threads that are open as tabs. Their names are the gateway's, remembered for opening offline.

import { withQuery } from "../core/api.js";
import { drafts } from "../core/drafts.js";
import { changes, read } from "../core/feed.js";
import { shorten } from "../core/format.js";
import { link } from "../core/router.js";
import { changedElsewhere, forget, recall, remember } from "../core/storage.js";
import { Topic } from "../core/topic.js";

/** @typedef {{agent: string, id: string, name?: string}} Tab */

const MAX_TABS = 12;
const NAME_CHARS = 80;

export const tabsChanged = new Topic();

/** @type {(a: Tab, b: Tab | undefined) => boolean} */
export const isSame = (a, b) => a.agent === b?.agent && a.id === b.id;

/** @param {Tab} tab */
export const threadLink = ({ agent, id }) => link(["chat", agent, id]);

/** @param {Tab} tab */
export const draftName = ({ agent, id }) => `${agent}/${id}`;

/** @returns {Tab[]} */
export const openTabs = () => recall("tabs") ?? [];

/** @param {Tab[]} tabs */
function keep(tabs) {
  if (JSON.stringify(tabs) === JSON.stringify(openTabs())) return;
  remember("tabs", tabs);
  tabsChanged.tell();
}

/** @type {(tab: Tab, name: string | null | undefined) => void} */
export function nameTab(tab, name) {
  if (name)
    keep(
      openTabs().map((one) =>
        isSame(tab, one) ? { ...one, name: shorten(name, NAME_CHARS) } : one,
      ),
    );
}

/** @param {Tab} tab Its name stands in until the gateway has given one. */
export function openTab({ agent, id, name }) {
  if (openTabs().some((tab) => isSame(tab, { agent, id }))) return;
  keep([...openTabs(), { agent, id, name: name && shorten(name, NAME_CHARS) }].slice(-MAX_TABS));
}

/** @param {Tab} tab */
export const closeTab = (tab) => keep(openTabs().filter((other) => !isSame(tab, other)));

/** @param {Tab} tab One that has been deleted. */
export function forgetThread(tab) {
  closeTab(tab);
  drafts.drop(draftName(tab));
}

/** @param {AbortSignal} signal */
export function followTabs(signal) {
  async function readNames() {
    if (openTabs().length === 0) return;
    const page = await read(withQuery("/api/threads", { limit: 50 }), signal).catch(
      () => undefined,
    );
    for (const { agentId: agent, id, name } of page?.threads ?? []) nameTab({ agent, id }, name);
  }
  changes.thread.listen(
    ({ agent, id, item }) => (item ? nameTab({ agent, id }, item.name) : closeTab({ agent, id })),
    signal,
  );
  changes.lost.listen(readNames, signal);
  changedElsewhere.listen((name) => name === "tabs" && tabsChanged.tell(), signal);
  // Version 0.1.0 kept names here, which the gateway now has.
  forget("titles");
  readNames();
}
