//! A commit as a transactional batch, with ETag conditions.

use std::{sync::Arc, time::Duration};

use azure_data_cosmos::{
    TransactionalBatch,
    options::{BatchDeleteOptions, BatchReplaceOptions, Precondition},
};

use tokio::time::{Instant, sleep};

use super::{Cosmos, account::OPERATION_TIMEOUT, item, item::Item};
use crate::store::{
    Backend, LogEntry, Query, StoreError,
    backend::{Commit, Expect, Record, Write},
};

/// The status of every operation in a failed batch but the one that failed it.
const FAILED_DEPENDENCY: u16 = 424;
/// For a throttled operation that names no wait.
const THROTTLED_WAIT: Duration = Duration::from_millis(100);

/// The id of a log's last entry as this process last knew it.
pub type LogEnd = Option<String>;

impl Cosmos {
    pub(super) async fn commit_batch(&self, commit: &Commit) -> Result<(), StoreError> {
        let Some(entry) = &commit.entry else { return self.execute(commit, None).await.map(drop) };
        let turn =
            Arc::clone(self.log_ends.lock().get_or_insert_ref(&entry.partition, Arc::default));
        let mut end = turn.lock().await;
        loop {
            if end.is_none() {
                let mut last =
                    self.read_page(&entry.partition, &entry.kind, &Query::last(1)).await?;
                *end = last.pop().map(|last| last.id);
            }
            let numbered = LogEntry::numbered(entry, end.as_deref());
            if self.execute(commit, Some((&numbered, end.as_deref()))).await? {
                *end = Some(numbered.id);
                return Ok(());
            }
            *end = None;
        }
    }

    /// `log` has the entry to add, and the id of the one before it. Returns false, with nothing
    /// written, if the log no longer ends there.
    async fn execute(
        &self,
        commit: &Commit,
        log: Option<(&Record, Option<&str>)>,
    ) -> Result<bool, StoreError> {
        let mut writes: Vec<&Write> = commit.writes.iter().collect();
        let began = Instant::now();
        while !writes.is_empty() {
            let mut batch = self.batch(&commit.partition, &writes).await?;
            if let Some((entry, last)) = log {
                batch = batch.create_item(Item::from(entry.clone()))?;
                // If the entry before has been trimmed, this number may have been used and trimmed too.
                batch = last
                    .into_iter()
                    .fold(batch, |batch, id| batch.read_item(item::id(&entry.kind, id), None));
            }
            // A batch that fails still comes back as `Ok`.
            let response =
                self.container.execute_transactional_batch(batch, None).await?.into_model()?;
            let results = response.results();
            if results.len() >= writes.len() && results.iter().all(|result| result.is_success()) {
                for (write, result) in writes.iter().zip(results) {
                    if let (Write::Put { record, .. }, Some(etag)) = (write, result.etag()) {
                        self.remember(
                            &commit.partition,
                            &item::id(&record.kind, &record.id),
                            &record.version,
                            etag,
                        );
                    }
                }
                break;
            }
            let culprit = results.iter().enumerate().find(|(_, result)| {
                !result.is_success() && result.status_code() != FAILED_DEPENDENCY
            });
            // The SDK waits out the throttling of a whole request, but not of one operation in it.
            if let Some((_, result)) = culprit.filter(|(_, result)| result.status_code() == 429) {
                let wait = result.retry_after().unwrap_or(THROTTLED_WAIT);
                // This waits even if it then gives up, so that the caller does not retry too early.
                sleep(wait.min(OPERATION_TIMEOUT)).await;
                if began.elapsed() < OPERATION_TIMEOUT {
                    continue;
                }
            }
            match culprit
                .map(|(position, result)| (result.status_code(), position, writes.get(position)))
            {
                Some((404, position, Some(Write::Delete { version: None, .. }))) => {
                    writes.remove(position);
                }
                Some((404 | 409, _, None)) => return Ok(false),
                Some((404 | 409 | 412, ..)) => return Err(StoreError::Conflict),
                Some((status @ (400 | 413), ..)) => {
                    return Err(StoreError::Invalid(format!(
                        "Cosmos DB refused a write with status {status}"
                    )));
                }
                other => {
                    return Err(StoreError::Unavailable(format!(
                        "a batch failed with status {}",
                        other.map_or(0, |(status, ..)| status)
                    )));
                }
            }
        }
        Ok(true)
    }

    async fn batch(
        &self,
        partition: &str,
        writes: &[&Write],
    ) -> Result<TransactionalBatch, StoreError> {
        let mut batch = TransactionalBatch::new(partition.to_owned());
        for write in writes {
            let (kind, id) = write.key();
            batch = match write {
                Write::Put { record, expect: Expect::Absent } => {
                    batch.create_item(Item::from(record.clone()))?
                }
                Write::Put { record, expect: Expect::Anything } => {
                    batch.upsert_item(Item::from(record.clone()), None)?
                }
                // A replace, since a conditional upsert would bring a deleted item back.
                Write::Put { record, expect: Expect::Version(version) } => {
                    let options = BatchReplaceOptions::default()
                        .with_precondition(self.condition(partition, kind, id, version).await?);
                    batch.replace_item(
                        item::id(kind, id),
                        Item::from(record.clone()),
                        Some(options),
                    )?
                }
                Write::Delete { version: None, .. } => batch.delete_item(item::id(kind, id), None),
                Write::Delete { version: Some(version), .. } => {
                    let options = BatchDeleteOptions::default()
                        .with_precondition(self.condition(partition, kind, id, version).await?);
                    batch.delete_item(item::id(kind, id), Some(options))
                }
            };
        }
        Ok(batch)
    }

    /// The ETag condition for `version`. An ETag that is not cached is read first, and if the item
    /// has another version by then, that is a conflict.
    async fn condition(
        &self,
        partition: &str,
        kind: &str,
        id: &str,
        version: &str,
    ) -> Result<Precondition, StoreError> {
        let key = [partition, &item::id(kind, id), version].map(str::to_owned);
        if !self.etags.lock().contains(&key) {
            self.get(partition, kind, id).await?;
        }
        self.etags.lock().get(&key).cloned().map(Precondition::if_match).ok_or(StoreError::Conflict)
    }
}
