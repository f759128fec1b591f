// A half-written answer. If its question closes without it, it is shown as a message that was not sent.

import { drafts } from "../core/drafts.js";
import { questions } from "../core/questions.js";
import { outbox } from "../outbox/outbox.js";

/** @import {Question} from "../core/types.js" */

const FOLDER = "question.";

/**
 * What its form begins with: the draft, or else the answer that failed.
 * @param {Question} question
 */
export const answerSoFar = ({ questionId, previous }) =>
  drafts.read(FOLDER + questionId)?.payload ?? previous?.payload ?? undefined;

/** @type {(question: Question, payload: unknown, typed: string | undefined) => void} */
export function keepAnswer(
  { questionId, agent, threadId, inboxItemId, interrupt },
  payload,
  typed,
) {
  const letter = typed && {
    agent,
    threadId,
    text: typed,
    asked: interrupt.message,
    itemId: inboxItemId ?? undefined,
  };
  drafts.write(FOLDER + questionId, { payload, letter });
}

/**
 * The form keeps its values, in case the answer is undone or refused.
 * @param {Question} question
 */
export const noteAnswered = (question) => keepAnswer(question, answerSoFar(question), undefined);

/** @param {AbortSignal} signal */
export function rescueAnswers(signal) {
  let wasComplete = false;
  questions.closed.listen(({ questionId }) => rescue(questionId), signal);
  questions.changed.listen(() => {
    if (wasComplete === (wasComplete = questions.isComplete) || !wasComplete) return;
    const ids = drafts.namesFrom(FOLDER).map((name) => name.slice(FOLDER.length));
    ids.filter((id) => !questions.has(id)).forEach(rescue);
  }, signal);
}

/** @param {string} id A question's. */
function rescue(id) {
  const letter = drafts.read(FOLDER + id)?.letter;
  drafts.drop(FOLDER + id);
  if (!letter) return;
  const refusal = "Its question has closed, or was answered elsewhere.";
  outbox.post({ ...letter, id, answers: id, address: "", body: {}, refusal, isFinal: true });
}
