//! Every change in a question's life. Each is a write in somebody's batch, and is conditional on the
//! question as it was read, so of several who try at once one commits.

use jiff::{SignedDuration, Timestamp};

use super::{Given, Previous, Question, Status};
use crate::{
    clock, jobs,
    protocol::{Interrupt, ResumeStatus},
    run::Failure,
    store::{Batch, Versioned},
    telemetry::METRICS,
};

impl Question {
    pub fn ask(&self, batch: &mut Batch) {
        batch.insert(self).tally(&METRICS.parks);
        if self.expires_at().is_some() {
            jobs::wake::<Self>(batch);
        }
    }

    /// Notes an answer. It counts as later than those of `others`, whatever their replicas' clocks said.
    pub fn take(&mut self, answer: Given, others: &[Versioned<Self>]) {
        let latest = others.iter().filter_map(|other| other.settled_at).max();
        let now = clock::now();
        let status = match (self.status(now), answer.status) {
            (Status::Expired, _) => Status::Expired,
            (_, ResumeStatus::Cancelled) => Status::Cancelled,
            (_, ResumeStatus::Resolved) => Status::Answered,
        };
        self.answer = Some(answer);
        self.close(
            status,
            latest.map_or(now, |latest| now.max(latest + SignedDuration::from_micros(1))),
        );
    }

    /// Keeps the answer that it has just taken from its agent, until the rest of its pause is answered.
    pub fn hold(&mut self) {
        self.status = Some(Status::Held);
    }

    /// Lets a held answer go to its agent.
    pub fn release(&mut self) {
        let is_cancel =
            self.answer.as_ref().is_some_and(|given| given.status == ResumeStatus::Cancelled);
        self.status = Some(if is_cancel { Status::Cancelled } else { Status::Answered });
    }

    pub fn supersede(&mut self) {
        self.close(Status::Superseded, self.settled_at.unwrap_or_else(clock::now));
    }

    pub fn expire(&mut self) {
        self.close(Status::Expired, clock::now());
    }

    /// Undoes an answer that an export caught without the rest of its commit.
    pub fn restore(&mut self) {
        (self.status, self.settled_at, self.answer) = (Some(Status::Open), None, None);
    }

    /// Stores a change, and wakes those who wait for the question to close.
    pub fn save(question: &Versioned<Self>, batch: &mut Batch) {
        batch.update(question).announce(&question.id);
    }

    /// Like [`save`](Self::save), for a question that has just taken an answer.
    pub fn save_answered(question: &Versioned<Self>, batch: &mut Batch) {
        Self::save(question, batch.tally(&METRICS.answers));
    }

    fn close(&mut self, status: Status, time: Timestamp) {
        (self.status, self.settled_at) = (Some(status), Some(time));
    }

    /// The asking that follows the failure of its answer.
    pub fn asked_again(&self, error: &Failure, is_in_doubt: bool) -> Self {
        let Given { payload, run_id, .. } = self.answer.clone().unwrap_or_default();
        let Self { interrupt, agent, thread_id, subject, run_id: pause, last_message, .. } =
            self.clone();
        Self {
            previous: Some(Previous {
                question_id: self.id.clone(),
                run_id,
                payload,
                error: error.clone(),
                is_in_doubt,
            }),
            last_message,
            ..Self::new(interrupt, &agent, &thread_id, subject, pause)
        }
    }
}

/// What the end of a run does to its subject's questions.
#[derive(Default)]
pub struct Changes {
    pub updated: Vec<Versioned<Question>>,
    pub asked: Vec<Question>,
}

impl Changes {
    /// After a run that failed to deliver the answers to `carried`, they are asked again.
    ///
    /// A cancel is never asked again, so that a user can always get free of an agent that keeps
    /// failing. If it went beside an answer, it waits to go beside the next one.
    pub fn after_failure(
        carried: Vec<Versioned<Question>>,
        error: &Failure,
        is_in_doubt: bool,
    ) -> Self {
        let is_cancel = |question: &Versioned<Question>| {
            question.answer.as_ref().is_some_and(|given| given.status == ResumeStatus::Cancelled)
        };
        let (mut cancels, answers): (Vec<_>, Vec<_>) = carried.into_iter().partition(is_cancel);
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

    /// After a turn that ended well, on the questions in `raised` if it paused. `waiting` are the
    /// subject's open and held ones, and `carried` those whose answers the turn delivered.
    pub fn after_turn(
        waiting: &[Versioned<Question>],
        carried: &[Versioned<Question>],
        mut raised: Vec<Question>,
    ) -> Self {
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

    pub fn write(&self, batch: &mut Batch) {
        self.updated.iter().for_each(|question| Question::save(question, batch));
        self.asked.iter().for_each(|question| question.ask(batch));
    }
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
