//! Whether this replica can take work.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::{
    sync::Mutex,
    time::{Instant, timeout},
};

use crate::store::{Batch, Document, SYSTEM, Store, StoreError, unless_beaten};

/// Anyone may ask whether a replica is ready, so a probe's result is reused for this long.
const FRESH: Duration = Duration::from_secs(1);
const PATIENCE: Duration = Duration::from_secs(2);
/// A disk that is full for a capture may still take a probe, so a real write's failure counts for
/// this long, unless another goes through.
const FAILURE_COUNTS_FOR: Duration = Duration::from_secs(5);

#[derive(Serialize, Deserialize)]
struct Probe {}

impl Document for Probe {
    const KIND: &'static str = "probe";

    fn id(&self) -> String {
        Self::KIND.to_owned()
    }
}

/// Shows that the store takes writes. One that is full or read-only still answers reads.
pub async fn probe(store: &Store) -> Result<(), StoreError> {
    let mut batch = Batch::default();
    batch.overwrite(&Probe {});
    unless_beaten(store.commit(SYSTEM, batch).await)
}

/// When the store was last probed, and how that went.
#[derive(Default)]
pub struct Readiness(Mutex<Option<(Instant, Result<(), StoreError>)>>);

impl Readiness {
    pub async fn check(&self, store: &Store) -> Result<(), StoreError> {
        if store.is_failing(FAILURE_COUNTS_FOR) {
            return Err(StoreError::Unavailable("the last write failed".into()));
        }
        let mut last = self.0.lock().await;
        if let Some((_, result)) = last.as_ref().filter(|(at, _)| at.elapsed() < FRESH) {
            return result.clone();
        }
        let timed_out = |_| Err(StoreError::Unavailable("it timed out".into()));
        let result = timeout(PATIENCE, probe(store)).await.unwrap_or_else(timed_out);
        *last = Some((Instant::now(), result.clone()));
        result
    }
}
