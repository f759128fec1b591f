// Asking for the key, when the gateway has keys.

import { signIn } from "../core/account.js";
import { ApiError, explain } from "../core/api.js";
import { form, h } from "../ui/dom.js";

/**
 * @param {boolean} wasRefused Whether a remembered key has stopped working.
 * @param {() => void} done
 */
export function signInForm(wasRefused, done) {
  const input = h("input", { type: "password", required: true, autocomplete: "current-password" });
  const problem = h(
    "p",
    { class: "problem", role: "alert", hidden: !wasRefused },
    "The saved key is no longer accepted.",
  );

  async function check() {
    const key = input.value.trim();
    try {
      // A header cannot carry anything else.
      if (/[^ -~]/.test(key)) throw new ApiError(401, "unauthorized", "");
      await signIn(key);
      done();
    } catch (error) {
      const isWrong = error instanceof ApiError && error.status === 401;
      Object.assign(problem, {
        hidden: false,
        textContent: isWrong ? "That key was not accepted." : explain(error),
      });
      input.select();
    }
  }

  queueMicrotask(() => input.focus());
  return h(
    "main",
    { class: "gate" },
    form(
      { class: "gate-card" },
      check,
      h("img", { src: "/console/icon.svg", alt: "agui-gateway", width: 48, height: 48 }),
      h("h1", {}, "Enter your key"),
      h(
        "p",
        { class: "soft" },
        "Use one of the keys that this gateway was started with. It is kept in this browser until you sign out.",
      ),
      h("label", { class: "field" }, h("span", {}, "API key"), input),
      problem,
      h("button", { class: "button primary" }, "Continue"),
      h("a", { href: "/docs" }, "Read the API reference"),
    ),
  );
}
