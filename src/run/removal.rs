//! Removing what was deleted or has expired. Every step can be repeated, so a crash only delays it.

use std::{ops::Range, sync::Arc};

use async_trait::async_trait;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Engine, Halt, RunRecord, StoredSpec, stream::journal::Segment};
use crate::{
    ids::{RunId, UserId},
    jobs::Job,
    question::Question,
    store::{
        Batch, Document, Index, Query, Record, StoreError, Versioned, retry_on_conflict,
        unless_beaten,
    },
    thread::{History, Log, LogPage, Thread},
};

/// Committed with the deletion of a subject, and kept until all that was about it is gone too.
#[derive(Serialize, Deserialize)]
pub struct Tombstone {
    pub subject: String,
    /// The agent that may keep more about it.
    pub agent: Option<String>,
}

impl Document for Tombstone {
    const KIND: &'static str = "tombstone";

    fn id(&self) -> String {
        self.subject.clone()
    }

    fn index(&self) -> Index {
        Index::default().sweep(Some("due".to_owned()))
    }
}

impl Engine {
    /// Runs `bury`, which deletes a subject in one commit with its [`Tombstone`] and returns that,
    /// and then removes its runs, questions and history. Returns whether there was one.
    ///
    /// A caller that leaves does not cut this short, and if the store fails the queue finishes it.
    pub async fn delete_subject(
        self: &Arc<Self>,
        user: &UserId,
        bury: impl Future<Output = Result<Option<Tombstone>, StoreError>> + Send + 'static,
    ) -> Result<bool, StoreError> {
        let (engine, user) = (self.clone(), user.to_owned());
        let deletion = tokio::spawn(async move {
            let buried = bury.await;
            let is_unfinished = match &buried {
                Ok(Some(tombstone)) => {
                    let removed = engine.remove_subject(&user, tombstone).await;
                    removed
                        .inspect_err(
                            |error| tracing::warn!(%error, "left part of a deletion for later"),
                        )
                        .is_err()
                }
                Ok(None) => false,
                // The commit may have landed all the same.
                Err(_) => true,
            };
            if is_unfinished {
                engine.store.hint(Tombstone::KIND);
            }
            Ok(buried?.is_some())
        });
        deletion.await.map_err(|error| StoreError::Unavailable(error.to_string()))?
    }

    /// Removes all that is stored for a user, and stops their runs. A worker elsewhere stops at its
    /// next write. A caller that leaves does not cut this short.
    pub async fn erase_user(self: &Arc<Self>, user: &UserId) -> Result<(), StoreError> {
        let (engine, user) = (self.clone(), user.to_owned());
        let erasure = tokio::spawn(async move {
            let stop = |record: &Record| {
                if record.kind == RunRecord::KIND {
                    engine.live.stop(&user, &record.id.as_str().into(), Halt::Cancelled);
                }
            };
            let documents = engine.store.erase(&user, stop).await?;
            tracing::info!(documents, "erased a user");
            Ok(())
        });
        erasure.await.map_err(|error| StoreError::Unavailable(error.to_string()))?
    }

    /// Whether a run's missing subject was deleted. If the run is there and no deletion is under
    /// way, the subject was only left out of a backup.
    pub async fn was_deleted(
        &self,
        user: &UserId,
        subject: &str,
        run_id: &RunId,
    ) -> Result<bool, StoreError> {
        let tombstone = self.store.get::<Tombstone>(user, subject).await?;
        Ok(tombstone.is_some() || self.find(user, run_id).await?.is_none())
    }

