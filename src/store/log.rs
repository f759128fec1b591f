//! Each user's change log: which documents every commit touched, in the order of the commits.
//!
//! The back end numbers an entry as it commits, with no gaps, so a reader that has seen one number
//! has seen all before it. An entry holds only names. Readers fetch each document as it then is.

use std::collections::HashSet;

use futures_util::Stream;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    Batch, Change, Document, Index, Position, Query, Record, Store, StoreError, Versioned, Watch,
    backend::Expect, digest, time_key,
};
use crate::{clock, ids::UserId};

/// A page ends with the entry that brings it to this many changes.
const PAGE: usize = 100;
const TRIMMED_AT_ONCE: u32 = 90;

#[derive(Serialize, Deserialize)]
pub struct LogEntry {
    at: Timestamp,
    changes: Vec<Change>,
}

impl Document for LogEntry {
    const KIND: &'static str = "change";

    /// Stands in for its number, which only the back end knows.
    fn id(&self) -> String {
        time_key(self.at)
    }

    fn index(&self) -> Index {
        Index::default().sweep(Some(time_key(self.at)))
    }
}

impl LogEntry {
    pub(super) fn record(partition: &str, version: &str, changes: Vec<Change>) -> Record {
        let entry = Self { at: clock::now(), changes };
        Record {
            partition: partition.to_owned(),
            kind: Self::KIND.to_owned(),
            id: String::new(),
            version: version.to_owned(),
            index: entry.index(),
            body: serde_json::json!(entry).to_string(),
        }
    }

    pub(super) fn key(number: u64) -> String {
        format!("{number:018}")
    }

    /// `record` as the entry after the one whose id is `last`.
    pub(super) fn numbered(record: &Record, last: Option<&str>) -> Record {
        let id = Self::key(last.and_then(|id| id.parse::<u64>().ok()).unwrap_or_default() + 1);
        let index = Index { sort: Some(id.clone()), ..record.index.clone() };
        Record { id, index, ..record.clone() }
    }

    pub(super) fn topic(partition: &str) -> String {
        digest(&[Self::KIND, partition])
    }

    /// An entry's position and its changes. A damaged entry reads as having no changes.
    fn read(record: Record) -> (Position, Vec<Change>) {
        let number = record.id.parse().unwrap_or_default();
        let entry = Versioned::<Self>::decode(record, None).map(Versioned::into_inner);
        let (at, mut changes) = entry.map(|entry| (entry.at, entry.changes)).unwrap_or_default();
        let end = Position { number, microsecond: at.as_microsecond(), unseen: 0 };
        for (unseen, change) in changes.iter_mut().rev().enumerate() {
            change.position = Position { unseen, ..end };
        }
        (end, changes)
    }
}

#[derive(Debug)]
pub struct ChangePage {
    /// For each document, only its last write and its last deletion.
    pub changes: Vec<Change>,
    pub end: Position,
    pub has_more: bool,
}

impl Store {
    pub async fn log_end(&self, partition: &str) -> Result<Position, StoreError> {
        let last = self.page_records(partition, LogEntry::KIND, &Query::last(1)).await?.pop();
        Ok(last.map(|record| LogEntry::read(record).0).unwrap_or_default())
    }

    /// Nothing if the log no longer tells all that has happened since `position`.
    pub async fn log_after(
        &self,
        partition: &str,
        position: Position,
    ) -> Result<Option<ChangePage>, StoreError> {
        let after = Some(LogEntry::key(position.number.saturating_sub(1)));
        let query = Query { after, ..Query::first(PAGE as u32 + 2) };
        let records = self.page_records(partition, LogEntry::KIND, &query).await?;
        let mut entries = records.into_iter().map(LogEntry::read).peekable();
        let (mut end, mut changes) = (Position { unseen: 0, ..position }, Vec::new());
        if position.number > 0 {
            let Some((_, own)) = entries.next().filter(|(first, _)| *first == end) else {
                return Ok(None);
            };
            changes
                .extend(own.into_iter().filter(|change| change.position.unseen < position.unseen));
        }
        while let Some((next, more)) = entries.next_if(|_| changes.len() < PAGE) {
            if next.number != end.number + 1 || more.is_empty() {
                return Ok(None);
            }
            end = next;
            changes.extend(more);
        }
        let mut later = HashSet::new();
        changes.reverse();
        changes.retain(|change| {
            later.insert((change.kind.clone(), change.name.clone(), change.is_deletion))
        });
        changes.reverse();
        Ok(Some(ChangePage { changes, end, has_more: entries.next().is_some() }))
    }

    /// The pages that follow `position`, as they are committed. At a gap in the log it yields
    /// `None`, and goes on from the log's end.
    pub fn follow_log(
        &self,
        user: &UserId,
        mut position: Position,
    ) -> impl Stream<Item = Result<Option<ChangePage>, StoreError>> + use<> {
        let (store, user, mut watch) = (self.clone(), user.clone(), self.watch_log(user));
        async_stream::try_stream! {
            loop {
                match store.log_after(&user, position).await? {
                    Some(page) if page.end == position => watch.next().await,
                    Some(page) => {
                        let has_more = page.has_more;
                        position = page.end;
                        yield Some(page);
                        watch.hurry();
                        if !has_more {
                            watch.next().await;
                        }
                    }
                    None => {
                        position = store.log_end(&user).await?;
                        yield None;
                    }
                }
            }
        }
    }

    /// Wakes when the user's log may have grown.
    pub fn watch_log(&self, user: &UserId) -> Watch {
        self.watch(&LogEntry::topic(user))
    }

    /// Removes the entries from before `time` but the last, since a reader that stands on that one
    /// has missed nothing, and the numbers go on from it.
    pub async fn trim_log(&self, partition: &str, time: Timestamp) -> Result<(), StoreError> {
        let (query, limit) = (Query::first(TRIMMED_AT_ONCE), time_key(time));
        loop {
            let mut records = self.page_records(partition, LogEntry::KIND, &query).await?;
            let is_old = |record: &Record| record.index.sweep.as_ref().is_none_or(|at| *at < limit);
            records.truncate(records.iter().take_while(|record| is_old(record)).count());
            let Some(mut kept) = records.pop() else { return Ok(()) };
            if kept.index.sweep.take().is_none() && records.is_empty() {
                return Ok(());
            }
            let mut batch = Batch::default();
            // The condition comes first, so that on Cosmos DB a lost race costs one request.
            batch.put_raw(
                &kept.kind,
                kept.id,
                kept.index,
                kept.body,
                Expect::Version(kept.version),
            );
            records.into_iter().for_each(|record| batch.discard_record(record));
            self.commit(partition, batch).await?;
        }
    }
}
