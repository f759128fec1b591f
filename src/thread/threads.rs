//! Reading, joining, stopping and deleting the threads of any agent.

use std::sync::Arc;

use super::{
    BadEnding, Capture, History, Log, Snapshot, Thread,
    captures::{Joined, join},
};
use crate::{
    budget,
    ids::{RunId, ThreadId, UserId},
    protocol::{Envelope, Interrupt, Message, MessageList, RunInput},
    question::Question,
    run::{
        ChildReport, Engine, Failure, Follow, Restatement, RestatementId, RunRecord, RunSpec,
        RunStatus, Tombstone,
    },
    store::{Batch, Document, Query, StoreError, Versioned, retry_on_conflict},
};

/// A thread of captures is read back to this many.
const HISTORIES: u32 = 200;
/// What was replaced has no limit of its own, so it is read back to about this much memory.
const REPLACED_BYTES: usize = 64 * 1024 * 1024;

#[derive(Default)]
pub struct ThreadContents {
    /// Absent until the first capture on it has ended.
    pub thread: Option<Thread>,
    /// As it stands or, while it has a live run, as it stood when that began.
    pub snapshot: Snapshot,
    pub interrupts: Vec<Interrupt>,
    announcements: Vec<Envelope>,
    pub live_run: Option<RunId>,
    /// Oldest first.
    pub endings: Vec<BadEnding>,
    /// Empty for a conversation.
    pub captures: Vec<Capture>,
    /// Absent for a thread of captures.
    pub(super) conversation: Option<History>,
}

impl ThreadContents {
    pub fn exists(&self) -> bool {
        self.thread.is_some() || self.live_run.is_some()
    }
}

#[derive(Clone)]
pub struct Threads {
    pub(super) engine: Arc<Engine>,
}

impl Threads {
    pub fn new(engine: Arc<Engine>) -> Self {
        Self { engine }
    }

    pub async fn read(
        &self,
        user: &UserId,
        agent: &str,
        thread_id: &ThreadId,
    ) -> Result<ThreadContents, StoreError> {
        let store = &self.engine.store;
        let live_runs = self.engine.live_runs(user, agent, thread_id).await?;
        let live_run = live_runs.into_iter().next().map(Versioned::into_inner);
        let thread = Thread::get(store, user, agent, thread_id).await?.map(Versioned::into_inner);
        let mut histories = Vec::new();
        if let Some(thread) = &thread {
            let query = Query::last(HISTORIES).tagged(History::THREAD, &thread.subject);
            histories.extend(
                store
                    .list::<History>(user, &query)
                    .await?
                    .into_iter()
                    .rev()
                    .map(Versioned::into_inner),
            );
        }
        let conversation = histories.pop_if(|history| history.is_conversation());
        let Joined { snapshot, endings, captures } = match (&conversation, &live_run) {
            (Some(history), _) => {
                let log = Log::read(store, user, &history.id(), &history.messages).await?;
                let snapshot = history.snapshot(&log).await?;
                Joined { snapshot, endings: history.endings.0.clone(), captures: Vec::new() }
            }
            (None, None) => join(&histories, None).await?,
            (None, Some(run)) => {
                let spec = RunSpec::read(store, user, &run.id).await?;
                join(&histories, spec.map(|spec| (run, spec))).await?
            }
        };
        let open = Question::open_on(store, user, agent, thread_id).await?;
        let events = open.iter().filter_map(|question| question.announcement());
        let announcements = events.filter_map(Envelope::of_own).collect();
        let interrupts = open.into_iter().map(|question| question.into_inner().interrupt).collect();
        Ok(ThreadContents {
            thread,
            snapshot,
            interrupts,
            announcements,
            live_run: live_run.map(|run| run.id),
            endings,
            captures,
            conversation,
        })
    }

