//! Making an imported item and its question agree.
//!
//! The old backend had no question documents, and an export of a gateway that is running may catch
//! an item and its question at different moments.

use crate::{
    agents::capture,
    clock,
    ids::UserId,
    inbox::{Buckets, Item, Status},
    question::{self, Question},
    run::{RunRecord, RunStatus, StoredSpec},
    store::{Batch, Store, StoreError},
};

pub async fn reconcile(
    store: &Store,
    buckets: &Buckets,
    user: &UserId,
    item_id: &str,
) -> Result<(), StoreError> {
    let questions = Question::about(store, user, item_id).await?;
    let mut item = store.get::<Item>(user, item_id).await?;
    let mut batch = Batch::default();

    let open = item.as_deref().and_then(|item| capture::open_question(item, buckets));
    // A question that is asked again keeps its interrupt's id, so the newest match is wanted.
    let wanted = questions.iter().position(|question| {
        open.as_ref().is_some_and(|open| open.interrupt.id == question.interrupt.id)
    });
    for (position, mut question) in questions.into_iter().enumerate() {
        match (question.status(clock::now()), Some(position) == wanted) {
            (question::Status::Open, true) => continue,
            (question::Status::Expired, true) => {
                item.iter_mut().for_each(|item| item.set_status(Status::Unresolved));
                continue;
            }
            (_, true) => question.restore(),
            (question::Status::Open, false) => question.supersede(),
            (_, false) => continue,
        }
        Question::save(&question, &mut batch);
    }
    if let Some(open) = open.filter(|_| wanted.is_none()) {
        batch.insert(&open);
    }

    if let Some(item) = item.as_mut().filter(|item| item.status == Status::Processing) {
        let run_id = item.run_id.as_deref().unwrap_or_default();
        let (run, spec) = (
            store.get::<RunRecord>(user, run_id).await?,
            store.get::<StoredSpec>(user, run_id).await?,
        );
        if spec.is_none() || run.is_none_or(|run| run.status != RunStatus::Running) {
            item.set_status(Status::Unresolved);
        }
    }
    // Written back even if unchanged, so that the batch fails if its user has just acted on it.
    if let Some(item) = item.filter(|item| !batch.is_empty() || item.status == Status::Unresolved) {
        batch.update(&item);
    }
    store.commit(user, batch).await.map(drop)
}
