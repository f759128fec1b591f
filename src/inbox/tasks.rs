//! Tasks: the items in Admin, which can be ticked off.

use std::pin::pin;

use futures_util::TryStreamExt;

use super::{Edit, EditError, Inbox, Item, bucket};
use crate::{
    budget,
    ids::UserId,
    store::{Query, StoreError},
};

const BUCKET: &str = "Admin";
/// The mobile app asks for no second page, so the only page is a long one.
const MAX_LISTED: usize = 1000;
const PAGE: u32 = 200;

impl Inbox {
    /// The newest of those that are not done, and how many there are in all.
    pub async fn open_tasks(&self, user: &UserId) -> Result<(Vec<Item>, usize), StoreError> {
        let query = Query::last(PAGE).tagged(Item::BUCKET, Item::tag(&bucket::key(BUCKET), false));
        let mut tasks = pin!(self.store().walk::<Item>(user, query, |_| true));
        let (mut listed, mut count, mut kept_bytes) = (Vec::new(), 0, budget::charged());
        while let Some(task) = tasks.try_next().await? {
            count += 1;
            if listed.len() < MAX_LISTED {
                listed.push(task.into_inner());
                kept_bytes = budget::charged();
            }
            budget::settle(kept_bytes);
        }
        Ok((listed, count))
    }

    /// Returns whether there is such a task. One that is done already keeps its time.
    pub async fn complete_task(&self, user: &UserId, id: &str) -> Result<bool, EditError> {
        let bucket = self.get(user, id).await?.and_then(|item| item.bucket_key());
        let done = Edit { is_done: Some(true), ..Edit::default() };
        Ok(bucket == Some(bucket::key(BUCKET)) && self.edit(user, id, &done).await?.is_some())
    }
}
