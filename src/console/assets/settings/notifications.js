// Where the user is told of questions and reminders: this device, an ntfy topic, and a daily digest.

import { explain, get, newId, request } from "../core/api.js";
import { timeZone } from "../core/days.js";
import { canPush, isPushOn, turnPushOff, turnPushOn } from "../core/push.js";
import { action, button, field } from "../ui/controls.js";
import { fill, h } from "../ui/dom.js";
import { failed, loading } from "../ui/states.js";
import { toast } from "../ui/toast.js";

/** @import {Profile} from "../core/types.js" */
/** @import {Child} from "../ui/dom.js" */

/** @param {AbortSignal} signal */
export function notificationSettings(signal) {
  const element = h("div", { class: "fields" }, loading(1));

  async function load() {
    try {
      const [profile, isOn] = await Promise.all([get("/api/me", signal), isPushOn()]);
      draw(profile, isOn);
    } catch (error) {
      fill(element, failed(error, load));
    }
  }

  /** @type {(profile: Profile, isOn: boolean) => void} */
  function draw(profile, isOn) {
    const { ntfyUrl, ntfyTopic, digestAt } = profile;
    const [zone, hasChannel] = [
      profile.timeZone ?? profile.defaultTimeZone,
      isOn || Boolean(ntfyUrl && ntfyTopic),
    ];
    /** Reminders go by the user's zone, so one who has none gets this device's. @param {object} change */
    const save = (change) =>
      request("PATCH", "/api/me", {
        body: { timeZone: profile.timeZone ?? timeZone(), ...change },
      });
    /** @type {(work: () => Promise<unknown>) => () => Promise<void>} */
    const thenLoad = (work) => async () => {
      const place = [...element.querySelectorAll("button, input")].findIndex(
        (one) => one === document.activeElement,
      );
      await work();
      await load();
      /** @type {HTMLElement | undefined} */ (
        element.querySelectorAll("button, input")[place]
      )?.focus();
    };

    const push = thenLoad(() => (isOn ? turnPushOff() : turnPushOn().then(() => save({}))));
    const cannot =
      "This browser offers them only on HTTPS, and an iPhone only once the app is on its Home Screen.";
    // Whoever knows a topic can answer what is sent to it, so its name is made here and not typed.
    const ntfy = thenLoad(() => save({ ntfyTopic: ntfyTopic ? null : `agui-${newId()}` }));
    const digest = thenLoad(() => save({ digestAt: digestAt ? null : "07:30" }));
    const time = h("input", { type: "time", value: digestAt, required: true });
    time.addEventListener(
      "change",
      () => time.value && save({ digestAt: time.value }).catch((error) => toast(explain(error))),
    );
    const test = () =>
      request("POST", "/api/notifications/test").then(() => toast("A test is on its way."));

    fill(
      element,
      toggle(
        "On this device",
        canPush() ? "Questions that wait for you, and reminders" : cannot,
        isOn,
        canPush() ? push : undefined,
      ),
      ntfyUrl &&
        toggle(
          "In the ntfy app",
          ntfyTopic
            ? [
                "Subscribe to ",
                h("code", {}, `${ntfyUrl.replace(/\/$/, "")}/${ntfyTopic}`),
                ", and keep that secret",
              ]
            : "With buttons that answer",
          Boolean(ntfyTopic),
          ntfy,
        ),
      (hasChannel || digestAt) &&
        toggle("Daily digest", "What is due, each morning", Boolean(digestAt), digest),
      digestAt && field("Digest time", time),
      hasChannel &&
        h(
          "div",
          { class: "actions" },
          button("Send a test", test, { icon: "bell" }),
          zone !== timeZone() &&
            button(
              "Use this time zone",
              thenLoad(() => save({ timeZone: timeZone() })),
            ),
        ),
      hasChannel && h("small", {}, `Reminders go by the time in ${zone}.`),
    );
  }

  load();
  return element;
}

/** @type {(label: string, help: Child | Child[], isOn: boolean, flip: (() => unknown) | undefined) => HTMLElement} */
const toggle = (label, help, isOn, flip) =>
  h(
    "div",
    { class: "setting" },
    h("p", {}, label, h("small", {}, help)),
    h("button", {
      type: "button",
      class: "switch",
      role: "switch",
      "aria-label": label,
      "aria-checked": String(isOn),
      disabled: !flip,
      onclick: flip && action(flip),
    }),
  );
