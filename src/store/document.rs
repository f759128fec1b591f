//! Typed documents, and the making of their keys.

use std::ops::{Deref, DerefMut};

use caseless::Caseless;
use jiff::Timestamp;
use serde::{Serialize, de::DeserializeOwned};
use unicode_normalization::UnicodeNormalization;

use super::{Index, StoreError, backend::Record, spill::Spill};
use crate::clock;

pub trait Document: Serialize + DeserializeOwned + Send + Sync + 'static {
    const KIND: &'static str;
    /// Whether its user's change log tells of each write of it.
    const IS_LOGGED: bool = false;

    fn id(&self) -> String;

    /// What the change log calls it. That is all that is known of it once it is deleted.
    fn logged_as(&self) -> String {
        self.id()
    }

    /// Its place in a second order, if it has one. That costs a record beside it.
    fn second_sort(&self) -> Option<String> {
        None
    }

    fn index(&self) -> Index {
        Index::default()
    }

    /// Whether writing it [announces](super::Batch::announce) its kind, which wakes its job.
    fn is_urgent(&self) -> bool {
        false
    }
}

/// A document as it was read. Writing it back succeeds only if nobody changed it since.
#[derive(Clone, Debug)]
pub struct Versioned<T> {
    document: T,
    pub(super) version: String,
    pub(super) spill: Option<Spill>,
    pub(super) had_second_sort: bool,
}

/// The kind of the records that put documents of `kind` in their [second order](Document::second_sort).
pub(super) fn second_kind(kind: &str) -> String {
    format!("{kind}{SECOND_SUFFIX}")
}

pub(super) const SECOND_SUFFIX: &str = "_order";

impl<T: Document> Versioned<T> {
    /// `document`, as written by the commit that returned `version`.
    pub fn committed(document: T, version: String) -> Self {
        Self { had_second_sort: document.second_sort().is_some(), document, version, spill: None }
    }

    pub(super) fn decode(record: Record, spill: Option<Spill>) -> Result<Self, StoreError> {
        let mut deserializer = serde_json::Deserializer::from_str(&record.body);
        // Nesting was bounded where the data came in, and a document wraps it in a few more levels.
        deserializer.disable_recursion_limit();
        let document = T::deserialize(&mut deserializer).map_err(|error| {
            let (kind, id, column) = (&record.kind, &record.id, error.column());
            StoreError::Invalid(format!("the stored {kind} {id} cannot be read at byte {column}"))
        })?;
        Ok(Self { spill, ..Self::committed(document, record.version) })
    }

    pub fn into_inner(self) -> T {
        self.document
    }
}

impl<T> Deref for Versioned<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.document
    }
}

impl<T> DerefMut for Versioned<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.document
    }
}

/// A fresh id. Later ones sort later, which keeps inserts at the end of an index.
pub fn new_id() -> String {
    clock::uuid().to_string()
}

/// A time as a key that sorts in order.
pub fn time_key(time: Timestamp) -> String {
    format!("{:018}", time.as_microsecond().max(0))
}

pub fn time_of_key(key: &str) -> Option<Timestamp> {
    Timestamp::from_microsecond(key.parse().ok()?).ok()
}

/// Text as search compares it. Folding here makes every back end match the same way.
pub fn fold_case(text: &str) -> String {
    let printable = |character: char| if character.is_control() { ' ' } else { character };
    let mut folded = String::with_capacity(text.len());
    // Normalising is slow, and nothing combines across a space.
    for word in text.split_inclusive(' ') {
        if word.is_ascii() {
            folded.extend(word.chars().map(|character| printable(character.to_ascii_lowercase())));
        } else {
            folded.extend(word.nfkd().default_case_fold().nfkc().map(printable));
        }
    }
    folded
}
