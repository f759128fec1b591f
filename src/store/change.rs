//! One change in a user's log, and a reader's place there.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use super::{BadCursor, Cursor};

const CURSOR_PREFIX: &str = "changes/";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    pub kind: String,
    /// See [`Document::logged_as`](super::Document::logged_as).
    pub name: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_deletion: bool,
    /// The position of a reader that has just seen this change.
    #[serde(skip)]
    pub position: Position,
}

/// The last entry that a reader has come to. Its time tells it from one that got the same number after
/// an erasure or a restored backup.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position {
    pub(super) number: u64,
    pub(super) microsecond: i64,
    /// How many of its changes are still to come.
    pub(super) unseen: usize,
}

impl fmt::Display for Position {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { number, microsecond, unseen } = self;
        Cursor(format!("{CURSOR_PREFIX}{number}.{microsecond}.{unseen}")).fmt(formatter)
    }
}

impl FromStr for Position {
    type Err = BadCursor;

    fn from_str(text: &str) -> Result<Self, BadCursor> {
        let Cursor(key) = text.parse()?;
        let read = || {
            let mut parts = key.strip_prefix(CURSOR_PREFIX)?.split('.');
            let (number, microsecond) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
            Some(Self { number, microsecond, unseen: parts.next()?.parse().ok()? })
        };
        read().ok_or(BadCursor)
    }
}
