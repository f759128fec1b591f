// Settings: the theme, notifications, the user's data, and signing out.

import { signOut } from "../core/account.js";
import { connection } from "../core/api.js";
import { catalog } from "../core/catalog.js";
import { download } from "../core/download.js";
import { count, words } from "../core/format.js";
import { currentUser, recall, remember } from "../core/storage.js";
import { outbox } from "../outbox/outbox.js";
import { button, iconButton, linkButton, pills, section, tapButton } from "../ui/controls.js";
import { openDialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { notificationSettings } from "./notifications.js";

/** For a phone, whose navigation has no room for it. */
export function settingsButton() {
  const element = iconButton("settings", "Settings", openSettings);
  element.classList.add("narrow-only");
  return element;
}

export function openSettings() {
  const schemes = ["system", "light", "dark"].map((value) => ({ value, content: words(value) }));
  const theme = pills("Theme", schemes, (scheme) => {
    remember("scheme", scheme);
    dispatchEvent(new CustomEvent("scheme-chosen", { detail: scheme }));
  }).show(recall("scheme") ?? "system");
  theme.classList.add("segmented");
  openDialog("Settings", ({ signal }) => [
    section("Theme", theme),
    section("Notifications", notificationSettings(signal)),
    h(
      "div",
      { class: "actions" },
      button("Export the inbox", () => download("/api/inbox/export", "inbox.zip"), {
        icon: "download",
      }),
      linkButton("API reference", "/docs", { icon: "book" }),
    ),
    h(
      "div",
      { class: "account" },
      h(
        "small",
        {},
        connection.key && `Signed in as ${currentUser()} · `,
        `agui-gateway ${catalog.version}`,
      ),
      connection.key && button("Sign out", askToSignOut),
    ),
  ]);
}

function askToSignOut() {
  const waiting = outbox.letters().length;
  if (waiting === 0) return signOut();
  openDialog("Sign out?", () => [
    h(
      "p",
      { class: "soft" },
      `You have ${count(waiting, "unsent message")}. What you keep waits in this browser, and is shown and sent only when you sign in again.`,
    ),
    h(
      "div",
      { class: "actions end" },
      tapButton("Discard and sign out", () =>
        Promise.all(outbox.letters().map(outbox.discard)).then(signOut),
      ),
      button("Keep and sign out", signOut, { kind: "primary" }),
    ),
  ]);
}
