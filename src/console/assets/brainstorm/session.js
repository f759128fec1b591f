// A session and its artifacts, kept current.

import { gone, isMissing, path } from "../core/api.js";
import { changes, read } from "../core/feed.js";
import { serially } from "../core/timing.js";
import { Topic } from "../core/topic.js";

/** @import {Artifact, Session} from "../core/types.js" */
/** @import {Thread} from "../thread/thread.js" */

/**
 * The panel has no session until it knows its task, and may then write into an earlier one.
 * @param {Thread} thread
 * @returns {string | undefined}
 */
export function sessionIdOf({ agent, id, transcript: { state, messages } }) {
  if (agent === "panel") return state?.sessionId ?? undefined;
  return agent === "brainstorm" && messages.length > 0 ? id : undefined;
}

export class SessionWatch {
  changed = new Topic();
  /** @type {Session | undefined} */
  session;
  /** @type {Artifact[]} */
  artifacts = [];
  /** @type {unknown} */
  failure;
  #signal;

  /**
   * @param {string} id Empty until there is a session.
   * @param {AbortSignal} signal
   */
  constructor(id, signal) {
    this.id = id;
    this.#signal = signal;
    // A role may work in it from another thread, and its handoff runs on yet another.
    changes.thread.listen(({ agent, id, item }) => {
      if (!item && id === this.id && agent === this.session?.agent) this.#fail(gone("session"));
      else if (agent !== "capture") this.refresh();
    }, signal);
    changes.lost.listen(this.refresh, signal);
    changes.resumed.listen(() => this.failure && this.refresh(), signal);
  }

  /** @param {Thread} thread */
  follow(thread) {
    thread.heard.listen(({ name }) => name === "ARTIFACT_CREATED" && this.refresh(), this.#signal);
  }

  /** A burst of artifacts costs two requests, however long it is. */
  refresh = serially(async () => {
    if (!this.id) return;
    try {
      const { session, artifacts } = await read(
        path`/api/brainstorm/sessions/${this.id}`,
        this.#signal,
      );
      [this.session, this.artifacts, this.failure] = [
        session,
        documentsFirst(artifacts),
        undefined,
      ];
      this.changed.tell();
    } catch (error) {
      this.#fail(error);
    }
  });

  /** @param {unknown} error */
  #fail(error) {
    this.failure = error;
    if (isMissing(error)) [this.session, this.artifacts] = [undefined, []];
    this.changed.tell();
  }
}

/**
 * The first is opened and offered for handoff, so it should be prose and not data.
 * @param {Artifact[]} artifacts
 */
function documentsFirst(artifacts) {
  const isData = (/** @type {Artifact} */ artifact) => Number(artifact.path.endsWith(".json"));
  return artifacts.sort((a, b) => isData(a) - isData(b));
}
