//! Giving every item a stored vector, in the background. New and edited items are learnt of from the
//! change log, and older ones by a walk through the inbox.

use std::{ops::Range, sync::Arc};

use async_trait::async_trait;
use futures_util::future::join_all;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    ids::UserId,
    inbox::{Embedder, Item, vector::Vector},
    jobs::Job,
    store::{
        Batch, Document, Index, Position, Query, SYSTEM, Store, StoreError, Versioned, digest,
    },
};

/// About half a second of the encoder's time, which is all that a crash or a lost race wastes.
const ENCODED_AT_ONCE: usize = 32;
const WALKED_AT_ONCE: u32 = 128;
const ID: &str = "own";

#[derive(Serialize, Deserialize)]
pub struct ItemVector {
    pub(super) item_id: String,
    /// The digest of the text that was encoded, which shows whether the item has been edited since.
    pub(super) text_digest: String,
    pub(super) vector: Vector,
}

impl Document for ItemVector {
    const KIND: &'static str = "vector";
    const IS_LOGGED: bool = true;

    fn id(&self) -> String {
        self.item_id.clone()
    }

    fn index(&self) -> Index {
        Index::sorted(&self.item_id)
    }
}

impl ItemVector {
    /// Encodes the item. The encoder's queue counts the work against `asker`.
    pub(super) async fn of(item: &Item, asker: &UserId, embedder: &dyn Embedder) -> Option<Self> {
        let text = item.searched_text();
        let vector = Vector::of(&text, asker, embedder).await?;
        Some(Self { item_id: item.id.clone(), text_digest: digest(&[&text]), vector })
    }

    fn is_of(&self, item: &Item, encoder: &str) -> bool {
        self.item_id == item.id
            && self.vector.encoder == encoder
            && self.text_digest == digest(&[&item.searched_text()])
    }
}

/// Says that some of a user's items may lack a vector. With no encoder it waits until there is one.
#[derive(Serialize, Deserialize)]
pub struct Backlog {}

impl Document for Backlog {
    const KIND: &'static str = "vector_backlog";

    fn id(&self) -> String {
        ID.to_owned()
    }

    fn index(&self) -> Index {
        Index::default().sweep(Some("due".to_owned()))
    }
}

impl Backlog {
    /// Queues the encoding job. Any batch that may change an item's searched text must call this.
    pub fn note(batch: &mut Batch) -> &mut Batch {
        batch.overwrite(&Self {}).wake::<Self>();
        batch
    }
}

/// How far a user's items have been encoded. Every write of a vector is conditional on this
/// document, so only one replica advances, and no vector is written after the user is erased.
#[derive(Clone, Serialize, Deserialize)]
pub struct Progress {
    encoder: String,
    position: Position,
    is_walking: bool,
    walked_to: Option<String>,
}

impl Document for Progress {
    const KIND: &'static str = "vector_progress";

    fn id(&self) -> String {
        ID.to_owned()
    }
}

pub struct Encoding {
    pub store: Store,
    pub embedder: Arc<dyn Embedder>,
}

#[async_trait]
impl Job for Encoding {
    type Entry = Backlog;

    fn due_by(&self, _: Timestamp) -> Range<String> {
        String::new().."~".to_owned()
    }

    /// Takes one step, so that one user's long backlog holds up no other's.
    async fn run(&self, user: &UserId, backlog: Versioned<Backlog>) -> Result<(), StoreError> {
        let Some(encoder) = self.embedder.eventual_encoder().await else { return Ok(()) };
        let (store, mut batch) = (&self.store, Batch::default());
        let stored = store.get::<Progress>(user, ID).await?;
        let page = match stored.as_ref().filter(|stored| stored.encoder == encoder) {
            Some(stored) => store.log_after(user, stored.position).await?,
            None => None,
        };
        let (Some(page), Some(mut progress)) = (page, stored.clone()) else {
            let position = store.log_end(user).await?;
            let walk = Progress {
                encoder: encoder.to_owned(),
                position,
                is_walking: true,
                walked_to: None,
            };
            batch.save(stored, walk).update(&backlog).wake::<Backlog>();
            return store.commit(user, batch).await.map(drop);
        };
        let changed = page.changes.into_iter().filter(|change| change.kind == Item::KIND);
        let mut ids: Vec<_> = changed.map(|change| change.name).collect();
        let mut next = Progress { position: page.end, ..Progress::clone(&progress) };
        let mut items = store.get_all::<Item>(user, ids.clone()).await?;
        if next.is_walking && ids.is_empty() {
            let query = Query { after: next.walked_to, ..Query::last(WALKED_AT_ONCE) };
            (items, next.walked_to) = store.stretch(user, &query).await?;
            next.is_walking = next.walked_to.is_some();
            ids.extend(items.iter().map(|item| item.id.clone()));
        }
        let vectors = store.get_all::<ItemVector>(user, ids).await?;
        // An item that is deleted while it is being encoded leaves its vector behind.
        for orphan in
            vectors.iter().filter(|vector| items.iter().all(|item| item.id != vector.item_id))
        {
            store.commit(user, Batch::of(|batch| batch.delete(orphan))).await?;
        }
        items.retain(|item| !vectors.iter().any(|vector| vector.is_of(item, encoder)));

        for (number, some) in items.chunks(ENCODED_AT_ONCE).enumerate() {
            if number > 0 {
                batch.update(&progress);
                let version = store.commit(user, batch).await?;
                progress = Versioned::committed(progress.into_inner(), version);
            }
            batch = self.encode(some).await;
        }
        let has_more = next.is_walking || page.has_more;
        batch.save(Some(progress), next);
        if has_more {
            batch.wake::<Backlog>();
        } else {
            let mut last = batch.clone();
            last.delete(&backlog);
            match store.commit(user, last).await {
                // The backlog was noted again meanwhile, so it stays and only the work is
                // committed.
                Err(StoreError::Conflict) => {}
                result => return result.map(drop),
            }
        }
        store.commit(user, batch).await.map(drop)
    }
}

impl Encoding {
    /// All backlogs share one turn at the encoder, and so delay no capture by much.
    async fn encode(&self, items: &[Versioned<Item>]) -> Batch {
        let (asker, mut batch) = (SYSTEM.into(), Batch::default());
        let vectors =
            join_all(items.iter().map(|item| ItemVector::of(item, &asker, &*self.embedder))).await;
        vectors.iter().flatten().fold(&mut batch, Batch::overwrite);
        batch
    }
}
