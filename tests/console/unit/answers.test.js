import assert from "node:assert/strict";
import { describe, it } from "node:test";

import { labelNamed } from "../../../src/console/assets/question/naming.js";
import { takesWords } from "../../../src/console/assets/question/interrupt.js";
import { inWords, resolved } from "../../../src/console/assets/question/schema.js";

describe("a bucket's name", () => {
  const named = (text) => labelNamed(text, ["People", "Ideas", "To do", "Größe"]);

  it("is read as people type it", () => {
    for (const text of [
      " IDEAS ",
      "ideas.",
      "idea",
      "#ideas",
      "It’s an idea!",
      "put it in Ideas, please",
    ]) {
      assert.equal(named(text), "Ideas", text);
    }
    assert.deepEqual(["to do", "in to-do", "größe"].map(named), ["To do", "To do", "Größe"]);
  });

  it("is not read into a thought", () => {
    for (const text of ["Ideas: a kite", "gift ideas", "not ideas", "people ideas", "…", "ok"]) {
      assert.equal(named(text), undefined, text);
    }
  });
});

describe("a schema", () => {
  it("may refer to itself, or to nothing", () => {
    assert.deepEqual(resolved({ $ref: "#" }).required, []);
    assert.equal(resolved({ $ref: "#/definitions/Gone", title: "Kept" }).title, "Kept");
  });

  it("takes plain words only if any would do", () => {
    const takes = (responseSchema) => takesWords({ responseSchema });
    const list = (properties) => ({ type: "array", items: { type: "object", properties } });
    const free = [
      undefined,
      { type: "string" },
      { anyOf: [{ type: "string" }, { type: "null" }] },
      list({ role: {}, content: {} }),
    ];
    const ruled = [
      { type: "string", pattern: "^a" },
      { oneOf: [{ const: "a" }, { const: "b" }] },
      list({ name: {}, role: {} }),
    ];
    assert.deepEqual(
      [free.map(takes), ruled.map(takes)],
      [free.map(() => true), ruled.map(() => false)],
    );
  });

  it("gives an answer its titles", () => {
    const properties = {
      r: { title: "Room", oneOf: [{ const: 1, title: "Single" }] },
      ok: { title: "Go ahead?" },
    };
    assert.equal(
      inWords({ r: 1, ok: false, late_fees: [] }, { properties }),
      "Room: Single\nGo ahead? No\nLate fees: None",
    );
  });
});
