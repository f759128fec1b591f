// The Chat screen: a strip of tabs over one thread, or over the draft of a new one.

import { agentName } from "../core/catalog.js";
import { questions } from "../core/questions.js";
import { go, link } from "../core/router.js";
import { successive } from "../core/timing.js";
import { settingsButton } from "../settings/dialog.js";
import { closeTab, isSame, openTab, openTabs, tabsChanged, threadLink } from "../thread/tabs.js";
import { iconButton } from "../ui/controls.js";
import { fill, h, reconcile } from "../ui/dom.js";
import { agentIcon, icon } from "../ui/icons.js";
import { conversation } from "./conversation.js";
import { openHistory } from "./history.js";
import { landing } from "./landing.js";

/** @import {Screen} from "../core/router.js" */
/** @import {Tab} from "../thread/tabs.js" */

/**
 * @param {AbortSignal} signal
 * @returns {Screen}
 */
export function chatScreen(signal) {
  const strip = h("nav", { class: "tabs", "aria-label": "Threads" });
  const body = h("div", { class: "chat-body" });
  const bar = h(
    "header",
    { class: "title-bar" },
    h("h1", { class: "unseen" }, "Chat"),
    strip,
    iconButton("plus", "New thread", link(["chat"])),
    iconButton("clock", "All threads", () => openHistory(close)),
    settingsButton(),
  );
  const nextSignal = successive(signal);
  /** @type {Tab | undefined} */
  let active;

  /** @param {Tab} tab */
  function close(tab) {
    const index = openTabs().findIndex((other) => isSame(tab, other));
    closeTab(tab);
    if (!isSame(tab, active)) return drawTabs();
    const neighbour = openTabs()[Math.max(0, index - 1)];
    go(neighbour ? threadLink(neighbour) : link(["chat"]), { replace: true });
  }

  /** @param {Tab} tab */
  function tabRow(tab) {
    const title = tab.name ?? agentName(tab.agent);
    const isActive = isSame(tab, active);
    const asks = questions.on(tab).length > 0;
    const render = () =>
      h(
        "div",
        { class: "tab" },
        h(
          "a",
          { href: threadLink(tab), title, "aria-current": isActive && "page" },
          agentIcon(tab.agent),
          h("span", {}, title),
          asks && h("span", { class: "asks", role: "img", "aria-label": "Has an open question" }),
        ),
        iconButton("close", `Close ${title}`, () => close(tab)),
      );
    return { key: threadLink(tab), version: [title, isActive, asks], render };
  }

  function drawTabs() {
    const label = () =>
      h(
        "a",
        { href: link(["chat"]), "aria-current": "page" },
        icon("chat"),
        h("span", {}, "New thread"),
      );
    const draft = active
      ? []
      : [{ key: "draft", render: () => h("div", { class: "tab draft" }, label()) }];
    // Another window may have closed the one that this one shows.
    const tabs =
      !active || openTabs().some((tab) => isSame(tab, active))
        ? openTabs()
        : [...openTabs(), active];
    reconcile(strip, [...tabs.map(tabRow), ...draft]);
  }

  questions.changed.listen(drawTabs, signal);
  tabsChanged.listen(drawTabs, signal);
  return {
    element: h("div", { class: "chat" }, bar, body),
    show({ parts: [agent, id], query }) {
      if (active && isSame(active, { agent, id })) return;
      active = id ? { agent, id } : undefined;
      if (active) openTab(active);
      // Taking the next signal stops the old view's Brain before the new one is made.
      const life = nextSignal();
      const view = active ? conversation(active, life) : landing(query.agent, life);
      fill(body, view.element);
      drawTabs();
      strip
        .querySelector("[aria-current]")
        ?.parentElement?.scrollIntoView({ block: "nearest", inline: "nearest" });
      view.focus();
    },
  };
}
