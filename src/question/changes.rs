//! What the end of a run does to its subject's questions. It is pure, but for the time and new ids.

use std::collections::HashSet;

use super::{Question, Status};
use crate::{
    ids::RunId,
    protocol::Interrupt,
    run::{Failure, Halt, RunRecord},
    store::{Batch, Versioned},
};

/// An upgrade closes at most this many questions and asks as many again, to fit in one batch.
const LARGEST_CATCH_UP: usize = 45;

#[derive(Default)]
pub struct Changes {
    pub updated: Vec<Versioned<Question>>,
    pub asked: Vec<Question>,
}

impl Changes {
    /// After a run that failed to deliver the answers to `carried`, they are asked again.
    ///
    /// A cancel is not asked again, so that a user can always get free of an agent that keeps
    /// failing. If it went beside an answer, it waits to go beside the next one.
    pub fn after_failure(
        carried: Vec<Versioned<Question>>,
        error: &Failure,
        is_in_doubt: bool,
    ) -> Self {
        let (mut cancels, answers): (Vec<_>, Vec<_>) =
            carried.into_iter().partition(|question| question.took_a_cancel());
        if answers.is_empty() {
            return Self::default();
        }
        for cancel in &mut cancels {
            match cancel.stored_status() {
                Status::Expired => cancel.answer = None,
                _ => cancel.hold(),
            }
        }
        // They were read newest first, and are raised in their first order.
        let asked =
            answers.iter().rev().map(|failed| failed.asked_again(error, is_in_doubt)).collect();
        Self { updated: cancels, asked }
    }

    /// After a new turn that failed, as had every run in `failed_runs` before it. If one of those
    /// carried a cancel, the agent seems not to have taken it, so its question is asked again.
    pub fn after_another_failure(
        questions: &[Versioned<Question>],
        failed_runs: &[RunRecord],
        error: &Failure,
    ) -> Self {
        let unheeded = left_failed(questions, failed_runs)
            .filter(|(question, _)| question.took_a_cancel() && !question.is_held());
        Self {
            asked: unheeded.map(|(question, _)| question.asked_again(error, false)).collect(),
            ..Self::default()
        }
    }

    /// After the agent has refused the last of `runs`, which all failed. If one was an edit that took
    /// out a standard interrupt, the agent may take no turn until that is answered or cancelled.
    pub fn restore_edited_out(
        &mut self,
        questions: &[Versioned<Question>],
        runs: &[&RunId],
        error: &Failure,
    ) {
        let blocking = not_asked_again(questions).filter(|question| {
            question.interrupt.answer_by().is_none()
                && question.edited_out_by.as_ref().is_some_and(|edit| runs.contains(&edit))
        });
        self.asked.extend(blocking.map(|question| question.asked_again(error, false)));
    }

    /// Does what version 0.1.0 left undone on a thread: it neither asked again after a failed
    /// answer, nor closed the questions of a pause that its agent had moved on from.
    pub fn after_first_release(
        questions: &[Versioned<Question>],
        failed_runs: &[RunRecord],
    ) -> Self {
        let ask_again = |(question, run): (&Versioned<Question>, &RunRecord)| {
            let error = run.error.clone().unwrap_or_else(|| Halt::Cancelled.into());
            let is_sure = ["upstream_error", "upstream_unreachable", "model_unavailable"]
                .contains(&&*error.code);
            question.asked_again(&error, !is_sure)
        };
        let failed = left_failed(questions, failed_runs)
            .filter(|(question, _)| question.is_from_first_release() && !question.took_a_cancel());
        let mut updated = questions.to_vec();
        updated.retain(|question| {
            question.is_from_first_release()
                && question.is_open()
                && !questions[0].shares_pause_with(question)
        });
        updated.truncate(LARGEST_CATCH_UP);
        updated.iter_mut().for_each(|question| question.supersede());
        Self { updated, asked: failed.take(LARGEST_CATCH_UP).map(ask_again).collect() }
    }

    /// After a turn that ended well, on the questions in `raised` if it paused. `waiting` are the
    /// subject's open and held ones, and `carried` those whose answers the turn delivered.
    pub fn after_turn(
        waiting: &[Versioned<Question>],
        carried: &[Versioned<Question>],
        mut raised: Vec<Question>,
    ) -> Self {
        // An agent that raises its whole pause again, unchanged, is only reminding its person.
        let is_raised = |question: &Versioned<Question>| {
            question.previous.is_none()
                && raised.iter().any(|new| new.interrupt == question.interrupt)
        };
        if carried.is_empty() && waiting.len() == raised.len() && waiting.iter().all(is_raised) {
            return Self::default();
        }
        let mut updated = Vec::new();
        for question in waiting {
            if superseded_by(question, waiting, carried, &raised) {
                let mut question = question.clone();
                question.supersede();
                updated.push(question);
            }
        }
        let goes_on =
            |question: &&Versioned<Question>| updated.iter().all(|over| over.id != question.id);
        let kept: Vec<&Interrupt> =
            waiting.iter().filter(goes_on).map(|question| &question.interrupt).collect();
        raised.retain(|new| !kept.contains(&&new.interrupt));
        Self { updated, asked: raised }
    }

