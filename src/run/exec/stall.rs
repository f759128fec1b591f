//! Waiting for a store that does not answer, so that a short stall costs no run.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use crate::{
    run::{Halt, Run},
    store::StoreError,
};

const PAUSE: Duration = Duration::from_millis(250);
/// How long the followers of a remote agent's run wait before they are told.
const LONGEST_WAIT: Duration = Duration::from_secs(60);

pub struct Stall<'a> {
    run: &'a Run,
    began: Instant,
}

impl<'a> Stall<'a> {
    pub fn new(run: &'a Run) -> Self {
        Self { run, began: Instant::now() }
    }

    /// Pauses if the write that failed is worth another try, and otherwise returns its error.
    ///
    /// Most work can be done again, so after two leases it is left to recovery. What a remote agent
    /// said cannot be had again, so that is held until the store takes it or the gateway stops.
    pub async fn sit_out(&self, error: StoreError) -> Result<(), StoreError> {
        let (run, waited) = (self.run, self.began.elapsed());
        let is_over = match run.dispatched_to() {
            Some(_) => run.halt() == Some(Halt::Shutdown),
            None => waited > 2 * run.settings.lease,
        };
        if is_over || !matches!(error, StoreError::Unavailable(_)) {
            return Err(error);
        }
        if waited > LONGEST_WAIT && run.feed.lock().end.is_none() {
            run.feed.end(Err(error.into()));
        }
        sleep(PAUSE).await;
        Ok(())
    }
}
