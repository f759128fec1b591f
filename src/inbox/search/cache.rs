//! The indexes that a replica keeps, within one bound for all users.

use std::sync::Arc;

use lru::LruCache;
use parking_lot::Mutex;

use super::index::Index;
use crate::{
    budget::{Budget, Full, Hold},
    ids::UserId,
    store::Position,
};

type Entry = Arc<tokio::sync::Mutex<Cached>>;

pub struct Cache {
    entries: Mutex<LruCache<UserId, Entry>>,
    budget: Arc<Budget>,
}

pub struct Cached {
    pub index: Index,
    pub stage: Stage,
    pub position: Position,
    pub is_partial: bool,
    pub has_called_the_queue: bool,
    hold: Hold,
}

/// How far an index has been loaded. A key is that of the last document that was read.
pub enum Stage {
    Empty,
    Items(Option<String>),
    Vectors(Option<String>),
    Following,
}

impl Cached {
    pub fn clear(&mut self, index: Index) {
        self.hold.force(index.bytes());
        (self.index, self.stage, self.is_partial) = (index, Stage::Empty, false);
    }
}

impl Cache {
    pub fn new(bytes: usize) -> Self {
        Self { entries: Mutex::new(LruCache::unbounded()), budget: Budget::search(bytes) }
    }

    pub fn entry(&self, user: &UserId) -> Entry {
        let empty = || Cached {
            index: Index::by(None),
            stage: Stage::Empty,
            position: Position::default(),
            is_partial: false,
            has_called_the_queue: false,
            hold: self.budget.hold().of(user),
        };
        self.entries.lock().get_or_insert_ref(user, || Arc::new(empty().into())).clone()
    }

    pub fn remove(&self, user: &UserId) {
        self.entries.lock().pop(user);
    }

    /// A tenth of the user's share of memory is kept free for items that are captured later.
    pub fn has_room(&self, cached: &Cached, bytes: usize) -> bool {
        cached.index.bytes() + bytes <= self.budget.share() / 10 * 9
    }

    /// Counts an index at its present size, and makes room by dropping those that were used longest ago.
    pub fn count(&self, cached: &Cached) -> Result<(), Full> {
        loop {
            let full = match cached.hold.set(cached.index.bytes()) {
                Err(full @ Full::Room(_)) => full,
                counted => return counted,
            };
            let mut entries = self.entries.lock();
            let idle = entries.iter().rev().find(|(_, entry)| Arc::strong_count(entry) == 1);
            let user = idle.map(|(user, _)| user.clone()).ok_or(full)?;
            let dropped = entries.pop(&user);
            drop((entries, dropped));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::inbox::search::index::tests::item;

    #[tokio::test]
    async fn room_is_made_by_dropping_the_idle_index_that_was_used_longest_ago() {
        let cache = Cache::new(100_000);
        let fill = async |user: &str| {
            let entry = cache.entry(&user.into());
            let mut cached = entry.lock().await;
            while cached.index.bytes() < 40_000 {
                cached.index.put(&item("a note"));
            }
            cache.count(&cached).map(|()| entry.clone())
        };
        let users =
            || cache.entries.lock().iter().map(|(user, _)| user.to_string()).collect::<Vec<_>>();
        let _in_use = fill("ana").await.unwrap();
        fill("bo").await.unwrap();
        let _also_in_use = fill("cy").await.unwrap();
        assert_eq!(users(), ["cy", "ana"]);
        assert!(matches!(fill("di").await, Err(Full::Room(_))));
    }
}
