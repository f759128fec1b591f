//! Removing the parts of large values that a crash left behind.

use std::{ops::Range, time::Duration};

use async_trait::async_trait;
use jiff::Timestamp;

use super::Job;
use crate::{
    ids::UserId,
    store::{Spill, Store, StoreError, Versioned, time_key},
};

/// Younger parts may belong to a commit that is still on its way.
const GRACE: Duration = Duration::from_secs(3600);

pub struct Garbage(pub Store);

#[async_trait]
impl Job for Garbage {
    type Entry = Spill;

    fn due_by(&self, time: Timestamp) -> Range<String> {
        String::new()..time_key(time - GRACE)
    }

    async fn run(&self, user: &UserId, spill: Versioned<Spill>) -> Result<(), StoreError> {
        self.0.release_if_unused(user, &spill).await
    }
}
