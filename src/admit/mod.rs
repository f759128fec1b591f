//! Admitting a request once: is it a repeat? If not, plan. Then start a run, or follow one.
//!
//! An [`Admission`] reads and plans. The [`Admitter`] carries its plan out in one commit, and
//! if that loses a race it plans again.

mod admitter;
mod ask;
mod expiry;
mod receipt;
mod standalone;
mod suggestion;
mod turns;

use std::collections::HashSet;

use async_trait::async_trait;
use reqwest::header::HeaderMap;
use serde_json::Value;

pub use admitter::Admitter;
pub use ask::Ask;
pub use expiry::QuestionExpiry;
pub use receipt::{Receipt, ReceiptExpiry, ReceiptKey, Receipts};
pub use suggestion::asks_for_suggestions;

use crate::{
    ids::{RunId, UserId},
    protocol::{ResumeEntry, ResumeStatus, RunInput},
    question::{Address, Answer, Cue, Question, Ruling, Target, Via},
    recording::Upload,
    run::{EventId, NewRun, Objection, Refusal},
    store::Versioned,
};

/// How one kind of agent takes requests. Turns go one at a time on a thread, and captures side by side.
#[async_trait]
pub trait Admission: Send + Sync {
    /// For a request that was seen before. Nothing if it deserves to be planned afresh.
    async fn plan_repeat(
        &self,
        request: &Request<'_>,
        receipt: &Receipt,
    ) -> Result<Option<Plan>, Refusal>;

    /// For a `RunAgentInput`. It may add to the ways in which the request is recognised.
    async fn plan_run(
        &self,
        request: &Request<'_>,
        receipts: &mut Receipts,
    ) -> Result<Plan, Refusal>;

    /// For an answer that comes on its own.
    async fn plan_response(&self, request: &Request<'_>, ruled: Ruled<'_>)
    -> Result<Plan, Refusal>;

    /// Whether a question that expires is to be cancelled, since more than the question waits on it.
    fn cancels_expired(&self) -> bool {
        false
    }
}

/// What is to be done with a request that is not refused.
#[expect(clippy::large_enum_variant, reason = "there is one for each request")]
pub enum Plan {
    /// Start `run`, after any others that the request calls for. With `restate`, first tell the
    /// client what it has missed.
    Start { run: NewRun, others: Vec<NewRun>, restate: bool },
    /// Follow an earlier run. With `restate`, first take the client back to where that began.
    Follow { run_id: RunId, subject: Option<String>, restate: bool },
    /// Say what the thread holds, as `connect` does.
    Restate { subject: Option<String> },
}

impl From<NewRun> for Plan {
    fn from(run: NewRun) -> Self {
        Self::Start { run, others: Vec::new(), restate: false }
    }
}

/// Who sent a request, and how it can be recognised if it comes again.
pub struct Submission {
    pub user: UserId,
    pub idempotency_key: Option<String>,
    /// A hash of the route and the body.
    pub fingerprint: String,
    /// With no run id of its own, the same body twice may well be meant twice.
    pub names_its_run: bool,
    pub last_event_id: Option<EventId>,
    pub cue: Cue,
    pub source: Source,
    /// Those of its headers that some agent is to be sent.
    pub headers: HeaderMap,
}

/// How the user's words came.
pub enum Source {
    Typed,
    /// As text, which the client made from speech.
    Dictated,
    /// As a recording, which the run that is admitted must claim.
    Recorded(Box<Upload>),
}

impl Submission {
    /// For what the gateway does on a user's behalf.
    pub fn on_behalf_of(user: &UserId) -> Self {
        Self {
            user: user.clone(),
            idempotency_key: None,
            fingerprint: String::new(),
            names_its_run: false,
            last_event_id: None,
            cue: Cue::default(),
            source: Source::Typed,
            headers: HeaderMap::new(),
        }
    }

    fn keys(&self) -> impl Iterator<Item = ReceiptKey> {
        let same_key = self
            .idempotency_key
            .as_ref()
            .map(|key| ReceiptKey::idempotency_key(key, &self.fingerprint));
        same_key
            .into_iter()
            .chain(self.names_its_run.then(|| ReceiptKey::same_body(&self.fingerprint)))
    }
}

/// One try at admitting a request.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub submission: &'a Submission,
    pub user: &'a UserId,
    pub agent: &'a str,
    /// For an answer that comes on its own, only a new run id and its question's thread.
    pub input: &'a RunInput,
    /// What `input` was read from, with everything that `input` leaves out.
    pub body: &'a Value,
    /// The id that a new run will have.
    pub run_id: &'a RunId,
    /// It has a `runId` or an `Idempotency-Key` that was never seen before.
    pub is_new: bool,
}

impl<'a> Request<'a> {
    /// The answers in its `resume`, without any second one to the same interrupt.
    pub fn resumed(&self) -> Vec<Answer<'a>> {
        let mut seen = HashSet::new();
        let entries = self.input.resume.iter().filter(|entry| seen.insert(&entry.interrupt_id));
        let answer = |entry: &ResumeEntry| Answer {
            target: Target::Interrupt(entry.interrupt_id.clone()),
            status: entry.status,
            payload: entry.payload.clone(),
            metadata: entry.metadata.clone(),
            is_verbatim: true,
            is_new_request: self.is_new,
            transcript: &self.input.messages,
            ..Answer::default()
        };
        entries.map(answer).collect()
    }

    pub fn limit_answers(&self, most: usize) -> Result<(), Refusal> {
        if self.input.resume.len() > most {
            let message = format!("A request may hold at most {most} resume entries.");
            return Err(Objection::Invalid.because("invalid_request", message));
        }
        Ok(())
    }
}

/// An answer that comes on its own, as through `/respond`.
#[derive(Default)]
pub struct Response {
    pub address: Address,
    pub status: ResumeStatus,
    pub payload: Option<Value>,
    pub via: Via,
}

/// A [`Response`], and what the table made of it.
#[derive(Clone, Copy)]
pub struct Ruled<'a> {
    pub response: &'a Response,
    pub answer: &'a Answer<'a>,
    pub questions: &'a [Versioned<Question>],
    pub ruling: Ruling<'a>,
}
