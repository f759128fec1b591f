//! Finding a message, or a long string, in a list of messages without reading the list.

use std::{
    collections::HashMap,
    hash::{BuildHasher, DefaultHasher, Hash, Hasher, RandomState},
    ops::Range,
    sync::LazyLock,
};

use super::{Message, json};

/// A shorter string is not worth looking up.
pub(super) const LONG_STRING: usize = 256;

/// Keyed at random, so that nobody can make two messages with one fingerprint.
static FINGERPRINTS: LazyLock<RandomState> = LazyLock::new(RandomState::new);

/// The same for equal messages, whatever the order of their fields, within this process.
pub fn fingerprint(message: &Message) -> u64 {
    FINGERPRINTS.hash_one(message)
}

/// Where in a list each message and each long string is.
#[derive(Debug)]
pub struct Index {
    /// Positions, by [`fingerprint`].
    pub(super) messages: HashMap<u64, usize>,
    /// A message's position and a place in its text, by [`sample`].
    pub(super) strings: HashMap<u64, (usize, usize)>,
}

impl Index {
    pub(super) fn of<'a>(texts: impl Iterator<Item = (usize, &'a str)>) -> Self {
        let (mut messages, mut strings) = (HashMap::new(), HashMap::new());
        for (position, text) in texts {
            messages.extend(json::parse_own(text).map(|message| (fingerprint(&message), position)));
            for string in json::spans(text).filter_map(long_string) {
                strings.insert(sample(string), (position, range_in(text, string).start));
            }
        }
        Self { messages, strings }
    }
}

/// A hash of a long string that does not read all of it.
pub(super) fn sample(string: &str) -> u64 {
    let (bytes, mut hasher) = (string.as_bytes(), DefaultHasher::new());
    let last = bytes.len() - LONG_STRING;
    (last, [0, last / 2, last].map(|start| &bytes[start..start + LONG_STRING])).hash(&mut hasher);
    hasher.finish()
}

/// What is between a long string's quotes. Of a `data:` URL it is only the data, since agents turn
/// photos into such URLs.
pub(super) fn long_string(span: &str) -> Option<&str> {
    let inside = span.strip_prefix('"')?.strip_suffix('"')?;
    let data = inside.strip_prefix("data:").and_then(|url| Some(url.split_once(',')?.1));
    Some(data.unwrap_or(inside)).filter(|string| string.len() >= LONG_STRING)
}

/// Where `part`, which is a slice of `whole`, lies in it.
pub(super) fn range_in(whole: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - whole.as_ptr().addr();
    start..start + part.len()
}
