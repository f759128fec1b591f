//! Bringing open questions up to date when the configured buckets change.

use std::{collections::BTreeSet, pin::pin};

use futures_util::TryStreamExt;
use serde::{Deserialize, Serialize};

use super::{open_question, wording};
use crate::{
    ids::UserId,
    inbox::{Buckets, Item, Status},
    question::Question,
    store::{Batch, Document, SYSTEM, Store, StoreError, retry_on_conflict},
};

/// The buckets that open questions were last made to offer. With none stored, they are the defaults.
#[derive(PartialEq, Serialize, Deserialize)]
struct Offered {
    names: Vec<String>,
}

impl Offered {
    const ID: &str = "buckets";

    fn of(buckets: &Buckets) -> Self {
        Self { names: buckets.names().map(str::to_owned).collect() }
    }
}

impl Document for Offered {
    const KIND: &'static str = "offered";

    fn id(&self) -> String {
        Self::ID.to_owned()
    }
}

/// Updates the open questions if the buckets have changed. The new buckets are stored last, so this
/// is safe to interrupt, or to run on several replicas at once.
pub async fn reoffer(store: &Store, buckets: &Buckets) -> Result<(), StoreError> {
    let (stored, now) = (store.get::<Offered>(SYSTEM, Offered::ID).await?, Offered::of(buckets));
    if *stored.as_deref().unwrap_or(&Offered::of(&Buckets::default())) == now {
        return Ok(());
    }
    let users: BTreeSet<UserId> =
        store.all_ids::<Question>().map_ok(|(user, _)| user).try_collect().await?;
    for user in &users {
        let mut pending = pin!(Item::all_pending(store, user));
        while let Some(item) = pending.try_next().await? {
            retry_on_conflict(|| reword(store, user, &item.id, buckets)).await?;
        }
    }
    let mut batch = Batch::default();
    batch.overwrite(&now);
    store.commit(SYSTEM, batch).await.map(drop)
}

/// The question keeps its ids, so that a client that holds it can still answer.
async fn reword(
    store: &Store,
    user: &UserId,
    id: &str,
    buckets: &Buckets,
) -> Result<(), StoreError> {
    let item = store.get::<Item>(user, id).await?;
    let Some(mut item) =
        item.filter(|item| item.status == Status::Pending && item.delegation.is_none())
    else {
        return Ok(());
    };
    let scored = item.classification.iter().flat_map(|guess| guess.all_scores.keys());
    let gone: Vec<String> = scored.filter(|name| buckets.named(name).is_none()).cloned().collect();
    if let Some(exchange) = item.exchanges.last_mut()
        && gone.iter().any(|name| exchange.question.contains(name))
    {
        (exchange.question, exchange.offered) = (wording::BUCKETS_CHANGED.to_owned(), Vec::new());
    }
    let Some(Question { interrupt, .. }) = open_question(&item, buckets) else { return Ok(()) };
    let mut batch = Batch::default();
    for mut question in Question::waiting(store, user, id).await? {
        question.interrupt.clone_from(&interrupt);
        batch.update(&question);
    }
    batch.update(&item);
    store.commit(user, batch).await.map(drop)
}
