// Saving a file from the gateway. A plain link could not carry the key.

import { send } from "./api.js";

const SAVE_MS = 60_000;

/** @type {(address: string, name: string) => Promise<void>} */
export async function download(address, name) {
  const bytes = await (await send("GET", address)).arrayBuffer();
  // With its own type, an HTML blob that was opened would run as this origin.
  const href = URL.createObjectURL(new Blob([bytes], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), SAVE_MS);
}
