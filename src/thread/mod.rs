//! A thread and its messages.

mod abridged;
mod answers;
mod captures;
mod directory;
mod endings;
mod history;
mod listing;
mod log;
mod memory;
mod threads;
mod view;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub use abridged::Abridged;
pub use captures::Capture;
pub use directory::{Edit, Summary};
pub use endings::{BadEnding, BadEndings};
pub use history::{Conversation, History, Snapshot};
pub use listing::Listing;
pub use log::{Log, LogPage};
pub use memory::{Memory, Remembered};
pub use threads::Threads;
pub use view::{Merged, View};

use crate::{
    clock,
    ids::{RunId, ThreadId, UserId},
    protocol::Message,
    store::{Document, Index, Store, StoreError, Tag, Versioned, digest, new_id, time_key},
};

/// A thread belongs to one user and one agent.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Thread {
    pub agent: String,
    /// The client's id for it.
    pub id: ThreadId,
    /// The gateway's own id for it. It is unique among all users, and is new if the thread is
    /// deleted and made again.
    pub subject: String,
    pub created_at: Timestamp,
    /// Set where runs take turns. Writing it is how a run takes its turn.
    pub last_run: Option<RunId>,
    /// What a remote agent calls it, unless that is `subject`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agent_thread_id: Option<String>,
    /// The beginning of its first message, as of its last turn. A thread of captures has none,
    /// since the words would outlive a deleted item.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub opening: Option<String>,
    /// What its user has called it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(default)]
    pub archived: bool,
    /// When it was last renamed, archived or brought back.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub edited_at: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent: Option<Parent>,
}

/// The thread that started this one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Parent {
    pub agent: String,
    pub thread_id: ThreadId,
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
            agent_thread_id: None,
            opening: None,
            name: None,
            archived: false,
            edited_at: None,
            parent: None,
        }
    }

    pub fn opening_of(messages: &[Message]) -> Option<String> {
        messages.iter().find_map(Message::headline)
    }

    pub fn key(agent: &str, id: &ThreadId) -> String {
        digest(&[agent, id])
    }

    pub fn log_name(agent: &str, id: &ThreadId) -> String {
        format!("{agent}/{id}")
    }

    /// The agent and the id in a [`log_name`](Self::log_name).
    pub fn named_in_log(name: &str) -> (&str, ThreadId) {
        let (agent, id) = name.split_once('/').unwrap_or_default();
        (agent, id.into())
    }

    /// The subject of the thread or the history that has this sort key.
    pub fn subject_in(sort_key: &str) -> Option<&str> {
        Some(sort_key.split_once('.')?.1)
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
    const IS_LOGGED: bool = true;

    fn id(&self) -> String {
        Self::key(&self.agent, &self.id)
    }

    fn logged_as(&self) -> String {
        Self::log_name(&self.agent, &self.id)
    }

    fn index(&self) -> Index {
        Index::sorted(format!("{}.{}", time_key(self.created_at), self.subject))
            .tag(Self::AGENT, Some(&self.agent))
    }
}
