//! All that is needed to do a run again. It never changes, so it is kept apart from the record.

use std::{collections::BTreeSet, ops::Not, sync::Arc};

use reqwest::header::HeaderMap;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::{
    ids::{RunId, UserId},
    offload,
    protocol::{Message, MessageList, json},
    store::{Batch, Document, Store, StoreError, Versioned},
    thread::{Abridged, History, Listing, Log, Memory, Snapshot, Thread},
};

/// The memory in which a thread's log is searched for the messages that come with a capture.
const SEARCHED_BYTES: usize = 128 * 1024 * 1024;

#[derive(Debug)]
pub struct RunSpec {
    pub run_id: RunId,
    /// What the client holds as the run begins.
    pub start: Snapshot,
    /// How those messages are stored.
    pub listing: Listing,
    /// The subject of the log that `listing` refers to, unless all of it is written out.
    pub log: Option<String>,
    /// Whether the client tracks interrupts, and so must be reminded of any that it left open.
    pub tracks_interrupts: bool,
    /// Messages that were muted in earlier runs.
    pub muted_messages: BTreeSet<String>,
    pub memory: Memory,
    /// The task is a list of events, and no agent is called.
    pub is_narration: bool,
    /// Nothing of the run is stored, not even this.
    pub is_unstored: bool,
    /// What the agent is to do, in its own terms.
    pub task: Arc<RawValue>,
    /// What a remote agent calls the thread, unless that is its subject.
    pub agent_thread_id: Option<String>,
    /// The request's headers that are forwarded. They are never stored, so after a crash a run that
    /// had some has `None`.
    pub headers: Option<HeaderMap>,
}

impl RunSpec {
    /// With no messages and no task.
    pub fn new(run_id: &RunId) -> Self {
        Self {
            run_id: run_id.clone(),
            start: Snapshot::default(),
            listing: Listing::default(),
            log: None,
            tracks_interrupts: false,
            muted_messages: BTreeSet::new(),
            memory: Memory::Nothing,
            is_narration: false,
            is_unstored: false,
            task: json::to_shared(&()),
            agent_thread_id: None,
            headers: Some(HeaderMap::new()),
        }
    }

    pub async fn read(
        store: &Store,
        user: &UserId,
        run_id: &RunId,
    ) -> Result<Option<Self>, StoreError> {
        match store.get::<StoredSpec>(user, run_id).await? {
            Some(stored) => stored.expand(store, user).await.map(Some),
            None => Ok(None),
        }
    }

    /// The messages that its task and its journal are abridged with.
    pub fn known(&self) -> MessageList {
        self.log.as_ref().map(|_| self.start.messages.clone()).unwrap_or_default()
    }

    pub fn is_turn(&self) -> bool {
        self.memory == Memory::Everything
    }

    /// Whether `messages` are a transcript, and not just what this run is about.
    pub fn has_resent(&self, messages: &[Message]) -> bool {
        messages.len() > 1 && !messages.iter().all(|message| self.memory.owns(message))
    }

    /// Sets its messages, for a run that does not take its thread's turn. Those that are not its
    /// own go to the thread's log, since a client sends them again with every request.
    pub async fn list_in(
        &mut self,
        store: &Store,
        user: &UserId,
        thread: Option<Versioned<Thread>>,
        messages: &[Message],
        batch: &mut Batch,
    ) -> Result<(), StoreError> {
        let mut log = Log::default();
        self.listing = match &thread {
            Some(thread) => {
                log = Log::read_newest(store, user, &thread.subject, None, SEARCHED_BYTES).await?;
                log.list(messages, |message| self.memory.owns(message))
            }
            None => Listing::written_out(messages),
        };
        self.log = thread.as_ref().map(|thread| thread.subject.clone());
        self.start.messages = log.resolve(&self.listing);
        if let Some(thread) = thread.filter(|_| log.write(batch)) {
            // So that nothing is added to the log of a thread that is being deleted.
            batch.update(&thread);
        }
        Ok(())
    }

    pub fn stored(&self) -> StoredSpec {
        let known = self.known();
        StoredSpec {
            run_id: self.run_id.clone(),
            history: self.listing.clone(),
            log: self.log.clone(),
            state: self.start.state.as_ref().map(|state| Abridged::state(state, &known)),
            tracks_interrupts: self.tracks_interrupts,
            memory: self.memory.clone(),
            is_narration: self.is_narration,
            task: Abridged::request(&self.task, &known),
            agent_thread_id: self.agent_thread_id.clone(),
            had_headers: !self.headers.as_ref().is_some_and(HeaderMap::is_empty),
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct StoredSpec {
    run_id: RunId,
    #[serde(default)]
    history: Listing,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub log: Option<String>,
    state: Option<Abridged>,
    #[serde(default)]
    tracks_interrupts: bool,
    #[serde(default)]
    memory: Memory,
    #[serde(default)]
    pub is_narration: bool,
    #[serde(default)]
    task: Abridged,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    agent_thread_id: Option<String>,
    #[serde(default, skip_serializing_if = "Not::not")]
    had_headers: bool,
}

impl StoredSpec {
    pub async fn start(&self, store: &Store, user: &UserId) -> Result<Snapshot, StoreError> {
        let log = match &self.log {
            Some(subject) => Log::read(store, user, subject, &self.history).await?,
            None => Log::default(),
        };
        Snapshot::read(&log, &self.history, self.state.as_ref()).await
    }

    pub async fn expand(&self, store: &Store, user: &UserId) -> Result<RunSpec, StoreError> {
        let start = self.start(store, user).await?;
        let history = match (&self.memory, &self.log) {
            (Memory::Everything, Some(subject)) => store.get::<History>(user, subject).await?,
            _ => None,
        };
        if self.log.is_some() {
            // Made here, so that the first event that needs it is not held up.
            offload::run(user, start.bytes(), || _ = start.messages.index()).await;
        }
        Ok(RunSpec {
            task: self.task.expand(&start.messages).await?,
            run_id: self.run_id.clone(),
            start,
            listing: self.history.clone(),
            log: self.log.clone(),
            tracks_interrupts: self.tracks_interrupts,
            muted_messages: history
                .map(|history| history.into_inner().muted_messages)
                .unwrap_or_default(),
            memory: self.memory.clone(),
            is_narration: self.is_narration,
            is_unstored: false,
            agent_thread_id: self.agent_thread_id.clone(),
            headers: (!self.had_headers).then(HeaderMap::new),
        })
    }
}

impl Document for StoredSpec {
    const KIND: &'static str = "brief";

    fn id(&self) -> String {
        self.run_id.to_string()
    }
}
