// The webhook, verified by the Standard Webhooks project's own library.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { describe, it } from "node:test";

import { Webhook } from "standardwebhooks";

import { SUITE, start } from "./support/gateway.js";
import { unsure } from "./support/model.js";

const CAPTURE = 'Zoë\'s "kiln" 🏺';

/** Parks a capture, and returns the first request that the receiver gets. */
async function delivery(t, secret) {
  const receiver = createServer().listen(0, "127.0.0.1");
  await once(receiver, "listening");
  t.after(() => receiver.close());
  const url = `http://127.0.0.1:${receiver.address().port}`;
  const { gateway, model } = await start(t, {
    config: `webhook = { url = "${url}", secret = "${secret}" }`,
  });
  model.classifier(CAPTURE, unsure("Ideas", "People"));

  const arrival = once(receiver, "request");
  await gateway.stream("POST", "/api/capture", { text: CAPTURE });
  const [request, response] = await arrival;
  const body = await text(request);
  response.end();
  return { body, headers: request.headers };
}

describe("the webhook, in standardwebhooks", SUITE, () => {
  const bytes = Buffer.from("thirty-two bytes of a secret key");
  for (const [form, secret, options] of [
    ["whsec_ and base64", `whsec_${bytes.toString("base64")}`],
    ["base64 alone", bytes.toString("base64")],
    ["hexadecimal", bytes.toString("hex")],
    ["hexadecimal, taken raw", bytes.toString("hex"), { format: "raw" }],
    ["a phrase, taken raw", bytes.toString(), { format: "raw" }],
  ]) {
    it(`verifies with a secret that is ${form}`, async (t) => {
      const { body, headers } = await delivery(t, secret);
      const webhook = new Webhook(secret, options);

      assert.equal(webhook.verify(body, headers).type, "run.parked");
      assert.throws(() => webhook.verify(body.replace("ana", "bob"), headers), /signature/);
    });
  }
});
