//! What a run leaves in its thread.

use std::{
    collections::{BTreeSet, HashSet},
    sync::Arc,
};

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::{Abridged, BadEnding, Conversation, History, Listing, Thread, view::union};
use crate::{
    protocol::{Message, MessageList, Transcript, json},
    run::Run,
    store::{Batch, Store, StoreError},
};

/// How much of its transcript a run leaves in the history of its subject.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Memory {
    #[default]
    Nothing,
    /// The whole transcript. The subject is the thread's own.
    Everything,
    /// These messages of the spec, and those that the run adds.
    Own(Vec<String>),
}

impl Memory {
    pub fn owns(&self, message: &Message) -> bool {
        matches!(self, Self::Own(ids) if ids.contains(&message.id))
    }
}

/// What is kept of a run as it ends.
pub struct Remembered {
    pub transcript: Transcript,
    pub muted_messages: BTreeSet<String>,
    pub continuation: Option<Arc<RawValue>>,
    /// Set if it failed or was stopped.
    pub ending: Option<BadEnding>,
}

impl Remembered {
    /// Adds it to the run's last commit.
    pub async fn write(
        self,
        store: &Store,
        run: &Run,
        batch: &mut Batch,
    ) -> Result<(), StoreError> {
        match (&run.spec.memory, &run.subject) {
            (Memory::Everything, Some(subject)) => self.end_turn(store, run, subject, batch).await,
            (Memory::Own(_), Some(subject)) => {
                self.add_to_subject(store, run, subject, batch).await
            }
            (Memory::Nothing, Some(subject)) if self.ending.is_some() => {
                self.add_ending(store, run, subject, batch).await
            }
            _ => Ok(()),
        }
    }

    /// For a run that adds no message, such as a spoken answer that could not be transcribed.
    async fn add_ending(
        self,
        store: &Store,
        run: &Run,
        subject: &str,
        batch: &mut Batch,
    ) -> Result<(), StoreError> {
        let stored = store.get::<History>(&run.user, subject).await?;
        if let Some(mut history) = stored.filter(|history| !history.is_conversation()) {
            let messages = history.own_messages();
            history.endings.add(self.ending, &messages);
            batch.update(&history);
        }
        Ok(())
    }

    async fn end_turn(
        self,
        store: &Store,
        run: &Run,
        subject: &str,
        batch: &mut Batch,
    ) -> Result<(), StoreError> {
        let thread =
            Thread { subject: subject.to_owned(), ..Thread::new(&run.agent, &run.thread_id) };
        let known = Some((&run.spec.listing, &run.spec.start.messages));
        let mut conversation = Conversation::read(store, &run.user, &thread, known).await?;
        let history = &mut conversation.history;
        if history.turn.as_ref().is_some_and(|turn| *turn != run.id) {
            return Ok(());
        }
        history.muted_messages = self.muted_messages;
        history.continuation = self.continuation.or(history.continuation.take());
        let Transcript { messages, state, removed, .. } = self.transcript;
        let state = state.map(|state| json::to_shared(&state)).or(run.spec.start.state.clone());
        let messages = Message::all_well_formed(messages);
        history.endings.keep_in_place(|| run.history(), &messages);
        history.endings.add(self.ending, &messages);
        conversation.note_replaced(&Message::all_well_formed(removed));
        conversation.save(&messages, state, batch);
        Ok(())
    }

    async fn add_to_subject(
        self,
        store: &Store,
        run: &Run,
        subject: &str,
        batch: &mut Batch,
    ) -> Result<(), StoreError> {
        let stored = store.get::<History>(&run.user, subject).await?;
        let mut history = match stored.as_deref() {
            Some(stored) => stored.clone(),
            None => History::new(subject, &thread_of(store, run, batch).await?),
        };
        let others = run.history().into_iter().filter(|message| !run.spec.memory.owns(message));
        let others: HashSet<_> = others.map(|message| message.id).collect();
        let Transcript { messages, state, .. } = self.transcript;
        let messages = Message::all_well_formed(messages);
        let own = messages.iter().filter(|message| !others.contains(&message.id));
        let own = union(&history.own_messages(), own);
        history.messages = Listing::written_out(&own);
        history.endings.add(self.ending, &own);
        let state = state.map(|state| json::to_shared(&state)).or(run.spec.start.state.clone());
        history.state =
            state.map(|state| Abridged::state(&state, &MessageList::default())).or(history.state);
        history.muted_messages = self.muted_messages;
        batch.save(stored, history);
        Ok(())
    }
}

/// The run's thread, which is added to `batch` if it is new.
async fn thread_of(store: &Store, run: &Run, batch: &mut Batch) -> Result<Thread, StoreError> {
    Ok(match Thread::get(store, &run.user, &run.agent, &run.thread_id).await? {
        Some(thread) => thread.into_inner(),
        None => {
            let thread = Thread::new(&run.agent, &run.thread_id);
            batch.insert(&thread);
            thread
        }
    })
}
