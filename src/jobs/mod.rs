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
    store::{Document, Store, StoreError, Versioned, time_key, time_of_key},
};

/// The most that `runs.lease_seconds` allows between two looks. What is due later needs no hint.
pub const LONGEST_POLL: Duration = Duration::from_secs(3600);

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

#[derive(Clone)]
pub struct Queue {
    store: Store,
    /// Between looks for punctual entries whose hint did not come, and after a failure.
    poll: Duration,
    /// Between looks for housekeeping.
    slow_poll: Duration,
    stopped: CancellationToken,
    punctual_kinds: Vec<String>,
}

impl Queue {
    pub fn new(store: Store, poll: Duration, slow_poll: Duration) -> Self {
        Self {
            store,
            poll,
            slow_poll,
            stopped: CancellationToken::new(),
            punctual_kinds: Vec::new(),
        }
    }

    /// Each job has a task, so that a slow one delays no other.
    pub fn serve<J: Job>(&mut self, job: J) {
        self.punctual_kinds.extend(J::IS_PUNCTUAL.then(|| J::Entry::KIND.to_owned()));
        let (queue, mut hints) = (self.clone(), self.store.watch(J::Entry::KIND));
        tokio::spawn(self.stopped.clone().run_until_cancelled_owned(async move {
            loop {
                let next = queue.run_due(&job).await.unwrap_or_else(|error| {
                    tracing::warn!(kind = J::Entry::KIND, %error, "could not look for work that is due");
                    Some(clock::now() + queue.poll)
                });
                hints.wait(next.map_or(Duration::MAX, clock::until)).await;
            }
        }));
    }

    /// Looks out for all the punctual jobs, so that an idle gateway makes one request however many
    /// there are. Cancelling what it returns stops the queue.
    pub fn keep_watch(self) -> CancellationToken {
        let stopped = self.stopped.clone();
        tokio::spawn(stopped.clone().run_until_cancelled_owned(async move {
            loop {
                tokio::time::sleep(self.poll).await;
                let horizon = time_key(clock::now() + self.poll);
                match self.store.kinds_due(&self.punctual_kinds, horizon).await {
                    Ok(kinds) => kinds.iter().for_each(|kind| self.store.hint(kind)),
                    Err(error) => tracing::warn!(%error, "could not look for work that is due"),
                }
            }
        }));
        stopped
    }

    /// Runs what is due, and returns when to look again, if that is before the next hint.
    async fn run_due<J: Job>(&self, job: &J) -> Result<Option<Timestamp>, StoreError> {
        let now = clock::now();
        let (horizon, next) = match J::IS_PUNCTUAL {
            true => (now + self.poll, None),
            false => (now, Some(now + self.slow_poll)),
        };
        self.store
            .sweep::<J::Entry>(job.due_by(horizon))
            .map_ok(|(user, entry)| async move { Ok(self.run_if_due(job, &user, entry).await) })
            .try_buffer_unordered(CONCURRENCY)
            .try_fold(next, |next, again| async move { Ok(next.into_iter().chain(again).min()) })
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
        // Bad data would only fail again, so an entry is retried soon only after an outage.
        matches!(error, StoreError::Unavailable(_)).then(|| clock::now() + self.poll)
    }
}