    async fn remove_subject(
        &self,
        user: &UserId,
        Tombstone { subject, agent }: &Tombstone,
    ) -> Result<(), StoreError> {
        while retry_on_conflict(|| self.forget_some_runs(user, subject)).await? {}
        if let Some(agent) = agent.as_deref().and_then(|name| self.agent(name)) {
            agent.forget(user, subject).await?;
        }
        self.store.purge::<Question>(user, Question::SUBJECT, subject).await?;
        self.store.purge::<History>(user, History::THREAD, subject).await?;
        self.store.purge::<LogPage>(user, LogPage::SUBJECT, subject).await?;
        retry_on_conflict(|| self.leave_thread(user, subject)).await?;
        let mut batch = Batch::default();
        if let Some(tombstone) = self.store.get::<Tombstone>(user, subject).await? {
            batch.delete(&tombstone);
        }
        unless_beaten(self.store.commit(user, batch).await)
    }

    /// For a subject that shares its thread with others: takes its messages out, and the thread
    /// away if that was all of it.
    async fn leave_thread(&self, user: &UserId, subject: &str) -> Result<(), StoreError> {
        let Some(history) = self.store.get::<History>(user, subject).await? else { return Ok(()) };
        let mut batch = Batch::default();
        if let Some(thread) = self.store.get::<Thread>(user, &history.thread_key).await? {
            // Runs about the thread itself only restated it, so they hold these messages too.
            while self.forget_some_runs(user, &thread.subject).await? {}
            if self
                .store
                .list::<History>(user, &Query::first(2).tagged(History::THREAD, &thread.subject))
                .await?
                .len()
                < 2
            {
                batch.delete(&thread);
                self.store.purge::<LogPage>(user, LogPage::SUBJECT, &thread.subject).await?;
            }
            batch.mention::<Thread>(thread.logged_as());
            // Clients resend these messages with later captures, so the thread's log has copies.
            Log::erase(&self.store, user, &thread.subject, &history.own_messages()).await?;
        }
        batch.delete(&history);
        self.store.commit(user, batch).await.map(drop)
    }

    /// Removes one page of a subject's runs, and returns whether there were any.
    async fn forget_some_runs(&self, user: &UserId, subject: &str) -> Result<bool, StoreError> {
        let records = self
            .store
            .list::<RunRecord>(user, &Query::first(50).tagged(RunRecord::SUBJECT, subject))
            .await?;
        let found = !records.is_empty();
        for mut record in records {
            // A worker must be shut out first, or it could add to the journal that is being removed.
            if record.is_live() {
                record.deleted = true;
                let mut batch = Batch::default();
                batch.update(&record).announce(&record.id);
                let version = self.store.commit(user, batch).await?;
                self.live.stop(user, &record.id, Halt::Cancelled);
                record = Versioned::committed(record.into_inner(), version);
            }
            self.remove_run(user, record).await?;
        }
        Ok(found)
    }

    /// The record goes last, since it is how the rest is found.
    async fn remove_run(
        &self,
        user: &UserId,
        record: Versioned<RunRecord>,
    ) -> Result<(), StoreError> {
        self.store.purge::<Segment>(user, Segment::RUN, &record.id).await?;
        let mut batch = Batch::default();
        self.store.discard::<StoredSpec>(user, &record.id, &mut batch).await?;
        record.mention_thread(batch.delete(&record));
        self.store.commit(user, batch).await.map(drop)
    }
}

/// Finishes the deletions that were cut short.
pub struct Deletions(pub Arc<Engine>);

#[async_trait]
impl Job for Deletions {
    type Entry = Tombstone;

    fn due_by(&self, _: Timestamp) -> Range<String> {
        String::new().."~".to_owned()
    }

    async fn run(&self, user: &UserId, tombstone: Versioned<Tombstone>) -> Result<(), StoreError> {
        self.0.remove_subject(user, &tombstone).await
    }
}

/// Removes the runs that have been kept for long enough.
pub struct RunExpiry(pub Arc<Engine>);

#[async_trait]
impl Job for RunExpiry {
    type Entry = RunRecord;

    fn due_by(&self, time: Timestamp) -> Range<String> {
        RunRecord::finished_before(time - self.0.settings.retention)
    }

    async fn run(&self, user: &UserId, record: Versioned<RunRecord>) -> Result<(), StoreError> {
        self.0.remove_run(user, record).await
    }
}
