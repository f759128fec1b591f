// The frame around every screen: navigation, its badges, and the notice of what is unsent.

import { brainstormScreen } from "../brainstorm/screen.js";
import { chatScreen } from "../chat/screen.js";
import { catalog } from "../core/catalog.js";
import { followChanges } from "../core/feed.js";
import { count } from "../core/format.js";
import { followQuestions, questions } from "../core/questions.js";
import { currentRoute, go, link, routed } from "../core/router.js";
import { every, successive } from "../core/timing.js";
import { inboxScreen } from "../inbox/screen.js";
import { todayScreen } from "../inbox/today.js";
import { outboxNotice } from "../outbox/notice.js";
import { outbox } from "../outbox/outbox.js";
import { rescueAnswers } from "../question/drafts.js";
import { failures, followFailures } from "../runs/failures.js";
import { runsScreen } from "../runs/screen.js";
import { openSettings } from "../settings/dialog.js";
import { followTabs } from "../thread/tabs.js";
import { dot, refreshTimes } from "../ui/controls.js";
import { fill, h } from "../ui/dom.js";
import { icon } from "../ui/icons.js";

/** @import {Route, Screen} from "../core/router.js" */

const SCREENS = /** @type {const} */ ([
  { name: "chat", title: "Chat", icon: "chat", make: chatScreen },
  { name: "today", title: "Today", icon: "sun", make: todayScreen },
  { name: "inbox", title: "Inbox", icon: "inbox", make: inboxScreen },
  { name: "brainstorm", title: "Brainstorm", icon: "spark", make: brainstormScreen },
  { name: "runs", title: "Runs", icon: "runs", make: runsScreen },
]);

/**
 * @param {HTMLElement} root
 * @param {AbortSignal} signal
 */
export function showShell(root, signal) {
  const main = h("main", { tabindex: -1 });
  /** @type {Record<string, HTMLElement>} */
  const badges = {
    inbox: h("span", { class: "badge", role: "img", hidden: true }),
    runs: h("span", { class: "alarm", role: "img", hidden: true }),
  };
  const links = SCREENS.map(({ name, title, icon: symbol }) =>
    h(
      "a",
      { class: "nav-item", href: link([name]) },
      icon(symbol),
      h("span", { class: "nav-label" }, title),
      badges[name],
    ),
  );
  const nextSignal = successive(signal);
  /** @type {{name: string, screen: Screen} | undefined} */
  let current;

  /** @param {Route} route */
  function show(route) {
    const wanted = SCREENS.find(({ name }) => name === route.screen);
    if (!wanted) return go(link(["chat"]), { replace: true });
    if (current?.name !== wanted.name) {
      current = { name: wanted.name, screen: wanted.make(nextSignal()) };
      fill(main, current.screen.element);
    }
    // From another screen, Chat leads back to the thread that was open.
    if (wanted.name === "chat") links[0].href = link(["chat", ...route.parts]);
    links.forEach((anchor, i) => (anchor.ariaCurrent = SCREENS[i] === wanted ? "page" : null));
    document.title = `${wanted.title} · agui-gateway`;
    current.screen.show(route);
  }

  function drawBadges() {
    showCount(badges.inbox, questions.count, "open question", 99);
    showCount(badges.runs, failures.unseen, "new failure", 9);
  }

  const skip = h(
    "button",
    { type: "button", class: "skip button", onclick: () => main.focus() },
    "Skip to content",
  );
  fill(
    root,
    h(
      "div",
      { class: "shell" },
      navigation(skip, links),
      h("div", { class: "workspace" }, outboxNotice(signal), main),
    ),
  );
  routed.listen(show, signal);
  questions.changed.listen(drawBadges, signal);
  failures.changed.listen(drawBadges, signal);
  every(30_000, refreshTimes, signal);
  for (const follow of [followChanges, followQuestions, followTabs, followFailures, rescueAnswers])
    follow(signal);

  show(currentRoute());
  drawBadges();
  outbox.flush();
}

/** @type {(badge: HTMLElement, number: number, noun: string, most: number) => void} */
function showCount(badge, number, noun, most) {
  badge.hidden = number === 0;
  badge.textContent = number > most ? `${most}+` : String(number);
  badge.ariaLabel = count(number, noun);
}

/** @type {(skip: HTMLElement, links: HTMLElement[]) => HTMLElement} */
function navigation(skip, links) {
  const buckets = catalog.buckets.map(({ name, description }) =>
    h(
      "a",
      { class: "nav-item", href: link(["inbox"], { bucket: name }), title: description },
      dot(name),
      name,
    ),
  );
  return h(
    "nav",
    { class: "rail", "aria-label": "Main" },
    skip,
    h(
      "p",
      { class: "brand" },
      h("img", { src: "/console/icon.svg", alt: "", width: 28, height: 28 }),
      h("span", { class: "nav-label" }, "agui-gateway"),
    ),
    links,
    h("div", { class: "rail-buckets" }, h("p", { class: "eyebrow" }, "Buckets"), buckets),
    h(
      "a",
      { class: "nav-item wide-only", href: "/docs" },
      icon("book"),
      h("span", { class: "nav-label" }, "API reference"),
    ),
    h(
      "button",
      { type: "button", class: "nav-item wide-only", onclick: openSettings },
      icon("settings"),
      h("span", { class: "nav-label" }, "Settings"),
    ),
  );
}
