//! Which of a thread's messages stand, and in which order.

use std::{collections::BTreeSet, sync::Arc};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, value::RawValue};

use super::{Abridged, BadEndings, Listing, Log, Thread};
use crate::{
    clock,
    ids::{RunId, UserId},
    protocol::{Envelope, Message, MessageList, Transcript, json},
    store::{Batch, Document, Index, Store, StoreError, Tag, Versioned, time_key},
};

/// What was said about one subject. A conversation has one, which refers to its [`Log`]. A thread of
/// captures has one for each, with its few messages written out, so that they never wait for one
/// another and can be deleted singly.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct History {
    subject: String,
    pub thread_key: String,
    pub thread_subject: String,
    created_at: Timestamp,
    pub messages: Listing,
    /// What an edit or an agent's snapshot has taken out, in the order of its going.
    #[serde(default, skip_serializing_if = "Listing::is_empty")]
    pub replaced: Listing,
    /// The ids of the answers that the gateway wrote in, which a client may never have seen.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub answers: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "BadEndings::is_empty")]
    pub endings: BadEndings,
    pub state: Option<Abridged>,
    pub muted_messages: BTreeSet<String>,
    /// What the agent needs to go on after a pause, in its own terms.
    pub continuation: Option<Arc<RawValue>>,
    /// The turn that began last. Only an import can bring an earlier one that has yet to end.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub turn: Option<RunId>,
}

impl History {
    pub const THREAD: Tag = Tag::First;

    pub fn new(subject: &str, thread: &Thread) -> Self {
        Self {
            subject: subject.to_owned(),
            thread_key: thread.id(),
            thread_subject: thread.subject.clone(),
            created_at: clock::now(),
            ..Self::default()
        }
    }

    pub fn is_conversation(&self) -> bool {
        self.subject == self.thread_subject
    }

    /// The messages of a capture's history.
    pub fn own_messages(&self) -> Vec<Message> {
        Log::default().resolve(&self.messages).parse()
    }

    pub async fn snapshot(&self, log: &Log) -> Result<Snapshot, StoreError> {
        Snapshot::read(log, &self.messages, self.state.as_ref()).await
    }
}

impl Document for History {
    const KIND: &'static str = "history";

    fn id(&self) -> String {
        self.subject.clone()
    }

    fn index(&self) -> Index {
        Index::sorted(format!("{}.{}", time_key(self.created_at), self.subject))
            .tag(Self::THREAD, Some(&self.thread_subject))
    }
}

/// A thread's messages and state at one moment, as text.
#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    pub messages: MessageList,
    pub state: Option<Arc<RawValue>>,
}

impl Snapshot {
    pub async fn read(
        log: &Log,
        messages: &Listing,
        state: Option<&Abridged>,
    ) -> Result<Self, StoreError> {
        let messages = log.resolve(messages);
        let state = match state {
            Some(state) => Some(state.expand(&messages).await?),
            None => None,
        };
        Ok(Self { messages, state })
    }

    pub fn parse_state(&self) -> Option<Value> {
        json::parse_own(self.state.as_ref()?.get())
    }

    /// What a client that held this holds after `events`.
    pub fn fold(&self, events: impl IntoIterator<Item = Envelope>) -> Transcript {
        Transcript::fold(self.messages.parse(), || self.parse_state(), events)
    }

    pub fn bytes(&self) -> usize {
        self.messages.bytes() + self.state.as_ref().map_or(0, |state| state.get().len())
    }

    /// Its size with the state counted twice, since the frame that sends the state holds a copy.
    pub fn bytes_when_sent(&self) -> usize {
        2 * self.bytes() - self.messages.bytes()
    }

    pub fn weight(&self) -> usize {
        self.messages.weight() + self.state.as_ref().map_or(0, |state| json::weight(state.get()))
    }
}

/// A conversation's history, read so that it can be changed.
#[derive(Clone)]
pub struct Conversation {
    stored: Option<Versioned<History>>,
    pub history: History,
    log: Log,
}

impl Conversation {
    /// `known` is a listing whose messages the caller holds, which need not be read again.
    pub async fn read(
        store: &Store,
        user: &UserId,
        thread: &Thread,
        known: Option<(&Listing, &MessageList)>,
    ) -> Result<Self, StoreError> {
        let subject = &thread.subject;
        let stored = store.get::<History>(user, subject).await?;
        let history = stored.as_deref().cloned().unwrap_or_else(|| History::new(subject, thread));
        let log = match known.filter(|(listing, _)| **listing == history.messages) {
            Some((listing, messages)) => {
                Log::resume(store, user, subject, listing, messages).await?
            }
            None => Log::read(store, user, subject, &history.messages).await?,
        };
        Ok(Self { stored, history, log })
    }

    /// For a thread that is not stored yet.
    pub fn begin(thread: &Thread) -> Self {
        Self {
            stored: None,
            history: History::new(&thread.subject, thread),
            log: Log::empty(&thread.subject),
        }
    }

    pub fn is_stored(&self) -> bool {
        self.stored.is_some()
    }

    pub async fn snapshot(&self) -> Result<Snapshot, StoreError> {
        self.history.snapshot(&self.log).await
    }

    pub fn note_replaced(&mut self, replaced: &[Message]) {
        self.history.replaced.append(self.log.list(replaced, |_| false));
    }

    /// Adds to `batch` that it now holds these. Returns how they are stored.
    pub fn save(
        mut self,
        messages: &[Message],
        state: Option<Arc<RawValue>>,
        batch: &mut Batch,
    ) -> (Listing, Snapshot) {
        let listing = self.log.list(messages, |_| false);
        let messages = self.log.resolve(&listing);
        self.history.messages = listing.clone();
        self.history.state = state.as_ref().map(|state| Abridged::state(state, &messages));
        self.log.write(batch);
        batch.save(self.stored, self.history);
        (listing, Snapshot { messages, state })
    }
}
