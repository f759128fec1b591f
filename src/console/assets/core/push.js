// This browser's Web Push subscription. It is one user's, so it goes when they do.

import { request, withQuery } from "./api.js";
import { forget, recall, remember } from "./storage.js";

/** Browsers offer it only on HTTPS, and an iPhone only to an app on its Home Screen. */
export const canPush = () => "serviceWorker" in navigator && "PushManager" in globalThis;

const registration = async () =>
  canPush() ? navigator.serviceWorker.getRegistration("/") : undefined;

/** Whether both the browser and the gateway hold the subscription. */
export async function isPushOn() {
  const subscription = await (await registration())?.pushManager.getSubscription();
  if (!subscription) return false;
  const { items } = await request("GET", "/api/push/subscriptions");
  return items.some((/** @type {{id: string}} */ { id }) => id === recall("device"));
}

export async function turnPushOn() {
  if ((await Notification.requestPermission()) !== "granted") {
    throw new Error(
      "Notifications are blocked for this site. Allow them in the browser’s settings.",
    );
  }
  const { publicKey } = await request("POST", "/api/push/key");
  // A browser has one subscription, and an old one may be bound to another key.
  await dropPush();
  const { pushManager } = await navigator.serviceWorker.ready;
  const subscription = await pushManager.subscribe({
    userVisibleOnly: true,
    applicationServerKey: publicKey,
  });
  const device = await request("POST", "/api/push/subscriptions", { body: subscription.toJSON() });
  remember("device", device.id);
}

export async function turnPushOff() {
  await request("DELETE", withQuery("/api/push/subscriptions", { id: recall("device") }));
  forget("device");
  await dropPush();
}

/** It needs no gateway, which drops a subscription that its push service no longer knows. */
export async function dropPush() {
  try {
    const worker = await registration();
    for (const notification of (await worker?.getNotifications()) ?? []) notification.close();
    await (await worker?.pushManager.getSubscription())?.unsubscribe();
  } catch {
    // A browser that forbids storage has no subscription, and must still let its user sign in.
  }
}
