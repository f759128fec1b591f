//! Removing what was deleted or has expired. Every step can be repeated, so a crash only delays it.

use std::sync::Arc;

use futures_util::TryStreamExt;
use serde::{Deserialize, Serialize};

use super::{
    Engine, Halt, RunRecord, RunSpec, cluster::recovery::unless_beaten, stream::journal::Segment,
};
use crate::{
    admit::Receipt,
    clock,
    question::Question,
    store::{Batch, Document, Index, Query, StoreError, Versioned, retry_on_conflict, time_key},
    thread::{History, Thread},
};

/// Removals at once, which a store can commit together.
const CONCURRENCY: usize = 16;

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
    /// A caller that leaves does not cut this short, and if the store fails the sweep finishes it.
    pub async fn delete_subject(
        self: &Arc<Self>,
        user: &str,
        bury: impl Future<Output = Result<Option<Tombstone>, StoreError>> + Send + 'static,
    ) -> Result<bool, StoreError> {
        let (engine, user) = (self.clone(), user.to_owned());
        let deletion = tokio::spawn(async move {
            // After an error the commit may have landed all the same.
            let Some(tombstone) = bury.await.inspect_err(|_| engine.untidy.notify_one())? else {
                return Ok(false);
            };
            if let Err(error) = engine.remove_subject(&user, &tombstone).await {
                tracing::warn!(%error, "left part of a deletion for later");
                engine.untidy.notify_one();
            }
            Ok(true)
        });
        deletion.await.map_err(|error| StoreError::Unavailable(error.to_string()))?
    }

    /// For a receipt whose subject is missing. If its run is there and no deletion is under way,
    /// the subject was only left out of a backup.
    pub async fn was_deleted(&self, user: &str, receipt: &Receipt) -> Result<bool, StoreError> {
        let tombstone = self
            .store
            .get::<Tombstone>(user, receipt.subject.as_deref().unwrap_or_default())
            .await?;
        Ok(tombstone.is_some() || self.find(user, &receipt.run_id).await?.is_none())
    }

    async fn remove_subject(
        &self,
        user: &str,
        Tombstone { subject, agent }: &Tombstone,
    ) -> Result<(), StoreError> {
        while retry_on_conflict(|| self.forget_some_runs(user, subject)).await? {}
        if let Some(agent) = agent.as_deref().and_then(|name| self.agent(name)) {
            agent.forget(user, subject).await?;
        }
        self.store.purge::<Question>(user, Question::SUBJECT, subject).await?;
        self.store.purge::<History>(user, History::THREAD, subject).await?;
        retry_on_conflict(|| self.leave_thread(user, subject)).await?;
        let mut batch = Batch::default();
        if let Some(tombstone) = self.store.get::<Tombstone>(user, subject).await? {
            batch.delete(&tombstone);
        }
        unless_beaten(self.store.commit(user, batch).await.map(drop))
    }

    /// Takes a capture's messages out of its thread, and the thread away if that was all of it.
    async fn leave_thread(&self, user: &str, subject: &str) -> Result<(), StoreError> {
        let Some(history) = self.store.get::<History>(user, subject).await? else { return Ok(()) };
        let mut batch = Batch::default();
        if let Some(thread) = self.store.get::<Thread>(user, &history.thread_key).await? {
            // These runs only restated the thread, with those messages in it.
            while self.forget_some_runs(user, &thread.subject).await? {}
            if self
                .store
                .list::<History>(user, &Query::first(2).tagged(History::THREAD, &thread.subject))
                .await?
                .len()
                < 2
            {
                batch.delete(&thread);
            }
        }
        batch.delete(&history);
        self.store.commit(user, batch).await.map(drop)
    }

    /// Finishes deletions that were cut short.
    pub(super) async fn resume_deletions(&self) -> Result<(), StoreError> {
        let tombstones = self.store.sweep::<Tombstone>(String::new().."~".to_owned());
        tombstones
            .try_for_each(|(user, tombstone)| async move {
                self.remove_subject(&user, &tombstone).await
            })
            .await
    }

    pub(super) async fn expire(&self) -> Result<(), StoreError> {
        let now = clock::now();
        let runs = self
            .store
            .sweep::<RunRecord>(RunRecord::finished_before(now - self.settings.retention));
        runs.try_for_each_concurrent(CONCURRENCY, |(user, record)| async move {
            unless_beaten(self.remove_run(&user, record).await)
        })
        .await?;
        let receipts = self.store.sweep::<Receipt>(String::new()..time_key(now));
        receipts
            .try_for_each_concurrent(CONCURRENCY, |(user, receipt)| async move {
                let mut batch = Batch::default();
                batch.delete(&receipt);
                unless_beaten(self.store.commit(&user, batch).await.map(drop))
            })
            .await?;
        let questions = self.store.sweep::<Question>(String::new()..time_key(now));
        questions
            .try_for_each_concurrent(CONCURRENCY, |(user, question)| async move {
                let mut batch = Batch::default();
                Question::settle(question, &mut batch);
                unless_beaten(self.store.commit(&user, batch).await.map(drop))
            })
            .await?;
        self.store.collect_garbage(now).await
    }

    /// Returns whether there were any.
    async fn forget_some_runs(&self, user: &str, subject: &str) -> Result<bool, StoreError> {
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
    async fn remove_run(&self, user: &str, record: Versioned<RunRecord>) -> Result<(), StoreError> {
        self.store.purge::<Segment>(user, Segment::RUN, &record.id).await?;
        let mut batch = Batch::default();
        if let Some(spec) = self.store.get::<RunSpec>(user, &record.id).await? {
            batch.delete(&spec);
        }
        batch.delete(&record);
        self.store.commit(user, batch).await.map(drop)
    }
}
