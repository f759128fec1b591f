// A real ntfy server on loopback. With no configuration of its own it calls nobody.

import { once } from "node:events";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";

import { freeAddress, launch } from "./launch.js";

export async function startNtfy(t) {
  const directory = await mkdtemp(join(tmpdir(), "agui-ntfy-"));
  const [address, file] = [await freeAddress(), join(directory, "server.yml")];
  await writeFile(file, `listen-http: "${address}"`);
  const server = launch("ntfy", ["serve", "--config", file], { env: { PATH: process.env.PATH } });
  t.after(async () => {
    await server.kill();
    await rm(directory, { recursive: true });
  });
  const url = `http://${address}`;
  const answers = () =>
    fetch(`${url}/v1/health`).then(
      ({ ok }) => ok,
      () => false,
    );
  const failed = server.announced(/never/);
  while (!(await Promise.race([answers(), failed]))) await sleep(50);
  failed.catch(() => {});

  return {
    url,
    /** Waits for a topic's first message, as a phone would. */
    async firstMessage(topic) {
      const body = Readable.fromWeb((await fetch(`${url}/${topic}/json?since=all`)).body);
      for await (const line of createInterface(body)) {
        const message = JSON.parse(line);
        if (message.event !== "message") continue;
        await Promise.all([once(body, "close").catch(() => {}), body.destroy()]);
        return message;
      }
    },
  };
}

/** Does what an `http` action says. */
export function press({ actions }, name) {
  const { url, method, headers, body } = actions.find(({ label }) => label === name);
  return fetch(url, { method, headers, body });
}
