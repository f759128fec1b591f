//! Places in a listing, as clients hold them.

use std::{fmt, str::FromStr};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};

use super::{Query, digest, limits};

/// Which page a client wants.
pub struct Paging {
    pub after: Option<Cursor>,
    pub offset: u32,
    pub limit: u32,
}

impl Paging {
    pub fn first(limit: u32) -> Self {
        Self { after: None, offset: 0, limit }
    }

    pub fn newest_first(self) -> Query {
        Query {
            after: self.after.map(|cursor| cursor.0),
            offset: self.offset,
            ..Query::last(self.limit)
        }
    }

    /// The page of `keyed`, for an order that no index has.
    pub fn of_highest_first<T>(self, mut keyed: Vec<(String, T)>) -> Page<T> {
        keyed.retain(|(key, _)| self.after.as_ref().is_none_or(|after| *key < after.0));
        keyed.sort_unstable_by(|(one, _), (other, _)| other.cmp(one));
        let mut rest = keyed.into_iter().skip(self.offset as usize);
        let (mut keys, items): (Vec<_>, _) = rest.by_ref().take(self.limit as usize).unzip();
        Page { items, next: rest.next().and(keys.pop()).map(Cursor) }
    }
}

pub struct Page<T> {
    pub items: Vec<T>,
    pub next: Option<Cursor>,
}

/// The sort key that a page ended on, so a walk is unmoved by inserts and deletes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cursor(pub(super) String);

impl Cursor {
    pub fn at(key: String) -> Self {
        Self(key)
    }

    pub fn key(&self) -> &str {
        &self.0
    }
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("The cursor is not one that this gateway gave out for this list. Pass it unchanged.")]
pub struct BadCursor;

impl fmt::Display for Cursor {
    /// The checksum makes a cursor that was cut short an error, not a skip.
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}.{:.6}", BASE64_URL_SAFE_NO_PAD.encode(&self.0), digest(&[&self.0]))
    }
}

impl FromStr for Cursor {
    type Err = BadCursor;

    fn from_str(text: &str) -> Result<Self, BadCursor> {
        let (encoded, _checksum) = text.split_once('.').ok_or(BadCursor)?;
        let key =
            BASE64_URL_SAFE_NO_PAD.decode(encoded).ok().and_then(|key| String::from_utf8(key).ok());
        key.filter(|key| limits::is_valid_key(key))
            .map(Self)
            .filter(|cursor| cursor.to_string() == text)
            .ok_or(BadCursor)
    }
}
