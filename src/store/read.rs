//! Typed reads.

use std::ops::Range;

use futures_util::{Stream, StreamExt, TryStreamExt, stream};

use super::{
    Cursor, Document, LogEntry, Page, Query, SYSTEM, Store, StoreError, Versioned,
    backend::{Record, Scan, Scope},
    document::{SECOND_SUFFIX, second_kind},
    limits,
    parts::PART_KIND,
    persist,
    spill::Spill,
};
use crate::{budget, ids::UserId, offload, protocol::json};

/// A document under this size is not worth weighing.
const LIGHT_BYTES: usize = 2 * 1024;
pub(super) const SCAN_PAGE: u32 = 50;
const GETS_AT_ONCE: usize = 8;
const FILTERED_PAGE: u32 = 500;
const FILTERED_READS: usize = 40;

impl Store {
    pub async fn get<T: Document>(
        &self,
        partition: &str,
        id: &str,
    ) -> Result<Option<Versioned<T>>, StoreError> {
        match self.get_record(partition, T::KIND, id).await? {
            Some(record) => self.decode(record).await,
            None => Ok(None),
        }
    }

    /// Each of `ids` that is there and can be read, in their order.
    pub async fn get_all<T: Document>(
        &self,
        partition: &str,
        ids: Vec<String>,
    ) -> Result<Vec<Versioned<T>>, StoreError> {
        let get = |id: String| async move { self.get_record(partition, T::KIND, &id).await };
        let records: Vec<_> =
            stream::iter(ids).map(get).buffered(GETS_AT_ONCE).try_collect().await?;
        self.decode_readable(records.into_iter().flatten().collect()).await
    }

    pub async fn list<T: Document>(
        &self,
        partition: &str,
        query: &Query,
    ) -> Result<Vec<Versioned<T>>, StoreError> {
        self.decode_all(self.page_records(partition, T::KIND, query).await?).await
    }

    /// Like [`list`](Self::list), but one that cannot be read is logged and passed over.
    pub async fn list_readable<T: Document>(
        &self,
        partition: &str,
        query: &Query,
    ) -> Result<Vec<Versioned<T>>, StoreError> {
        Ok(self.stretch(partition, query).await?.0)
    }

    /// Like [`list`](Self::list), with a cursor if more follows.
    pub async fn page<T: Document>(
        &self,
        partition: &str,
        mut query: Query,
    ) -> Result<Page<T>, StoreError> {
        query.limit += 1;
        let mut records = self.page_records(partition, T::KIND, &query).await?;
        let next = drop_extra(&mut records, &query);
        let items =
            self.decode_all(records).await?.into_iter().map(Versioned::into_inner).collect();
        Ok(Page { items, next })
    }

    /// Like [`page`](Self::page), in the [second order](Document::second_sort) and ending before `end`.
    pub async fn page_in_second_order<T: Document>(
        &self,
        partition: &str,
        mut query: Query,
        end: &str,
    ) -> Result<Page<T>, StoreError> {
        (query.limit, query.descending) = (query.limit + 1, false);
        let mut records = self.page_records(partition, &second_kind(T::KIND), &query).await?;
        records.retain(|record| record.index.sort.as_deref() < Some(end));
        let next = drop_extra(&mut records, &query);
        let ids = records.into_iter().map(|record| record.id).collect();
        let found = self.get_all::<T>(partition, ids).await?.into_iter().map(Versioned::into_inner);
        // One may have moved since its place was read.
        let is_within = |found: &T| found.second_sort().is_some_and(|sort| *sort < *end);
        Ok(Page { items: found.filter(is_within).collect(), next })
    }

    /// Like [`list_readable`](Self::list_readable), with the key to go on after, unless that was the end.
    pub async fn stretch<T: Document>(
        &self,
        partition: &str,
        query: &Query,
    ) -> Result<(Vec<Versioned<T>>, Option<String>), StoreError> {
        let records = self.page_records(partition, T::KIND, query).await?;
        let last = records.last().filter(|_| records.len() >= query.limit as usize);
        let next = last.and_then(|last| last.index.sort.clone());
        Ok((self.decode_readable(records).await?, next))
    }

