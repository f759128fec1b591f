// Beginning a thread, and going to it.

import { go } from "../core/router.js";
import { postMessage } from "../outbox/letters.js";
import { openTab, threadLink } from "./tabs.js";

/** @import {Tab} from "./tabs.js" */

/** @param {Tab} tab */
export function showThread(tab) {
  openTab(tab);
  go(threadLink(tab));
}

/** @type {(tab: Tab, firstMessage: string) => void} */
export function openThread(tab, firstMessage) {
  postMessage(tab, firstMessage, { opensThread: true });
  showThread({ name: firstMessage, ...tab });
}
