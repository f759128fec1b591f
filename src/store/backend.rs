//! What a database must do to be a store.

use std::{ops::Range, sync::Arc, time::Duration};

use async_trait::async_trait;

use super::{Hints, StoreError};

/// What a store is opened for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// A store of format 1 is not upgraded, so that old replicas can go on using it.
    Reading,
    Writing,
}

#[async_trait]
pub trait Backend: Send + Sync {
    async fn get(
        &self,
        partition: &str,
        kind: &str,
        id: &str,
    ) -> Result<Option<Record>, StoreError>;

    /// Applies every write and adds the log entry, or does nothing. A failed condition is
    /// [`StoreError::Conflict`].
    async fn commit(&self, commit: &Arc<Commit>) -> Result<(), StoreError>;

    /// Matching records in the byte order of their sort keys. Fewer than the limit means the end.
    async fn page(
        &self,
        partition: &str,
        kind: &str,
        query: &Query,
    ) -> Result<Vec<Record>, StoreError>;

    /// Matching records, in no promised order.
    async fn scan(&self, scan: &Scan) -> Result<ScanPage, StoreError>;

    fn hints(&self) -> &Hints;

    fn is_outdated(&self) -> bool {
        false
    }

    /// How long one [`page`](Self::page) or [`scan`](Self::scan) may take.
    fn query_timeout(&self) -> Duration {
        super::CALL_TIMEOUT
    }

    /// What its operator should change, although it works.
    async fn advice(&self) -> Result<Option<&'static str>, StoreError> {
        Ok(None)
    }

    /// Finishes what it has begun, and leaves its files whole.
    async fn close(&self) {}

    /// Whether its driver may send a commit twice, which can then conflict with itself.
    fn resends_commits(&self) -> bool {
        false
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    pub partition: String,
    pub kind: String,
    pub id: String,
    /// Chosen by the writer, so that after a lost reply it can tell whether its write was applied.
    pub version: String,
    pub index: Index,
    /// JSON, kept as text because Cosmos DB would round its numbers.
    pub body: String,
}

/// The ways in which a document can be found, besides its id.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Index {
    /// Its place in pages, unique within its partition and kind. Without one it is never paged.
    pub sort: Option<String>,
    pub tags: [Option<String>; 3],
    /// Case-folded text, matched by substring.
    pub search: Option<String>,
    /// Its key in scans across partitions, for documents that the gateway must come back to.
    pub sweep: Option<String>,
}

impl Index {
    pub fn sorted(key: impl Into<String>) -> Self {
        Self { sort: Some(key.into()), ..Self::default() }
    }

    pub fn tag(mut self, tag: Tag, value: Option<impl Into<String>>) -> Self {
        self.tags[tag as usize] = value.map(Into::into);
        self
    }

    pub fn search(mut self, text: &str) -> Self {
        let mut folded = super::fold_case(text);
        folded.truncate(folded.floor_char_boundary(super::limits::SEARCH_BYTES));
        self.search = Some(folded);
        self
    }

    pub fn sweep(mut self, key: Option<String>) -> Self {
        self.sweep = key;
        self
    }
}

/// One of the indexed slots. Each kind of document says what its slots mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tag {
    First,
    Second,
    Third,
}

#[derive(Clone, Debug)]
pub struct Commit {
    pub partition: String,
    pub writes: Vec<Write>,
    /// For the partition's change log. The back end gives it the next number as its id and sort key,
    /// and no reader may see it before the entry with the number before.
    pub entry: Option<Record>,
    /// Topics to hint at on other replicas, if the back end can.
    pub topics: Vec<String>,
}

impl Commit {
    /// The total size of the bodies that it writes.
    #[cfg(feature = "postgres")]
    pub fn bytes(&self) -> usize {
        self.writes.iter().map(Write::bytes).sum()
    }
}

#[derive(Clone, Debug)]
#[expect(clippy::large_enum_variant, reason = "nearly every write is a put")]
pub enum Write {
    Put {
        record: Record,
        expect: Expect,
    },
    /// Without a version, deleting what is not there succeeds.
    Delete {
        kind: String,
        id: String,
        version: Option<String>,
    },
}

impl Write {
    /// The kind and the id.
    pub fn key(&self) -> (&str, &str) {
        let (Self::Put { record: Record { kind, id, .. }, .. } | Self::Delete { kind, id, .. }) =
            self;
        (kind, id)
    }

    /// The size of the body that it writes. A deletion has none.
    pub fn bytes(&self) -> usize {
        if let Self::Put { record, .. } = self { record.body.len() } else { 0 }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Expect {
    Absent,
    Version(String),
    Anything,
}

#[derive(Clone, Debug, Default)]
pub struct Query {
    /// Only the first tag's index is used, so the tag that matches fewest documents goes first.
    pub tags: Vec<(Tag, String)>,
    /// Other values that the first of the tags may have.
    pub alternatives: Vec<String>,
    /// Already case-folded.
    pub search: Option<String>,
    pub descending: bool,
    /// Only sort keys beyond this one, in the direction of travel.
    pub after: Option<String>,
    pub offset: u32,
    pub limit: u32,
}

impl Query {
    pub fn first(limit: u32) -> Self {
        Self { limit, ..Self::default() }
    }

    pub fn last(limit: u32) -> Self {
        Self { limit, descending: true, ..Self::default() }
    }

    pub fn tagged(mut self, tag: Tag, value: impl Into<String>) -> Self {
        self.tags.push((tag, value.into()));
        self
    }

    /// Makes `tag`, with any of `values`, the first of the tags.
    pub fn tagged_any(mut self, tag: Tag, values: impl IntoIterator<Item = String>) -> Self {
        let mut values = values.into_iter();
        self.tags.splice(..0, values.next().map(|first| (tag, first)));
        self.alternatives = values.collect();
        self
    }
}

#[derive(Clone, Debug)]
pub struct Scan {
    pub within: Scope,
    /// What the previous page returned.
    pub resume: Option<String>,
    pub limit: u32,
}

#[derive(Clone, Debug)]
pub enum Scope {
    Everything,
    Partition(String),
    /// A kind, and a range of its sweep keys.
    Sweep(String, Range<String>),
    /// At least one record of each of these kinds that has a sweep key before this one.
    Due(Vec<String>, String),
}

#[derive(Debug)]
pub struct ScanPage {
    pub records: Vec<Record>,
    /// Absent at the end. A page can be empty and still have more behind it.
    pub resume: Option<String>,
}

impl Scan {
    /// For SQL back ends: the sweep key, partition, kind and id that the last page ended on.
    pub(super) fn position(&self) -> [String; 4] {
        self.resume
            .as_deref()
            .and_then(|resume| serde_json::from_str(resume).ok())
            .unwrap_or_default()
    }

    /// For SQL back ends: a page that resumes after the last of `records`.
    pub(super) fn page_of(&self, records: Vec<Record>) -> ScanPage {
        let last = records.last().filter(|_| records.len() >= self.limit as usize);
        let resume = last.map(|last| {
            let sweep = last.index.sweep.as_deref().unwrap_or_default();
            serde_json::json!([sweep, last.partition, last.kind, last.id]).to_string()
        });
        ScanPage { records, resume }
    }
}
