//! Export and import, for backups and for moving between stores.
//!
//! An export is JSON Lines: a header, one line for each document, and a trailer that counts them.

mod export;
mod import;
mod kinds;
mod legacy;
pub mod notes;
mod reconcile;
mod retries;
mod split;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use export::export;
pub use import::{Import, Source};
pub use split::records;

/// The layout of an export. A file with a higher number is refused.
const FORMAT: u32 = 2;

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Line {
    Document { user: String, kind: String, document: Value },
    Header { agui_gateway_export: u32 },
    Trailer { end_of_export: u64 },
}
