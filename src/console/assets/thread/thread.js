// One open thread: its stored history, the run that it follows, and what waits to be sent.

import {
  codeOf,
  connection,
  explain,
  get,
  isMissing,
  path,
  request,
  withQuery,
} from "../core/api.js";
import { isBuiltIn } from "../core/catalog.js";
import { changes, read } from "../core/feed.js";
import { questions } from "../core/questions.js";
import { followRun } from "../core/stream.js";
import { serially } from "../core/timing.js";
import { Topic } from "../core/topic.js";
import { postMessage } from "../outbox/letters.js";
import { outbox } from "../outbox/outbox.js";
import { textOf } from "./messages.js";
import { Stored } from "./stored.js";
import { nameTab } from "./tabs.js";
import { Transcript } from "./transcript.js";

/** @import {AgentEvent, Item} from "../core/types.js" */
/** @import {Letter} from "../outbox/outbox.js" */

/**
 * @typedef {object} FollowedRun
 * @property {string} id
 * @property {number} startedAt
 * @property {number} [endedAt]
 * @property {AgentEvent} [end]
 * @property {Letter} [letter] What started it, if this page sent that.
 * @property {string} [itemId] The capture that it is about, once that is known.
 */

export class Thread {
  changed = new Topic();
  /** @type {Topic<AgentEvent>} */
  heard = new Topic();
  transcript = new Transcript([], undefined);
  stored = new Stored(undefined);
  /** The run being followed, or else the last one that was. @type {FollowedRun | undefined} */
  run;
  isLoaded = false;
  /** Why the history could not be read. @type {unknown} */
  failure;
  /** Runs that have begun and wait their turn to be shown. @type {{runId: string, letter?: Letter}[]} */
  #backlog = [];
  #isStale = false;
  /** It is yet to begin, or has been deleted, so there is nothing to read. */
  #isAbsent;
  /** @type {{id: string, item?: Item}[] | undefined} */
  #changedDuringRead;
  #signal;

  /**
   * @param {string} agent
   * @param {string} id
   * @param {AbortSignal} signal
   */
  constructor(agent, id, signal) {
    this.agent = agent;
    this.id = id;
    this.#signal = signal;
    const [refresh, redraw] = [() => this.refresh(), () => this.changed.tell()];
    this.#isAbsent = this.letters.some(({ opensThread }) => opensThread);
    for (const topic of [outbox.changed, questions.changed, connection.changed])
      topic.listen(redraw, signal);
    outbox.delivered.listen(({ letter, runId }) => {
      if (!this.#owns(letter)) return;
      this.#queue(runId, letter);
      refresh();
    }, signal);
    changes.resumed.listen(() => this.failure && refresh(), signal);
    changes.thread.listen((change) => {
      if (change.agent !== agent || change.id !== id) return;
      this.#isAbsent = !change.item;
      refresh();
    }, signal);
    changes.item.listen((change) => {
      this.#changedDuringRead?.push(change);
      if (this.stored.isOutdatedBy(change)) refresh();
    }, signal);
    changes.question.listen(
      ({ item }) => item?.status === "held" && this.#owns(item) && refresh(),
      signal,
    );
    changes.lost.listen(() => {
      this.#isAbsent = false;
      refresh();
    }, signal);
    refresh();
  }

  get isRunning() {
    return this.run !== undefined && this.run.endedAt === undefined;
  }

  /** Whether a run is under way, or is about to be. */
  get isBusy() {
    return (
      this.isRunning || this.#backlog.length > 0 || this.letters.some(({ refusal }) => !refusal)
    );
  }

  /** Whether it ends with a run that failed or was stopped. */
  get hasFailed() {
    const lastId = this.transcript.messages.at(-1)?.id;
    return this.stored.endings.some(({ afterMessageId }) => afterMessageId === lastId);
  }

  /** What the gateway does not have yet. */
  get letters() {
    return outbox.letters().filter((letter) => this.#owns(letter));
  }

  /** What the gateway has, and the transcript has not. */
  get delivered() {
    return this.#backlog.flatMap(({ letter }) => letter ?? []);
  }

  /** The open questions that have no answer on its way. */
  get questions() {
    return questions.on(this).filter(({ questionId }) => !outbox.answerTo(questionId));
  }

  /** @param {string} text */
  say(text) {
    postMessage(this, text);
  }

  /** Has a remote agent reply anew to the last thing that its user said. */
  tryAgain() {
    const last = this.transcript.messages.findLast(({ role }) => role === "user");
    if (last) postMessage(this, textOf(last), { repeats: last.id });
  }

  async stop() {
    if (this.run) await request("POST", path`/api/runs/${this.run.id}/cancel`);
  }

  refresh() {
    this.#isStale = true;
    return this.#catchUp();
  }

  #catchUp = serially(async () => {
    try {
      while (!this.#signal.aborted && (this.#isStale || this.#backlog.length > 0)) {
        const next = this.isLoaded && this.#backlog.shift();
        await (next ? this.#follow(next.runId, next.letter) : this.#load());
      }
    } catch (error) {
      this.failure = error;
    }
    if (!this.#signal.aborted) this.changed.tell();
  });

  /** @param {{agent: string, threadId: string}} thing */
  #owns({ agent, threadId }) {
    return agent === this.agent && threadId === this.id;
  }

  /**
   * The feed may tell of a run before the reply to the letter that started it does.
   * @type {(runId: string | undefined, letter?: Letter) => void}
   */
  #queue(runId, letter) {
    const isKnown = runId === this.run?.id || this.#backlog.some((next) => next.runId === runId);
    if (runId && !isKnown) this.#backlog.push({ runId, letter });
  }

