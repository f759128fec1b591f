//! Cancelling a run, from any replica.

use std::{pin::pin, time::Duration};

use futures_util::TryStreamExt;

use crate::{
    ids::{RunId, UserId},
    run::{Engine, Halt, RunRecord, RunStatus},
    store::{Batch, StoreError, Versioned, retry_on_conflict},
};

/// How long a cancel waits for the run to end. If its replica has died, that takes a lease more.
const PATIENCE: Duration = Duration::from_secs(3);

impl Engine {
    /// Stores the request, so that it holds whoever ends the run, and returns the run as it then is.
    pub async fn cancel(
        &self,
        user: &UserId,
        run_id: &RunId,
    ) -> Result<Option<RunRecord>, StoreError> {
        let changes = self.store.watch(run_id);
        retry_on_conflict(|| self.request_cancel(user, run_id)).await?;
        let has_ended = |record: &Option<Versioned<RunRecord>>| {
            !record.as_ref().is_some_and(|record| record.is_live())
        };
        let record = changes.until(PATIENCE, || self.find(user, run_id), has_ended).await?;
        Ok(record.map(Versioned::into_inner))
    }

    async fn request_cancel(&self, user: &UserId, run_id: &RunId) -> Result<(), StoreError> {
        let running =
            self.find(user, run_id).await?.filter(|record| record.status == RunStatus::Running);
        if let Some(mut record) = running {
            record.cancel_requested = true;
            let mut batch = Batch::default();
            batch.update(&record).announce(&record.owner);
            self.store.commit(user, batch).await?;
            self.live.stop(user, run_id, Halt::Cancelled);
        }
        Ok(())
    }

    /// Stops our runs that were cancelled elsewhere: one query, however many runs we have.
    pub(in crate::run) async fn heed_cancels(&self) -> Result<(), StoreError> {
        let mut records =
            pin!(self.store.sweep::<RunRecord>(RunRecord::to_cancel_on(&self.replica.id)));
        while let Some((user, record)) = records.try_next().await? {
            self.live.stop(&user, &record.id, Halt::Cancelled);
        }
        Ok(())
    }
}
