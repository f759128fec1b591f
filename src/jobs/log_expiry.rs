//! Keeping each user's change log short.

use std::{ops::Range, time::Duration};

use async_trait::async_trait;
use jiff::Timestamp;

use super::Job;
use crate::{
    clock,
    ids::UserId,
    store::{LogEntry, Store, StoreError, Versioned, time_key},
};

pub struct LogExpiry {
    pub store: Store,
    pub retention: Duration,
}

#[async_trait]
impl Job for LogExpiry {
    type Entry = LogEntry;

    fn due_by(&self, time: Timestamp) -> Range<String> {
        String::new()..time_key(time - self.retention)
    }

    async fn run(&self, user: &UserId, _: Versioned<LogEntry>) -> Result<(), StoreError> {
        self.store.trim_log(user, clock::now() - self.retention).await
    }
}
