//! The engine that runs every kind of agent, detached from any socket.
//!
//! A run is admitted in one commit, worked on by one replica, and ended in one commit. Its events
//! go at once to a live feed and in batches to a journal, and a response only follows those.

mod access;
mod agent;
mod cluster;
mod context;
mod engine;
mod exec;
mod failure;
mod lookup;
mod narrator;
mod new;
mod parent;
mod record;
mod refusal;
mod removal;
mod spec;
mod start;
mod stream;

use std::{collections::BTreeMap, sync::Arc, time::Duration};

pub use access::Access;
pub use agent::{Agent, ChildReport, Ending, Finalizer, Subtask, Verdict};
pub use cluster::{lease::offer_imported_runs, readiness::probe};
pub use context::Run;
pub use engine::Engine;
pub use failure::{Failure, Halt};
pub use new::NewRun;
pub use record::{RunRecord, RunStatus};
pub use refusal::{Objection, Refusal};
pub use removal::{Deletions, RunExpiry, Tombstone};
pub use spec::{RunSpec, StoredSpec};
pub use stream::{Entry, EventId, Follow, Restatement, RestatementId, journal::Segment};

use crate::{budget::Budget, notify, question::Timeout, thread::Snapshot};

#[derive(Clone, Debug)]
pub struct Settings {
    /// How long a silent replica keeps its runs.
    pub lease: Duration,
    pub timeout: Duration,
    /// How long runs may go on after a shutdown begins.
    pub drain: Duration,
    /// How long a finished run's journal is kept.
    pub retention: Duration,
    /// A run's events as they are stored, and also a thread's messages.
    pub max_run_bytes: usize,
    pub memory: Arc<Budget>,
    /// Whether clients that declare no protocol version get reasoning.
    pub legacy_reasoning: bool,
    /// On this replica, at once. Zero means any number.
    pub runs_per_user: usize,
    /// Of all users together.
    pub max_runs: usize,
    pub access: Access,
    /// By agent, for those whose questions do not wait for ever.
    pub question_timeouts: BTreeMap<String, Timeout>,
    pub notify: notify::Rules,
}

impl Settings {
    /// Whether a thread that holds this much may go on. It can be read whatever it holds.
    pub fn has_room_for(&self, thread: &Snapshot) -> bool {
        thread.messages.bytes() <= self.max_run_bytes && thread.weight() <= self.memory.heaviest()
    }
}
