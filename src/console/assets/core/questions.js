// Every open question of the user's, from every agent.

import { withQuery } from "./api.js";
import { changes, read } from "./feed.js";
import { coalesced, retrying, successive } from "./timing.js";
import { Topic } from "./topic.js";

/** @import {Page, Question} from "./types.js" */

/** @type {Map<string, Question>} */
const open = new Map();
/** What has changed since the list began to be read, and so is newer than its pages. */
const fresh = new Set();

export const questions = {
  changed: new Topic(),
  /** Told of one that has closed while this page knew it as open. @type {Topic<Question>} */
  closed: new Topic(),
  /** Whether the whole list has been read. */
  isComplete: false,

  get count() {
    return open.size;
  },

  /** @param {string} id */
  has: (id) => open.has(id),

  /**
   * Oldest first.
   * @param {(question: Question) => boolean} matches
   */
  where: (matches) =>
    [...open.values()].filter(matches).sort((a, b) => a.createdAt.localeCompare(b.createdAt)),

  /** @param {{agent: string, id: string}} thread */
  on: ({ agent, id }) =>
    questions.where((question) => question.agent === agent && question.threadId === id),

  /**
   * @param {string} itemId
   * @returns {Question | undefined}
   */
  about: (itemId) => questions.where(({ inboxItemId }) => inboxItemId === itemId).at(-1),
};

/** @param {AbortSignal} signal */
export function followQuestions(signal) {
  const announce = coalesced(() => questions.changed.tell(), signal);
  const nextSignal = successive(signal);

  /** @type {(id: string, now: Question | undefined) => void} */
  function note(id, now) {
    const before = open.get(id);
    if (now?.status === "open") open.set(id, now);
    else if (before && open.delete(id)) questions.closed.tell(before);
    announce();
  }

  async function readAll() {
    const [life, listed] = [nextSignal(), new Set()];
    fresh.clear();
    questions.isComplete = false;
    /** @type {string | null | undefined} */
    let cursor;
    do {
      const address = withQuery("/api/questions", { status: "open", limit: 100, cursor });
      /** Any failure is tried again, since no screen would show it. @type {Page<Question> | undefined} */
      const page = await retrying(
        () => read(address, life),
        () => true,
        life,
      ).catch(() => undefined);
      if (!page) return;
      for (const question of page.items) {
        listed.add(question.questionId);
        if (!fresh.has(question.questionId)) note(question.questionId, question);
      }
      cursor = page.nextCursor;
    } while (cursor);
    for (const id of open.keys()) if (!listed.has(id) && !fresh.has(id)) note(id, undefined);
    questions.isComplete = true;
    announce();
  }

  changes.question.listen(({ id, item }) => {
    if (!questions.isComplete) fresh.add(id);
    note(id, item);
  }, signal);
  changes.lost.listen(readAll, signal);
  readAll();
}
