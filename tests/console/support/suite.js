// One browser for the whole run, and a gateway, a model and a page for each test.

import assert from "node:assert/strict";
import { after, before } from "node:test";

import { start } from "../../clients/support/gateway.js";
import { launchBrowser, newPage } from "./browser.js";

let browser;
before(async () => (browser = await launchBrowser()));
after(() => browser?.close());

/**
 * `config` is extra TOML, and `start` another way to a gateway. The rest is for `newPage`, as are
 * the options of `otherDevice`, which opens a page in a profile of its own.
 */
export async function setUp(t, { config = "", start: begin = start, ...options } = {}) {
  const [cleanUps, opened] = [[], []];
  // The pages close first, or they would log the loss of their gateway.
  t.after(async () => {
    for (const { page } of opened) await page.context().close();
    for (const cleanUp of cleanUps) await cleanUp();
    assert.deepEqual(
      opened.flatMap(({ errors }) => errors),
      [],
      "a page logged errors",
    );
  });
  const { gateway, model } = await begin(
    { after: (cleanUp) => cleanUps.push(cleanUp) },
    { config: `limits = { requests_per_second = 0 }\n${config}` },
  );
  async function otherDevice(own = {}) {
    opened.push(await newPage(browser, gateway, { expected: options.expected, ...own }));
    return opened.at(-1).page;
  }
  return { gateway, model, page: await otherDevice(options), otherDevice };
}
