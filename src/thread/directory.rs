//! Threads as a person finds them again: by name and by when they were last used.

use std::pin::pin;

use futures_util::{StreamExt, TryStreamExt, future::try_join_all};
use jiff::Timestamp;

use super::{History, Log, Thread, Threads};
use crate::{
    budget, clock,
    ids::{RunId, ThreadId, UserId},
    run::RunRecord,
    store::{Batch, Page, Paging, Query, StoreError, Versioned, retry_on_conflict, time_key},
};

/// Threads are stored in the order of their making, so a list by last use reads this many of the newest.
const MOST_SORTED: usize = 10_000;
const READ_AT_ONCE: u32 = 500;
const LOOKUPS_AT_ONCE: usize = 8;
/// The first words are looked for among this many of a thread's messages.
const OPENING_MESSAGES: usize = 4;

pub struct Summary {
    pub thread: Thread,
    /// What its user has called it, or else from its first message.
    pub name: Option<String>,
    pub agent_thread_id: Option<String>,
}

/// What a user changes about a thread.
#[derive(Default)]
pub struct Edit {
    pub name: Option<String>,
    pub archived: Option<bool>,
}

impl Thread {
    /// When its last turn began.
    pub fn used_at(&self) -> Timestamp {
        self.created_at.max(self.last_run.as_ref().and_then(RunId::made_at).unwrap_or_default())
    }

    pub fn updated_at(&self) -> Timestamp {
        self.used_at().max(self.edited_at.unwrap_or_default())
    }
}

impl Threads {
    /// The newest first.
    pub async fn list(
        &self,
        user: &UserId,
        agent: &str,
        paging: Paging,
    ) -> Result<Page<Summary>, StoreError> {
        let query = paging.newest_first().tagged(Thread::AGENT, agent);
        self.summaries(user, self.engine.store.page(user, query).await?).await
    }

    /// The last used first, of one agent or of all.
    pub async fn list_by_use(
        &self,
        user: &UserId,
        agent: Option<&str>,
        with_archived: bool,
        paging: Paging,
    ) -> Result<Page<Summary>, StoreError> {
        let mut query = Query::last(READ_AT_ONCE);
        query.tags.extend(agent.map(|agent| (Thread::AGENT, agent.to_owned())));
        let mut all =
            pin!(self.engine.store.walk::<Thread>(user, query, |_| true).take(MOST_SORTED));
        let mut keyed = Vec::new();
        while let Some(thread) = all.try_next().await? {
            if with_archived || !thread.archived {
                keyed.push((
                    format!("{}.{}", time_key(thread.used_at()), thread.subject),
                    thread.into_inner(),
                ));
            }
        }
        self.summaries(user, paging.of_highest_first(keyed)).await
    }

    /// Returns the thread as it then is, if there is one.
    pub async fn edit(
        &self,
        user: &UserId,
        agent: &str,
        thread_id: &ThreadId,
        edit: &Edit,
    ) -> Result<Option<Summary>, StoreError> {
        let store = &self.engine.store;
        let attempt = || async {
            let Some(mut thread) = Thread::get(store, user, agent, thread_id).await? else {
                return Ok(None);
            };
            thread.name = edit.name.clone().or(thread.name.take());
            thread.archived = edit.archived.unwrap_or(thread.archived);
            thread.edited_at = Some(clock::now());
            let mut batch = Batch::default();
            batch.update(&thread);
            store.commit(user, batch).await.map(|_| Some(thread.into_inner()))
        };
        match retry_on_conflict(attempt).await? {
            Some(thread) => self.summary(user, thread).await.map(Some),
            None => Ok(None),
        }
    }

    pub async fn summary(&self, user: &UserId, thread: Thread) -> Result<Summary, StoreError> {
        let name = match thread.name.clone().or(thread.opening.clone()) {
            Some(name) => Some(name),
            None => self.read_opening(user, &thread).await?,
        };
        let is_remote = self.engine.agent(&thread.agent).is_some_and(|agent| agent.is_remote());
        let agent_thread_id =
            is_remote.then(|| thread.agent_thread_id.as_ref().unwrap_or(&thread.subject).clone());
        Ok(Summary { thread, name, agent_thread_id })
    }

    /// The thread's newest run, unless that has expired.
    pub async fn last_run(
        &self,
        user: &UserId,
        thread: &Thread,
    ) -> Result<Option<RunRecord>, StoreError> {
        let engine = &self.engine;
        if thread.last_run.is_some() {
            return Ok(engine
                .find(user, thread.last_run.as_ref())
                .await?
                .map(Versioned::into_inner));
        }
        // Captures take no turns, and the runs of each are about its item.
        let query = Query::last(1).tagged(History::THREAD, &thread.subject);
        match engine
            .store
            .first_key::<History>(user, query)
            .await?
            .as_deref()
            .and_then(Thread::subject_in)
        {
            Some(item_id) => engine.last_run_about(user, item_id).await,
            None => Ok(None),
        }
    }

    async fn summaries(
        &self,
        user: &UserId,
        page: Page<Thread>,
    ) -> Result<Page<Summary>, StoreError> {
        let mut items = Vec::new();
        for threads in page.items.chunks(LOOKUPS_AT_ONCE) {
            let charged = budget::charged();
            items.extend(
                try_join_all(threads.iter().map(|thread| self.summary(user, thread.clone())))
                    .await?,
            );
            budget::settle(charged);
        }
        Ok(Page { items, next: page.next })
    }

    /// Reads a thread's first words from its history. A thread of captures does not store them, nor
    /// does one that has had no turn since version 0.1.0.
    async fn read_opening(
        &self,
        user: &UserId,
        thread: &Thread,
    ) -> Result<Option<String>, StoreError> {
        let store = &self.engine.store;
        let query = Query::first(1).tagged(History::THREAD, &thread.subject);
        let Some(history) = store.list_readable::<History>(user, &query).await?.pop() else {
            return Ok(None);
        };
        let first = history.messages.first(OPENING_MESSAGES);
        let log = match history.is_conversation() {
            true => Log::read(store, user, &thread.subject, &first).await?,
            false => Log::default(),
        };
        Ok(Thread::opening_of(&log.resolve(&first).parse()))
    }
}
