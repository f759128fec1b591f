//! Admitting runs, and shutting down.

use std::{
    collections::BTreeMap,
    sync::{Arc, atomic::AtomicBool},
    time::Duration,
};

use tokio::time::timeout;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::{
    Agent, Halt, NewRun, Refusal, RunRecord, Settings,
    cluster::{self, lease::Replica, readiness::Readiness},
    exec::{Worker, live::LiveRuns},
    narrator::Narrator,
};
use crate::{
    ids::UserId,
    protocol::{EchoFilter, Message},
    store::Store,
    thread::Thread,
};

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
    /// Makes an engine and starts its upkeep, which goes on until [`drain`](Self::drain).
    pub fn launch(store: Store, settings: Settings, agents: Vec<Arc<dyn Agent>>) -> Arc<Self> {
        let engine = Arc::new(Self {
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
        });
        cluster::join(&engine);
        engine
    }

    /// Stores a run and sets it going. Once this is called, dropping it does not stop the run.
    pub async fn start(self: &Arc<Self>, user: &UserId, mut new: NewRun) -> Result<(), Refusal> {
        if !self.settings.access.allows(user, &new.agent) {
            return Err(Refusal::NotAllowed);
        }
        // The messages come back in snapshots, so they must be fit for one.
        new.messages = Message::all_well_formed(new.messages);
        if let Some(agent) = self.agent(&new.agent).filter(|_| !new.spec.is_narration) {
            agent.vet(user, &mut new).await?;
        }
        let NewRun {
            agent,
            thread_id,
            client_run_id,
            subject,
            parent,
            dialect,
            reveals_pauses,
            mut messages,
            conversation,
            mut spec,
            mut writes,
        } = new;
        let record = RunRecord {
            title: messages.iter().rev().find_map(Message::headline),
            subject,
            parent,
            reveals_pauses,
            owner: self.replica.id.clone(),
            is_narration: spec.is_narration,
            ..RunRecord::new(spec.run_id.clone(), agent, thread_id, client_run_id, dialect)
        };
        EchoFilter::new(self.agent_for(&record).unwanted(), spec.muted_messages.clone())
            .strip(&mut messages);
        if let Some(conversation) = conversation {
            spec.log.clone_from(&record.subject);
            (spec.listing, spec.start) =
                conversation.save(&messages, spec.start.state, &mut writes);
        } else {
            let thread = match spec.has_resent(&messages) {
                true => Thread::get(&self.store, user, &record.agent, &record.thread_id).await?,
                false => None,
            };
            spec.list_in(&self.store, user, thread, &messages, &mut writes).await?;
        }
        drop(messages);
        if !spec.is_narration && !self.settings.has_room_for(&spec.start) {
            return Err(Refusal::ThreadFull);
        }
        self.report_run(user, &record, false, &mut writes).await?;
        record.mention_thread(writes.insert(&record).insert(&spec.stored()));

        Worker::start(self, user, record, spec, writes).await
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
