//! What people really say: answers in words, untidy captures, where one goes, and two in one breath.

mod answers;
#[cfg(feature = "encoder")]
mod captures;
mod directives;
#[cfg(feature = "encoder")]
mod held_out;
mod splitting;

use crate::support::*;

/// Posts to `/api/capture`, with more fields beside the text.
async fn capture_with(client: &Client, text: &str, mut fields: Value) -> Stream {
    fields["text"] = json!(text);
    fields["protocolVersion"] = json!("1.0");
    client.open("/api/capture", &fields).await.finish().await
}

/// The items that a run filed, in its order.
async fn filed_by(client: &Client, stream: &Stream) -> Vec<Value> {
    let mut items = Vec::new();
    for event in stream.all("CUSTOM").into_iter().filter(|event| event["name"] == "CLASSIFIED") {
        items.push(client.item(event["value"]["inboxItemId"].as_str().unwrap()).await);
    }
    items
}
