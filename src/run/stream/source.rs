//! What a follower reads from the store, within its user's memory.

use std::{sync::Arc, time::Duration};

use tokio::time::{Instant, sleep};

use super::{feed::Frame, journal};
use crate::{
    budget::{self, Full, Hold},
    ids::{RunId, UserId},
    run::{Engine, Failure, Halt, RunRecord, StoredSpec},
    store::StoreError,
    thread::Snapshot,
};

pub const RETRY_PAUSE: Duration = Duration::from_millis(250);

/// Why a step was not taken.
pub enum Stop {
    /// There is no memory for it yet. It changed nothing, and can be tried again.
    Full,
    Failed(Failure),
}

impl From<Failure> for Stop {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

impl From<StoreError> for Stop {
    fn from(error: StoreError) -> Self {
        match error {
            StoreError::Full(Full::Share(_) | Full::Room(_)) => Self::Full,
            error => Self::Failed(error.into()),
        }
    }
}

pub struct Source {
    pub engine: Arc<Engine>,
    pub user: UserId,
    pub run_id: RunId,
    /// Charged for each read, until the follower sets it to what it keeps.
    pub hold: Arc<Hold>,
}

impl Source {
    pub fn new(engine: Arc<Engine>, user: &UserId, run_id: RunId) -> Self {
        let hold = Arc::new(engine.settings.memory.modest_hold().of(user));
        Self { engine, user: user.clone(), run_id, hold }
    }

    pub async fn record(&self) -> Result<RunRecord, Stop> {
        let record = self.patiently(|| self.engine.find(&self.user, &self.run_id)).await?;
        Ok(record.ok_or_else(Failure::deleted)?.into_inner())
    }

    /// What the run began with, and whether it is a narration.
    pub async fn start(&self) -> Result<(Snapshot, bool), Stop> {
        let Self { engine, user, run_id, .. } = self;
        if let Some(run) = engine.live.get(user, run_id) {
            return Ok((run.spec.start.clone(), run.spec.is_narration));
        }
        let read = || async {
            let Some(spec) = engine.store.get::<StoredSpec>(user, run_id).await? else {
                return Ok(None);
            };
            Ok(Some((spec.start(&engine.store, user).await?, spec.is_narration)))
        };
        Ok(self.patiently(read).await?.ok_or_else(Failure::deleted)?)
    }

    pub async fn journal(&self, attempt: u32, after: u64) -> Result<Vec<Frame>, Stop> {
        let Self { engine, user, run_id, .. } = self;
        let frames =
            self.patiently(|| journal::read(&engine.store, user, run_id, attempt, after)).await?;
        if frames.is_empty() { Err(Failure::deleted().into()) } else { Ok(frames) }
    }

    /// Retries a read for up to two leases, so that a stream outlasts a short outage of the store.
    async fn patiently<T, F>(&self, mut read: impl FnMut() -> F) -> Result<T, Stop>
    where
        F: Future<Output = Result<T, StoreError>>,
    {
        let deadline = Instant::now() + 2 * self.engine.settings.lease;
        loop {
            match budget::charged_to(&self.hold, budget::refunding(read())).await {
                Err(StoreError::Unavailable(_)) if Instant::now() < deadline => {
                    self.engine
                        .stopped
                        .run_until_cancelled(sleep(RETRY_PAUSE))
                        .await
                        .ok_or(Failure::from(Halt::Shutdown))?;
                }
                result => return Ok(result?),
            }
        }
    }
}
