//! Finding items by their words and by their meaning.
//!
//! No store can rank, so each replica keeps an index in memory for the users who have searched
//! lately. It is read from the store once, and then follows the change log.

mod backlog;
mod cache;
mod index;
mod rank;
mod terms;

use std::{sync::Arc, time::Duration};

use futures_util::future::{join, join_all};
use tokio::time::timeout;

pub use backlog::{Backlog, Encoding, ItemVector, Progress};

use super::{Embedder, Item, Scale, bucket};
use crate::{
    budget::{self, Full},
    ids::UserId,
    offload,
    store::{Batch, Document, Query, Store, StoreError, Versioned},
};
use cache::{Cache, Cached, Stage};
use index::{Index, Point};
use rank::Sense;

const READ_AT_ONCE: u32 = 200;
/// With less room than this left, older items are not worth reading.
const STRETCH_BYTES: usize = 256 * 1024;
/// Up to this many items that the queue has not got to are encoded for a search itself.
const ENCODED_FOR_A_SEARCH: usize = 16;
/// With a busy encoder, a search goes by words alone.
const ENCODER_PATIENCE: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub struct Settings {
    pub by_meaning: bool,
    /// For the indexes of all users together. One user's may take half.
    pub cache_bytes: usize,
}

pub struct Search {
    store: Store,
    embedder: Option<Arc<dyn Embedder>>,
    cache: Cache,
}

#[derive(Default)]
pub struct Request {
    pub text: String,
    /// How the id of an item begins or ends.
    pub id_part: Option<String>,
    pub bucket: Option<String>,
    pub is_done: Option<bool>,
    pub limit: usize,
}

pub struct Found {
    /// The best first.
    pub items: Vec<Item>,
    /// The user's oldest items did not fit in the index.
    pub is_partial: bool,
}

impl Search {
    pub fn new(store: Store, embedder: Option<Arc<dyn Embedder>>, cache_bytes: usize) -> Self {
        Self { store, embedder, cache: Cache::new(cache_bytes) }
    }

    pub async fn find(&self, user: &UserId, request: Request) -> Result<Found, StoreError> {
        let request = Request { bucket: request.bucket.as_deref().map(bucket::key), ..request };
        let encoder = timeout(ENCODER_PATIENCE, self.encoder(&request)).await.ok().flatten();
        let entry = self.cache.entry(user);
        let by_words = async {
            let mut cached = entry.lock().await;
            if let Some((_, name, _)) =
                encoder.filter(|(_, name, _)| cached.index.encoder != Some(name))
            {
                cached.clear(Index::by(Some(name)));
            }
            while !self.catch_up(user, &mut cached).await? {}
            if let Some((embedder, ..)) = encoder {
                self.fill_in(user, &mut cached, embedder).await?;
            }
            let shares = offload::run(user, cached.index.weight(), || {
                rank::shares(&cached.index, &request.text)
            })
            .await;
            Ok::<_, StoreError>((cached, shares))
        };
        // The encoder has a thread of its own, so the words are matched meanwhile.
        let by_meaning = async {
            let (embedder, _, scale) = encoder?;
            let values =
                timeout(ENCODER_PATIENCE, embedder.embed(user, &request.text)).await.ok()??;
            Some(Sense { scale, point: Point::new(values) })
        };
        let (sense, by_words) = join(by_meaning, by_words).await;
        let (cached, shares) = by_words?;
        let best = || rank::best(&cached.index, &request, shares, sense.as_ref());
        let ids = offload::run(user, cached.index.weight(), best).await;
        let is_partial = cached.is_partial;
        drop(cached);
        let items = self.store.get_all::<Item>(user, ids).await?;
        Ok(Found { items: items.into_iter().map(Versioned::into_inner).collect(), is_partial })
    }

    /// For a user who has been erased.
    pub fn forget(&self, user: &UserId) {
        self.cache.remove(user);
    }

    async fn encoder(&self, request: &Request) -> Option<(&dyn Embedder, &'static str, Scale)> {
        let embedder = self.embedder.as_deref().filter(|_| !request.text.is_empty())?;
        Some((embedder, embedder.encoder().await?, embedder.scale().await?))
    }

