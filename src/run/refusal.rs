//! The reasons for which a request to start a run is refused.

use super::Failure;
use crate::store::{MayConflict, StoreError};

#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("The gateway is shutting down. Send the request again.")]
    ShuttingDown,
    #[error(
        "You already have {0} runs under way, which is limits.runs_per_user. Wait for one to end."
    )]
    TooManyRuns(usize),
    #[error(
        "The gateway has as many runs under way as limits.runs. Send the request again shortly."
    )]
    Overloaded,
    #[error("You are not among the users of this agent.")]
    NotAllowed,
    #[error("The thread has a run under way. Connect to it, stop it, or wait for it to end.")]
    ThreadBusy,
    #[error(
        "The thread has passed limits.run_bytes, or its part of limits.memory_bytes. Start a new thread."
    )]
    ThreadFull,
    #[error(
        "The question was not found. Check the id: it must be of an item or a thread that was asked about, and is not deleted."
    )]
    QuestionNotFound,
    /// With the sentences that say how it was closed.
    #[error("{0}")]
    AlreadyAnswered(String),
    #[error(
        "The answer fits more than one question, so it was not sent. Name one by its question_id, which /api/pending lists."
    )]
    AmbiguousQuestion,
    #[error("The text is longer than limits.text_bytes, which is {0} bytes.")]
    TextTooLong(usize),
    #[error("The question has expired.")]
    QuestionExpired,
    #[error("This request was handled before, and what it made has since been deleted.")]
    Gone,
    #[error("This request was withdrawn before it arrived. Send it with a new Idempotency-Key.")]
    Withdrawn,
    #[error(
        "This Idempotency-Key was already used with a different request. Use a new key for each request."
    )]
    KeyReused,
    #[error("{}", .1.message)]
    ByAgent(Objection, Failure),
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// What kind of thing an agent has against a request.
#[derive(Clone, Copy, Debug)]
pub enum Objection {
    Invalid,
    /// It names something that is not configured.
    Unknown,
    TooLarge,
    Missing,
    /// It does not fit what is stored.
    Conflict,
    Unavailable,
}

impl Objection {
    pub fn because(self, code: &str, message: impl Into<String>) -> Refusal {
        Refusal::ByAgent(self, Failure::new(code, message))
    }
}

impl Refusal {
    /// `limit` is `limits.text_bytes`.
    pub fn if_too_long(bytes: usize, limit: usize) -> Result<(), Self> {
        if bytes > limit { Err(Self::TextTooLong(limit)) } else { Ok(()) }
    }
}

impl MayConflict for Refusal {
    fn is_conflict(&self) -> bool {
        matches!(self, Self::Store(StoreError::Conflict))
    }
}
