// aimock, scripted for the Orchestrator and the Classifier, or for a remote agent.

import { LLMock } from "@copilotkit/aimock";

export const MODEL_KEY = "key-of-the-scripted-model";
export const ECHO = "Orchestrator speaking, you said";

/** A reply that calls a tool. */
export const calls = (name, values = {}, more = {}) => ({
  toolCalls: [{ name, arguments: JSON.stringify(values) }],
  ...more,
});

export const HANDOFF = calls("handoff_to_classifier");

/** A Classifier's reply. `more` adds to it, such as `content` for prose beside the call. */
export const files = (bucket, confidence, more = {}) =>
  classify({ bucket, confidence, title: "A title" }, more);

/** A Classifier's reply that is under the threshold. */
export const unsure = (bucket, second, more = {}) =>
  classify({ bucket, confidence: 0.45, title: "A title", scores: { [second]: 0.4 } }, more);

export const classify = (values, more = {}) => calls("classify_and_file", values, more);

/** Some frameworks send text as a list of parts. */
export const wordsOf = ({ content }) =>
  Array.isArray(content) ? content.map(({ text }) => text).join("") : content;

export class Model extends LLMock {
  constructor() {
    super({ host: "127.0.0.1", port: 0, auth: { apiKeys: [MODEL_KEY] } });
    // Real orchestrators tend to repeat the capture, so every test has an echo to filter.
    this.orchestrator((request) => ({
      ...HANDOFF,
      content: `${ECHO}: ${request.messages.at(-1).content}`,
    }));
  }

  orchestrator(response) {
    this.prependFixture({ match: { toolName: "handoff_to_classifier" }, response });
  }

  /** Scripts the reply to a request whose last user message holds `userMessage`. */
  classifier(userMessage, response, options = {}) {
    const match = { userMessage, toolName: "classify_and_file" };
    this.addFixture({ match, response, ...options });
  }

  /** Scripts the reply to a request whose last message, a tool's result included, is `content`. */
  after(content, response) {
    const predicate = ({ messages }) => wordsOf(messages.at(-1)) === content;
    this.addFixture({ match: { predicate }, response });
  }

  /** Scripts what is heard in every recording from now on. */
  hears(text) {
    const response = { transcription: { text } };
    this.prependFixture({ match: { endpoint: "transcription" }, response });
  }

  /** Never replies to `userMessage`. Resolves once the Classifier is waiting for that reply. */
  stall(userMessage) {
    return new Promise((asked) => this.classifier(userMessage, () => new Promise(() => asked())));
  }
}

/** A reply that waits for `release()`. `asked` resolves once a request is waiting for it. */
export function held(response) {
  let arrive, release;
  const asked = new Promise((resolve) => (arrive = resolve));
  const released = new Promise((resolve) => (release = () => resolve(response)));
  const reply = () => {
    arrive();
    return released;
  };
  return { reply, asked, release };
}
