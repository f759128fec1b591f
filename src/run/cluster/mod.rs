//! Replicas on one store: their leases, and the recovery of one another's runs.

pub mod lease;
pub mod readiness;
mod recovery;
mod suspects;

use std::{sync::Arc, time::Duration};

use tokio::time::{sleep, timeout};

use super::{Agent, Engine, Settings};
use crate::store::Store;
use recovery::Recovery;

/// How soon a cancel from another replica is noticed when its hint is lost.
const CANCEL_POLL: Duration = Duration::from_secs(1);

impl Engine {
    /// Makes an engine and starts its upkeep, which goes on until [`drain`](Self::drain). Each loop
    /// logs a failure and tries again, so service returns by itself when the store does.
    pub fn launch(store: Store, settings: Settings, agents: Vec<Arc<dyn Agent>>) -> Arc<Self> {
        let engine = Arc::new(Self::new(store, settings, agents));
        let (draining, stopped) = (&engine.draining, &engine.stopped);
        tokio::spawn(stopped.clone().run_until_cancelled_owned(keep_lease(engine.clone())));
        tokio::spawn(stopped.clone().run_until_cancelled_owned(heed_cancels(engine.clone())));
        tokio::spawn(
            draining.clone().run_until_cancelled_owned(Recovery::new(engine.clone()).watch()),
        );
        engine
    }
}

async fn keep_lease(engine: Arc<Engine>) {
    let term = engine.settings.lease;
    loop {
        sleep(term / 6).await;
        // A write that hangs is given up soon, so that the next is in time once the store is back.
        if !engine.live.is_empty()
            && let Ok(Err(error)) =
                timeout(term / 2, engine.replica.hold_lease(&engine.store)).await
        {
            tracing::warn!(%error, "could not renew the lease");
        }
    }
}

async fn heed_cancels(engine: Arc<Engine>) {
    let mut cancels = engine.store.watch(&engine.replica.id);
    loop {
        cancels.wait(CANCEL_POLL).await;
        if !engine.live.is_empty()
            && let Err(error) = engine.heed_cancels().await
        {
            tracing::warn!(%error, "could not look for cancelled runs");
        }
    }
}
