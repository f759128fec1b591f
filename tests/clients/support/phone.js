// The requests of the existing mobile app, sent through the library that it uses.

import assert from "node:assert/strict";

// The package's entry point only works under a bundler.
import EventSource from "react-native-sse/src/EventSource.js";

import { parseRun } from "./events.js";
import { KEY } from "./gateway.js";
import { XMLHttpRequest } from "./xhr.js";

globalThis.XMLHttpRequest = XMLHttpRequest;

const JSON_TYPE = { "Content-Type": "application/json" };

/** The app gives every recording this label, and puts it before the fields. */
function formOf(audio, fields = {}) {
  const form = new FormData();
  form.append("file", new Blob([audio], { type: "audio/m4a" }), "voice-capture.m4a");
  for (const [name, value] of Object.entries(fields)) form.append(name, String(value));
  return form;
}

export class Phone {
  /** The app makes its ids from the time in milliseconds. */
  clock = 1_750_000_000_000;

  constructor(baseUrl, key = KEY) {
    this.baseUrl = baseUrl;
    this.headers = { Authorization: `Bearer ${key}` };
  }

  capture(content, now = this.clock++) {
    return this.stream("/api/ag-ui", {
      messages: [{ id: `msg-${now}`, role: "user", content }],
      thread_id: `thread-${now}`,
      run_id: `run-${now}`,
    });
  }

  respond(thread_id, response) {
    return this.stream("/api/ag-ui/respond", { thread_id, response });
  }

  followUp(inbox_item_id, follow_up_text) {
    return this.stream("/api/ag-ui/follow-up", { inbox_item_id, follow_up_text });
  }

  /** Added by the build 057e721. */
  voiceCapture(audio) {
    return this.stream("/api/voice-capture", formOf(audio));
  }

  inboxPage(offset) {
    return this.fetch("GET", `/api/inbox?limit=20&offset=${offset}`);
  }

  async fetch(method, path) {
    const response = await fetch(this.baseUrl + path, { method, headers: this.headers });
    assert.ok(response.ok, `${method} ${path}: ${response.status}`);
    return response.status === 204 ? undefined : response.json();
  }

  /** The run's events. Rejects with the library's error event, which holds the status and body. */
  async stream(path, body, headers = {}) {
    const isForm = body instanceof FormData;
    const source = new EventSource(this.baseUrl + path, {
      method: "POST",
      headers: { ...this.headers, ...headers, ...(!isForm && JSON_TYPE) },
      body: isForm ? body : JSON.stringify(body),
      pollingInterval: 0,
      // The only option that the app leaves alone. Its default just waits 500 ms.
      timeoutBeforeConnection: 0,
    });
    const seen = [];
    source.addEventListener("message", ({ data }) => seen.push(JSON.parse(data)));
    try {
      const wire = await new Promise((resolve, reject) => {
        source.addEventListener("error", reject);
        // The library reports neither the end of a stream nor its bytes.
        source.addEventListener("open", () => {
          source._xhr.onloadend = () => resolve(source._xhr.responseText);
        });
      });
      assert.deepEqual(seen, parseRun(wire), "the library dropped an event");
      return seen;
    } finally {
      source.close();
    }
  }
}

/** The build 206a1e0, which has routes of its own. */
export class LatestPhone extends Phone {
  capture(text, headers = {}) {
    const now = this.clock++;
    const body = { text, thread_id: `thread-${now}`, run_id: `run-${now}` };
    return this.stream("/api/capture", body, headers);
  }

  dictate(text) {
    return this.capture(text, { "X-Capture-Source": "voice" });
  }

  voiceCapture(audio) {
    return this.stream("/api/capture/voice", formOf(audio));
  }

  followUp(inbox_item_id, follow_up_text, follow_up_round) {
    const body = { inbox_item_id, follow_up_text, follow_up_round };
    return this.stream("/api/capture/follow-up", body);
  }

  voiceFollowUp(inbox_item_id, audio, follow_up_round) {
    const form = formOf(audio, { inbox_item_id, follow_up_round });
    return this.stream("/api/capture/follow-up/voice", form);
  }
}
