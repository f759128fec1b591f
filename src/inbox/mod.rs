//! The inbox: every capture, whatever became of it. A bucket is a view of it.

mod asking;
mod bucket;
mod correction;
mod delegation;
mod edit;
mod filter;
mod item;
pub mod markdown;
mod reminder;
pub mod search;
mod split;
mod tasks;
mod vector;
mod voice;

use std::sync::Arc;

pub use bucket::{Bucket, Buckets, UnknownBucket, key as bucket_key};
pub use correction::Correction;
pub use delegation::Delegation;
pub use edit::{Condition, DueEdit, Edit, EditError};
pub use filter::Filter;
pub use item::{
    Classification, Exchange, Item, LastAnswer, Reminder, Split, Status, Unheard, Voice,
};
pub use search::Backlog;
pub use split::MAX_PARTS;
pub use vector::{Embedder, Scale};

use crate::{
    ids::{ThreadId, UserId},
    profile::Profiles,
    question::{Given, Question},
    run::{Engine, Tombstone},
    store::{Batch, Query, Store, StoreError, Versioned, retry_on_conflict},
};

#[derive(Clone)]
pub struct Inbox {
    engine: Arc<Engine>,
    pub buckets: Buckets,
    pub profiles: Profiles,
    embedder: Arc<dyn Embedder>,
    pub max_text_bytes: usize,
}

impl Inbox {
    pub fn new(
        engine: Arc<Engine>,
        buckets: Buckets,
        profiles: Profiles,
        embedder: Arc<dyn Embedder>,
        max_text_bytes: usize,
    ) -> Self {
        Self { engine, buckets, profiles, embedder, max_text_bytes }
    }

    pub async fn get(
        &self,
        user: &UserId,
        id: &str,
    ) -> Result<Option<Versioned<Item>>, StoreError> {
        self.store().get(user, id).await
    }

    /// Whether this message of this thread has been captured.
    pub async fn holds_message(
        &self,
        user: &UserId,
        thread_id: &ThreadId,
        message_id: &str,
        text: &str,
    ) -> Result<bool, StoreError> {
        let query = Query::first(1).tagged(Item::ORIGIN, Item::origin(thread_id, message_id, text));
        Ok(!self.store().list::<Item>(user, &query).await?.is_empty())
    }

    /// Deletes an item with its questions, journals and recordings. Returns whether there was one.
    pub async fn delete(
        &self,
        user: &UserId,
        id: &str,
        condition: Condition,
    ) -> Result<bool, EditError> {
        let item = self.get(user, id).await?;
        let (inbox, owner, own_id) = (self.clone(), user.to_owned(), id.to_owned());
        let bury =
            async move { retry_on_conflict(|| inbox.bury(&owner, &own_id, &condition)).await };
        let was_there = self.engine.delete_subject(user, bury).await?;
        if !was_there && item.is_some() && self.get(user, id).await?.is_some() {
            return Err(EditError::Stale);
        }
        for recording in item.iter().flat_map(|item| item.recordings()) {
            recording.remove_if_unowned(self.store(), user).await;
        }
        Ok(was_there)
    }

    /// Makes the parts of a split capture one item again, filed as the part `id` is. It has the id
    /// of the first of them. An item that is no part is returned as it is.
    pub async fn unsplit(&self, user: &UserId, id: &str) -> Result<Option<Item>, StoreError> {
        retry_on_conflict(|| async {
            let Some(item) = self.get(user, id).await? else { return Ok(None) };
            let mut parts = item.parts(self.store(), user).await?;
            let Some((first, others)) = parts.split_first_mut() else {
                return Ok(Some(item.into_inner()).filter(|item| item.split.is_none()));
            };
            first.join(others, &item);
            let mut batch = Batch::default();
            Backlog::note(&mut batch);
            self.forget_correction(user, &first.id, &mut batch).await?;
            for other in others {
                self.remove(user, other, &mut batch).await?;
            }
            batch.update(first).wake::<Tombstone>();
            self.store().commit(user, batch).await?;
            Ok(Some(first.clone().into_inner()))
        })
        .await
    }

    /// Files an item where its user said, and has its open question take that as `answer`, so that
    /// the two never disagree. The caller adds the item to `batch`.
    pub async fn file(
        &self,
        user: &UserId,
        item: &mut Item,
        bucket: &str,
        answer: Given,
        batch: &mut Batch,
    ) -> Result<(), StoreError> {
        for mut question in Question::waiting(self.store(), user, &item.id).await? {
            if question.is_held() {
                question.supersede();
                Question::save(&question, batch);
            } else {
                question.take(answer.clone(), &[]);
                Question::save_answered(&question, batch);
            }
        }
        // A recording with no text teaches nothing.
        if !item.raw_text.is_empty() {
            batch.overwrite(&Correction::new(item, bucket, user, &*self.embedder).await);
        }
        item.file_by_user(bucket);
        self.engine.settings.notify.note_if_filed(item, batch);
        Ok(())
    }

    async fn bury(
        &self,
        user: &UserId,
        id: &str,
        condition: &Condition,
    ) -> Result<Option<Tombstone>, StoreError> {
        let item = self.get(user, id).await?.filter(|item| condition.holds_for(item));
        let Some(item) = item else { return Ok(None) };
        let mut batch = Batch::default();
        Backlog::note(&mut batch);
        let tombstone = self.remove(user, &item, &mut batch).await?;
        item.disown_recordings(self.store(), user, &mut batch).await?;
        // The capture's run and message belong to its first part, and hold this one's words too.
        if let Some(split) = item.split.as_ref().filter(|split| split.id() != id) {
            batch.overwrite(&Tombstone { subject: split.id().to_owned(), agent: None });
            batch.wake::<Tombstone>();
        }
        self.store().commit(user, batch).await.map(|_| Some(tombstone))
    }

    async fn remove(
        &self,
        user: &UserId,
        item: &Versioned<Item>,
        batch: &mut Batch,
    ) -> Result<Tombstone, StoreError> {
        for question in Question::waiting(self.store(), user, &item.id).await? {
            batch.delete(&question);
        }
        self.forget_correction(user, &item.id, batch).await?;
        self.store().discard::<search::ItemVector>(user, &item.id, batch).await?;
        let tombstone = Tombstone { subject: item.id.clone(), agent: None };
        batch.delete(item).overwrite(&tombstone);
        Ok(tombstone)
    }

    async fn forget_correction(
        &self,
        user: &UserId,
        id: &str,
        batch: &mut Batch,
    ) -> Result<(), StoreError> {
        if let Some(correction) = self.store().get::<Correction>(user, id).await? {
            batch.delete(&correction);
        }
        Ok(())
    }

    fn store(&self) -> &Store {
        &self.engine.store
    }
}