    /// Takes one step, and returns whether the index is up to date. A search that is dropped between
    /// two steps leaves its work to the next.
    async fn catch_up(&self, user: &UserId, cached: &mut Cached) -> Result<bool, StoreError> {
        let (store, charged) = (&self.store, budget::charged());
        let stretch =
            |after: &Option<String>| Query { after: after.clone(), ..Query::last(READ_AT_ONCE) };
        let (was_following, mut is_current) = (matches!(cached.stage, Stage::Following), false);
        match &cached.stage {
            // Whatever changes while the items are read is then read again.
            Stage::Empty => {
                (cached.position, cached.stage) = (store.log_end(user).await?, Stage::Items(None))
            }
            Stage::Items(after) => {
                let (items, next) = store.stretch::<Item>(user, &stretch(after)).await?;
                for item in &items {
                    match self.cache.has_room(cached, Index::most_bytes_for(item)) {
                        true => cached.index.put(item),
                        false => cached.is_partial = true,
                    }
                }
                cached.stage = match next
                    .filter(|_| self.cache.has_room(cached, STRETCH_BYTES) || !cached.is_partial)
                {
                    Some(next) => Stage::Items(Some(next)),
                    None if cached.index.encoder.is_some() => Stage::Vectors(None),
                    None => Stage::Following,
                };
            }
            Stage::Vectors(after) => {
                let (vectors, next) = store.stretch::<ItemVector>(user, &stretch(after)).await?;
                vectors.iter().for_each(|vector| cached.index.put_vector(vector));
                cached.stage = next.map_or(Stage::Following, |next| Stage::Vectors(Some(next)));
            }
            Stage::Following => match store.log_after(user, cached.position).await? {
                Some(page) if !cached.index.is_mostly_gaps() => {
                    let changes = page
                        .changes
                        .into_iter()
                        .filter(|change| [Item::KIND, ItemVector::KIND].contains(&&*change.kind));
                    self.read_again(
                        user,
                        &mut cached.index,
                        changes.map(|change| change.name).collect(),
                    )
                    .await?;
                    (cached.position, is_current) = (page.end, !page.has_more);
                }
                _ => cached.clear(Index::by(cached.index.encoder)),
            },
        }
        budget::settle(charged);
        match self.cache.count(cached) {
            // It has outgrown its share, and is read again without its oldest items.
            Err(Full::TooLarge(_)) if was_following => {
                cached.clear(Index::by(cached.index.encoder));
                Ok(false)
            }
            Err(full) => {
                cached.clear(Index::by(cached.index.encoder));
                Err(full.into())
            }
            Ok(()) => Ok(is_current),
        }
    }

    async fn read_again(
        &self,
        user: &UserId,
        index: &mut Index,
        mut ids: Vec<String>,
    ) -> Result<(), StoreError> {
        ids.sort();
        ids.dedup();
        let items = self.store.get_all::<Item>(user, ids.clone()).await?;
        let vectors = match index.encoder {
            Some(_) => self.store.get_all::<ItemVector>(user, ids.clone()).await?,
            None => Vec::new(),
        };
        ids.iter()
            .filter(|id| items.iter().all(|item| item.id != **id))
            .for_each(|id| index.remove(id));
        items.iter().for_each(|item| index.put(item));
        vectors.iter().for_each(|vector| index.put_vector(vector));
        Ok(())
    }

    /// Encodes a few items that lack a vector, so that a fresh capture is found by its meaning too.
    async fn fill_in(
        &self,
        user: &UserId,
        cached: &mut Cached,
        embedder: &dyn Embedder,
    ) -> Result<(), StoreError> {
        let ids: Vec<_> = cached.index.lacking_vectors().take(ENCODED_FOR_A_SEARCH + 1).collect();
        // Items can lack a vector with no job queued, after a change of encoder or an import.
        if !ids.is_empty() && !std::mem::replace(&mut cached.has_called_the_queue, true) {
            // A search still works while the store takes no writes.
            cached.has_called_the_queue =
                self.store.commit(user, Batch::of(Backlog::note)).await.is_ok();
        }
        if ids.is_empty() {
            cached.has_called_the_queue = false;
        } else if ids.len() <= ENCODED_FOR_A_SEARCH {
            let items = self.store.get_all::<Item>(user, ids).await?;
            let encoding = join_all(items.iter().map(|item| ItemVector::of(item, user, embedder)));
            let vectors = timeout(ENCODER_PATIENCE, encoding).await.unwrap_or_default();
            vectors.iter().flatten().for_each(|vector| cached.index.put_vector(vector));
        }
        Ok(())
    }
}

impl Item {
    /// All that it is found by: its text, a title that says more, and its user's answers.
    pub fn searched_text(&self) -> String {
        let adds = |title: &&str| {
            !self.raw_text.to_lowercase().contains(title.to_lowercase().trim_end_matches('…'))
        };
        let parts = self
            .title
            .as_deref()
            .filter(adds)
            .into_iter()
            .chain([&*self.raw_text])
            .chain(self.answers());
        parts.collect::<Vec<_>>().join("\n")
    }
}
