// A server's process, which says where it listens in its first line of output.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:net";
import { createInterface } from "node:readline";

export function launch(program, flags, options) {
  const child = spawn(program, flags, options);
  let log = "";
  child.stderr.on("data", (chunk) => (log += chunk));
  const closed = once(child, "close").catch((error) => (log += error.message));
  const firstLine = Promise.race([
    once(createInterface(child.stdout), "line"),
    closed.then(() => [""]),
  ]);

  return {
    /** Waits for the first line, and returns its match. */
    async announced(pattern) {
      const [line] = await firstLine;
      return pattern.exec(line) ?? assert.fail(`${program} did not start: ${line}${log}`);
    },

    /** SIGKILL, so that it has no chance to save anything. */
    async kill() {
      child.kill("SIGKILL");
      await closed;
    },
  };
}

/** For a server that cannot be asked to pick a port. */
export async function freeAddress() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return `127.0.0.1:${port}`;
}
