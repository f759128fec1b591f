//! What a user has filed by hand, which classifiers learn from.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Item;
use crate::{
    clock,
    ids::UserId,
    store::{Batch, Document, Index, Query, Store, StoreError, Versioned, time_key},
};

/// Enough to tell what a capture is about. Every new capture reads its user's corrections.
const TEXT_CHARS: usize = 500;

/// One for each item, so a later choice replaces an earlier one, and deleting the item forgets it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Correction {
    item_id: String,
    pub text: String,
    pub bucket: String,
    made_at: Timestamp,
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
    /// Adds to `batch`, which must also write the item, that its user chose `bucket`.
    pub(super) fn record(item: &Item, bucket: &str, batch: &mut Batch) {
        let text = item.raw_text.chars().take(TEXT_CHARS).collect();
        batch.overwrite(&Self {
            item_id: item.id.clone(),
            text,
            bucket: bucket.to_owned(),
            made_at: clock::now(),
        });
    }

    /// Newest first.
    pub async fn recent(store: &Store, user: &UserId, limit: u32) -> Result<Vec<Self>, StoreError> {
        Ok(store
            .list(user, &Query::last(limit))
            .await?
            .into_iter()
            .map(Versioned::into_inner)
            .collect())
    }
}
