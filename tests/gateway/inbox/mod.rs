//! Living in the inbox: lists, edits, dates, search, the change feed, and the ways in and out.

mod changes;
mod dates;
mod editing;
mod files;
mod listing;
#[cfg(feature = "encoder")]
mod meaning;
mod replies;
mod searching;
mod tasks;
mod terminal;

use reqwest::Method;

use crate::support::{sessions::each, stores::on_every_store, *};

/// A Wednesday.
const SAID: &str = "2027-03-24T10:00:00Z";

/// Captures with `stream: false`, as said at [`SAID`] unless `fields` say otherwise.
async fn try_capture(client: &Client, text: &str, fields: Value) -> Reply {
    let mut body =
        json!({"text": text, "stream": false, "capturedAt": SAID, "protocolVersion": "1.0"});
    body.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    client.post("/api/capture", &body).await
}

async fn captured(client: &Client, text: &str, fields: Value) -> Value {
    try_capture(client, text, fields).await.ok()["items"][0].take()
}

/// Returns its id.
async fn filed(client: &Client, bucket: &str, text: &str) -> String {
    captured(client, text, json!({"bucket": bucket, "timeZone": "UTC"})).await["id"]
        .as_str()
        .unwrap()
        .into()
}

async fn listed(client: &Client, query: &str) -> Vec<Value> {
    each(&json!(client.walk(&format!("/api/inbox?limit=2&{query}")).await), "rawText")
}
