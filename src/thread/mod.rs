//! A thread and its messages.

pub mod history;
mod threads;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub use history::{History, Memory};
pub use threads::Threads;

use crate::{
    clock,
    ids::{RunId, ThreadId, UserId},
    store::{Document, Index, Store, StoreError, Tag, Versioned, digest, new_id, time_key},
};

/// A thread belongs to one user and one agent.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Thread {
    pub agent: String,
    /// The client's id for it.
    pub id: ThreadId,
    /// The gateway's own. It is new when a thread is deleted and made again, and nobody else has it.
    pub subject: String,
    pub created_at: Timestamp,
    /// Set where runs take turns. Writing it is how a run takes its turn.
    pub last_run: Option<RunId>,
}

impl Thread {
    pub const AGENT: Tag = Tag::First;

    pub fn new(agent: &str, id: &ThreadId) -> Self {
        Self {
            agent: agent.to_owned(),
            id: id.to_owned(),
            subject: new_id(),
            created_at: clock::now(),
            last_run: None,
        }
    }

    pub fn key(agent: &str, id: &ThreadId) -> String {
        digest(&[agent, id])
    }

    pub async fn get(
        store: &Store,
        user: &UserId,
        agent: &str,
        id: &ThreadId,
    ) -> Result<Option<Versioned<Self>>, StoreError> {
        store.get(user, &Self::key(agent, id)).await
    }
}

impl Document for Thread {
    const KIND: &'static str = "thread";

    fn id(&self) -> String {
        Self::key(&self.agent, &self.id)
    }

    fn index(&self) -> Index {
        Index::sorted(format!("{}.{}", time_key(self.created_at), self.subject))
            .tag(Self::AGENT, Some(&self.agent))
    }
}
