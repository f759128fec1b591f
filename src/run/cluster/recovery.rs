//! Taking over the runs of a replica that died or shut down, and our own that lost their worker.

use std::{
    collections::BTreeSet,
    future::ready,
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use futures_util::TryStreamExt;
use tokio::time::{Instant, sleep, timeout};

use super::{
    lease::Lease,
    readiness::probe,
    suspects::{ROUNDS_PER_LEASE, Suspects},
};
use crate::{
    budget::{self, Full},
    clock,
    ids::UserId,
    run::{Engine, Refusal, RunRecord, RunSpec, exec::Worker},
    store::{Batch, EVERY_TOPIC, Query, SYSTEM, StoreError, Versioned, unless_beaten},
};

const MAX_REPLICAS: u32 = 1000;
/// Adoptions at once, which a store can commit together.
const CONCURRENCY: usize = 64;
/// Between the scans of every run that is under way.
const SURVEY_INTERVAL: Duration = Duration::from_secs(600);

pub struct Recovery {
    engine: Arc<Engine>,
    suspects: Suspects,
    next_survey: Instant,
    round: Duration,
}

impl Recovery {
    pub fn new(engine: Arc<Engine>) -> Self {
        let round = engine.settings.lease / ROUNDS_PER_LEASE;
        Self { engine, suspects: Suspects::default(), next_survey: Instant::now(), round }
    }

    pub async fn watch(mut self) {
        loop {
            let is_quiet = self.look().await.unwrap_or_else(|error| {
                tracing::warn!(%error, "could not look for runs to adopt");
                self.suspects.note_write(false);
                false
            });
            sleep(if is_quiet { self.engine.settings.lease } else { self.round }).await;
        }
    }

    /// One round. Returns whether no replica holds a lease.
    async fn look(&mut self) -> Result<bool, StoreError> {
        let Engine { store, replica, settings, live, has_orphans, .. } = &*self.engine;
        if Instant::now() >= self.next_survey {
            self.survey().await?;
            self.next_survey = Instant::now() + SURVEY_INTERVAL;
        }
        if !self.suspects.is_empty() {
            probe(store).await?;
            self.suspects.note_write(true);
        }
        let (leases, now) = (self.leases().await?, clock::now());
        let others =
            leases.iter().map(|lease| &**lease).filter(|lease| lease.replica != replica.id);
        self.suspects.note_leases(others, settings.lease, now);

        if has_orphans.swap(false, Ordering::Relaxed) {
            let adopted = self.adopt_runs_of(&replica.id, false).await;
            has_orphans.fetch_or(adopted != Ok(true), Ordering::Relaxed);
        }
        for lease in &leases {
            let has_lapsed_here =
                lease.replica == replica.id && lease.expires_at <= now && live.is_empty();
            let is_over =
                lease.is_released || has_lapsed_here || self.suspects.is_dead(&lease.replica, now);
            // A replica's runs are found by its lease, so that stays until all are adopted.
            if is_over && self.adopt_runs_of(&lease.replica, lease.is_released).await? {
                let mut batch = Batch::default();
                // The replica may have died between a commit and its hint, so all watchers wake.
                batch.delete(lease).announce(EVERY_TOPIC);
                unless_beaten(store.commit(SYSTEM, batch).await)?;
            }
        }
        Ok(leases.is_empty())
    }

    async fn leases(&self) -> Result<Vec<Versioned<Lease>>, StoreError> {
        self.engine.store.list_readable(SYSTEM, &Query::first(MAX_REPLICAS)).await
    }

    /// Gives a lapsed lease to each owner of runs whose own is missing or damaged, so that it is
    /// judged like any other.
    async fn survey(&self) -> Result<(), StoreError> {
        let Engine { store, replica, has_orphans, .. } = &*self.engine;
        let mut owners = BTreeSet::new();
        let mut records = pin!(store.sweep::<RunRecord>(RunRecord::all_running()));
        while let Some((_, record)) = records.try_next().await? {
            owners.insert(record.into_inner().owner);
        }
        has_orphans.fetch_or(owners.remove(&replica.id), Ordering::Relaxed);
        for lease in self.leases().await? {
            owners.remove(&lease.replica);
        }
        for owner in owners {
            Lease::new(&owner, Duration::ZERO).write(store).await?;
        }
        Ok(())
    }

    /// Adopts the runs of `owner`, and returns whether there were none left to adopt.
    async fn adopt_runs_of(&self, owner: &str, is_handover: bool) -> Result<bool, StoreError> {
        let Engine { store, live, replica, .. } = &*self.engine;
        let is_full = &AtomicBool::new(false);
        let adoptions = store
            .sweep::<RunRecord>(RunRecord::running_on(owner))
            .try_take_while(|_| ready(Ok(!is_full.load(Ordering::Relaxed))))
            .map_ok(|(user, record)| async move {
                if live.get(&user, &record.id).is_some() {
                    return Ok(owner == replica.id);
                }
                match self.adopt(&user, record, is_handover).await {
                    Ok(()) | Err(Refusal::Store(StoreError::Conflict)) => {}
                    Err(Refusal::Store(error)) => tracing::warn!(%error, "could not adopt a run"),
                    Err(_) => is_full.store(true, Ordering::Relaxed),
                }
                Ok(false)
            });
        let adoptions = adoptions.try_buffer_unordered(CONCURRENCY);
        adoptions.try_fold(true, |all, this| ready(Ok(all && this))).await
    }

    /// Starts a new attempt. The write that acquires it also shuts out the old one.
    async fn adopt(
        &self,
        user: &UserId,
        mut record: Versioned<RunRecord>,
        is_handover: bool,
    ) -> Result<(), Refusal> {
        let engine = &self.engine;
        // A run whose spec is damaged, or was left out of a backup, is adopted to end it in an error.
        let hold = Arc::new(engine.settings.memory.hold().of(user));
        let spec =
            match budget::charged_to(&hold, RunSpec::read(&engine.store, user, &record.id)).await {
                Ok(spec) => spec,
                Err(StoreError::Invalid(_) | StoreError::Full(Full::TooLarge(_))) => None,
                Err(error) => return Err(error.into()),
            };
        let spec = spec.unwrap_or_else(|| RunSpec::new(&record.id));
        record.attempt += 1;
        record.handovers += u32::from(is_handover);
        record.journaled = 0;
        record.owner.clone_from(&engine.replica.id);
        let mut batch = Batch::default();
        batch.update(&record).announce(&record.id);

        // What does not fit within a round is left for the next, or for another replica.
        let _ = timeout(self.round, engine.live.until_room(engine.settings.max_runs)).await;
        let (id, attempt) = (record.id.clone(), record.attempt);
        Worker::start(engine, user, record.into_inner(), spec, batch).await?;
        tracing::info!(run = %id, attempt, "adopted a run");
        Ok(())
    }
}
