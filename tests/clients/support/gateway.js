// The real binary, with a store and a scripted model of its own for each test.

import assert from "node:assert/strict";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";

import { parseRun } from "./events.js";
import { launch } from "./launch.js";
import { MODEL_KEY, Model } from "./model.js";

if (!process.env.AGUI_GATEWAY_BIN) {
  throw new Error("Set AGUI_GATEWAY_BIN to the path of a built agui-gateway binary.");
}
const BINARY = resolve(process.env.AGUI_GATEWAY_BIN);

export const KEY = "key-of-the-client-tests";
export const OTHER_KEY = "key-of-another-user";
export const AUTHORIZATION = { Authorization: `Bearer ${KEY}` };
/** Options for a suite, so that a stream which never ends fails instead of hanging. */
export const SUITE = { timeout: 120_000 };

/**
 * Starts both servers, and stops them when the test ends. `config` is extra TOML. The Orchestrator
 * asks the model unless it is told otherwise, so that there is an echo to filter.
 */
export async function start(t, { modelPath = "/v1", orchestrator = "model", config = "" } = {}) {
  const directory = await mkdtemp(join(tmpdir(), "agui-clients-"));
  const model = new Model();
  const gateway = new Gateway(directory);
  await model.start();
  t.after(async () => {
    await gateway.kill();
    await model.stop();
    await rm(directory, { recursive: true });
  });
  await writeFile(
    join(directory, "gateway.toml"),
    `keys = [{ user = "ana", key = "${KEY}" }, { user = "ben", key = "${OTHER_KEY}" }]
     model = { url = "${model.url}${modelPath}", name = "scripted", key = "${MODEL_KEY}" }
     speech = { url = "${model.url}/v1", name = "whisper-1", key = "${MODEL_KEY}" }
     capture.orchestrator = "${orchestrator}"
     ${config}`,
  );
  await gateway.start();
  return { gateway, model };
}

class Gateway {
  #directory;
  #process;

  constructor(directory) {
    this.#directory = directory;
  }

  async start() {
    const store = `sqlite:${join(this.#directory, "g.db")}`;
    const flags = ["--listen", "127.0.0.1:0", "--store", store, "--config", "gateway.toml"];
    // An empty environment, since an AGUI_* variable would beat the file.
    this.#process = launch(BINARY, flags, { cwd: this.#directory, env: {} });
    [, this.url] = await this.#process.announced(/^agui-gateway is listening on (http:\S+)$/);
  }

  async kill() {
    await this.#process?.kill();
  }

  async #send(method, path, json) {
    const headers = { ...AUTHORIZATION, "Content-Type": "application/json" };
    const response = await fetch(this.url + path, { method, headers, body: JSON.stringify(json) });
    const body = await response.text();
    assert.ok(response.ok, `${method} ${path}: ${response.status} ${body}`);
    return body;
  }

  async request(method, path, json) {
    const body = await this.#send(method, path, json);
    return body ? JSON.parse(body) : undefined;
  }

  /** The events of a whole run, with no client in between. */
  async stream(method, path, json) {
    return parseRun(await this.#send(method, path, json));
  }

  thread(name, threadId) {
    return this.request("GET", `/api/agent/${name}/threads/${threadId}`);
  }

  async pending() {
    return (await this.request("GET", "/api/pending")).items;
  }

  /** Each item as `[rawText, status]`, with its bucket too once it is filed. Newest first. */
  async inbox() {
    const { items } = await this.request("GET", "/api/inbox");
    return items.map(({ rawText, status, classificationMeta }) =>
      status === "classified" ? [rawText, status, classificationMeta.bucket] : [rawText, status],
    );
  }
}
