//! The note that a store holds documents of an earlier format.

use serde::{Deserialize, Serialize};

use super::{Document, SYSTEM};

/// A back end writes it no later than it raises its format, and whoever has converted the last
/// document deletes it. So an upgrade that is cut off is taken up again.
#[derive(Serialize, Deserialize)]
pub struct PendingUpgrade {}

impl PendingUpgrade {
    pub const ID: &str = "documents";

    /// Takes a SQL store from format 1 to 2. Every query of format 1 names the column that this
    /// renames, so a replica of it that is still running can neither read nor write.
    pub(super) fn statements() -> String {
        format!(
            "ALTER TABLE agui_documents RENAME COLUMN version TO revision;
             INSERT INTO agui_documents (partition, kind, id, revision, body) VALUES ('{SYSTEM}', '{}', '{}', '1', '{{}}');",
            Self::KIND,
            Self::ID,
        )
    }
}

impl Document for PendingUpgrade {
    const KIND: &'static str = "upgrade";

    fn id(&self) -> String {
        Self::ID.to_owned()
    }
}
