//! Listing, reading, joining, stopping and deleting the threads of any agent.

use std::{collections::HashSet, sync::Arc};

use serde_json::Value;

use super::{History, Thread};
use crate::{
    ids::{RunId, ThreadId, UserId},
    protocol::{Event, Interrupt, Message, RunInput, Transcript},
    question::Question,
    run::{Engine, Follow, NewRun, Refusal, RunSpec, Tombstone},
    store::{Batch, Page, Paging, Query, StoreError, Versioned, retry_on_conflict},
};

/// A thread of captures is read back to this many.
const HISTORIES: u32 = 200;

#[derive(Default)]
pub struct ThreadContents {
    /// Absent until the first capture on it has ended.
    pub thread: Option<Thread>,
    pub messages: Vec<Message>,
    pub state: Option<Value>,
    pub interrupts: Vec<Interrupt>,
    pub live_run: Option<RunId>,
}

impl ThreadContents {
    pub fn exists(&self) -> bool {
        self.thread.is_some() || self.live_run.is_some()
    }

    /// What takes a client to this point. For a thread that is unknown, nothing, so that the
    /// client keeps what it has.
    pub fn snapshots(&self) -> Vec<Event> {
        let messages =
            self.exists().then(|| Event::MessagesSnapshot { messages: self.messages.clone() });
        messages
            .into_iter()
            .chain(self.state.clone().map(|snapshot| Event::StateSnapshot { snapshot }))
            .collect()
    }
}

#[derive(Clone)]
pub struct Threads {
    engine: Arc<Engine>,
}

impl Threads {
    pub fn new(engine: Arc<Engine>) -> Self {
        Self { engine }
    }

    pub async fn list(
        &self,
        user: &UserId,
        agent: &str,
        paging: Paging,
    ) -> Result<Page<Thread>, StoreError> {
        self.engine.store.page(user, paging.newest_first().tagged(Thread::AGENT, agent)).await
    }

    /// A thread as it stands, or, while it has a live run, as it stood when that began.
    pub async fn read(
        &self,
        user: &UserId,
        agent: &str,
        thread_id: &ThreadId,
    ) -> Result<ThreadContents, StoreError> {
        let live_run = self
            .engine
            .live_runs(user, agent, thread_id)
            .await?
            .into_iter()
            .next()
            .map(|run| run.into_inner().id);
        let thread = Thread::get(&self.engine.store, user, agent, thread_id)
            .await?
            .map(Versioned::into_inner);
        let mut transcript = Transcript::default();
        if let Some(thread) = &thread {
            let histories = self
                .engine
                .store
                .list::<History>(
                    user,
                    &Query::last(HISTORIES).tagged(History::THREAD, &thread.subject),
                )
                .await?;
            histories
                .into_iter()
                .rev()
                .for_each(|history| append(&mut transcript, history.into_inner()));
        }
        if let Some(run_id) = &live_run
            && let Some(spec) = self.engine.store.get::<RunSpec>(user, run_id).await?
        {
            transcript = spec.into_inner().before_run(transcript);
        }
        let open = Question::open_on(&self.engine.store, user, agent, thread_id).await?;
        let interrupts = open.into_iter().map(|question| question.into_inner().interrupt).collect();
        Ok(ThreadContents {
            thread,
            state: transcript.state.take(),
            messages: transcript.into_messages(),
            interrupts,
            live_run,
        })
    }

    /// Like [`read`](Self::read), with what its live run has said so far.
    pub async fn read_live(
        &self,
        user: &UserId,
        agent: &str,
        thread_id: &ThreadId,
    ) -> Result<ThreadContents, StoreError> {
        let mut contents = self.read(user, agent, thread_id).await?;
        let Some(record) = self.engine.find(user, contents.live_run.as_ref()).await? else {
            return Ok(contents);
        };
        let before = Transcript::new(contents.messages, contents.state);
        let mut transcript = self.engine.transcript_so_far(user, &record, before).await?;
        (contents.state, contents.messages) = (transcript.state.take(), transcript.into_messages());
        Ok(contents)
    }

    /// Restates a thread as one stream: its history, its live run if it has one, and its open interrupts.
    pub async fn connect(
        &self,
        user: &UserId,
        agent: &str,
        input: &RunInput,
    ) -> Result<Follow, Refusal> {
        let contents = self.read(user, agent, &input.thread()).await?;
        let snapshots = contents.snapshots();
        if let Some(run_id) = &contents.live_run {
            return Ok(Follow {
                prelude: Some(snapshots),
                ..Follow::from_start(run_id, input.dialect())
            });
        }
        let (run_id, subject) = (RunId::fresh(), contents.thread.map(|thread| thread.subject));
        self.engine
            .start(user, NewRun::narration(&run_id, agent, subject, input, &snapshots))
            .await?;
        Ok(Follow::from_start(&run_id, input.dialect()))
    }

    /// Cancels the thread's live runs, or only the one with this client id. Returns how many.
    pub async fn stop(
        &self,
        user: &UserId,
        agent: &str,
        thread_id: &ThreadId,
        client_run_id: Option<&str>,
    ) -> Result<usize, StoreError> {
        let mut runs = self.engine.live_runs(user, agent, thread_id).await?;
        runs.retain(|run| client_run_id.is_none_or(|id| id == run.client_run_id));
        Ok(futures_util::future::try_join_all(
            runs.iter().map(|run| self.engine.cancel(user, &run.id)),
        )
        .await?
        .len())
    }

    /// Returns whether there was one. A thread of captures loses its messages, and its items stay.
    pub async fn delete(
        &self,
        user: &UserId,
        agent: &str,
        thread_id: &ThreadId,
    ) -> Result<bool, StoreError> {
        let (store, owner, key) =
            (self.engine.store.clone(), user.to_owned(), Thread::key(agent, thread_id));
        let bury = async move {
            let attempt = || async {
                let Some(thread) = store.get::<Thread>(&owner, &key).await? else {
                    return Ok(None);
                };
                let tombstone = Tombstone {
                    subject: thread.subject.clone(),
                    agent: Some(thread.agent.clone()),
                };
                let mut batch = Batch::default();
                batch.delete(&thread).overwrite(&tombstone);
                store.commit(&owner, batch).await.map(|_| Some(tombstone))
            };
            retry_on_conflict(attempt).await
        };
        self.engine.delete_subject(user, bury).await
    }
}

/// Captures may share a message id and still be different messages.
fn append(transcript: &mut Transcript, history: History) {
    let taken: HashSet<String> = history
        .messages
        .iter()
        .map(|message| message.id.clone())
        .filter(|id| transcript.holds(id))
        .collect();
    let offset = transcript.messages().len();
    let renamed = |message: Message| {
        if taken.contains(&message.id) {
            Message { id: format!("{}-{offset}", message.id), ..message }
        } else {
            message
        }
    };
    transcript.merge(history.messages.into_iter().map(renamed));
    transcript.state = history.state.or(transcript.state.take());
}
