// Shows notifications, and lets the console open with no connection. The network comes first,
// so it is never stale, and only the page's own files are kept: nothing from the API.

const worker = /** @type {ServiceWorkerGlobalScope} */ (/** @type {unknown} */ (self));
const CACHE = "console";
/** How long a gateway may take over the page before the kept one opens. */
const PATIENCE_MS = 2500;

/** Whether the last page came from the cache. Its files then do too, so all are of one version. */
let isFromCache = false;

/** @param {string} address */
function isOwn(address) {
  const { origin, pathname } = new URL(address, location.origin);
  const isAsset = pathname.startsWith("/console/") && pathname !== "/console/frame.html";
  return origin === location.origin && (pathname === "/" || isAsset);
}

/** @param {FetchEvent} event */
async function networkFirst(event) {
  const name = new URL(event.request.url).pathname;
  const [isPage, kept] = [name === "/", await caches.match(name)];
  if (kept && isFromCache && !isPage) return kept;

  const patience = new AbortController();
  const timer = setTimeout(() => isPage && kept && patience.abort(), PATIENCE_MS);
  // The page is asked for without its query, which may hold what another app has shared.
  const request = isPage ? new Request(name, { redirect: "manual" }) : event.request;
  const response = await fetch(request, { signal: patience.signal }).catch(() => Response.error());
  clearTimeout(timer);
  // A proxy answers 502 for a gateway that is down.
  const isAway = response.type === "error" || response.status >= 500;
  if (isPage) isFromCache = isAway;
  if (response.ok) {
    const copy = response.clone();
    event.waitUntil(caches.open(CACHE).then((cache) => cache.put(name, copy)));
  }
  return (isAway && kept) || response;
}

/** @param {string[]} addresses */
async function keep(addresses) {
  const cache = await caches.open(CACHE);
  // The page comes last, so that it is never kept without what it needs.
  for (const address of [...addresses.filter(isOwn), "/"]) {
    if (!(await cache.match(address))) await cache.add(address);
  }
}

/**
 * @typedef {{title: string, body: string}} Action `body` is what it posts to the message's `url`.
 * @typedef {{title: string, body: string, url: string, tag: string, actions: Action[]}} Push
 */

/** @param {Push} push */
function show(push) {
  const actions = push.actions.map(({ title }, place) => ({ title, action: String(place) }));
  const options = {
    body: push.body,
    tag: push.tag,
    icon: "/console/icon-192.png",
    actions,
    data: push,
  };
  return worker.registration.showNotification(push.title, options);
}

/**
 * A button whose answer was not taken opens the page, which says why.
 * @param {Push} push
 * @param {string} pressed
 */
async function act({ url, actions }, pressed) {
  const body = pressed && actions[Number(pressed)]?.body;
  const reply = body ? await fetch(url, { method: "POST", body }).catch(() => {}) : undefined;
  if (!reply?.ok) await worker.clients.openWindow(url);
}

worker.addEventListener("push", (event) => event.waitUntil(show(event.data?.json())));
worker.addEventListener("notificationclick", (event) => {
  event.notification.close();
  event.waitUntil(act(event.notification.data, event.action));
});
worker.addEventListener("install", () => worker.skipWaiting());
worker.addEventListener("message", (event) => event.waitUntil(keep(event.data).catch(() => {})));
worker.addEventListener("fetch", (event) => {
  if (event.request.method === "GET" && isOwn(event.request.url))
    event.respondWith(networkFirst(event));
});
