//! A replica's sign of life.
//!
//! A lease only tells others when to take over. Safety rests on each run's record, so a wrong clock
//! can cause a needless takeover but never a double write.

use std::time::Duration;

use jiff::Timestamp;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use crate::{
    clock,
    store::{Batch, Document, Index, SYSTEM, Store, StoreError, new_id},
};

/// The owner of runs that were imported unfinished.
pub const NOBODY: &str = "nobody";

/// Has the replicas that are up adopt imported runs, as they would those of one that shut down.
pub async fn offer_imported_runs(store: &Store) -> Result<(), StoreError> {
    Lease::released(NOBODY).write(store).await
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Lease {
    pub replica: String,
    pub expires_at: Timestamp,
    /// Its replica shut down in order, so its runs can be taken at once, and did not crash it.
    #[serde(default)]
    pub is_released: bool,
}

impl Lease {
    pub fn new(replica: &str, term: Duration) -> Self {
        Self { replica: replica.to_owned(), expires_at: clock::now() + term, is_released: false }
    }

    fn released(replica: &str) -> Self {
        Self { is_released: true, ..Self::new(replica, Duration::ZERO) }
    }

    pub async fn write(&self, store: &Store) -> Result<(), StoreError> {
        let mut batch = Batch::default();
        batch.overwrite(self);
        store.commit(SYSTEM, batch).await.map(drop)
    }
}

impl Document for Lease {
    const KIND: &'static str = "lease";

    fn id(&self) -> String {
        self.replica.clone()
    }

    fn index(&self) -> Index {
        Index::sorted(&self.replica)
    }
}

/// This process. It holds a lease only while it has runs, so an idle gateway writes nothing.
pub struct Replica {
    pub id: String,
    term: Duration,
    renewed: Mutex<Option<Instant>>,
}

impl Replica {
    pub fn new(term: Duration) -> Self {
        Self { id: new_id(), term, renewed: Mutex::default() }
    }

    /// Renews the lease, unless less than a third of it has gone by.
    pub async fn hold_lease(&self, store: &Store) -> Result<(), StoreError> {
        if self.renewed.lock().is_some_and(|renewed| renewed.elapsed() < self.term / 3) {
            return Ok(());
        }
        let began = Instant::now();
        Lease::new(&self.id, self.term).write(store).await?;
        *self.renewed.lock() = Some(began);
        Ok(())
    }

    /// Lets others take over at once whatever is left.
    pub async fn release_lease(&self, store: &Store) -> Result<(), StoreError> {
        if self.renewed.lock().is_none() {
            return Ok(());
        }
        Lease::released(&self.id).write(store).await
    }
}
