//! The one queue of work that is due.
//!
//! An entry is any document whose sweep key says when it is due. It is committed with the change
//! that calls for it, so it outlasts a crash, and it costs no write of its own. Every replica works
//! through the queue: a [`Job`] must be safe to repeat, and takes its entry out by a conditional write.

mod garbage;
mod log_expiry;

use std::{ops::Range, time::Duration};

use async_trait::async_trait;
use futures_util::TryStreamExt;
use jiff::Timestamp;
use tokio_util::sync::CancellationToken;

pub use garbage::Garbage;
pub use log_expiry::LogExpiry;

use crate::{
    clock,
    ids::UserId,
    store::{Batch, Document, Store, StoreError, Versioned, time_key, time_of_key},
};

/// Entries of one job at once, whose writes a store can commit together.
const CONCURRENCY: usize = 16;

/// What is to be done with one kind of document when it is due.
#[async_trait]
pub trait Job: Send + Sync + 'static {
    type Entry: Document;

    /// Whether somebody waits for it. Such entries have a [`time_key`] as their sweep key, and are
    /// run at that time. The rest are housekeeping, and are gathered now and then.
    const IS_PUNCTUAL: bool = false;

    /// The sweep keys of the entries that are due by `time`.
    fn due_by(&self, time: Timestamp) -> Range<String> {
        String::new()..time_key(time)
    }

    /// A conflict means that another replica got there first. Any other error leaves the entry for later.
    async fn run(&self, user: &UserId, entry: Versioned<Self::Entry>) -> Result<(), StoreError>;
}

/// Has the queue look at its entries of this kind as soon as `batch` is committed.
pub fn wake<Entry: Document>(batch: &mut Batch) {
    batch.announce(Entry::KIND);
}

#[derive(Clone)]
pub struct Queue {
    pub store: Store,
    /// Between looks for punctual entries whose hint did not come, and after a failure.
    pub poll: Duration,
    /// Between looks for housekeeping.
    pub slow_poll: Duration,
    pub stopped: CancellationToken,
}

impl Queue {
    /// Each job has a task, so that a slow one delays no other.
    pub fn serve<J: Job>(&self, job: J) {
        let (queue, mut hints) = (self.clone(), self.store.watch(J::Entry::KIND));
        tokio::spawn(self.stopped.clone().run_until_cancelled_owned(async move {
            loop {
                let next = queue.run_due(&job).await.unwrap_or_else(|error| {
                    tracing::warn!(kind = J::Entry::KIND, %error, "could not look for work that is due");
                    clock::now() + queue.poll
                });
                hints.wait(clock::until(next)).await;
            }
        }));
    }

    /// Runs what is due, and returns when to look again.
    async fn run_due<J: Job>(&self, job: &J) -> Result<Timestamp, StoreError> {
        let now = clock::now();
        let (horizon, next) = match J::IS_PUNCTUAL {
            true => (now + self.poll, now + self.poll),
            false => (now, now + self.slow_poll),
        };
        self.store
            .sweep::<J::Entry>(job.due_by(horizon))
            .map_ok(|(user, entry)| async move { Ok(self.run_if_due(job, &user, entry).await) })
            .try_buffer_unordered(CONCURRENCY)
            .try_fold(
                next,
                |next, again| async move { Ok(again.map_or(next, |again| next.min(again))) },
            )
            .await
    }

    /// Returns when to come back to the entry, if that is known.
    async fn run_if_due<J: Job>(
        &self,
        job: &J,
        user: &UserId,
        entry: Versioned<J::Entry>,
    ) -> Option<Timestamp> {
        let due_at = entry.index().sweep.as_deref().and_then(time_of_key);
        if J::IS_PUNCTUAL && due_at > Some(clock::now()) {
            return due_at;
        }
        let id = entry.id();
        let error =
            job.run(user, entry).await.err().filter(|error| *error != StoreError::Conflict)?;
        tracing::warn!(kind = J::Entry::KIND, id, %error, "passed over work that is due");
        // Damage does not pass, so only a store that did not answer is tried again soon.
        matches!(error, StoreError::Unavailable(_)).then(|| clock::now() + self.poll)
    }
}
