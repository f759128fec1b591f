//! How long an operator lets an agent's questions wait, and what is answered then.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Given, Via};
use crate::clock;

/// An agent that keeps refusing is tried less and less often, down to this.
const LONGEST_BACKOFF: Duration = Duration::from_secs(86_400);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Timeout {
    pub after: Duration,
    /// Without one, the question is cancelled.
    pub payload: Option<Value>,
}

/// Stored with the asking, so that it is answered on the terms on which it was put.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Deadline {
    pub at: Timestamp,
    pub timeout: Timeout,
}

impl Deadline {
    pub fn from_now(timeout: Timeout) -> Self {
        Self { at: clock::now().checked_add(timeout.after).unwrap_or(Timestamp::MAX), timeout }
    }

    /// For the asking that follows the failure of `failed`.
    pub(super) fn after_failure(self, failed: &Given, is_in_doubt: bool) -> Self {
        let Timeout { mut after, mut payload } = self.timeout;
        if failed.via == Via::Deadline {
            after = after.saturating_mul(2).min(LONGEST_BACKOFF).max(after);
        }
        // The agent may have acted on this payload, so only a person may send it again.
        let was_sent = failed.via == Via::Deadline || failed.payload == payload;
        payload.take_if(|_| is_in_doubt && was_sent);
        Self::from_now(Timeout { after, payload })
    }
}
