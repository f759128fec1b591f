//! One transaction, which stores all of its commits or none.

use futures_util::future::try_join_all;
use tokio_postgres::{IsolationLevel, error::SqlState};

use super::{as_text, change::Change, notifier::Notifier, pool::Pool};
use crate::store::{StoreError, backend::Commit};

/// A replica that freezes inside a transaction must not keep its row locks from its successor.
const BOUND_LOCKS: &str = "SET LOCAL idle_in_transaction_session_timeout = '5s'";
/// A group also limits its wait for locks, so that one blocked commit does not hold up the rest.
const BOUND_LOCKS_AND_WAITS: &str =
    "SET LOCAL idle_in_transaction_session_timeout = '5s'; SET LOCAL lock_timeout = '250ms'";

pub enum Failure {
    /// Nothing was stored. For each commit, whether it may be the cause; at least one may.
    RolledBack { error: StoreError, at_fault: Vec<bool> },
    /// There was no connection that takes writes, or no reply to the commit. It is the same for all.
    Unanswered(StoreError),
}

impl From<Failure> for StoreError {
    fn from(failure: Failure) -> Self {
        let (Failure::RolledBack { error, .. } | Failure::Unanswered(error)) = failure;
        error
    }
}

pub async fn apply(pool: &Pool, notifier: &Notifier, commits: &[&Commit]) -> Result<(), Failure> {
    let by_any = |error| Failure::RolledBack { error, at_fault: vec![true; commits.len()] };
    let mut client = pool.get().await.map_err(Failure::Unanswered)?;
    let mut changes = Vec::new();
    for (owner, change) in in_lock_order(commits) {
        changes.push((
            owner,
            client.prepared(change.text).await.map_err(Failure::Unanswered)?,
            change,
        ));
    }

    let transaction = client.build_transaction().isolation_level(IsolationLevel::ReadCommitted);
    let transaction =
        transaction.start().await.map_err(|error| Failure::Unanswered(error.into()))?;
    let bounds = if commits.len() > 1 { BOUND_LOCKS_AND_WAITS } else { BOUND_LOCKS };
    // Joined futures are pipelined, so all the statements take one round trip.
    let executions = changes.iter().map(async |(_, statement, change)| match statement {
        Some(statement) => transaction.execute_raw(statement, &change.parameters).await,
        None => transaction.execute_typed(change.text, &as_text(&change.parameters)).await,
    });
    let counts = match tokio::try_join!(transaction.batch_execute(bounds), try_join_all(executions))
    {
        Ok(((), counts)) => counts,
        // A session stays read-only after a failover or a full disk, though a new one may not be.
        Err(error) if error.code() == Some(&SqlState::READ_ONLY_SQL_TRANSACTION) => {
            drop(transaction);
            drop(client);
            pool.close_idle();
            return Err(Failure::Unanswered(error.into()));
        }
        Err(error) => return Err(by_any(error.into())),
    };
    let mut at_fault = vec![false; commits.len()];
    for ((owner, _, change), count) in changes.iter().zip(counts) {
        at_fault[*owner] |= change.is_conditional && count == 0;
    }
    if at_fault.contains(&true) {
        return Err(Failure::RolledBack { error: StoreError::Conflict, at_fault });
    }

    let topics: Vec<_> = commits.iter().flat_map(|commit| &commit.topics).cloned().collect();
    let hints = notifier.owe(&topics);
    transaction.commit().await.map_err(|error| match error.into() {
        StoreError::Conflict => by_any(StoreError::Conflict),
        error => Failure::Unanswered(error),
    })?;
    hints.pay();
    Ok(())
}

/// Each change, with the number of its commit. Every transaction locks rows and then logs in this
/// one order, so two cannot deadlock. Changes to the same row keep the order of their commits.
fn in_lock_order<'a>(commits: &[&'a Commit]) -> Vec<(usize, Change<'a>)> {
    let (mut writes, mut entries) = (Vec::new(), Vec::new());
    for (owner, commit) in commits.iter().enumerate() {
        writes.extend(commit.writes.iter().map(|write| (owner, &*commit.partition, write)));
        entries.extend(commit.entry.iter().map(|entry| (owner, entry)));
    }
    writes.sort_by_key(|(_, partition, write)| (*partition, write.key()));
    entries.sort_by_key(|(_, entry)| &entry.partition);
    let writes =
        writes.into_iter().map(|(owner, partition, write)| (owner, Change::of(partition, write)));
    let entries = entries
        .into_iter()
        .flat_map(|(owner, entry)| Change::appending(entry).map(|change| (owner, change)));
    writes.chain(entries).collect()
}
