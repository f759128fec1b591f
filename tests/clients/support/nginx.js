// A real nginx on loopback, and a client that shows each piece of a response as it comes.

import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { chmod, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import http from "node:http";
import https from "node:https";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";

import { AUTHORIZATION } from "./gateway.js";
import { freeAddress } from "./launch.js";

const COMPOSE = join(import.meta.dirname, "../../../deploy/compose/nginx.conf");

/** The Compose file's configuration, with other addresses and paths. `edits` are further pairs. */
export async function composeNginx(t, replicas, edits = []) {
  const original = await readFile(COMPOSE, "utf8");
  return startNginx(t, "https", (directory, address) =>
    [
      // First, since the directory may itself be under /tmp.
      [" /tmp/", ` ${directory}/`],
      ["/etc/nginx/tls", directory],
      ["/dev/stdout", `${directory}/access.log`],
      ["listen 8443", `listen ${address}`],
      ["172.29.83.11:8003", new URL(replicas[0].url).host],
      ["172.29.83.12:8003", new URL(replicas[1].url).host],
      ...edits,
    ].reduce((text, [from, to]) => {
      assert.ok(text.includes(from), `nginx.conf no longer has ${from}`);
      return text.replaceAll(from, to);
    }, original),
  );
}

/** A bare `proxy_pass`, with only what it takes to keep out of the system's folders. */
export function bareNginx(t, { url }, directives = "") {
  const kinds = ["client_body", "proxy", "fastcgi", "scgi", "uwsgi"];
  return startNginx(
    t,
    "http",
    (directory, address) => `
      pid ${directory}/nginx.pid;
      events {}
      http {
        access_log off;
        ${kinds.map((kind) => `${kind}_temp_path ${directory}/${kind};`).join(" ")}
        server { listen ${address}; location / { proxy_pass ${url}; ${directives} } }
      }`,
  );
}

async function startNginx(t, scheme, configure) {
  const directory = await mkdtemp(join(tmpdir(), "agui-nginx-"));
  // Under root, the workers run as another user.
  await chmod(directory, 0o755);
  const ca = scheme === "https" ? await selfSign(directory) : undefined;
  const address = await freeAddress();
  const file = join(directory, "nginx.conf");
  await writeFile(file, configure(directory, address));

  const child = spawn("nginx", ["-c", file, "-e", "stderr", "-g", "daemon off;"], {
    env: { PATH: `${process.env.PATH}:/usr/sbin` },
  });
  let log = "";
  let isOver = false;
  child.stderr.on("data", (chunk) => (log += chunk));
  const closed = once(child, "close")
    .catch((error) => (log += error.message))
    .then(() => (isOver = true));
  t.after(async () => {
    // SIGKILL would leave the workers behind.
    child.kill("SIGTERM");
    await closed;
    await rm(directory, { recursive: true });
  });
  // It writes this file once it listens.
  while (!existsSync(join(directory, "nginx.pid"))) {
    assert.ok(!isOver, `nginx did not start: ${log}`);
    await sleep(20);
  }
  return new Nginx(`${scheme}://${address}`, ca, join(directory, "access.log"));
}

async function selfSign(cwd) {
  const flags = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=test
    -addext subjectAltName=IP:127.0.0.1 -keyout privkey.pem -out fullchain.pem`;
  await promisify(execFile)("openssl", flags.split(/\s+/), { cwd });
  return readFile(join(cwd, "fullchain.pem"));
}

class Nginx {
  #accessLog;

  constructor(url, ca, accessLog) {
    this.url = url;
    this.ca = ca;
    this.#accessLog = accessLog;
  }

  /** A request that has been sent. It is a POST if it has `json`. */
  request(path, { json, headers, ...options } = {}) {
    const method = json ? "POST" : "GET";
    headers = { ...AUTHORIZATION, ...headers };
    return (this.ca ? https : http)
      .request(this.url, { path, method, headers, ca: this.ca, agent: false, ...options })
      .end(JSON.stringify(json));
  }

  /** Resolves once the headers have come. */
  async send(path, options) {
    const [response] = await once(this.request(path, options), "response");
    return new Reply(response);
  }

  /** The access log so far. */
  async entries() {
    const lines = (await readFile(this.#accessLog, "utf8")).split("\n").slice(0, -1);
    return lines.map((line) => JSON.parse(line));
  }

  /** The access log's newest line for a path, which nginx writes after the response has ended. */
  async logged(path) {
    for (;;) {
      const entry = (await this.entries()).findLast((line) => line.path === path);
      if (entry) return entry;
      await sleep(20);
    }
  }
}

class Reply {
  #chunks;
  #body = "";

  constructor(response) {
    this.status = response.statusCode;
    this.headers = response.headers;
    this.#chunks = response.setEncoding("utf8")[Symbol.asyncIterator]();
  }

  /** Reads until the body so far matches, or else to its end. Rejects if it is cut. */
  async read(pattern) {
    while (!pattern?.test(this.#body)) {
      const { done, value } = await this.#chunks.next();
      if (done) {
        assert.ok(!pattern, `it ended without ${pattern}: ${this.#body}`);
        break;
      }
      this.#body += value;
    }
    return this.#body;
  }
}