    /// What edits and snapshots have taken out of a thread, in the order of its going.
    pub async fn replaced(
        &self,
        user: &UserId,
        contents: &ThreadContents,
    ) -> Result<MessageList, StoreError> {
        let history = contents.conversation.as_ref().filter(|history| !history.replaced.is_empty());
        let Some(history) = history else { return Ok(MessageList::default()) };
        let store = &self.engine.store;
        let replaced = history.replaced.without(&history.messages);
        Ok(Log::read_newest(store, user, &history.id(), Some(&replaced), REPLACED_BYTES)
            .await?
            .resolve(&replaced))
    }

    /// The messages of `contents`, with what its live run has said so far.
    pub async fn messages_so_far(
        &self,
        user: &UserId,
        contents: &ThreadContents,
    ) -> Result<Vec<Message>, StoreError> {
        budget::charge(contents.snapshot.weight()).await?;
        let so_far = match self.engine.find(user, contents.live_run.as_ref()).await? {
            Some(record) => self.engine.messages_so_far(user, &record).await?,
            None => None,
        };
        Ok(so_far.unwrap_or_else(|| contents.snapshot.messages.parse()))
    }

    /// Restates a thread as one stream: its history, its live run if it has one, and its open
    /// interrupts. It writes nothing.
    pub async fn connect(
        &self,
        user: &UserId,
        agent: &str,
        input: &RunInput,
    ) -> Result<Follow, StoreError> {
        let contents = self.read(user, agent, &input.thread()).await?;
        let subject = contents.thread.as_ref().map(|thread| thread.subject.clone());
        let id =
            RestatementId::new(agent, input, subject, &contents.snapshot, &contents.interrupts);
        Ok(follow(&id, contents))
    }

    /// Restates a thread again, as it now is. Nothing if it has been deleted since.
    pub async fn reconnect(
        &self,
        user: &UserId,
        id: &RestatementId,
    ) -> Result<Option<Follow>, StoreError> {
        Ok(self.read_again(user, id).await?.map(|contents| follow(id, contents)))
    }

    /// A restatement as the run that its client takes it for.
    pub async fn restated(
        &self,
        user: &UserId,
        id: &RestatementId,
    ) -> Result<Option<RunRecord>, StoreError> {
        Ok(self.read_again(user, id).await?.map(|contents| id.record(contents.interrupts)))
    }

    async fn read_again(
        &self,
        user: &UserId,
        id: &RestatementId,
    ) -> Result<Option<ThreadContents>, StoreError> {
        let contents = self.read(user, &id.agent, &id.thread_id).await?;
        let subject = contents.thread.as_ref().map(|thread| &thread.subject);
        Ok((id.subject.is_none() || id.subject.as_ref() == subject).then_some(contents))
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
        let (engine, owner, key) =
            (self.engine.clone(), user.to_owned(), Thread::key(agent, thread_id));
        let bury = async move {
            let store = &engine.store;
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
                // A deleted run has no last commit, so its parent is told here.
                let error = Failure::deleted();
                let report = ChildReport {
                    thread_id: &thread.id,
                    status: RunStatus::Cancelled,
                    error: Some(&error),
                    may_have_acted: true,
                };
                engine.tell_parent(&owner, thread.parent.as_ref(), report, &mut batch).await?;
                store.commit(&owner, batch).await.map(|_| Some(tombstone))
            };
            retry_on_conflict(attempt).await
        };
        self.engine.delete_subject(user, bury).await
    }
}

fn follow(id: &RestatementId, contents: ThreadContents) -> Follow {
    // For a thread that is unknown there is no snapshot, so that the client keeps what it has.
    let snapshot = contents.exists().then_some(contents.snapshot);
    match contents.live_run {
        Some(run_id) => Follow {
            restate: true,
            // A turn's own start is the conversation, and a capture's is only a part of its thread.
            prelude: snapshot.filter(|_| contents.conversation.is_none()),
            ..Follow::from_start(&run_id, id.dialect)
        },
        None => Follow::restating(
            Restatement::new(id, snapshot.as_ref(), contents.interrupts, contents.announcements),
            snapshot,
        ),
    }
}
