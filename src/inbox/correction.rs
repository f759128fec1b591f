//! What a user has filed by hand, which classifiers learn from.

use std::time::Duration;

use futures_util::future::join_all;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Embedder, Item, vector::Vector};
use crate::{
    clock,
    ids::UserId,
    store::{Batch, Document, Index, Query, Store, StoreError, Versioned, time_key, unless_beaten},
};

/// Enough to tell what a capture is about. Every new capture reads its user's corrections.
const TEXT_CHARS: usize = 500;
/// How long filing waits for the encoder. If it is slower, the user's next capture adds the vector.
const PATIENCE: Duration = Duration::from_millis(500);
const WRITES_AT_ONCE: usize = 50;

/// One for each item, so a later choice replaces an earlier one, and deleting the item forgets it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Correction {
    item_id: String,
    pub text: String,
    pub bucket: String,
    made_at: Timestamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    vector: Option<Vector>,
}

impl Document for Correction {
    const KIND: &'static str = "correction";

    fn id(&self) -> String {
        self.item_id.clone()
    }

    fn index(&self) -> Index {
        Index::sorted(format!("{}.{}", time_key(self.made_at), self.item_id))
    }
}

impl Correction {
    /// It must be written in a batch that also writes the item.
    pub(super) async fn new(
        item: &Item,
        bucket: &str,
        user: &UserId,
        embedder: &dyn Embedder,
    ) -> Self {
        let text: String = item.raw_text.chars().take(TEXT_CHARS).collect();
        let vector = tokio::time::timeout(PATIENCE, Vector::of(&text, user, embedder)).await;
        Self {
            item_id: item.id.clone(),
            text,
            bucket: bucket.to_owned(),
            made_at: clock::now(),
            vector: vector.ok().flatten(),
        }
    }

    pub fn vector_by(&self, encoder: &str) -> Option<Vec<u8>> {
        self.vector.as_ref()?.bytes_by(encoder)
    }

    /// Newest first. Any that lacks a vector by the encoder in use gets one, which is stored.
    pub async fn recent(
        store: &Store,
        user: &UserId,
        limit: u32,
        embedder: &dyn Embedder,
    ) -> Result<Vec<Self>, StoreError> {
        let mut corrections = store.list::<Self>(user, &Query::last(limit)).await?;
        if let Some(encoder) = embedder.encoder().await {
            let lacks_one = |own: &&mut Versioned<Self>| {
                own.vector.as_ref().is_none_or(|own| own.encoder != encoder)
            };
            let mut lacking: Vec<_> = corrections.iter_mut().filter(lacks_one).collect();
            for some in lacking.chunks_mut(WRITES_AT_ONCE) {
                let vectors =
                    join_all(some.iter().map(|own| Vector::of(&own.text, user, embedder))).await;
                let mut batch = Batch::default();
                for (correction, vector) in some.iter_mut().zip(vectors) {
                    correction.vector = vector;
                    batch.update(correction);
                }
                unless_beaten(store.commit(user, batch).await)?;
            }
        }
        Ok(corrections.into_iter().map(Versioned::into_inner).collect())
    }
}
