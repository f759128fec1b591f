//! A capture that says where it goes.

use super::*;

#[tokio::test]
async fn a_label_a_tag_or_a_field_files_it_with_either_classifier_and_keeps_every_word() {
    let (with_model, model) = start("").await;
    for gateway in [with_model, Setup::new("").start().await] {
        for (text, fields) in [
            ("Ideas: renew the car insurance automatically", json!({})),
            ("renew the car insurance automatically #ideas", json!({})),
            ("renew the car insurance automatically", json!({"bucket": " ideas"})),
            ("Admin: renew the car insurance automatically", json!({"bucket": "Ideas"})),
        ] {
            let stream = capture_with(&gateway, text, fields).await;
            let item = gateway.item(stream.item_id()).await;
            assert_eq!(stream.bucket(), Some("Ideas"), "{text}");
            assert_eq!(
                [&item["rawText"], &item["title"], &item["classificationMeta"]["classifiedBy"]],
                [text, "Renew the car insurance automatically", "User"]
            );
        }
    }
    assert!(model.calls().is_empty());
}

#[tokio::test]
async fn the_mobile_app_and_forwarded_props_can_say_it_and_a_retry_is_one_item() {
    let (gateway, _) = start("").await;
    let mut forwarded = input("t", "milk");
    forwarded["forwardedProps"] = json!({"bucket": "People", "theme": "dark"});
    for body in [&forwarded, &forwarded, &mobile(1, "person: Tom"), &mobile(2, "person: Tom")] {
        assert_eq!(gateway.run(body).await.bucket(), Some("People"));
    }
    assert_eq!(gateway.items().await.len(), 2);
}

#[tokio::test]
async fn a_field_that_is_wrong_is_refused_by_name() {
    let (gateway, _) = start("").await;
    let unknown = gateway.post("/api/capture", &json!({"text": "milk", "bucket": "Shop"})).await;
    assert!(unknown.refused(400, "unknown_bucket").contains("People, Projects"));
    let mut body = input("t", "milk");
    body["forwardedProps"] = json!({"split": "perhaps"});
    let refusal = gateway.post("/api/ag-ui", &body).await;
    assert!(refusal.refused(422, "invalid_request").contains("forwardedProps.split"));
    assert!(gateway.items().await.is_empty());
}

#[tokio::test]
async fn a_bucket_that_the_capture_refuses_is_not_filed() {
    let (gateway, _) = start("").await;
    let stream = gateway.capture("buy a boat one day, don't put this in admin").await;
    assert!(stream.bucket().is_none() && !stream.text().contains("Admin"));
}
