// A port in front of the gateway, at which a test can cut the browser off for real.

import { once } from "node:events";
import { connect, createServer } from "node:net";
import { pipeline } from "node:stream";

import { start } from "../../clients/support/gateway.js";

/** What Chromium logs when a connection is refused or cut. */
export const NETWORK_ERRORS = /net::ERR_/;

/** As `start`, but `gateway.pageUrl` leads through `gateway.door`. */
export async function startBehindDoor(t, options) {
  const started = await start(t, options);
  const sockets = new Set();
  let [isShut, isSilent] = [false, false];
  const server = createServer((socket) => {
    if (isShut) return socket.destroy();
    sockets.add(socket);
    if (isSilent) return socket.on("error", () => {});
    pipeline(socket, connect(new URL(started.gateway.url).port, "127.0.0.1"), socket, () =>
      sockets.delete(socket),
    );
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const door = {
    open() {
      if (isSilent) door.shut();
      [isShut, isSilent] = [false, false];
    },
    /** Accepts connections, and never replies. */
    silence() {
      door.shut();
      [isShut, isSilent] = [false, true];
    },
    shut() {
      isShut = true;
      for (const socket of sockets) socket.destroy();
    },
  };
  t.after(() => {
    door.shut();
    server.close();
  });
  Object.assign(started.gateway, { door, pageUrl: `http://127.0.0.1:${server.address().port}` });
  return started;
}
