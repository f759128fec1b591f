//! Whether this replica can take work.

use std::time::Duration;

use tokio::time::{Instant, timeout};

use super::lease::Lease;
use crate::{
    run::{Engine, Refusal},
    store::{SYSTEM, StoreError},
};

/// Anyone may ask, so the store is not asked more often than this.
const FRESH: Duration = Duration::from_millis(500);
const PATIENCE: Duration = Duration::from_secs(2);

/// When the store was last asked, and how that went.
pub type Probe = Option<(Instant, Result<(), StoreError>)>;

impl Engine {
    pub async fn check_ready(&self) -> Result<(), Refusal> {
        if self.draining.is_cancelled() {
            return Err(Refusal::ShuttingDown);
        }
        let mut probe = self.probe.lock().await;
        if let Some((_, result)) = probe.as_ref().filter(|(at, _)| at.elapsed() < FRESH) {
            return Ok(result.clone()?);
        }
        let read = timeout(PATIENCE, self.store.get::<Lease>(SYSTEM, &self.replica.id)).await;
        let result =
            read.unwrap_or_else(|_| Err(StoreError::Unavailable("it timed out".into()))).map(drop);
        *probe = Some((Instant::now(), result.clone()));
        Ok(result?)
    }
}
