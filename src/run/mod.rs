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
mod lookup;
mod narrator;
mod record;
mod refusal;
mod removal;
mod stream;

use std::time::Duration;

pub use access::Access;
pub use agent::{Agent, Ending, Failure, Finalizer, Halt, Subtask, Verdict};
pub use cluster::lease::offer_imported_runs;
pub use context::Run;
pub use engine::{Engine, NewRun};
pub use record::{RunRecord, RunSpec, RunStatus};
pub use refusal::{Objection, Refusal};
pub use removal::{Deletions, RunExpiry, Tombstone};
pub use stream::{EventId, Follow, journal::Segment};

#[derive(Clone, Debug)]
pub struct Settings {
    /// How long a silent replica keeps its runs.
    pub lease: Duration,
    pub timeout: Duration,
    /// How long runs may go on after a shutdown begins.
    pub drain: Duration,
    /// How long a finished run's journal is kept.
    pub retention: Duration,
    pub max_run_bytes: usize,
    /// On this replica, at once. Zero means any number.
    pub runs_per_user: usize,
    /// Of all users together.
    pub max_runs: usize,
    pub access: Access,
    /// Whether a pause leaves a notice for the webhook.
    pub notes_parks: bool,
}
