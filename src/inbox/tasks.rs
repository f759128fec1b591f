//! Tasks: the items in Admin, which can be ticked off.

use std::pin::pin;

use futures_util::TryStreamExt;

use super::{Inbox, Item, bucket};
use crate::{
    budget, clock,
    ids::UserId,
    store::{Batch, Query, StoreError, retry_on_conflict},
};

const BUCKET: &str = "Admin";
/// The mobile app asks for no second page.
const MAX_LISTED: usize = 1000;
const PAGE: u32 = 200;

impl Inbox {
    /// The newest of those that are not done, and how many there are in all.
    pub async fn open_tasks(&self, user: &UserId) -> Result<(Vec<Item>, usize), StoreError> {
        let query = Query::last(PAGE).tagged(Item::BUCKET, bucket::key(BUCKET));
        let mut tasks = pin!(self.store().walk::<Item>(user, query, |_| true));
        let (mut listed, mut count, mut kept_bytes) = (Vec::new(), 0, budget::charged());
        while let Some(task) = tasks.try_next().await? {
            count += usize::from(task.completed_at.is_none());
            if task.completed_at.is_none() && listed.len() < MAX_LISTED {
                listed.push(task.into_inner());
                kept_bytes = budget::charged();
            }
            budget::settle(kept_bytes);
        }
        Ok((listed, count))
    }

    /// Returns whether there is such a task. One that is done already keeps its time.
    pub async fn complete_task(&self, user: &UserId, id: &str) -> Result<bool, StoreError> {
        let is_task = |item: &Item| {
            item.filing().is_some_and(|filing| bucket::key(&filing.bucket) == bucket::key(BUCKET))
        };
        retry_on_conflict(|| async {
            let Some(mut task) = self.get(user, id).await?.filter(|item| is_task(item)) else {
                return Ok(false);
            };
            let mut batch = Batch::default();
            if task.completed_at.is_none() {
                task.updated_at = clock::now();
                task.completed_at = Some(task.updated_at);
                batch.update(&task);
            }
            self.store().commit(user, batch).await.map(|_| true)
        })
        .await
    }
}
