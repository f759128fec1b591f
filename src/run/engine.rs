//! What one replica's runs share, and shutting down.

use std::{
    collections::BTreeMap,
    sync::{Arc, atomic::AtomicBool},
    time::Duration,
};

use tokio::time::timeout;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::{
    Agent, Halt, Refusal, RunRecord, Settings,
    cluster::{lease::Replica, readiness::Readiness},
    exec::live::LiveRuns,
    narrator::Narrator,
};
use crate::store::Store;

/// How long stopped runs get to commit their endings.
const SETTLE_TIME: Duration = Duration::from_secs(5);

pub struct Engine {
    pub store: Store,
    pub settings: Arc<Settings>,
    agents: BTreeMap<String, Arc<dyn Agent>>,
    pub(super) replica: Replica,
    pub(super) live: LiveRuns,
    pub(super) workers: TaskTracker,
    /// Set when a run that the store may list as ours has no worker.
    pub(super) has_orphans: AtomicBool,
    readiness: Readiness,
    pub(super) draining: CancellationToken,
    pub(super) stopped: CancellationToken,
}

impl Engine {
    pub(super) fn new(store: Store, settings: Settings, agents: Vec<Arc<dyn Agent>>) -> Self {
        Self {
            store,
            replica: Replica::new(settings.lease),
            settings: Arc::new(settings),
            readiness: Readiness::default(),
            agents: agents.into_iter().map(|agent| (agent.name().to_owned(), agent)).collect(),
            live: LiveRuns::default(),
            workers: TaskTracker::new(),
            has_orphans: AtomicBool::new(false),
            draining: CancellationToken::new(),
            stopped: CancellationToken::new(),
        }
    }

    /// Whether it can take work: it is not shutting down, and its store takes writes.
    pub async fn check_ready(&self) -> Result<(), Refusal> {
        if self.draining.is_cancelled() {
            return Err(Refusal::ShuttingDown);
        }
        Ok(self.readiness.check(&self.store).await?)
    }

    /// Refuses new runs, lets the rest finish for a while, stops those that remain, and ends
    /// every stream.
    pub async fn drain(&self) {
        self.live.close();
        self.draining.cancel();
        self.workers.close();
        if timeout(self.settings.drain, self.workers.wait()).await.is_err() {
            self.live.stop_all(Halt::Shutdown);
            let _ = timeout(SETTLE_TIME, self.workers.wait()).await;
        }
        self.live.end_feeds();
        self.stopped.cancel();
        if let Ok(Err(error)) = timeout(SETTLE_TIME, self.replica.release_lease(&self.store)).await
        {
            tracing::warn!(%error, "could not release the lease, so it will run out by itself");
        }
    }

    pub fn agent(&self, name: &str) -> Option<&dyn Agent> {
        self.agents.get(name).map(|agent| &**agent)
    }

    /// Returns once the drain has ended every run.
    pub async fn stopped(&self) {
        self.stopped.cancelled().await;
    }

    /// In the order of their names.
    pub fn agents(&self) -> impl Iterator<Item = &dyn Agent> {
        self.agents.values().map(|agent| &**agent)
    }

    pub(super) fn agent_for(&self, record: &RunRecord) -> Arc<dyn Agent> {
        self.agents
            .get(&record.agent)
            .filter(|_| !record.is_narration)
            .cloned()
            .unwrap_or_else(|| Arc::new(Narrator))
    }
}