    /// Like [`page`](Self::page), for a condition that no index answers. It reads on until the page
    /// is full, but only so far, so a short page may still have a cursor.
    pub async fn page_where<T: Document>(
        &self,
        partition: &str,
        query: Query,
        matches: impl Fn(&T) -> bool,
    ) -> Result<Page<T>, StoreError> {
        let (limit, mut to_skip) = (query.limit as usize, query.offset);
        let mut query = Query { offset: 0, limit: query.limit + 1, ..query };
        let mut items = Vec::new();
        let mut last_kept = None;
        let mut reads = 0;
        while reads < FILTERED_READS {
            let was_to_skip = to_skip;
            let records = self.page_records(partition, T::KIND, &query).await?;
            let is_end = records.len() < query.limit as usize;
            for record in records {
                query.after.clone_from(&record.index.sort);
                let before = budget::charged();
                match self.decode::<T>(record).await?.filter(|document| matches(document)) {
                    None => budget::settle(before),
                    Some(_) if to_skip > 0 => {
                        to_skip -= 1;
                        budget::settle(before);
                    }
                    Some(_) if items.len() == limit => return Ok(Page { items, next: last_kept }),
                    Some(document) => {
                        items.push(document.into_inner());
                        last_kept = query.after.clone().map(Cursor);
                    }
                }
            }
            if is_end {
                return Ok(Page { items, next: None });
            }
            query.limit = FILTERED_PAGE;
            // A cursor cannot hold what is left of an offset, so reads that skip matches do not
            // count towards the limit on reads.
            reads += usize::from(to_skip == was_to_skip);
        }
        Ok(Page { items, next: query.after.map(Cursor) })
    }

    /// Every match of `query`, fetched `query.limit` at a time. One is read whole only when it is
    /// asked for, and only if `is_wanted` says so of its sort key.
    pub fn walk<T: Document>(
        &self,
        partition: &str,
        mut query: Query,
        mut is_wanted: impl FnMut(&str) -> bool,
    ) -> impl Stream<Item = Result<Versioned<T>, StoreError>> {
        async_stream::try_stream! {
            let mut is_end = false;
            while !is_end {
                let records = self.page_records(partition, T::KIND, &query).await?;
                is_end = records.len() < query.limit as usize;
                for record in records {
                    query.after.clone_from(&record.index.sort);
                    if !query.after.as_deref().is_some_and(&mut is_wanted) {
                        continue;
                    }
                    if let Some(document) = self.decode(record).await? {
                        yield document;
                    }
                }
            }
        }
    }

    /// The sort key of the first match of `query`.
    pub async fn first_key<T: Document>(
        &self,
        partition: &str,
        query: Query,
    ) -> Result<Option<String>, StoreError> {
        let mut records =
            self.page_records(partition, T::KIND, &Query { limit: 1, ..query }).await?;
        Ok(records.pop().and_then(|record| record.index.sort))
    }

    /// Every document of a kind whose sweep key is in `keys`, with its partition.
    /// One that cannot be read is logged and passed over, so that it does not block the rest.
    pub fn sweep<T: Document>(
        &self,
        keys: Range<String>,
    ) -> impl Stream<Item = Result<(UserId, Versioned<T>), StoreError>> {
        self.scan_records(Scope::Sweep(T::KIND.to_owned(), keys)).try_filter_map(
            move |record| async move {
                let partition = UserId::from(&*record.partition);
                Ok(self.decode_unless_damaged(record).await?.map(|document| (partition, document)))
            },
        )
    }

    /// Those of `kinds` that may have a sweep key before `end`, in one request.
    pub async fn kinds_due(
        &self,
        kinds: &[String],
        end: String,
    ) -> Result<Vec<String>, StoreError> {
        let scan = Scan { within: Scope::Due(kinds.to_vec(), end), resume: None, limit: SCAN_PAGE };
        let page =
            persist("scan", self.backend.query_timeout(), || self.backend.scan(&scan)).await?;
        let may_be_due = |kind: &&String| {
            page.resume.is_some() || page.records.iter().any(|record| record.kind == **kind)
        };
        Ok(kinds.iter().filter(may_be_due).cloned().collect())
    }

    /// Every record of every user that `is_wanted`, each with its whole body.
    pub fn dump(
        &self,
        mut is_wanted: impl FnMut(&Record) -> bool,
    ) -> impl Stream<Item = Result<Record, StoreError>> {
        let is_users = |record: &Record| {
            let is_stores_own = [PART_KIND, Spill::KIND, LogEntry::KIND].contains(&&*record.kind)
                || record.kind.ends_with(SECOND_SUFFIX);
            record.partition != SYSTEM && !is_stores_own
        };
        self.scan_records(Scope::Everything)
            .try_filter(move |record| std::future::ready(is_users(record) && is_wanted(record)))
            .try_filter_map(async |record| Ok(self.gather(record).await?.map(|(record, _)| record)))
    }

    /// The user and the id of every document of a kind. It reads through the whole store.
    pub fn all_ids<T: Document>(&self) -> impl Stream<Item = Result<(UserId, String), StoreError>> {
        self.scan_records(Scope::Everything)
            .try_filter(|record| std::future::ready(record.kind == T::KIND))
            .map_ok(|record| (record.partition.into(), record.id))
    }

