//! Finding runs, and how far they have got.

use super::{Engine, EventId, RunRecord, StoredSpec, stream::journal};
use crate::{
    budget, clock,
    ids::{RunId, ThreadId, UserId},
    protocol::{Backlog, Message},
    store::{Page, Paging, Query, StoreError, Versioned},
    thread::Thread,
};

const LIVE_RUNS: u32 = 100;

impl Engine {
    /// The user's runs, newest first, without those that only restated a thread.
    pub async fn runs(&self, user: &UserId, paging: Paging) -> Result<Page<RunRecord>, StoreError> {
        let mut page: Page<RunRecord> = self.store.page(user, paging.newest_first()).await?;
        // Narrations sort after real runs, so the first one ends the list.
        if page.items.last().is_some_and(|record| record.is_narration) {
            page.next = None;
        }
        page.items.retain(|record| !record.is_narration && self.is_kept(record));
        Ok(page)
    }

    /// Neither deleted nor past keeping.
    fn is_kept(&self, record: &RunRecord) -> bool {
        let oldest = clock::now() - self.settings.retention;
        !record.deleted && record.finished_at.is_none_or(|time| time > oldest)
    }

    /// With no id, as when a thread has had no run, it finds nothing.
    pub async fn find<'a>(
        &self,
        user: &UserId,
        run_id: impl Into<Option<&'a RunId>>,
    ) -> Result<Option<Versioned<RunRecord>>, StoreError> {
        let Some(run_id) = run_id.into() else { return Ok(None) };
        Ok(self.store.get::<RunRecord>(user, run_id).await?.filter(|record| self.is_kept(record)))
    }

    /// A thread's runs that are under way, newest first.
    pub async fn live_runs(
        &self,
        user: &UserId,
        agent: &str,
        thread_id: &ThreadId,
    ) -> Result<Vec<Versioned<RunRecord>>, StoreError> {
        self.store
            .list(
                user,
                &Query::last(LIVE_RUNS).tagged(RunRecord::LIVE_ON, Thread::key(agent, thread_id)),
            )
            .await
    }

    /// The id of the newest event of a run, and whether more will come.
    pub async fn head(
        &self,
        user: &UserId,
        run_id: &RunId,
    ) -> Result<Option<(EventId, bool)>, StoreError> {
        let live = self.live.get(user, run_id);
        Ok(self.find(user, run_id).await?.map(|record| {
            let sent = live
                .filter(|run| run.attempt == record.attempt)
                .map_or(0, |run| run.feed.lock().last);
            (
                EventId {
                    attempt: record.attempt,
                    sequence: sent.max(record.journaled),
                    aside: None,
                },
                record.finished_at.is_none(),
            )
        }))
    }

    /// The messages that a run began with, and what it has added since. Nothing if it is being deleted.
    pub async fn messages_so_far(
        &self,
        user: &UserId,
        record: &RunRecord,
    ) -> Result<Option<Vec<Message>>, StoreError> {
        if let Some(run) = self.live.get(user, &record.id) {
            budget::charge(run.weight()).await?;
            return Ok(Some(run.transcript().messages));
        }
        let Some(spec) = self.store.get::<StoredSpec>(user, &record.id).await? else {
            return Ok(None);
        };
        let start = spec.start(&self.store, user).await?;
        let mut backlog = Backlog::new(start.messages.clone());
        journal::replay(&self.store, user, &record.id, record.attempt, &start.messages, |event| {
            _ = backlog.push(event)
        })
        .await?;
        budget::charge(backlog.weight()).await?;
        Ok(Some(start.fold(backlog.events()).messages))
    }
}
