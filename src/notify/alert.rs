//! Holding a notification back: for an answer that makes it needless, and for the rest of a burst.

use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Cause, Rules};
use crate::{
    clock,
    ids::UserId,
    jobs::Job,
    profile::Profile,
    store::{
        Batch, Document, Index, Query, Store, StoreError, Versioned, new_id, retry_on_conflict,
        time_key,
    },
};

/// More than this many at once are a burst.
const FEW: usize = 3;
/// An alert waits this long even with no delay set, so that a burst is seen as one.
const LEAST_WAIT: Duration = Duration::from_secs(1);
/// How long a summary waits for its burst to end.
const LONGEST_GATHERING: Duration = Duration::from_secs(60);
/// Deleting a page of alerts, and adding notifications for `FEW` causes, must fit in one batch.
const PAGE: u32 = 60;
/// A summary with more causes than this keeps the newest.
pub(super) const MOST_CAUSES: usize = 200;
/// The id of a user's one summary, which sorts before their other alerts.
const SUMMARY: &str = "0";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Alert {
    id: String,
    causes: Vec<Cause>,
    first_due_at: Timestamp,
    due_at: Timestamp,
}

impl Document for Alert {
    const KIND: &'static str = "alert";

    fn id(&self) -> String {
        self.id.clone()
    }

    fn index(&self) -> Index {
        let due = time_key(self.due_at);
        let place =
            if self.id == SUMMARY { SUMMARY.to_owned() } else { format!("{due}.{}", self.id) };
        Index::sorted(place).sweep(Some(due))
    }
}

impl Alert {
    pub(super) fn new(causes: Vec<Cause>, delay: Duration) -> Self {
        let due_at = clock::now() + delay.max(LEAST_WAIT);
        Self { id: new_id(), causes, first_due_at: due_at, due_at }
    }

    pub(super) fn add_to(&self, batch: &mut Batch) {
        batch.insert(self).wake::<Self>();
    }

    /// One that stands for them all, and is due when the last of them is.
    fn summary_of(all: &[Versioned<Self>]) -> Option<Self> {
        let mut causes: Vec<_> = all.iter().flat_map(|alert| alert.causes.clone()).collect();
        causes.drain(..causes.len().saturating_sub(MOST_CAUSES));
        let first_due_at = all.iter().map(|alert| alert.first_due_at).min()?;
        let due_at =
            all.iter().map(|alert| alert.due_at).max()?.min(first_due_at + LONGEST_GATHERING);
        Some(Self { id: SUMMARY.to_owned(), causes, first_due_at, due_at })
    }
}

pub struct Alerts {
    pub store: Store,
    pub rules: Rules,
}

#[async_trait]
impl Job for Alerts {
    type Entry = Alert;

    const IS_PUNCTUAL: bool = true;

    /// A burst shows only in all of a user's alerts, so they are dealt with together.
    async fn run(&self, user: &UserId, _: Versioned<Alert>) -> Result<(), StoreError> {
        while retry_on_conflict(|| self.deal_with_a_page(user)).await? {}
        Ok(())
    }
}

impl Alerts {
    /// Returns whether more may follow.
    async fn deal_with_a_page(&self, user: &UserId) -> Result<bool, StoreError> {
        let mut alerts = self.store.list_readable::<Alert>(user, &Query::first(PAGE)).await?;
        let now = clock::now();
        alerts.retain(|alert| alert.due_at <= now + LONGEST_GATHERING);
        let has_more = alerts.len() == PAGE as usize;
        if alerts.iter().all(|alert| alert.due_at > now) {
            return Ok(false);
        }
        let (profile, mut batch) = (Profile::read(&self.store, user).await?, Batch::default());
        let live = self.drop_settled(user, alerts, &mut batch).await?;
        let stored = live.first().filter(|alert| alert.id == SUMMARY).cloned();
        let is_burst =
            stored.is_some() || live.iter().flat_map(|alert| &alert.causes).count() > FEW;
        if let Some(summary) = Alert::summary_of(&live).filter(|_| is_burst) {
            live.iter()
                .filter(|alert| alert.id != SUMMARY)
                .for_each(|alert| _ = batch.delete(alert));
            if has_more || summary.due_at > now {
                batch.save(stored, summary).wake::<Alert>();
            } else {
                stored.iter().for_each(|stored| _ = batch.delete(stored));
                self.rules.notify(&profile, &summary.causes, &mut batch);
            }
        } else {
            for alert in live.iter().filter(|alert| alert.due_at <= now) {
                batch.delete(alert);
                alert.causes.chunks(1).for_each(|one| self.rules.notify(&profile, one, &mut batch));
            }
        }
        self.store.commit(user, batch).await.map(|_| has_more)
    }

    /// Returns those that still have a cause, and deletes the rest. A summary's are checked when it is sent.
    async fn drop_settled(
        &self,
        user: &UserId,
        alerts: Vec<Versioned<Alert>>,
        batch: &mut Batch,
    ) -> Result<Vec<Versioned<Alert>>, StoreError> {
        let mut live = Vec::new();
        for mut alert in alerts {
            for cause in std::mem::take(&mut alert.causes) {
                if alert.id == SUMMARY || cause.waiting(&self.store, user).await?.is_some() {
                    alert.causes.push(cause);
                }
            }
            match alert.causes.is_empty() {
                true => _ = batch.delete(&alert),
                false => live.push(alert),
            }
        }
        Ok(live)
    }
}
