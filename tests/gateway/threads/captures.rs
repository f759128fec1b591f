//! A thread of captures, with the item behind each.

use super::*;
use crate::{
    support::sessions::each,
    voice::{clip, listening, send},
};

/// For each capture: what its messages say, and its items' buckets.
async fn shown(client: &Client) -> Value {
    let thread = client.get("/api/agent/capture/threads/t?captures=true").await.ok();
    let text = |id: &Value| {
        let mut messages = thread["messages"].as_array().unwrap().iter();
        let message = messages.find(|message| message["id"] == *id).unwrap();
        (message["role"] == "user").then(|| message["content"].clone())
    };
    let outline = |capture: &Value| {
        let texts = capture["messageIds"].as_array().unwrap().iter().filter_map(text);
        let buckets = each(&json!(each(&capture["items"], "classificationMeta")), "bucket");
        json!([texts.collect::<Value>(), buckets])
    };
    thread["captures"].as_array().unwrap().iter().map(outline).collect()
}

#[tokio::test]
async fn each_capture_comes_with_its_item_as_that_now_is() {
    let (gateway, _speech, model) = listening(Setup::new(""), "buy stamps").await;
    // They share a message id, as the captures of some clients do.
    let capture = async |text| gateway.run(&turn(&[said("m", "user", text)])).await;
    let directed = capture("Ideas: heated benches").await;
    let asked = capture("unsure").await;
    gateway.respond(asked.item_id(), "People").await;
    send(&gateway, "/api/voice-capture", &clip("errand.m4a"), &[("threadId", "t")]).await;
    gateway.recategorize(directed.item_id(), "Projects").await.ok();
    model.hold();
    let _live = gateway.open("/api/ag-ui", &input("t", "milk")).await;
    assert_eq!(
        shown(&gateway).await,
        json!([
            [["Ideas: heated benches"], ["Projects"]],
            [["unsure", "People"], ["People"]],
            [["buy stamps"], ["Admin"]],
            [["milk"], [null]],
        ])
    );
    let plain = gateway.thread("capture", "t").await.ok();
    assert_eq!([&plain["captures"], &plain["answers"]], [&json!([]); 2]);
}

#[tokio::test]
async fn a_split_capture_has_the_parts_that_remain() {
    const TEXT: &str = "People: Tom got engaged.\nAdmin: pay the fine.\nIdeas: heated benches";
    let gateway = Setup::new("capture.split = true").start().await;
    let parts =
        async |id: &Value| gateway.get(&format!("/api/inbox/{}/parts", id.as_str().unwrap())).await;
    let last = json!(gateway.run(&input("t", TEXT)).await.item_id());
    assert_eq!(shown(&gateway).await, json!([[[TEXT], ["People", "Admin", "Ideas"]]]));
    let page = parts(&last).await.ok();
    assert_eq!([&page["count"], &page["nextCursor"]], [&json!(3), &Value::Null]);
    let ids = each(&page["items"], "id");
    assert_eq!(ids[2], last);

    gateway
        .post(&format!("/api/inbox/{}/unsplit", last.as_str().unwrap()), &Value::Null)
        .await
        .ok();
    assert_eq!(shown(&gateway).await, json!([[[TEXT], ["Ideas"]]]));
    assert_eq!(each(&parts(&ids[0]).await.ok()["items"], "rawText"), [TEXT]);
    parts(&last).await.refused(404, "not_found");

    let last = json!(gateway.run(&input("t", &format!("{TEXT}!"))).await.item_id());
    let ids = each(&parts(&last).await.ok()["items"], "id");
    gateway.delete(ids[0].as_str().unwrap()).await;
    assert_eq!(each(&parts(&last).await.ok()["items"], "id"), ids[1..]);
    // Its message held the deleted words, and has gone with them.
    assert_eq!(shown(&gateway).await, json!([[[TEXT], ["Ideas"]]]));
}

#[tokio::test]
async fn an_ending_follows_its_own_captures_message() {
    let (gateway, model) = start("").await;
    gateway.run(&turn(&[said("m", "user", "milk")])).await;
    let asked = gateway.run(&turn(&[said("m", "user", "unsure")])).await;
    model.hold();
    let stopped = gateway.open("/api/ag-ui", &turn(&[said("m", "user", "eggs")])).await;
    gateway.cancel(&stopped.stream.run).await.ok();
    model.release();
    model.script([Script::Status(400, None)]);
    let failed = gateway.respond(asked.item_id(), "it is about the garden").await;

    let thread = gateway.get("/api/agent/capture/threads/t?captures=true").await.ok();
    let last_of = |capture: usize| {
        thread["captures"][capture]["messageIds"].as_array().unwrap().last().unwrap().clone()
    };
    let endings = &thread["endings"];
    assert_eq!(each(endings, "runId"), [stopped.stream.run, failed.run]);
    assert_eq!(each(endings, "status"), ["cancelled", "failed"]);
    assert_eq!(each(endings, "afterMessageId"), [last_of(2), last_of(1)]);
    assert_eq!(endings[1]["error"]["code"], "model_unavailable");
}
