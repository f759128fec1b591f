//! A record as a Cosmos DB item.

use serde::{Deserialize, Serialize};

use crate::store::{Index, backend::Record, digest};

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Item {
    pub id: String,
    pub user_id: String,
    kind: String,
    /// The record's own id.
    key: String,
    pub version: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    sort: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tag0: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tag1: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tag2: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    search: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    sweep: Option<String>,
    body: Body,
    #[serde(rename = "_etag", skip_serializing)]
    pub etag: String,
}

/// Format 1 has the text alone. A replica of it that is still running cannot read the wrapped
/// form, and so cannot change or delete anything that a later version wrote.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Body {
    Wrapped { text: String },
    Bare(String),
}

impl Default for Body {
    fn default() -> Self {
        Self::Bare(String::new())
    }
}

/// An id travels in a URL and in its signature, so any that is not plain is hashed.
pub fn id(kind: &str, key: &str) -> String {
    let is_plain =
        key.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_' | b'.'));
    if is_plain && !key.ends_with('.') {
        format!("{kind}.{key}")
    } else {
        format!("{kind}_{}", digest(&[key]))
    }
}

impl From<Record> for Item {
    fn from(record: Record) -> Self {
        let Record { partition, kind, id: key, version, index, body } = record;
        let Index { sort, tags: [tag0, tag1, tag2], search, sweep } = index;
        Self {
            id: id(&kind, &key),
            user_id: partition,
            kind,
            key,
            version,
            sort,
            tag0,
            tag1,
            tag2,
            search,
            sweep,
            body: Body::Wrapped { text: body },
            etag: String::new(),
        }
    }
}

impl From<Item> for Record {
    fn from(item: Item) -> Self {
        let Item {
            user_id, kind, key, version, sort, tag0, tag1, tag2, search, sweep, body, ..
        } = item;
        let (Body::Wrapped { text: body } | Body::Bare(body)) = body;
        Self {
            partition: user_id,
            kind,
            id: key,
            version,
            index: Index { sort, tags: [tag0, tag1, tag2], search, sweep },
            body,
        }
    }
}
