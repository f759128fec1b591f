//! A run that is planned, and not yet stored.

use super::RunSpec;
use crate::{
    ids::ThreadId,
    protocol::{Dialect, Message},
    store::Batch,
    thread::{Conversation, Parent},
};

pub struct NewRun {
    pub agent: String,
    pub thread_id: ThreadId,
    pub client_run_id: String,
    pub subject: Option<String>,
    pub parent: Option<Parent>,
    pub dialect: Dialect,
    /// See [`Follow::reveals_pauses`](super::Follow::reveals_pauses).
    pub reveals_pauses: bool,
    /// The messages that the client holds as the run begins. `Engine::start` moves them to `spec`.
    pub messages: Vec<Message>,
    /// For a turn: where those messages are kept.
    pub conversation: Option<Conversation>,
    pub spec: RunSpec,
    /// Committed in one batch with the run, before its first event.
    pub writes: Batch,
}
