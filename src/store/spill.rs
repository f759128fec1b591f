//! The reference that a record holds in place of a large value.

use serde::{Deserialize, Serialize};

use super::backend::Record;

pub(super) const PART_BYTES: usize = 512 * 1024;
/// The body of a record whose value is in parts, followed by their number. No JSON starts so.
pub(super) const MARK: &str = "parts:";

/// Names the parts of one version of one record. It is stored too, so that parts which a crash
/// left behind can be found without reading them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Spill {
    pub(super) kind: String,
    pub(super) id: String,
    pub(super) version: String,
    pub(super) parts: usize,
}

impl Spill {
    pub(super) fn of(record: &Record) -> Option<Self> {
        let parts = record.body.strip_prefix(MARK)?.parse().ok()?;
        Some(Self {
            kind: record.kind.clone(),
            id: record.id.clone(),
            version: record.version.clone(),
            parts,
        })
    }

    pub(super) fn most_bytes(&self) -> usize {
        self.parts.saturating_mul(PART_BYTES).min(usize::MAX / 4)
    }
}
