//! Taking over the runs of a replica that died, and our own that lost their worker.

use std::{
    collections::HashSet,
    ops::Range,
    pin::pin,
    sync::{Arc, atomic::Ordering},
};

use futures_util::TryStreamExt;
use tracing::Instrument;

use super::lease::Lease;
use crate::{
    run::{Engine, Refusal, RunRecord, RunSpec, exec::Worker},
    store::{Batch, Query, SYSTEM, StoreError, Versioned},
};

const MAX_REPLICAS: u32 = 1000;

impl Engine {
    /// Adopts the runs of every expired lease, or, if `thorough`, every run that nobody works on.
    /// Returns whether any replica was busy.
    pub(in crate::run) async fn recover(
        self: &Arc<Self>,
        thorough: bool,
    ) -> Result<bool, StoreError> {
        let leases = self.store.list::<Lease>(SYSTEM, &Query::first(MAX_REPLICAS)).await?;
        let (expired, held): (Vec<_>, Vec<_>) =
            leases.into_iter().partition(|lease| lease.has_expired());
        let alive: HashSet<&str> = held.iter().map(|lease| &*lease.replica).collect();

        if thorough {
            self.adopt_within(RunRecord::all_running(), &alive).await?;
        }
        if self.has_orphans.swap(false, Ordering::Relaxed) {
            let adopted = self.adopt_within(RunRecord::running_on(&self.replica.id), &alive).await;
            adopted.inspect_err(|_| self.has_orphans.store(true, Ordering::Relaxed))?;
        }
        for lease in expired {
            self.adopt_within(RunRecord::running_on(&lease.replica), &alive).await?;
            let mut batch = Batch::default();
            batch.delete(&lease);
            unless_beaten(self.store.commit(SYSTEM, batch).await.map(drop))?;
        }
        Ok(!held.is_empty())
    }

    async fn adopt_within(
        self: &Arc<Self>,
        keys: Range<String>,
        alive: &HashSet<&str>,
    ) -> Result<(), StoreError> {
        let mut records = pin!(self.store.sweep::<RunRecord>(keys));
        while let Some((user, record)) = records.try_next().await? {
            if self.is_orphan(&user, &record, alive).await? {
                match self.adopt(&user, record).await {
                    Ok(()) | Err(Refusal::Store(StoreError::Conflict)) => {}
                    Err(Refusal::Store(StoreError::Invalid(error))) => {
                        tracing::error!(%error, "cannot adopt a run")
                    }
                    Err(Refusal::Store(error)) => return Err(error),
                    Err(refusal) => return Err(StoreError::Unavailable(refusal.to_string())),
                }
            }
        }
        Ok(())
    }

    async fn is_orphan(
        &self,
        user: &str,
        record: &RunRecord,
        alive: &HashSet<&str>,
    ) -> Result<bool, StoreError> {
        if self.live.get(user, &record.id).is_some() {
            return Ok(false);
        }
        if record.owner == self.replica.id {
            return Ok(true);
        }
        if alive.contains(&*record.owner) {
            return Ok(false);
        }
        // An idle replica lets its lease lapse, and may have taken a new one for this very run.
        Ok(self
            .store
            .get::<Lease>(SYSTEM, &record.owner)
            .await?
            .is_none_or(|lease| lease.has_expired()))
    }

    /// Starts a new attempt. The write that acquires it also shuts out the old one.
    async fn adopt(
        self: &Arc<Self>,
        user: &str,
        mut record: Versioned<RunRecord>,
    ) -> Result<(), Refusal> {
        // Only an incomplete backup lacks one, and its run then ends in an error.
        let spec = self
            .store
            .get::<RunSpec>(user, &record.id)
            .await?
            .map(Versioned::into_inner)
            .unwrap_or_default();
        record.attempt += 1;
        record.journaled = 0;
        record.owner.clone_from(&self.replica.id);
        let mut batch = Batch::default();
        batch.update(&record).announce(&record.id);

        let worker = Worker::take(self, self.agent_for(&record), user, &record, spec)?;
        let version = worker.acquire(batch).await?;
        tracing::info!(run = record.id, attempt = record.attempt, "adopted a run");
        let span = worker.span();
        self.workers.spawn(
            worker.work(Versioned::committed(record.into_inner(), version)).instrument(span),
        );
        Ok(())
    }
}

/// Upkeep runs on every replica, so losing a race only means that the job is done.
pub fn unless_beaten(result: Result<(), StoreError>) -> Result<(), StoreError> {
    match result {
        Err(StoreError::Conflict) => Ok(()),
        other => other,
    }
}
