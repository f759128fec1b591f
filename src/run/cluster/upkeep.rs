//! The engine's three background loops. Each logs a failure and tries again, so service returns
//! by itself when the store does.

use std::{sync::Arc, time::Duration};

use tokio::time::{Instant, sleep};

use crate::run::Engine;

/// How soon a cancel from another replica is noticed when its hint is lost.
const CANCEL_POLL: Duration = Duration::from_secs(1);
/// Between the scans that cross every partition.
const THOROUGH_INTERVAL: Duration = Duration::from_secs(600);

impl Engine {
    pub(in crate::run) fn begin_upkeep(self: &Arc<Self>) {
        tokio::spawn(self.stopped.clone().run_until_cancelled_owned(self.clone().attend_to_runs()));
        tokio::spawn(
            self.draining.clone().run_until_cancelled_owned(self.clone().watch_for_orphans()),
        );
        tokio::spawn(self.draining.clone().run_until_cancelled_owned(self.clone().tidy()));
    }

    /// Keeps the lease and heeds cancels, while there are runs.
    async fn attend_to_runs(self: Arc<Self>) {
        let mut cancels = self.store.watch(&self.replica.id);
        loop {
            cancels.wait(CANCEL_POLL.min(self.settings.lease / 6)).await;
            if !self.live.is_empty() {
                let (held, heeded) =
                    tokio::join!(self.replica.hold_lease(&self.store), self.heed_cancels());
                if let Err(error) = held.and(heeded) {
                    tracing::warn!(%error, "could not attend to the live runs");
                }
            }
        }
    }

    async fn watch_for_orphans(self: Arc<Self>) {
        let mut next_thorough = Instant::now();
        loop {
            let thorough = Instant::now() >= next_thorough;
            let is_quiet = match self.recover(thorough).await {
                Ok(any_busy) => {
                    if thorough {
                        next_thorough = Instant::now() + THOROUGH_INTERVAL;
                    }
                    !any_busy
                }
                Err(error) => {
                    tracing::warn!(%error, "could not look for runs to adopt");
                    false
                }
            };
            sleep(if is_quiet { self.settings.lease } else { self.settings.lease / 5 }).await;
        }
    }

    async fn tidy(self: Arc<Self>) {
        loop {
            let pause = match self.resume_deletions().await.and(self.expire().await) {
                Ok(()) => THOROUGH_INTERVAL.min(self.settings.retention),
                Err(error) => {
                    tracing::warn!(%error, "could not remove deleted and expired data");
                    self.settings.lease
                }
            };
            tokio::select! {
                () = sleep(pause) => {}
                () = self.untidy.notified() => sleep(self.settings.lease).await,
            }
        }
    }
}
