//! Cosmos DB's limits, held to on every back end so that data can move between them.

use std::collections::HashSet;

use super::{
    StoreError,
    backend::{Commit, Record, Write},
};

const WRITES_PER_BATCH: usize = 100;
/// A log entry, and the check of the one before it.
const WRITES_PER_ENTRY: usize = 2;
const BATCH_BYTES: usize = 2_000_000;
/// Cosmos DB takes ids of 1,023 bytes, and there an id also holds the kind.
const KEY_BYTES: usize = 900;
/// What a back end adds around each record.
const RECORD_OVERHEAD: usize = 1_000;
/// Text beyond this is stored, but not searched.
pub const SEARCH_BYTES: usize = 128 * 1024;

/// Whether a name can be a user's partition. The error completes a sentence about the name.
pub fn check_user(name: &str) -> Result<(), &'static str> {
    let is_valid = (1..=100).contains(&name.len()) && !name.starts_with('$') && is_valid_key(name);
    is_valid
        .then_some(())
        .ok_or("must be 1 to 100 bytes, with no control character and no leading $")
}

pub fn check_id(id: &str) -> Result<(), StoreError> {
    if id.is_empty() || !is_valid_key(id) || id.contains(['/', '\\', '?', '#']) {
        return refuse(format!(
            "an id that is empty, over {KEY_BYTES} bytes, or holds /, \\, ? or #"
        ));
    }
    Ok(())
}

pub fn is_valid_key(key: &str) -> bool {
    key.len() <= KEY_BYTES && !key.contains(char::is_control)
}

pub fn check(commit: &Commit) -> Result<(), StoreError> {
    if commit.writes.len() + commit.entry.iter().len() * WRITES_PER_ENTRY > WRITES_PER_BATCH {
        return refuse(format!("a batch of more than {WRITES_PER_BATCH} writes"));
    }
    let mut seen = HashSet::new();
    let mut bytes =
        commit.entry.as_ref().map_or(0, |entry| RECORD_OVERHEAD + escaped_len(&entry.body));
    for write in &commit.writes {
        let (kind, id) = write.key();
        check_id(id)?;
        if !seen.insert((kind, id)) {
            return refuse(format!("a batch that writes one {kind} twice"));
        }
        if let Write::Put { record: Record { index, body, .. }, .. } = write {
            let mut keys = index.tags.iter().chain([&index.sort, &index.sweep]).flatten();
            if !keys.all(|key| is_valid_key(key)) {
                return refuse(format!(
                    "a key that is over {KEY_BYTES} bytes or holds a control character"
                ));
            }
            bytes += RECORD_OVERHEAD
                + escaped_len(body)
                + index.search.as_deref().map_or(0, escaped_len);
        }
    }
    if bytes > BATCH_BYTES {
        return refuse(format!("a batch of more than {BATCH_BYTES} bytes"));
    }
    Ok(())
}

fn refuse(what: String) -> Result<(), StoreError> {
    Err(StoreError::Invalid(format!("the store refuses {what}")))
}

/// The size of `text` inside a JSON string.
fn escaped_len(text: &str) -> usize {
    text.len() + text.bytes().filter(|byte| matches!(byte, b'"' | b'\\')).count()
}
