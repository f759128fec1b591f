//! Why a run did not do its work.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{budget::Full, store::StoreError};

/// Why an agent's work was stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Halt {
    Cancelled,
    Shutdown,
    TimedOut,
    TooLarge,
    /// It would hold more than its user has left of the memory budget.
    OutOfMemory,
    /// It panicked, or its process died too often.
    Crashed,
    /// Its process died after it had called a remote agent, which is not called twice unasked.
    CutOff,
}

impl From<Halt> for Failure {
    fn from(halt: Halt) -> Self {
        match halt {
            Halt::Cancelled => Self::new("cancelled", "The run was cancelled."),
            Halt::Shutdown => {
                Self::new("shutting_down", "The gateway is shutting down. Send the request again.")
            }
            Halt::TimedOut => {
                Self::new("run_timeout", "The run took longer than runs.timeout_seconds.")
            }
            Halt::TooLarge => Self::new(
                "run_too_large",
                "The run's events passed limits.run_bytes, or their part of limits.memory_bytes.",
            ),
            Halt::OutOfMemory => Self::new(
                "overloaded",
                "The runs under way fill limits.memory_bytes, so this one was stopped.",
            ),
            Halt::CutOff => Self::new(
                "run_interrupted",
                "The gateway crashed during the run. The agent may have acted, so it was not called again.",
            ),
            Halt::Crashed => Self::new("internal_error", "The run crashed and was given up."),
        }
    }
}

/// What a client is told went wrong.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Failure {
    pub code: String,
    pub message: String,
}

impl Failure {
    pub fn new(code: &str, message: impl Into<String>) -> Self {
        Self { code: code.to_owned(), message: message.into() }
    }

    /// A copy that is short enough to keep in a history. A remote agent's error may be any length.
    pub fn shortened(&self) -> Self {
        Self { code: format!("{:.100}", self.code), message: format!("{:.1000}", self.message) }
    }

    pub fn unknown_agent() -> Self {
        Self::new("unknown_agent", "There is no such agent. /api/info lists them.")
    }

    pub fn deleted() -> Self {
        Self::new("deleted", "The run's data was deleted.")
    }
}

impl From<Full> for Failure {
    fn from(full: Full) -> Self {
        let code = match full {
            Full::TooLarge(_) => "too_large",
            Full::Share(_) => "rate_limited",
            Full::Room(_) => "overloaded",
        };
        Self::new(code, full.to_string())
    }
}

impl From<StoreError> for Failure {
    /// The cause can name files and hosts, so it goes to the log alone.
    fn from(error: StoreError) -> Self {
        if !matches!(error, StoreError::Full(_)) {
            tracing::error!(%error, "a store call failed");
        }
        match error {
            StoreError::Full(full) => full.into(),
            StoreError::Invalid(_) => Self::new(
                "internal_error",
                "The gateway could not read or write its data. Its log has the cause.",
            ),
            StoreError::Conflict | StoreError::Unavailable(_) => Self::new(
                "store_unavailable",
                "The store is unavailable. Send the same request again shortly.",
            ),
        }
    }
}
