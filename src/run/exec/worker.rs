//! One attempt at a run, from its first commit to its terminal event.

use std::{
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use tokio::sync::oneshot;
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};
use tracing::Instrument;

use super::{finish, writer::RunWriter};
use crate::{
    ids::UserId,
    offload::{self, Lane},
    protocol::Event,
    run::{
        Agent, Engine, Failure, Finalizer, Halt, Refusal, Run, RunRecord, RunSpec, stream::journal,
    },
    store::{Batch, StoreError, Versioned},
    telemetry::{GaugeGuard, METRICS},
};

/// After this many crashes the work is not tried again, since it may be what kills the process.
const MAX_CRASHES: u32 = 3;
/// A first commit that got no reply may land late, so recovery looks again after this long.
const LATE_WRITE: Duration = Duration::from_secs(30);

/// A run's place in this process. However the worker ends, dropping this ends the live feed, and
/// leaves an unfinished run to recovery.
pub struct Worker {
    engine: Arc<Engine>,
    agent: Arc<dyn Agent>,
    run: Arc<Run>,
    _counted: GaugeGuard,
}

impl Worker {
    /// Commits `batch`, which makes the run ours, and sets it going. Once this has been polled,
    /// dropping it does not stop the run.
    pub async fn start(
        engine: &Arc<Engine>,
        user: &UserId,
        record: RunRecord,
        spec: RunSpec,
        batch: Batch,
    ) -> Result<(), Refusal> {
        let agent = engine.agent_for(&record);
        let run =
            Arc::new(Run::new(user, &record, spec, agent.unwanted(), engine.settings.clone()));
        // Listed before the commit, so that recovery never sees a run of ours without a worker.
        engine.live.add(run.clone())?;
        // The span has the error level, so that it labels the run's log whatever RUST_LOG says.
        let span = tracing::error_span!("run", run_id = %run.id, agent = run.agent);
        let worker = Self {
            engine: engine.clone(),
            agent,
            run,
            _counted: GaugeGuard::new(&METRICS.live_runs),
        };
        let (reply, acquired) = oneshot::channel();
        let life = async move {
            let bytes = batch.bytes();
            match offload::steps(|| Lane::of(&worker.run.user, bytes), worker.acquire(batch)).await
            {
                Ok(version) => {
                    let _ = reply.send(Ok(()));
                    worker.work(Versioned::committed(record, version)).await;
                }
                Err(error) => drop(reply.send(Err(error))),
            }
        };
        engine.workers.spawn(life.instrument(span));
        Ok(acquired.await.map_err(|_| Refusal::ShuttingDown)??)
    }

    /// The run is announced only once it is stored.
    async fn acquire(&self, batch: Batch) -> Result<String, StoreError> {
        let Engine { store, replica, .. } = &*self.engine;
        replica.hold_lease(store).await?;
        let committed = store.commit(&self.run.user, batch).await;
        if let Err(StoreError::Unavailable(_)) = committed {
            let engine = self.engine.clone();
            tokio::spawn(async move {
                tokio::time::sleep(LATE_WRITE).await;
                engine.has_orphans.store(true, Ordering::Relaxed);
            });
        }
        committed.inspect(|_| self.run.emit(None::<Event>))
    }

    async fn work(self, record: Versioned<RunRecord>) {
        if let Some((_, attempt)) = record.dispatched {
            // What the remote agent had said is kept, as far as it can be read.
            let (store, run) = (&self.engine.store, &self.run);
            let known = run.spec.known();
            let _ =
                Box::pin(journal::replay(store, &run.user, &run.id, attempt, &known, |event| {
                    run.emit([event])
                }))
                .await;
            self.run.stop(Halt::CutOff);
        } else if record.cancel_requested {
            self.run.stop(Halt::Cancelled);
        } else if record.attempt.saturating_sub(record.handovers) > MAX_CRASHES {
            self.run.stop(Halt::Crashed);
        }
        let mut writer = RunWriter::new(&self.engine.store, &self.run, record);
        let worked = CancellationToken::new();
        let (finalizer, journalling) = tokio::join!(
            async {
                let _done = worked.drop_guard_ref();
                self.supervise().await
            },
            writer.keep_up(&worked)
        );
        let end = async {
            journalling?;
            let lane = || Lane::of(&self.run.user, self.run.weight() + self.run.feed.lock().bytes);
            offload::steps(
                lane,
                finish::finish(&self.engine, &mut writer, &*self.agent, finalizer?),
            )
            .await
        };
        let end = end.await;
        self.run.feed.end(end);
    }

    /// Runs the agent's work until it is done, stopped, too slow or crashed.
    async fn supervise(&self) -> Result<Box<dyn Finalizer>, Failure> {
        if let Some(halt) = self.run.halt() {
            return Ok(self.agent.halted(halt));
        }
        // In a task of its own, so that an event wakes nothing else, and a panic ends nothing else.
        let (agent, run) = (self.agent.clone(), self.run.clone());
        let mut work = AbortOnDropHandle::new(tokio::spawn(
            async move { offload::steps(|| run.lane(), agent.work(&run)).await }.in_current_span(),
        ));
        let halt = tokio::select! {
            biased;
            halt = self.run.stopped() => halt,
            () = tokio::time::sleep(self.engine.settings.timeout) => Halt::TimedOut,
            result = &mut work => match (result, self.run.halt()) {
                (_, Some(halt @ (Halt::TooLarge | Halt::OutOfMemory))) => halt,
                (Ok(Ok(finalizer)), _) => return Ok(finalizer),
                // Recovery would only meet the same fault again, so the run ends here.
                (Ok(Err(StoreError::Invalid(error))), _) => {
                    tracing::error!(%error, "the run cannot go on");
                    Halt::Crashed
                }
                (Ok(Err(error)), _) => return Err(error.into()),
                (Err(_panic), _) => Halt::Crashed,
            },
        };
        // The work must have stopped before the ending is made, or it could still emit events.
        if !work.is_finished() {
            work.abort();
            let _ = work.await;
        }
        Ok(self.agent.halted(halt))
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.engine.live.remove(&self.run);
        if !self.run.feed.end(Err(Halt::Crashed.into())) {
            self.engine.has_orphans.store(true, Ordering::Relaxed);
        }
    }
}
