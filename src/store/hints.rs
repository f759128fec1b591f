//! Waiting for a change. A hint only shortens the wait, and may be lost, so the data is always re-read.

use std::{
    collections::BTreeMap,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use parking_lot::Mutex;
use tokio::{
    sync::Notify,
    time::{Instant, timeout},
};

use super::StoreError;

/// Wakes every watcher, for when hints may have been lost.
pub const EVERY_TOPIC: &str = "*";

const FIRST_POLL: Duration = Duration::from_millis(50);
const SLOWEST_POLL: Duration = Duration::from_secs(1);

#[derive(Clone, Default)]
pub struct Hints {
    /// One bell for each watcher of a topic. It remembers a hint that comes between two waits.
    topics: Arc<Mutex<BTreeMap<String, Vec<Arc<Notify>>>>>,
    /// Whether all processes' hints arrive, or their loss is reported, so that nobody need poll.
    are_complete: Arc<AtomicBool>,
}

impl Hints {
    pub(super) fn watch(&self, topic: &str) -> Watch {
        let bell = Arc::new(Notify::new());
        self.topics.lock().entry(topic.to_owned()).or_default().push(bell.clone());
        Watch { hints: self.clone(), topic: topic.to_owned(), bell, poll: FIRST_POLL }
    }

    pub(super) fn notify(&self, topic: &str) {
        let (topics, ring) = (self.topics.lock(), |bell: &Arc<Notify>| bell.notify_one());
        match topic {
            EVERY_TOPIC => topics.values().flatten().for_each(ring),
            _ => topics.get(topic).into_iter().flatten().for_each(ring),
        }
    }

    #[cfg(feature = "postgres")]
    pub(super) fn set_complete(&self, are_complete: bool) {
        if self.are_complete.swap(are_complete, Ordering::SeqCst) != are_complete {
            self.notify(EVERY_TOPIC);
        }
    }
}

pub struct Watch {
    hints: Hints,
    topic: String,
    bell: Arc<Notify>,
    poll: Duration,
}

impl Watch {
    /// Returns at the first hint since the last call, or after `patience`.
    pub async fn wait(&mut self, patience: Duration) {
        let _ = timeout(patience, self.bell.notified()).await;
    }

    /// Returns when it is worth reading again: at a hint, or after a pause that doubles each time.
    pub async fn poll(&mut self) {
        self.wait(self.poll).await;
        self.poll = SLOWEST_POLL.min(self.poll * 2);
    }

    /// Like [`poll`](Self::poll), but it waits for a hint alone while the store gives them all.
    pub async fn next(&mut self) {
        match self.hints.are_complete.load(Ordering::SeqCst) {
            true => self.bell.notified().await,
            false => self.poll().await,
        }
    }

    /// Goes back to the shortest pause, since one change is often followed by more.
    pub fn hurry(&mut self) {
        self.poll = FIRST_POLL;
    }

    /// Reads until `is_done` or until `patience` runs out, and returns what was read last.
    pub async fn until<T, F>(
        mut self,
        patience: Duration,
        mut read: impl FnMut() -> F,
        is_done: impl Fn(&T) -> bool,
    ) -> Result<T, StoreError>
    where
        F: Future<Output = Result<T, StoreError>>,
    {
        let deadline = Instant::now() + patience;
        loop {
            let found = read().await?;
            let left = deadline.saturating_duration_since(Instant::now());
            if is_done(&found) || left.is_zero() {
                return Ok(found);
            }
            let _ = timeout(left, self.poll()).await;
        }
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        let mut topics = self.hints.topics.lock();
        if let Some(bells) = topics.get_mut(&self.topic) {
            bells.retain(|bell| !Arc::ptr_eq(bell, &self.bell));
            if bells.is_empty() {
                topics.remove(&self.topic);
            }
        }
    }
}
