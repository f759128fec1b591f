// An agent from tests/peers in a process of its own, with a scripted model.

import assert from "node:assert/strict";
import { once } from "node:events";
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { pipeline } from "node:stream";
import { after, before, beforeEach } from "node:test";

import { launch } from "./launch.js";
import { MODEL_KEY, Model } from "./model.js";
import { NO_TELEMETRY } from "./telemetry.js";

const PEERS = join(import.meta.dirname, "../../peers");

/** The peers in `frameworks` need a version of the protocol's package that Agent Framework refuses. */
function pythonFor(script) {
  const folder = dirname(script);
  const variable = folder === "frameworks" ? "AGUI_FRAMEWORKS_PYTHON" : "AGUI_PEERS_PYTHON";
  const requirements = join("tests/peers", folder, "requirements.txt");
  assert.ok(process.env[variable], `Set ${variable} to a Python that has ${requirements}.`);
  return resolve(process.env[variable]);
}

/** As `SUITE`, with time for a framework to load on a busy machine. */
export const PEER_SUITE = { timeout: 300_000 };

/** One peer for the whole of the calling suite, since a framework takes seconds to load. */
export function usePeer(script) {
  const peer = new Peer(script);
  before(() => peer.open());
  beforeEach(() => peer.clear());
  after(() => peer.close());
  return peer;
}

class Peer {
  model = new Model();
  #script;
  #directory;
  #process;
  // Holds one port throughout. A port that a restart let go of could be taken by another test.
  #door = createServer((socket) => {
    pipeline(socket, connect(this.#port, "127.0.0.1"), socket, () => {});
  });
  #port;

  constructor(script) {
    this.#script = script;
  }

  get #ledger() {
    return join(this.#directory, "ledger");
  }

  async open() {
    this.#directory = await mkdtemp(join(tmpdir(), "agui-peer-"));
    await this.model.start();
    await once(this.#door.listen(0, "127.0.0.1"), "listening");
    this.url = `http://127.0.0.1:${this.#door.address().port}/`;
    await this.restart();
  }

  /** SIGKILL, then a new process that remembers nothing. */
  async restart() {
    await this.#process?.kill();
    const env = {
      ...NO_TELEMETRY,
      OPENAI_BASE_URL: `${this.model.url}/v1`,
      OPENAI_API_KEY: MODEL_KEY,
      PEER_LEDGER: this.#ledger,
      PYTHONPATH: PEERS,
    };
    // -B keeps __pycache__ out of the checkout.
    const flags = ["-B", join(PEERS, this.#script)];
    this.#process = launch(pythonFor(this.#script), flags, { cwd: this.#directory, env });
    const [port] = await this.#process.announced(/^\d+$/);
    this.#port = Number(port);
  }

  async clear() {
    this.model.clearFixtures();
    this.model.clearRequests();
    await writeFile(this.#ledger, "");
  }

  /** One entry for each time that a tool with a side effect really ran. */
  async ledger() {
    return (await readFile(this.#ledger, "utf8")).split("\n").filter(Boolean);
  }

  async close() {
    await this.#process?.kill();
    this.#door.close();
    await this.model.stop();
    await rm(this.#directory, { recursive: true });
  }
}
