// Starts the console: with the key if one is needed, and from memory if the gateway is away.

import { confirmUser, dropKey } from "./core/account.js";
import { connection, isTransient, send } from "./core/api.js";
import { catalog, loadCatalog } from "./core/catalog.js";
import { NEW_THREAD, drafts } from "./core/drafts.js";
import { changes } from "./core/feed.js";
import { delay, retrying, successive } from "./core/timing.js";
import { showShell } from "./shell/shell.js";
import { signInForm } from "./shell/sign-in.js";
import { fill, h } from "./ui/dom.js";
import { failed, loading } from "./ui/states.js";

/** How long a page that could open from memory waits for the gateway. */
const PATIENCE_MS = 1000;

const root = /** @type {HTMLElement} */ (document.getElementById("app"));
const nextSignal = successive();

async function start() {
  const signal = nextSignal();
  connection.refused.listen(askForKey, signal);
  const canRemember = connection.key !== undefined && catalog.agents.length > 0;
  fill(root, h("main", { class: "gate" }, loading(0)));
  try {
    if (connection.key === undefined && (await needsKey())) return askForKey();
    await (canRemember
      ? Promise.race([retrying(greet, isTransient, signal), delay(PATIENCE_MS)])
      : greet());
  } catch (error) {
    if (!signal.aborted) fill(root, h("main", { class: "gate" }, failed(error, start)));
    return;
  }
  if (signal.aborted) return;
  takeSharedText();
  showShell(root, signal);
  // A gateway that was away may be back with other agents or buckets.
  const shown = JSON.stringify(catalog);
  changes.resumed.listen(async () => {
    await greet().catch(() => {});
    if (!signal.aborted && JSON.stringify(catalog) !== shown) start();
  }, signal);
}

const greet = () => confirmUser().then(loadCatalog);

/** Finding out by being refused would work too, but browsers log that as an error. */
const needsKey = async () => (await send("GET", "/health")).headers.has("WWW-Authenticate");

function askForKey() {
  const wasRefused = Boolean(connection.key);
  nextSignal();
  dropKey();
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  fill(root, signInForm(wasRefused, start));
}

/** What another app shares waits in the composer, since any site could link to the same address. */
function takeSharedText() {
  const query = new URLSearchParams(location.search);
  const [title, text, url] = ["title", "text", "url"].map((name) => query.get(name)?.trim() ?? "");
  // Apps often put the title or the address in the text too.
  const shared = [!text.includes(title) && title, text, !text.includes(url) && url]
    .filter(Boolean)
    .join("\n");
  if (!shared) return;
  drafts.append(NEW_THREAD, shared);
  history.replaceState(null, "", "/");
}

/** The worker starts after the page has loaded, so it is told which files that took. */
async function keepForOffline() {
  await navigator.serviceWorker.register("/console/service-worker.js", { scope: "/" });
  const { active } = await navigator.serviceWorker.ready;
  active?.postMessage(performance.getEntriesByType("resource").map(({ name }) => name));
}

await start();
// Browsers offer workers only on HTTPS and localhost. Elsewhere the page needs the gateway to open.
keepForOffline().catch(() => {});
