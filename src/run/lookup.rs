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
    /// The user's runs that match, newest first, without those that called no agent.
    pub async fn runs(
        &self,
        user: &UserId,
        paging: Paging,
        matches: impl Fn(&RunRecord) -> bool,
    ) -> Result<Page<RunRecord>, StoreError> {
        let is_listed = |run: &RunRecord| !run.is_narration && self.is_kept(run) && matches(run);
        self.store.page_where(user, paging.newest_first(), is_listed).await
    }

    /// The newest run about `subject` that called an agent, if that is still kept.
    pub async fn last_run_about(
        &self,
        user: &UserId,
        subject: &str,
    ) -> Result<Option<RunRecord>, StoreError> {
        let query = Query::last(1).tagged(RunRecord::SUBJECT, subject);
        let last =
            self.store.list::<RunRecord>(user, &query).await?.pop().map(Versioned::into_inner);
        Ok(last.filter(|run| !run.is_narration && self.is_kept(run)))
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