  async #load() {
    this.#isStale = false;
    /** @type {{id: string, item?: Item}[]} */
    const changed = (this.#changedDuringRead = []);
    const reading = this.#isAbsent ? Promise.resolve() : this.#read();
    const view = await reading.finally(() => (this.#changedDuringRead = undefined));
    // A run that began meanwhile is shown first, and the history is read again after it.
    if (this.isLoaded && this.#backlog.length > 0) return;
    const { live, steps } = this.transcript;
    this.transcript = Object.assign(new Transcript(view?.messages ?? [], view?.state), {
      live,
      steps,
    });
    [this.stored, this.isLoaded, this.failure] = [new Stored(view), true, undefined];
    this.#isStale ||= changed.some((change) => this.stored.isOutdatedBy(change));
    const isOvertaken = this.agent !== "capture" && view?.lastRun?.id !== this.run?.id;
    if (isOvertaken || !view?.messages.length) this.run = undefined;
    this.#queue(view?.liveRunId);
    nameTab(this, view?.name);
    this.changed.tell();
  }

  async #read() {
    const { agent, id: threadId } = this;
    const address = withQuery(path`/api/agent/${agent}/threads/${threadId}`, {
      captures: agent === "capture" ? "true" : "",
    });
    const view = await read(address, this.#signal).catch((error) => {
      if (!isMissing(error) || codeOf(error) === "unknown_agent") throw error;
    });
    if (isBuiltIn(agent) || !view?.interrupts.length) return view;
    const held = await read(
      withQuery("/api/questions", { status: "held", agent, threadId, limit: 100 }),
      this.#signal,
    );
    return { ...view, held: held.items.reverse() };
  }

  /** @type {(runId: string, letter?: Letter) => Promise<void>} */
  async #follow(runId, letter) {
    [this.transcript, this.#isAbsent] = [this.#transcriptFor(letter), false];
    /** @type {FollowedRun} */
    const run = (this.run = { id: runId, startedAt: Date.now(), letter, itemId: letter?.itemId });
    if (!letter) this.#backdate(run);
    this.changed.tell();

    const receive = (/** @type {AgentEvent[]} */ events) => {
      for (const event of events) {
        this.transcript.apply(event);
        const spoken =
          event.name === "TRANSCRIBED" &&
          this.transcript.messages.find(({ id }) => id === letter?.id);
        if (spoken) spoken.content = event.value.text;
        if (event.name === "CLASSIFIED") run.itemId ??= event.value?.inboxItemId;
        this.heard.tell(event);
      }
      this.changed.tell();
    };
    run.end = await followRun(runId, receive, this.#signal).catch((error) => ({
      type: "RUN_ERROR",
      message: explain(error),
    }));
    run.endedAt = Date.now();
    this.#isStale = true;
    if (!this.#signal.aborted) this.changed.tell();
  }

  /** @param {Letter | undefined} letter */
  #transcriptFor(letter) {
    const { messages, state } = this.transcript;
    const repeated = messages.findIndex(({ id }) => id === letter?.repeats);
    if (repeated >= 0) return new Transcript(messages.slice(0, repeated + 1), state);
    const isNew = letter && !messages.some(({ id }) => id === letter.id);
    // An answer to an older capture belongs under that capture.
    const end = messages.findIndex(
      ({ id }) => id === this.stored.captureOf(letter?.itemId)?.messageIds.at(-1),
    );
    return new Transcript(messages, state, {
      at: end < 0 ? messages.length : end + 1,
      keepsEarlier: this.agent === "capture",
      opening: isNew ? { id: letter.id, role: "user", content: letter.text } : undefined,
    });
  }

  /** @param {FollowedRun} run One that began before this page was watching. */
  async #backdate(run) {
    const record = await get(path`/api/runs/${run.id}`, this.#signal).catch(() => undefined);
    if (record) run.startedAt = Math.min(run.startedAt, Date.parse(record.createdAt));
  }
}
