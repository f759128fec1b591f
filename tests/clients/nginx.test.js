// The gateway behind a real nginx: with the Compose file's configuration, and with none.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { connect } from "node:http2";
import { describe, it } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { assertFiled, assertParked, custom, parseRun } from "./support/events.js";
import { AUTHORIZATION, SUITE, start } from "./support/gateway.js";
import { files, held, unsure } from "./support/model.js";
import { bareNginx, composeNginx } from "./support/nginx.js";
import { startReplicas } from "./support/replicas.js";

const CAPTURE = "Renew the passport";
const CLASSIFIER_STARTED = /"stepName":"Classifier"/;
const SHORT_IDLE_TIME = [["proxy_read_timeout 60s", "proxy_read_timeout 2s"]];

async function deploy(t, { config, edits } = {}) {
  const { replicas, model } = await startReplicas(t, config);
  return { replicas, model, nginx: await composeNginx(t, replicas, edits) };
}

/** nginx before two servers that record what reaches them, which a gateway does not show. */
async function deployRecorders(t, respond) {
  const seen = [];
  const recorder = async () => {
    const server = createServer((request, response) => {
      seen.push(request);
      respond(request, response);
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    t.after(() => server.close().closeAllConnections());
    return { server, url: `http://127.0.0.1:${server.address().port}` };
  };
  const recorders = [await recorder(), await recorder()];
  return { seen, recorders, nginx: await composeNginx(t, recorders) };
}

const capture = (nginx) => nginx.send("/api/capture", { json: { text: CAPTURE } });

/** Holds back the Classifier's reply, and returns what lets it go. */
function holdClassifier(model) {
  const { reply, release } = held(files("Admin", 0.9));
  model.classifier(CAPTURE, reply);
  return release;
}

/** The run cannot end until its first events have arrived, so buffering cannot pass. */
async function assertStreams(nginx, model) {
  const release = holdClassifier(model);
  const reply = await capture(nginx);
  assert.doesNotMatch(await reply.read(CLASSIFIER_STARTED), /RUN_FINISHED/);
  release();
  assertFiled(parseRun(await reply.read()), "Admin", 0.9);
}

describe("the Compose file's nginx", SUITE, () => {
  it("passes on each event as it comes", async (t) => {
    const { nginx, model } = await deploy(t);
    await assertStreams(nginx, model);
  });

  it("keeps a quiet stream open past its idle time, given heartbeats", async (t) => {
    const config = "runs.heartbeat_seconds = 0.25";
    const { nginx, model } = await deploy(t, { config, edits: SHORT_IDLE_TIME });
    const release = holdClassifier(model);
    const reply = await capture(nginx);

    // Twice the idle time.
    await reply.read(/(:.*\n\n){16}/);
    release();

    assertFiled(parseRun(await reply.read()), "Admin", 0.9);
  });

  it("cuts that stream without them, and the client can rejoin", async (t) => {
    const { nginx, model } = await deploy(t, { edits: SHORT_IDLE_TIME });
    const release = holdClassifier(model);
    const reply = await capture(nginx);

    await assert.rejects(reply.read(), { code: "ECONNRESET" });
    const rejoined = await nginx.send(reply.headers.location);
    release();

    assertFiled(parseRun(await rejoined.read()), "Admin", 0.9);
  });

  it("takes an answer when the replica that asked is dead", async (t) => {
    const { nginx, model, replicas } = await deploy(t);
    const [asker, survivor] = replicas.map(({ url }) => new URL(url).host);
    model.classifier(CAPTURE, unsure("Admin", "Projects"));
    const parked = parseRun(await (await capture(nginx)).read());
    assertParked(parked);
    assert.equal((await nginx.logged("/api/capture")).replicas, asker);
    // Uses up the survivor's turn, so that the answer is offered to the dead replica first.
    await (await nginx.send("/health")).read();

    await replicas[0].kill();
    const json = { thread_id: custom(parked, "HITL_REQUIRED").threadId, response: "Projects" };
    const reply = await nginx.send("/api/ag-ui/respond", { json });

    assertFiled(parseRun(await reply.read()), "Projects", 0.85);
    assert.equal((await nginx.logged("/api/ag-ui/respond")).replicas, `${asker}, ${survivor}`);
  });

  it("speaks TLS 1.2, TLS 1.3 and HTTP/2, and no plain HTTP", async (t) => {
    const { nginx } = await deploy(t);

    for (const version of ["TLSv1.2", "TLSv1.3"]) {
      const reply = await nginx.send("/ready", { minVersion: version, maxVersion: version });
      assert.equal(reply.status, 200, await reply.read());
    }
    const session = connect(nginx.url, { ca: nginx.ca });
    const [headers] = await once(session.request({ ":path": "/ready" }), "response");
    session.destroy();
    assert.equal(headers[":status"], 200);
    assert.equal((await fetch(`${nginx.url.replace("https", "http")}/ready`)).status, 400);
  });

  it("hides the metrics, even from a key that may read them", async (t) => {
    const { nginx, replicas } = await deploy(t);

    for (const path of ["/metrics", "/metrics/", "//metrics"]) {
      assert.equal((await fetch(replicas[0].url + path, { headers: AUTHORIZATION })).status, 200);
      assert.equal((await nginx.send(path)).status, 404, path);
    }
  });

  it("logs the gateway's request id, and no search", async (t) => {
    const { nginx } = await deploy(t);

    const reply = await nginx.send("/api/inbox?q=passport");
    await reply.read();

    const entry = await nginx.logged("/api/inbox");
    assert.equal(entry.request_id, reply.headers["x-request-id"]);
    assert.doesNotMatch(JSON.stringify(entry), /passport/);
  });

  it("keeps an answer link out of its log", async (t) => {
    const { nginx } = await deploy(t);

    const reply = await nginx.send("/answer/secret-token");
    await reply.read();
    await (await nginx.send("/api/inbox")).read();
    await nginx.logged("/api/inbox");

    assert.ok(reply.headers["x-request-id"], "it did not reach the gateway");
    assert.doesNotMatch(JSON.stringify(await nginx.entries()), /secret-token/);
  });

  it("takes a body up to the gateway's limit, and refuses a larger one as it would", async (t) => {
    const { nginx, model } = await deploy(t);
    model.classifier(CAPTURE, files("Admin", 0.9));
    const padded = (bytes) => ({ json: { text: CAPTURE, padding: "x".repeat(bytes) } });

    const taken = await nginx.send("/api/capture", padded(4 * 2 ** 20 - 100));
    const refused = await nginx.send("/api/capture", padded(4 * 2 ** 20));

    assertFiled(parseRun(await taken.read()), "Admin", 0.9);
    assert.equal(refused.status, 413);
    assert.equal(JSON.parse(await refused.read()).code, "body_too_large");
  });

  for (const [method, json, tries] of [
    ["POST", { text: CAPTURE }, 1],
    ["GET", undefined, 2],
  ]) {
    it(`sends a ${method} whose connection is lost to ${tries} of the replicas`, async (t) => {
      const { nginx, seen } = await deployRecorders(t, (request) => request.socket.destroy());

      assert.equal((await nginx.send("/api/capture", { json })).status, 502);

      assert.equal(seen.length, tries);
    });
  }

  it("passes on a WebSocket's handshake, with the Host that matches its Origin", async (t) => {
    const { nginx, recorders } = await deployRecorders(t, (_, response) => response.end());
    const upgraded = once(recorders[0].server, "upgrade");
    const headers = { Connection: "Upgrade", Upgrade: "websocket", Origin: nginx.url };

    const accepted = once(nginx.request("/ws/events", { headers }), "upgrade");
    const [request, far] = await upgraded;
    far.write("HTTP/1.1 101 \r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n");
    const [, near] = await accepted;
    near.end("a frame");

    assert.equal(String(await once(far, "data")), "a frame");
    far.destroy();
    assert.equal(`https://${request.headers.host}`, request.headers.origin);
  });
});

describe("nginx with nothing but proxy_pass", SUITE, () => {
  it("passes on each event as it comes", async (t) => {
    const { gateway, model } = await start(t);
    await assertStreams(await bareNginx(t, gateway), model);
  });

  it("holds them back if it ignores X-Accel-Buffering", async (t) => {
    const { gateway, model } = await start(t);
    const nginx = await bareNginx(t, gateway, "proxy_ignore_headers X-Accel-Buffering;");
    const { reply, asked, release } = held(files("Admin", 0.9));
    model.classifier(CAPTURE, reply);

    const arrived = capture(nginx).then((stream) => stream.read(CLASSIFIER_STARTED));
    await asked;

    assert.equal(await Promise.race([arrived, sleep(1000, "nothing")]), "nothing");
    release();
    await arrived;
  });
});
