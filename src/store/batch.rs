//! Writes that are committed together, or not at all.

use prometheus_client::metrics::counter::Counter;

use super::{
    Change, Document, Index, Position, StoreError, Versioned,
    backend::{Expect, Record, Write},
    document::second_kind,
    spill::Spill,
};

#[derive(Clone, Debug, Default)]
pub struct Batch {
    /// The partition and version of each record are filled in at the commit.
    pub(super) writes: Vec<Write>,
    pub(super) changes: Vec<Change>,
    pub(super) topics: Vec<String>,
    /// The parts of large values that this batch makes unreachable.
    pub(super) released: Vec<Spill>,
    pub(super) tallies: Vec<&'static Counter>,
    /// Kept for the commit to report, so that building a batch cannot fail.
    pub(super) fault: Option<StoreError>,
}

impl Batch {
    pub fn of(build: impl FnOnce(&mut Self) -> &mut Self) -> Self {
        let mut batch = Self::default();
        build(&mut batch);
        batch
    }

    /// Adds a document that must not exist yet.
    pub fn insert<T: Document>(&mut self, document: &T) -> &mut Self {
        self.put(document, Expect::Absent)
    }

    /// Replaces a document that must not have changed since it was read.
    pub fn update<T: Document>(&mut self, document: &Versioned<T>) -> &mut Self {
        self.released.extend(document.spill.clone());
        if document.had_second_sort && document.second_sort().is_none() {
            self.discard(&second_kind(T::KIND), document.id());
        }
        self.put(&**document, Expect::Version(document.version.clone()))
    }

    /// Replaces what was read under the document's id, or adds it if nothing was.
    pub fn save<T: Document>(&mut self, read: Option<Versioned<T>>, document: T) -> &mut Self {
        match read {
            Some(mut read) => {
                *read = document;
                self.update(&read)
            }
            None => self.insert(&document),
        }
    }

    /// Writes a document that has only one writer.
    pub fn overwrite<T: Document>(&mut self, document: &T) -> &mut Self {
        self.put(document, Expect::Anything)
    }

    /// Deletes a document that must not have changed since it was read.
    pub fn delete<T: Document>(&mut self, document: &Versioned<T>) -> &mut Self {
        self.released.extend(document.spill.clone());
        let version = Some(document.version.clone());
        self.writes.push(Write::Delete { kind: T::KIND.to_owned(), id: document.id(), version });
        if document.had_second_sort {
            self.discard(&second_kind(T::KIND), document.id());
        }
        self.log::<T>(|| document.logged_as(), true)
    }

    /// Adds a document to the change log without writing it, for when only its view changes.
    pub fn mention<T: Document>(&mut self, name: String) -> &mut Self {
        self.log::<T>(|| name, false)
    }

    /// Wakes those who [watch](super::Store::watch) `topic`, once the batch is committed.
    pub fn announce(&mut self, topic: &str) -> &mut Self {
        self.topics.push(topic.to_owned());
        self
    }

    /// Has the queue of due work look at its entries of this kind, once the batch is committed.
    pub fn wake<T: Document>(&mut self) -> &mut Self {
        self.announce(T::KIND)
    }

    /// Adds one to a metric, once the batch is committed.
    pub fn tally(&mut self, counter: &'static Counter) -> &mut Self {
        self.tallies.push(counter);
        self
    }

    pub fn len(&self) -> usize {
        self.writes.len()
    }

    /// The total size of the bodies that it writes.
    pub fn bytes(&self) -> usize {
        self.writes.iter().map(Write::bytes).sum()
    }

    /// Adds all that `other` holds.
    pub fn append(&mut self, other: Self) {
        self.writes.extend(other.writes);
        self.changes.extend(other.changes);
        self.topics.extend(other.topics);
        self.released.extend(other.released);
        self.tallies.extend(other.tallies);
        self.fault = self.fault.take().or(other.fault);
    }

    pub fn is_empty(&self) -> bool {
        self.writes.is_empty()
    }

    pub(super) fn log<T: Document>(
        &mut self,
        name: impl FnOnce() -> String,
        is_deletion: bool,
    ) -> &mut Self {
        let change = T::IS_LOGGED.then(|| Change {
            kind: T::KIND.into(),
            name: name(),
            is_deletion,
            position: Position::default(),
        });
        self.changes.extend(change.filter(|change| !self.changes.contains(change)));
        self
    }

    pub(super) fn discard_record(&mut self, record: Record) {
        self.released.extend(Spill::of(&record));
        self.discard(&record.kind, record.id);
    }

    pub(super) fn discard(&mut self, kind: &str, id: String) {
        self.writes.push(Write::Delete { kind: kind.to_owned(), id, version: None });
    }

    pub(super) fn put_raw(
        &mut self,
        kind: &str,
        id: String,
        index: Index,
        body: String,
        expect: Expect,
    ) {
        let record = Record {
            partition: String::new(),
            version: String::new(),
            kind: kind.to_owned(),
            id,
            index,
            body,
        };
        self.writes.push(Write::Put { record, expect });
    }

    fn put<T: Document>(&mut self, document: &T, expect: Expect) -> &mut Self {
        let index = document.index();
        let second = document.second_sort().map(|sort| Index {
            sort: Some(sort),
            sweep: None,
            ..index.clone()
        });
        match serde_json::to_string(document) {
            Ok(body) => self.put_raw(T::KIND, document.id(), index, body, expect),
            Err(error) => {
                self.fault =
                    Some(StoreError::Invalid(format!("a {} cannot be stored: {error}", T::KIND)))
            }
        }
        if let Some(index) = second {
            self.put_raw(
                &second_kind(T::KIND),
                document.id(),
                index,
                "{}".into(),
                Expect::Anything,
            );
        }
        if document.is_urgent() {
            self.wake::<T>();
        }
        self.log::<T>(|| document.logged_as(), false)
    }
}