    /// Unlike [`get`](Self::get), refuses an id that could never be stored.
    pub async fn contains(
        &self,
        partition: &str,
        kind: &str,
        id: &str,
    ) -> Result<bool, StoreError> {
        limits::check_id(id)?;
        Ok(self.get_record(partition, kind, id).await?.is_some())
    }

    pub(super) fn scan_records(
        &self,
        within: Scope,
    ) -> impl Stream<Item = Result<Record, StoreError>> {
        async_stream::try_stream! {
            let mut scan = Scan { within, resume: None, limit: SCAN_PAGE };
            loop {
                let page = persist("scan", self.backend.query_timeout(), || self.backend.scan(&scan)).await?;
                for record in page.records {
                    yield record;
                }
                let Some(resume) = page.resume else { break };
                scan.resume = Some(resume);
            }
        }
    }

    /// An id that could never be stored is simply not found, so ids from outside are safe to pass.
    pub(super) async fn get_record(
        &self,
        partition: &str,
        kind: &str,
        id: &str,
    ) -> Result<Option<Record>, StoreError> {
        if limits::check_id(id).is_err() {
            return Ok(None);
        }
        persist("get", super::CALL_TIMEOUT, || self.backend.get(partition, kind, id)).await
    }

    pub(super) async fn page_records(
        &self,
        partition: &str,
        kind: &str,
        query: &Query,
    ) -> Result<Vec<Record>, StoreError> {
        let mut values = query.tags.iter().map(|(_, value)| value).chain(&query.alternatives);
        if !values.all(|value| limits::is_valid_key(value)) {
            return Ok(Vec::new());
        }
        persist("page", self.backend.query_timeout(), || self.backend.page(partition, kind, query))
            .await
    }

    async fn decode_all<T: Document>(
        &self,
        records: Vec<Record>,
    ) -> Result<Vec<Versioned<T>>, StoreError> {
        let mut documents = Vec::with_capacity(records.len());
        for record in records {
            documents.extend(self.decode(record).await?);
        }
        Ok(documents)
    }

    async fn decode_readable<T: Document>(
        &self,
        records: Vec<Record>,
    ) -> Result<Vec<Versioned<T>>, StoreError> {
        let mut documents = Vec::new();
        for record in records {
            documents.extend(self.decode_unless_damaged(record).await?);
        }
        Ok(documents)
    }

    async fn decode_unless_damaged<T: Document>(
        &self,
        record: Record,
    ) -> Result<Option<Versioned<T>>, StoreError> {
        match self.decode(record).await {
            Err(StoreError::Invalid(error)) => {
                tracing::warn!(%error, "passed over a document");
                Ok(None)
            }
            decoded => decoded,
        }
    }

    async fn decode<T: Document>(
        &self,
        record: Record,
    ) -> Result<Option<Versioned<T>>, StoreError> {
        let bytes = Spill::of(&record).map_or(record.body.len(), |spill| spill.most_bytes());
        budget::charge(2 * bytes).await?;
        let Some((record, spill)) = self.gather(record).await? else { return Ok(None) };
        let (user, bytes) = (record.partition.clone(), record.body.len());
        let weight = match bytes {
            ..LIGHT_BYTES => bytes,
            _ => offload::run(&user, bytes, || json::weight(&record.body)).await,
        };
        budget::charge(weight - bytes).await?;
        offload::run(&user, weight, || Versioned::decode(record, spill).map(Some)).await
    }
}

/// Drops the extra record that `query` asked for to learn whether more follow. If there was one, it
/// returns the cursor for the next page.
fn drop_extra(records: &mut Vec<Record>, query: &Query) -> Option<Cursor> {
    let is_full = records.len() >= query.limit as usize;
    records.pop_if(|_| is_full)?;
    records.last()?.index.sort.clone().map(Cursor)
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::store::{
        Batch,
        contract::{Note, note},
        memory::Memory,
    };

    #[tokio::test]
    async fn a_filtered_page_can_begin_at_any_offset() {
        let store = Store::new(Arc::new(Memory::default()));
        let count = FILTERED_READS as u32 * FILTERED_PAGE + 100;
        for number in 0..count {
            let mut batch = Batch::default();
            batch.insert(&note(&format!("{number:06}"), ""));
            store.commit("ana", batch).await.unwrap();
        }
        let query = Query { offset: count - 1, ..Query::first(2) };
        assert_eq!(store.page_where::<Note>("ana", query, |_| true).await.unwrap().items.len(), 1);
    }
}
