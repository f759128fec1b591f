// Web Push, decrypted by http_ece and verified by jose.

import assert from "node:assert/strict";
import { createECDH, randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { describe, it } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import ece from "http_ece";
import { jwtVerify } from "jose";

import { SUITE, start } from "./support/gateway.js";

const SUBSCRIPTIONS = "/api/push/subscriptions";

async function setUp(t) {
  const service = createServer().listen(0, "127.0.0.1");
  await once(service, "listening");
  t.after(() => service.close());
  const origin = `http://127.0.0.1:${service.address().port}`;
  const config = `notify = { push_origins = ["${origin}"], delay_seconds = 0, contact = "ops@example.com" }`;
  const { gateway } = await start(t, { config });
  const [privateKey, authSecret] = [createECDH("prime256v1"), randomBytes(16)];
  const keys = {
    p256dh: privateKey.generateKeys("base64url"),
    auth: authSecret.toString("base64"),
  };
  const { publicKey } = await gateway.request("POST", "/api/push/key");
  const subscription = { endpoint: `${origin}/send/1`, expirationTime: null, keys };
  await gateway.request("POST", SUBSCRIPTIONS, subscription);

  async function receive(status) {
    const [request, response] = await once(service, "request");
    const body = await buffer(request);
    response.writeHead(status).end();
    assert.ok(body.length <= 4096);
    const plain = ece.decrypt(body, { version: "aes128gcm", privateKey, authSecret });
    return { headers: request.headers, push: JSON.parse(plain) };
  }
  return { gateway, origin, publicKey, subscription, receive };
}

describe("Web Push", SUITE, () => {
  it("is encrypted for the browser and signed for its service, across a restart", async (t) => {
    const { gateway, origin, publicKey, receive } = await setUp(t);
    await gateway.kill();
    await gateway.start();
    const question = { message: "Ship Zoë's 🏺?", options: ["Ship", "Wait"] };
    const { questionId } = await gateway.request("POST", "/api/ask", question);
    await receive(503);
    const { headers, push } = await receive(201);

    const [, token, key] = /^vapid t=(\S+), k=(\S+)$/.exec(headers.authorization);
    assert.equal(key, publicKey);
    const algorithm = { name: "ECDSA", namedCurve: "P-256" };
    const point = Buffer.from(key, "base64url");
    const verifier = await crypto.subtle.importKey("raw", point, algorithm, false, ["verify"]);
    const wanted = { algorithms: ["ES256"], audience: origin, subject: "mailto:ops@example.com" };
    const { payload } = await jwtVerify(token, verifier, wanted);
    assert.ok(payload.exp < Date.now() / 1000 + 86_400);
    assert.deepEqual([headers["content-encoding"], headers.ttl], ["aes128gcm", "86400"]);
    assert.match(headers.topic, /^[\w-]{1,32}$/);

    assert.equal(push.body, question.message);
    await fetch(push.url, { method: "POST", body: push.actions[1].body });
    assert.equal(
      (await gateway.request("GET", `/api/questions/${questionId}`)).answer.payload,
      "Wait",
    );
  });

  it("drops a subscription that its service says is gone", async (t) => {
    const { gateway, subscription, receive } = await setUp(t);
    await gateway.request("POST", SUBSCRIPTIONS, subscription);
    assert.equal((await gateway.request("GET", SUBSCRIPTIONS)).count, 1);
    await gateway.request("POST", "/api/ask", { message: '"😀'.repeat(5000) });
    await receive(410);
    while ((await gateway.request("GET", SUBSCRIPTIONS)).count > 0) await sleep(25);
  });

  it("refuses an address that is not listed, and keys that are no browser's", async (t) => {
    const { gateway, subscription } = await setUp(t);
    const subscribe = (changes) =>
      gateway.request("POST", SUBSCRIPTIONS, { ...subscription, ...changes });
    await assert.rejects(
      subscribe({ endpoint: `${gateway.url}/api/capture` }),
      /unknown_push_service/,
    );
    await assert.rejects(subscribe({ keys: { ...subscription.keys, p256dh: "AAAA" } }), /P-256/);
    const { id } = await subscribe({});
    await gateway.request("DELETE", `${SUBSCRIPTIONS}?id=${id}`);
    assert.equal((await gateway.request("GET", SUBSCRIPTIONS)).count, 0);
  });
});
