//! Sending something to another server until it is taken, from one replica at a time.

use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    clock,
    ids::UserId,
    jobs::Job,
    store::{Batch, Document, Index, Store, StoreError, Versioned, time_key},
};

/// For one try.
pub(super) const TIMEOUT: Duration = Duration::from_secs(10);
const LONGEST_PAUSE: Duration = Duration::from_secs(3600);
/// A receiver that asks for more has more likely made a mistake.
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(86_400);

/// How the sending of a document stands.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tries {
    #[serde(rename = "parked_at")]
    pub since: Timestamp,
    #[serde(rename = "tries")]
    pub count: u32,
    due_at: Timestamp,
}

impl Tries {
    pub(super) fn from_now() -> Self {
        Self { since: clock::now(), count: 0, due_at: clock::now() }
    }

    pub(super) fn index(&self) -> Index {
        Index::default().sweep(Some(time_key(self.due_at)))
    }
}

pub enum Delivery {
    /// It was taken, or never will be.
    Ended,
    /// With the wait that the receiver asked for.
    Failed(Duration),
}

#[async_trait]
pub trait Sender: Send + Sync + 'static {
    type Entry: Document;

    fn tries(entry: &mut Self::Entry) -> &mut Tries;

    async fn send(&self, user: &UserId, entry: &Self::Entry) -> Result<Delivery, StoreError>;
}

pub struct Outbox<S> {
    pub store: Store,
    pub sender: S,
    /// How long a replica has an entry to itself, before another tries it.
    pub lease: Duration,
    /// How long an entry is tried for.
    pub give_up_after: Duration,
}

#[async_trait]
impl<S: Sender> Job for Outbox<S> {
    type Entry = S::Entry;

    const IS_PUNCTUAL: bool = true;

    /// A replica takes the entry by moving its due time on by a lease, so only one sends it.
    async fn run(&self, user: &UserId, mut entry: Versioned<S::Entry>) -> Result<(), StoreError> {
        let tries = S::tries(&mut entry);
        (tries.count, tries.due_at) = (tries.count + 1, clock::now() + self.lease);
        let version = self.store.commit(user, Batch::of(|batch| batch.update(&entry))).await?;
        let mut entry = Versioned::committed(entry.into_inner(), version);

        let delivery = self.sender.send(user, &entry).await.unwrap_or_else(|error| {
            tracing::warn!(id = entry.id(), %error, "could not read what a {} is about", S::Entry::KIND);
            Delivery::Failed(Duration::ZERO)
        });
        let (tries, mut batch) = (S::tries(&mut entry), Batch::default());
        match delivery {
            Delivery::Ended => _ = batch.delete(&entry),
            Delivery::Failed(_) if tries.since + self.give_up_after < clock::now() => {
                tracing::error!(id = entry.id(), "gave up on a {}", S::Entry::KIND);
                batch.delete(&entry);
            }
            Delivery::Failed(asked) => {
                tries.due_at = clock::now() + pause(tries.count, asked);
                batch.update(&entry).wake::<S::Entry>();
            }
        }
        self.store.commit(user, batch).await.map(drop)
    }
}

/// It is partly random, so that what failed together is not all tried again together.
fn pause(tries: u32, asked: Duration) -> Duration {
    let usual = LONGEST_PAUSE.min(Duration::from_millis(250) * 2_u32.pow(tries.min(16)));
    let least = asked.min(LONGEST_RETRY_AFTER).max(usual / 2);
    least + usual.mul_f64(fastrand::f64() / 2.0)
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn pauses_are_spread_out_and_never_shorter_than_the_receiver_asked() {
        fastrand::seed(1);
        let pauses: HashSet<_> = (0..50).map(|_| pause(99, Duration::ZERO).as_secs()).collect();
        assert!(pauses.len() > 40 && pauses.iter().all(|pause| (1800..=3600).contains(pause)));
        assert_eq!(pause(1, Duration::from_secs(7200)).as_secs(), 7200);
        assert_eq!(pause(1, Duration::MAX).as_secs(), 86_400);
    }
}
