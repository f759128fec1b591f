//! The store that the replicas share, and all that goes wrong with it.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    sync::Arc,
};

use async_trait::async_trait;
use parking_lot::Mutex;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::{random_time, trace};
use crate::{
    clock,
    store::{
        Backend, Commit, Hints, Query, Record, Scan, ScanPage, StoreError, Write, memory::Memory,
    },
};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Weather {
    #[default]
    Fair,
    /// Calls hang until it ends, and then go through, even those whose caller has given up.
    Stalled { reads_too: bool },
    /// Calls fail, and writes that went through lose their replies.
    Flaky,
    /// Every write fails.
    Full,
}

#[derive(Default)]
pub struct SharedStore {
    pub memory: Memory,
    weather: Mutex<Weather>,
    pub reads_and_writes: Mutex<[usize; 2]>,
    history: Mutex<DefaultHasher>,
}

impl SharedStore {
    pub fn set(&self, weather: Weather) {
        *self.weather.lock() = weather;
    }

    /// A hash of what was written, and when.
    pub fn history(&self) -> u64 {
        self.history.lock().finish()
    }

    async fn travel(&self, is_write: bool) -> Result<(), StoreError> {
        loop {
            sleep(random_time(1..8)).await;
            match *self.weather.lock() {
                Weather::Stalled { reads_too } if reads_too || is_write => {}
                Weather::Flaky if fastrand::u8(..4) == 0 => return Err(unavailable()),
                Weather::Full if is_write => return Err(unavailable()),
                _ => return Ok(()),
            }
            sleep(random_time(0..400)).await;
        }
    }

    async fn write(&self, commit: &Arc<Commit>) -> Result<(), StoreError> {
        self.travel(true).await?;
        let applied = self.memory.commit(commit).await;
        for write in commit.writes.iter().filter(|_| applied.is_ok()) {
            let body = if let Write::Put { record, .. } = write { &*record.body } else { "" };
            trace(|| format!("stored {:?} {body}", write.key()));
            (clock::now(), write.key(), body).hash(&mut *self.history.lock());
        }
        self.travel(false).await.and(applied)
    }
}

fn unavailable() -> StoreError {
    StoreError::Unavailable("simulated".into())
}

/// One replica's way to the store. As with SQLite and Cosmos DB, it hears no other's hints.
pub struct Link {
    pub store: Arc<SharedStore>,
    pub crashed: CancellationToken,
    pub hints: Hints,
}

impl Link {
    fn leave(&self, is_write: bool) -> Result<(), StoreError> {
        self.store.reads_and_writes.lock()[usize::from(is_write)] += 1;
        if self.crashed.is_cancelled() { Err(unavailable()) } else { Ok(()) }
    }

    /// What is read may be out of date by the time that it is back.
    async fn read<T>(
        &self,
        read: impl Future<Output = Result<T, StoreError>>,
    ) -> Result<T, StoreError> {
        self.leave(false)?;
        self.store.travel(false).await?;
        let found = read.await;
        sleep(random_time(0..4)).await;
        found
    }
}

#[async_trait]
impl Backend for Link {
    async fn get(
        &self,
        partition: &str,
        kind: &str,
        id: &str,
    ) -> Result<Option<Record>, StoreError> {
        self.read(self.store.memory.get(partition, kind, id)).await
    }

    /// In a task of its own, since a write that has left cannot be called back.
    async fn commit(&self, commit: &Arc<Commit>) -> Result<(), StoreError> {
        self.leave(true)?;
        let (store, commit) = (self.store.clone(), commit.clone());
        tokio::spawn(async move { store.write(&commit).await }).await.unwrap()
    }

    async fn page(
        &self,
        partition: &str,
        kind: &str,
        query: &Query,
    ) -> Result<Vec<Record>, StoreError> {
        self.read(self.store.memory.page(partition, kind, query)).await
    }

    async fn scan(&self, scan: &Scan) -> Result<ScanPage, StoreError> {
        self.read(self.store.memory.scan(scan)).await
    }

    fn hints(&self) -> &Hints {
        &self.hints
    }
}
