// What the gateway holds about a thread beside its messages, arranged by the message that each belongs to.

/** @import {Capture, Ending, GivenAnswer, Item, Question} from "../core/types.js" */

export class Stored {
  /** The runs that failed or were stopped, oldest first. @type {Ending[]} */
  endings;
  /** Questions whose answers wait for the others of their pause. @type {Question[]} */
  held;
  /** @type {Map<string, GivenAnswer>} */
  answers;
  /** @type {Map<string, Capture>} */
  captures;
  /** @type {Map<string, Capture>} */
  #byItem;

  /** @param {any} view The reply of the thread's route, if the thread exists. */
  constructor(view) {
    /** @type {{endings?: Ending[], answers?: GivenAnswer[], captures?: Capture[]}} */
    const { endings = [], answers = [], captures = [] } = view ?? {};
    const { id: runId, status, error } = view?.lastRun ?? {};
    // Earlier versions stored no endings, so only their last run can tell.
    const isMissing = ["failed", "cancelled"].includes(status) && endings.length === 0;
    this.endings = isMissing
      ? [{ runId, status, error, afterMessageId: view.messages.at(-1)?.id }]
      : endings;
    this.held = view?.held ?? [];
    this.answers = new Map(answers.map((answer) => [answer.messageId, answer]));
    this.captures = new Map(
      captures.flatMap((capture) => capture.messageIds.map((id) => [id, capture])),
    );
    this.#byItem = new Map(
      captures.flatMap((capture) => capture.items.map(({ id }) => [id, capture])),
    );
  }

  /** @param {string | null | undefined} itemId */
  captureOf(itemId) {
    return this.#byItem.get(itemId ?? "");
  }

  /**
   * Whether it holds this item, and as it was before this change.
   * @param {{id: string, item?: Item}} change
   */
  isOutdatedBy({ id, item }) {
    const shown = this.captureOf(id)?.items.find((one) => one.id === id);
    return shown !== undefined && shown.etag !== item?.etag;
  }
}
