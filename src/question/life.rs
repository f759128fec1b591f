//! Every change in a question's life. Each is a write in somebody's batch, and is conditional on the
//! question as it was read, so of several who try at once one commits.

use jiff::{SignedDuration, Timestamp};

use super::{Given, Previous, Question, Status};
use crate::{
    clock,
    protocol::ResumeStatus,
    run::Failure,
    store::{Batch, Versioned, new_id},
    telemetry::METRICS,
};

impl Question {
    pub fn ask(&self, batch: &mut Batch) {
        batch.insert(self).tally(&METRICS.parks);
        if self.closes_at().is_some() {
            batch.wake::<Self>();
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

    /// Its answer is not to go to the agent until the rest of its pause is answered.
    pub fn hold(&mut self) {
        self.status = Some(Status::Held);
    }

    /// Lets a held answer go to its agent.
    pub fn release(&mut self) {
        self.status = Some(if self.took_a_cancel() { Status::Cancelled } else { Status::Answered });
    }

    pub fn supersede(&mut self) {
        self.close(Status::Superseded, self.settled_at.unwrap_or_else(clock::now));
    }

    pub fn expire(&mut self) {
        self.close(Status::Expired, clock::now());
    }

    /// Opens it again with no answer, as when an export has only part of the answering commit.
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
        let failed = self.answer.clone().unwrap_or_default();
        let mut again =
            Self { id: new_id(), asked_at: clock::now(), edited_out_by: None, ..self.clone() };
        again.restore();
        again.deadline =
            again.deadline.map(|deadline| deadline.after_failure(&failed, is_in_doubt));
        again.previous = Some(Previous {
            question_id: self.id.clone(),
            run_id: failed.run_id,
            payload: failed.payload,
            error: error.clone(),
            is_in_doubt,
        });
        again
    }
}
