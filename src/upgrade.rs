//! Converting the documents of format 1, in which every run holds a copy of its thread.
//!
//! Each document is converted by one conditional write and can be read before and after. So
//! replicas may do this side by side, and one that is cut off leaves the rest for the next.

use std::collections::BTreeMap;

use futures_util::TryStreamExt;
use parking_lot::Mutex;
use uuid::Uuid;

use crate::{
    due::ZoneName,
    ids::{RunId, UserId},
    inbox::{Backlog, Item},
    protocol::{Message, Role},
    question::{Changes, Question, words},
    run::{RunRecord, StoredSpec},
    store::{
        Batch, PendingUpgrade, SYSTEM, Store, StoreError, Versioned, retry_on_conflict,
        unless_beaten,
    },
    thread::{Conversation, Thread},
};

/// Threads at once, whose writes a store can commit together.
const CONCURRENCY: usize = 8;

/// Notes that documents of format 1 are about to be added.
pub async fn schedule(store: &Store) -> Result<(), StoreError> {
    let mut batch = Batch::default();
    batch.overwrite(&PendingUpgrade {});
    store.commit(SYSTEM, batch).await.map(drop)
}

/// Converts whatever is left to convert. Dates in items are read as said in `zone`.
pub async fn finish(store: &Store, zone: &ZoneName) -> Result<(), StoreError> {
    let Some(pending) = store.get::<PendingUpgrade>(SYSTEM, PendingUpgrade::ID).await? else {
        return Ok(());
    };
    tracing::info!("upgrading the store's documents to the current format");
    let thread = async |(user, key): (UserId, String)| {
        unless_damaged(retry_on_conflict(|| convert_thread(store, &user, &key)).await)
    };
    store.all_ids::<Thread>().try_for_each_concurrent(CONCURRENCY, thread).await?;
    let run = async |(user, id): (UserId, String)| {
        let id = id.into();
        unless_damaged(retry_on_conflict(|| convert_run(store, &user, &id)).await)
    };
    // One at a time, since the runs of a thread add to the same log.
    store.all_ids::<StoredSpec>().try_for_each(run).await?;
    let users = Mutex::new(BTreeMap::new());
    let item = async |(user, id): (UserId, String)| {
        users.lock().insert(user.clone(), id.clone());
        unless_damaged(retry_on_conflict(|| date_item(store, &user, &id, zone)).await)
    };
    store.all_ids::<Item>().try_for_each_concurrent(CONCURRENCY, item).await?;
    for (user, id) in users.into_inner() {
        // A cursor into an empty log would outlive an erasure, so whoever has items gets an entry.
        store.commit(&user, Batch::of(|batch| Backlog::note(batch.mention::<Item>(id)))).await?;
    }

    let mut batch = Batch::default();
    batch.delete(&pending);
    unless_beaten(store.commit(SYSTEM, batch).await)
}

/// A damaged document is left as it is, and does not keep the gateway from starting.
fn unless_damaged(result: Result<(), StoreError>) -> Result<(), StoreError> {
    if let Err(StoreError::Invalid(error)) = &result {
        tracing::warn!(%error, "left a document in its old format");
        return Ok(());
    }
    result
}

/// Moves a conversation's messages to its log, and does what format 1 left undone for its questions.
async fn convert_thread(store: &Store, user: &UserId, key: &str) -> Result<(), StoreError> {
    loop {
        let thread = store.get::<Thread>(user, key).await?;
        let Some(thread) = thread.filter(|thread| thread.last_run.is_some()) else { return Ok(()) };
        let (questions, mut batch) =
            (Question::about(store, user, &thread.subject).await?, Batch::default());
        let mut conversation = Conversation::read(store, user, &thread, None).await?;
        if conversation.history.messages.is_written_out() {
            let snapshot = conversation.snapshot().await?;
            let messages = snapshot.messages.parse();
            conversation.history.answers = written_in(&messages, &questions).collect();
            conversation.save(&messages, snapshot.state, &mut batch);
        } else if questions.iter().any(|question| question.is_from_first_release()) {
            let failed_runs = RunRecord::failed_in_a_row(store, user, &thread.subject).await?;
            Changes::after_first_release(&questions, &failed_runs).write(&mut batch);
        }
        if batch.is_empty() {
            return Ok(());
        }
        // Writing the thread back makes sure that only one replica does this.
        batch.update(&thread);
        store.commit(user, batch).await?;
    }
}

/// Format 1 did not note which messages were answers that it wrote in, so their ids and words must tell.
fn written_in(
    messages: &[Message],
    questions: &[Versioned<Question>],
) -> impl Iterator<Item = String> {
    let payloads =
        questions.iter().filter_map(|question| question.answer.as_ref()?.payload.as_ref());
    let said: Vec<String> = payloads.flat_map(|payload| words(Some(payload))).collect();
    let is_ours = |id: &str| id.parse::<Uuid>().is_ok_and(|id| id.get_version_num() == 7);
    let answers = messages.iter().filter(move |message| {
        message.role == Role::User && is_ours(&message.id) && said.contains(&message.text())
    });
    answers.map(|message| message.id.clone())
}

async fn date_item(
    store: &Store,
    user: &UserId,
    id: &str,
    zone: &ZoneName,
) -> Result<(), StoreError> {
    if let Some(mut item) = store.get::<Item>(user, id).await?
        && item.read_due_late(zone)
    {
        store.commit(user, Batch::of(|batch| batch.update(&item))).await?;
    }
    Ok(())
}

/// Has a run refer to its thread's log in place of its own copy.
async fn convert_run(store: &Store, user: &UserId, id: &RunId) -> Result<(), StoreError> {
    let stored = store.get::<StoredSpec>(user, id).await?;
    let Some(mut stored) = stored.filter(|stored| stored.log.is_none()) else { return Ok(()) };
    let mut spec = stored.expand(store, user).await?;
    let messages = spec.start.messages.parse();
    if !spec.is_turn() && !spec.has_resent(&messages) {
        return Ok(());
    }
    let Some(record) = store.get::<RunRecord>(user, id).await? else { return Ok(()) };
    let thread = Thread::get(store, user, &record.agent, &record.thread_id).await?;
    // A thread of that name may have been deleted and made again.
    let thread =
        thread.filter(|thread| !spec.is_turn() || record.subject.as_ref() == Some(&thread.subject));
    let mut batch = Batch::default();
    spec.list_in(store, user, thread, &messages, &mut batch).await?;
    *stored = spec.stored();
    batch.update(&stored);
    store.commit(user, batch).await.map(drop)
}
