//! A session's handoff as it is stored.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    ids::{RunId, ThreadId},
    run::{Failure, RunStatus},
};

/// The newest handoff. Its first run is the session's `workflow_id`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Handoff {
    pub agent: String,
    pub thread_id: ThreadId,
    pub order: Order,
    pub at: Timestamp,
    /// The status of the thread's last run. It no longer changes once a run has finished.
    pub status: RunStatus,
    pub error: Option<Failure>,
    /// Whether the builder may have acted in any run. If not, it is safe to send the handoff again.
    pub may_have_acted: bool,
    /// The first runs of the handoffs that failed before it.
    pub earlier: Vec<RunId>,
}

/// What the user asked to have built.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Order {
    pub path: String,
    pub title: Option<String>,
    pub description: Option<String>,
}
