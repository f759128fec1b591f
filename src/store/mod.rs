//! Versioned documents in partitions, shaped by what Cosmos DB can do.
//!
//! A [`Backend`] moves opaque records. [`Store`] adds, once for all of them, the types, limits,
//! retries, cursors and large values. Nothing here knows of captures or runs.

mod backend;
mod batch;
mod change;
#[cfg(test)]
mod contract;
#[cfg(feature = "cosmos")]
pub mod cosmos;
mod cursor;
mod document;
mod hints;
mod limits;
mod location;
mod log;
#[cfg(test)]
pub mod memory;
mod parts;
#[cfg(feature = "postgres")]
pub mod postgres;
mod read;
mod spill;
mod sql;
mod sqlite;
mod upgrade;
mod write;

use std::{future::Future, sync::Arc, time::Duration};

use backon::{ExponentialBuilder, Retryable};
use parking_lot::Mutex;
use tokio::time::Instant;

pub use backend::{Backend, Index, Purpose, Query, Record, Tag};
#[cfg(test)]
pub use backend::{Commit, Scan, ScanPage, Write};
pub use batch::Batch;
pub use change::{Change, Position};
pub use cursor::{BadCursor, Cursor, Page, Paging};
pub use document::{Document, Versioned, fold_case, new_id, time_key, time_of_key};
pub use hints::{EVERY_TOPIC, Hints, Watch};
pub use limits::check_user;
pub use location::Location;
pub use log::{ChangePage, LogEntry};
pub use spill::Spill;
pub use sqlite::{back_up, format_of};
pub use upgrade::PendingUpgrade;
pub use write::{MayConflict, retry_on_conflict, unless_beaten};

pub use crate::text::digest;

use crate::{budget::Full, telemetry::METRICS};

/// The layout of the stored data. A store that records a higher number is refused.
const FORMAT_VERSION: i32 = 2;

/// The partition for what belongs to no user. A user's name cannot start with `$`.
pub const SYSTEM: &str = "$system";

const CALL_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum StoreError {
    /// A condition failed, and nothing was written.
    #[error("another writer changed the same document first")]
    Conflict,
    /// The store did not answer. A write may or may not have been applied.
    #[error("the store is unavailable: {0}")]
    Unavailable(String),
    /// The request or the stored data is wrong, so trying again cannot help.
    #[error("{0}")]
    Invalid(String),
    /// The reader has no memory left to hold it in.
    #[error(transparent)]
    Full(#[from] Full),
}

impl StoreError {
    fn newer_format(found: i32) -> Self {
        Self::Invalid(format!(
            "the store has format {found}, and this version reads up to {FORMAT_VERSION}; upgrade agui-gateway"
        ))
    }
}

#[derive(Clone)]
pub struct Store {
    backend: Arc<dyn Backend>,
    /// When a user's write last went unanswered, unless another has been answered since.
    last_failure: Arc<Mutex<Option<Instant>>>,
}

impl Store {
    pub fn new(backend: Arc<dyn Backend>) -> Self {
        Self { backend, last_failure: Arc::default() }
    }

    /// Wakes when a batch that announces `topic` is committed. A hint may be lost, so poll too.
    pub fn watch(&self, topic: &str) -> Watch {
        self.backend.hints().watch(topic)
    }

    /// Wakes those in this process who watch `topic`.
    pub fn hint(&self, topic: &str) {
        self.backend.hints().notify(topic);
    }

    /// Whether it has format 1, which it keeps only if it was opened for reading.
    pub fn is_outdated(&self) -> bool {
        self.backend.is_outdated()
    }

    /// What its operator should change, although it works.
    pub async fn advice(&self) -> Result<Option<&'static str>, StoreError> {
        self.backend.advice().await
    }

    /// For the end of the process. No write may follow.
    pub async fn close(&self) {
        self.backend.close().await;
    }
}

/// Makes a call to a back end, with a time limit and one more try if it does not answer.
async fn persist<T, F>(
    operation: &'static str,
    limit: Duration,
    mut call: impl FnMut() -> F,
) -> Result<T, StoreError>
where
    F: Future<Output = Result<T, StoreError>>,
{
    let timed = || {
        let reply = tokio::time::timeout(limit, call());
        async {
            let began = Instant::now();
            let result =
                reply.await.unwrap_or_else(|_| Err(StoreError::Unavailable("it timed out".into())));
            METRICS
                .store_calls
                .get_or_create(&[("operation", operation)])
                .observe(began.elapsed().as_secs_f64());
            METRICS.store_errors.inc_by(matches!(result, Err(StoreError::Unavailable(_))).into());
            result
        }
    };
    let once_more =
        ExponentialBuilder::new().with_min_delay(Duration::from_millis(20)).with_max_times(1);
    // Boxed, or every task that might call the store would carry its size while it idles.
    Box::pin(timed.retry(once_more).when(|error| matches!(error, StoreError::Unavailable(_)))).await
}
