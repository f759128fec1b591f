//! Commits, and the one loop for compare-and-swap.

use std::{
    future::{Future, ready},
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering},
    },
    time::Duration,
};

use backon::{ExponentialBuilder, Retryable};
use futures_util::TryStreamExt;
use tokio::time::Instant;

use super::{
    Batch, CALL_TIMEOUT, Document, LogEntry, Query, SYSTEM, Store, StoreError, Tag,
    backend::{Commit, Record, Scope, Write},
    limits, persist,
    read::SCAN_PAGE,
};
use crate::budget;

const PURGE_PAGE: u32 = 50;

impl Store {
    /// Commits `batch`, and returns the version that its documents now have.
    pub async fn commit(&self, partition: &str, mut batch: Batch) -> Result<String, StoreError> {
        let version = new_version();
        let mut spills = Vec::new();
        for write in &mut batch.writes {
            if let Write::Put { record, .. } = write {
                spills.extend(self.spill_if_large(partition, &version, record).await?);
            }
        }
        let released = std::mem::take(&mut batch.released);
        let committed = self.commit_as(partition, &version, batch).await;
        // The conflict may be with a deletion, so the failed commit's parts are removed at once.
        for spill in spills.iter().filter(|_| committed == Err(StoreError::Conflict)) {
            self.release_if_unused(partition, spill).await?;
        }
        committed?;
        self.release_all(partition, &released).await;
        Ok(version)
    }

    /// Whether the last write of any user's data failed, no longer ago than `window`.
    pub fn is_failing(&self, window: Duration) -> bool {
        self.last_failure.lock().is_some_and(|failed| failed.elapsed() < window)
    }

    /// Adds to `batch` the deletion of a document that is not read, and so may be damaged.
    pub async fn discard<T: Document>(
        &self,
        partition: &str,
        id: &str,
        batch: &mut Batch,
    ) -> Result<(), StoreError> {
        if let Some(record) = self.get_record(partition, T::KIND, id).await? {
            batch.log::<T>(|| id.to_owned(), true).discard_record(record);
        }
        Ok(())
    }

    /// Deletes every document of a kind that has this tag, in as many batches as it takes.
    pub async fn purge<T: Document>(
        &self,
        partition: &str,
        tag: Tag,
        value: &str,
    ) -> Result<(), StoreError> {
        let query = Query::first(PURGE_PAGE).tagged(tag, value);
        loop {
            let records = self.page_records(partition, T::KIND, &query).await?;
            let is_last = records.len() < PURGE_PAGE as usize;
            let mut batch = Batch::default();
            for record in records {
                batch.log::<T>(|| record.id.clone(), true).discard_record(record);
            }
            self.commit(partition, batch).await?;
            if is_last {
                return Ok(());
            }
        }
    }

    /// Deletes every record of a partition, until it finds none, so also what is written meanwhile.
    /// Returns how many there were. `deleted` is told of each.
    pub async fn erase(
        &self,
        partition: &str,
        mut deleted: impl FnMut(&Record),
    ) -> Result<usize, StoreError> {
        let (mut count, mut spares_log) = (0, true);
        loop {
            // The log goes last, or a reader could take a new cursor and then list what is about to go.
            let records = self.scan_records(Scope::Partition(partition.to_owned()));
            let records = records
                .try_filter(move |record| ready(!spares_log || record.kind != LogEntry::KIND));
            let (mut pages, before) = (pin!(records.try_chunks(SCAN_PAGE as usize)), count);
            while let Some(records) = pages.try_next().await.map_err(|failed| failed.1)? {
                let mut batch = Batch::default();
                records.iter().for_each(|record| batch.discard(&record.kind, record.id.clone()));
                batch.announce(&LogEntry::topic(partition));
                unless_beaten(self.commit(partition, batch).await)?;
                count += records.len();
                records.iter().for_each(&mut deleted);
            }
            if count == before && !std::mem::take(&mut spares_log) {
                return Ok(count);
            }
        }
    }

    /// Commits a batch that holds no large value.
    pub(super) async fn commit_as(
        &self,
        partition: &str,
        version: &str,
        batch: Batch,
    ) -> Result<(), StoreError> {
        if let Some(fault) = batch.fault {
            return Err(fault);
        }
        let Batch { writes, changes, mut topics, tallies, .. } = batch;
        let entry = (!changes.is_empty()).then(|| LogEntry::record(partition, version, changes));
        topics.extend(entry.as_ref().map(|_| LogEntry::topic(partition)));
        let mut commit = Commit { partition: partition.to_owned(), writes, entry, topics };
        for write in &mut commit.writes {
            if let Write::Put { record, .. } = write {
                record.partition = partition.to_owned();
                record.version = version.to_owned();
            }
        }
        limits::check(&commit)?;
        let commit = Arc::new(commit);
        if !commit.writes.is_empty() {
            let applied = self.apply(&commit).await;
            if partition != SYSTEM && applied != Err(StoreError::Conflict) {
                *self.last_failure.lock() = applied.is_err().then(Instant::now);
            }
            applied?;
        }
        tallies.iter().for_each(|counter| _ = counter.inc());
        commit.topics.iter().for_each(|topic| self.hint(topic));
        Ok(())
    }

    /// A resent commit conflicts with its own first copy if only the reply was lost.
    async fn apply(&self, commit: &Arc<Commit>) -> Result<(), StoreError> {
        let sent = AtomicU32::new(0);
        let result = persist("commit", CALL_TIMEOUT, || {
            sent.fetch_add(1, Ordering::Relaxed);
            self.backend.commit(commit)
        })
        .await;
        let may_be_resent = sent.into_inner() > 1 || self.backend.resends_commits();
        if result.is_err() && may_be_resent && self.was_applied(commit).await? {
            return Ok(());
        }
        result
    }

    async fn was_applied(&self, commit: &Commit) -> Result<bool, StoreError> {
        for write in &commit.writes {
            if let Write::Put { record, .. } = write {
                let stored = self.get_record(&commit.partition, &record.kind, &record.id).await?;
                if stored.is_some_and(|stored| stored.version == record.version) {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }
}

pub(super) fn new_version() -> String {
    uuid::Uuid::new_v4().simple().to_string()
}

/// An error that may stand for a lost race.
pub trait MayConflict {
    fn is_conflict(&self) -> bool;
}

impl MayConflict for StoreError {
    fn is_conflict(&self) -> bool {
        *self == Self::Conflict
    }
}

/// For work that every replica does, where losing a race only means that it is done.
pub fn unless_beaten<T>(result: Result<T, StoreError>) -> Result<(), StoreError> {
    match result {
        Ok(_) | Err(StoreError::Conflict) => Ok(()),
        Err(error) => Err(error),
    }
}

/// Repeats `attempt`, which reads, decides and commits, until it is not beaten to the write.
pub async fn retry_on_conflict<T, E, F>(mut attempt: impl FnMut() -> F) -> Result<T, E>
where
    E: MayConflict,
    F: Future<Output = Result<T, E>>,
{
    let backoff = ExponentialBuilder::new()
        .with_min_delay(Duration::from_millis(1))
        .with_max_delay(Duration::from_millis(100))
        .with_max_times(40)
        .with_jitter();
    // Boxed, or every caller up to the handler would hold two copies of it, and copy them.
    (|| budget::refunding(Box::pin(attempt()))).retry(backoff).when(E::is_conflict).await
}