    /// Closes those of `waiting` that are about one of these calls, which their agent has given up.
    pub fn supersede_calls(&mut self, waiting: &[Versioned<Question>], calls: &HashSet<&str>) {
        for question in waiting {
            if question.interrupt.awaited_call().is_some_and(|id| calls.contains(id))
                && self.updated.iter().all(|over| over.id != question.id)
            {
                let mut question = question.clone();
                question.supersede();
                self.updated.push(question);
            }
        }
    }

    pub fn write(&self, batch: &mut Batch) {
        self.updated.iter().for_each(|question| Question::save(question, batch));
        self.asked.iter().for_each(|question| question.ask(batch));
    }
}

/// The questions whose answers failed in one of `runs` and that were not asked again, oldest first.
fn left_failed<'a>(
    questions: &'a [Versioned<Question>],
    runs: &'a [RunRecord],
) -> impl Iterator<Item = (&'a Versioned<Question>, &'a RunRecord)> {
    not_asked_again(questions).filter_map(|question| {
        Some((question, runs.iter().find(|run| question.answered_in() == Some(&run.id))?))
    })
}

/// Oldest first.
fn not_asked_again(
    questions: &[Versioned<Question>],
) -> impl Iterator<Item = &Versioned<Question>> {
    let was_asked_again = |question: &Question| {
        questions
            .iter()
            .filter_map(|later| later.previous.as_ref())
            .any(|failed| failed.question_id == question.id)
    };
    questions.iter().rev().filter(move |question| !was_asked_again(question))
}

/// Whether a turn shows that its agent no longer waits on `question`.
fn superseded_by(
    question: &Question,
    waiting: &[Versioned<Question>],
    carried: &[Versioned<Question>],
    raised: &[Question],
) -> bool {
    // An agent that takes its answers one by one still wants the rest, unless it asks anew.
    if carried.iter().any(|answered| answered.shares_pause_with(question)) {
        let Interrupt { id, .. } = &question.interrupt;
        return raised
            .iter()
            .any(|new| new.interrupt.id == *id && new.interrupt != question.interrupt);
    }
    // A turn that succeeds may just have chatted while it waited. After a failed answer it is more
    // likely to have dropped its pause, and may take any answer for that of its next one.
    let has_failed =
        |other: &Versioned<Question>| other.previous.is_some() && other.shares_pause_with(question);
    !raised.is_empty() || waiting.iter().any(has_failed)
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    const TIME: &str = "2026-01-01T00:00:00Z";

    /// As version 0.1.0 stored it.
    fn question(id: &str, pause: &str, answered_in: Option<&str>) -> Versioned<Question> {
        let answer =
            answered_in.map(|run| json!({"status": "resolved", "payload": "yes", "run_id": run}));
        let stored = json!({
            "key": id, "interrupt": {"id": id}, "agent": "agent", "thread_id": "t", "subject": "s",
            "run_id": pause, "asked_at": TIME, "settled_at": answered_in.and(Some(TIME)), "answer": answer,
        });
        Versioned::committed(from_value(stored).unwrap(), String::new())
    }

    fn failed(id: &str, code: &str) -> RunRecord {
        from_value(json!({
            "id": id, "agent": "agent", "thread_id": "t", "client_run_id": id, "dialect": "current",
            "status": "failed", "attempt": 1, "owner": "", "journaled": 0, "cancel_requested": false,
            "deleted": false, "created_at": TIME, "usage": [], "error": {"code": code, "message": ""},
        }))
        .unwrap()
    }

    #[test]
    fn what_the_first_release_left_failed_is_asked_again_and_what_it_left_behind_is_closed() {
        let questions = [
            question("cut", "later", Some("run-2")),
            question("refused", "later", Some("run-1")),
            question("stale", "earlier", None),
            question("delivered", "first", Some("run-0")),
        ];
        let runs = [failed("run-2", "upstream_closed"), failed("run-1", "upstream_error")];
        let Changes { updated, asked } = Changes::after_first_release(&questions, &runs);

        let doubt = |again: &Question| again.previous.as_ref().unwrap().is_in_doubt;
        let again: Vec<_> =
            asked.iter().map(|again| (&*again.interrupt.id, doubt(again))).collect();
        assert_eq!(again, [("refused", false), ("cut", true)]);
        let closed: Vec<_> =
            updated.iter().map(|closed| (&*closed.id, closed.stored_status())).collect();
        assert_eq!(closed, [("stale", Status::Superseded)]);
    }
}
