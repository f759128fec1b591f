//! One breath that becomes several items.

use futures_util::future::join_all;

use super::*;
use crate::support::stores::on_every_store;

const BREATH: &str = "Tom got engaged! also pay the parking fine by Friday";
const LABELLED: &str =
    "People: Tom got engaged.\nAdmin: pay the zebra fine.\nIdeas: heated benches";

on_every_store!(
    "capture.split = true";
    parts_are_one_commit_and_join_again_once,
    a_retry_reports_the_same_parts,
);

fn in_parts(second: Value) -> Script {
    let first =
        json!({"starts_with": "Tom", "bucket": "People", "confidence": 0.9, "title": "Tom"});
    Script::file(json!({"bucket": "People", "confidence": 0.7, "parts": [first, second]}))
}

fn texts(items: &[Value]) -> Vec<&str> {
    items.iter().map(|item| item["rawText"].as_str().unwrap()).collect()
}

async fn unsplit(client: &Client, item: &Value) -> Reply {
    client.post(&format!("/api/inbox/{}/unsplit", item["id"].as_str().unwrap()), &Value::Null).await
}

async fn parts_are_one_commit_and_join_again_once(setup: Setup) {
    let gateway = setup.start().await;
    let stream = gateway.capture(LABELLED).await;
    assert_eq!(stream.text(), "Filed → People, Admin, Ideas");
    let parts = filed_by(&gateway, &stream).await;
    assert_eq!(texts(&parts).concat(), LABELLED);
    for (index, part) in parts.iter().enumerate() {
        assert_eq!(part["split"], json!({"id": parts[0]["id"], "index": index}));
    }

    let replies = join_all((0..6).map(|_| unsplit(&gateway, &parts[1]))).await;
    assert!(replies.iter().all(|reply| [200, 404].contains(&reply.status)));
    let [whole] = &gateway.items().await[..] else { panic!("not one item") };
    assert_eq!(
        json!([whole["id"], whole["rawText"], whole["split"]]),
        json!([parts[0]["id"], LABELLED, null])
    );
    assert_eq!(whole["classificationMeta"]["bucket"], "Admin");
    assert_eq!(unsplit(&gateway, whole).await.ok(), *whole);
}

async fn a_retry_reports_the_same_parts(setup: Setup) {
    let gateway = setup.start().await;
    let first = gateway.run(&mobile(1, LABELLED)).await;
    let second = gateway.run(&mobile(2, LABELLED)).await;
    assert_eq!(filed_by(&gateway, &second).await, filed_by(&gateway, &first).await);
    assert_eq!(gateway.items().await.len(), 3);
}

#[tokio::test]
async fn a_model_splits_by_pointing_at_the_text_and_only_when_it_is_allowed() {
    let (gateway, model) = start("").await;
    let fine =
        json!({"starts_with": "Also pay", "bucket": "Admin", "confidence": 0.95, "title": "Fine"});
    model.script([in_parts(fine.clone()), in_parts(fine)]);
    let stream = capture_with(&gateway, BREATH, json!({"split": true})).await;
    assert_eq!(stream.text(), "Filed → People, Admin");
    let parts = filed_by(&gateway, &stream).await;
    assert_eq!(texts(&parts), ["Tom got engaged! ", "also pay the parking fine by Friday"]);
    assert_eq!(parts[1]["title"], "Fine");
    let thread = gateway.thread("capture", stream.events[0]["threadId"].as_str().unwrap()).await;
    assert_eq!(thread.ok()["messages"][0]["content"], BREATH);
    let result = stream.all("TOOL_CALL_RESULT").last().unwrap()["content"].to_string();
    assert!(result.contains("People") && result.contains("Admin"), "{result}");

    assert_eq!(gateway.capture(BREATH).await.text(), "Filed → People (0.70)");
    let offers_parts = |call: &model::Call| call.body["tools"].to_string().contains("starts_with");
    assert_eq!(
        model.classifier_calls().iter().map(offers_parts).collect::<Vec<_>>(),
        [true, false]
    );
}

#[tokio::test]
async fn a_label_decides_for_its_own_part() {
    let (gateway, model) = start("capture.split = true").await;
    model.script([in_parts(json!({"starts_with": "Idea:", "bucket": "Admin", "confidence": 0.9}))]);
    let stream = gateway.capture("Tom got engaged. Idea: pay fines by text").await;
    assert_eq!(stream.text(), "Filed → People, Ideas");
    assert_eq!(filed_by(&gateway, &stream).await[1]["title"], "Pay fines by text");
}

#[tokio::test]
async fn a_models_doubtful_or_invented_parts_leave_the_capture_whole() {
    let (gateway, model) = start("capture.split = true").await;
    for second in [
        json!({"starts_with": "also", "bucket": "Admin", "confidence": 0.65}),
        json!({"starts_with": "also", "bucket": "People", "confidence": 0.9}),
        json!({"starts_with": "also", "bucket": "Fines", "confidence": 0.9}),
        json!({"starts_with": "settle the fine", "bucket": "Admin", "confidence": 0.9}),
        json!({"starts_with": "", "bucket": "Admin", "confidence": 0.9}),
        json!("also"),
    ] {
        model.script([in_parts(second)]);
        assert_eq!(texts(&filed_by(&gateway, &gateway.capture(BREATH).await).await), [BREATH]);
    }
}

#[tokio::test]
async fn deleting_a_part_leaves_its_words_nowhere_and_the_others_whole() {
    let gateway = Setup::new("capture.split = true").start().await;
    let parts = filed_by(&gateway, &gateway.capture(LABELLED).await).await;
    gateway.delete(parts[1]["id"].as_str().unwrap()).await;
    eventually("the capture's run to go", async || {
        let export = gateway.setup.succeed(&["export"]).await;
        (!export.contains("zebra") && gateway.walk("/api/runs?").await.is_empty()).then_some(())
    })
    .await;
    assert_eq!(
        unsplit(&gateway, &parts[2]).await.ok()["rawText"],
        "People: Tom got engaged.\nIdeas: heated benches"
    );
}

#[cfg(feature = "encoder")]
#[tokio::test]
#[ignore = "needs the encoder, which it downloads"]
async fn the_embedded_classifier_splits_two_purposes_and_not_one() {
    let gateway = Setup::new("capture.split = true").with_encoder().start().await;
    gateway.settled_features().await;
    let stream = gateway.capture(BREATH).await;
    assert_eq!(stream.text(), "Filed → People, Admin");
    let parts = filed_by(&gateway, &stream).await;
    assert_eq!(texts(&parts).concat(), BREATH);
    assert_eq!(parts[1]["title"], "Pay the parking fine by Friday");

    for text in ["Tom got engaged! He proposed in Rome", "buy eggs and milk, also bin bags"] {
        assert_eq!(texts(&filed_by(&gateway, &gateway.capture(text).await).await), [text]);
    }
    let whole = capture_with(&gateway, BREATH, json!({"split": false})).await;
    assert_eq!(gateway.item(whole.item_id()).await["rawText"], BREATH);
}
