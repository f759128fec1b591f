// Reading an artifact. HTML is shown only inside a sandboxed frame.

import { path, send } from "../core/api.js";
import { download } from "../core/download.js";
import { pretty } from "../core/format.js";
import { code, iconButton } from "../ui/controls.js";
import { fill, h } from "../ui/dom.js";
import { markdown } from "../ui/markdown.js";
import { failed, loading } from "../ui/states.js";

/** @type {(sessionId: string, file: string, signal: AbortSignal) => {element: HTMLElement, load(): Promise<void>}} */
export function reader(sessionId, file, signal) {
  const segments = file.split("/");
  const address =
    path`/api/brainstorm/sessions/${sessionId}/artifacts/` +
    segments.map(encodeURIComponent).join("/");
  const save = iconButton("download", "Download", () =>
    download(address, segments[segments.length - 1]),
  );
  const content = h("div", { class: "sheet-content" }, loading());
  /** @type {string | undefined} */
  let shown;

  async function load() {
    try {
      const text = await (await send("GET", address, { signal })).text();
      if (text !== shown) fill(content, present(file, (shown = text)));
    } catch (error) {
      if (shown === undefined) fill(content, failed(error, load));
    }
  }

  load();
  const head = h("div", { class: "sheet-head" }, h("code", {}, file), save);
  return { element: h("section", { class: "sheet", "aria-label": file }, head, content), load };
}

/** @type {(file: string, text: string) => HTMLElement} */
function present(file, text) {
  if (/\.html?$/i.test(file)) return prototype(file, text);
  if (/\.(md|markdown)$/i.test(file)) return markdown(text);
  return code(/\.json$/i.test(file) ? pretty(text) : text);
}

/** @type {(file: string, html: string) => HTMLElement} */
function prototype(file, html) {
  const frame = h("iframe", {
    src: "/console/frame.html",
    sandbox: "allow-scripts",
    title: `Prototype ${file}`,
  });
  // A sandboxed frame has no origin to name. It is sent only once, before its own code can navigate.
  frame.addEventListener("load", () => frame.contentWindow?.postMessage({ html }, "*"), {
    once: true,
  });
  const source = h("details", {}, h("summary", {}, "Source"), code(html));
  return h("div", { class: "prototype" }, frame, source);
}
