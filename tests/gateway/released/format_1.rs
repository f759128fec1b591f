//! Format 1 on each store, as `writing` made it with version 0.1.0.

use super::{CONFIG, data, is_exported_as_it_is, reading::opens_whole, serve};
use crate::support::{sessions::*, *};

#[tokio::test]
async fn an_export_opens_whole() {
    let setup = Setup::new(CONFIG);
    setup.succeed(&["import", &data("format-1/export.jsonl")]).await;
    opens_whole(setup, 1).await;
}

#[tokio::test]
async fn an_items_date_is_read_from_when_it_was_captured() {
    let (setup, export) =
        (Setup::new(CONFIG), std::fs::read_to_string(data("format-1/export.jsonl")).unwrap());
    std::fs::write(setup.path("export.jsonl"), export.replace("Große Straße 😀", "rent by Monday"))
        .unwrap();
    setup.succeed(&["import", "export.jsonl"]).await;
    let due = serve(setup).await.0.walk("/api/inbox?dueBefore=2027-01-01").await;
    assert_eq!(
        each(&json!(due), "due"),
        [json!({"date": "2026-12-28", "datetime": null, "string": "Monday"})]
    );
}

#[cfg(feature = "postgres")]
#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_postgresql_dump_opens_whole() {
    let (setup, _cluster) = super::on_postgres("format-1").await;
    is_exported_as_it_is(&setup).await;
    opens_whole(setup, 1).await;
}

#[cfg(feature = "cosmos")]
#[tokio::test(flavor = "multi_thread")]
async fn the_cosmos_items_open_whole() {
    let (setup, emulator) = super::on_cosmos("format-1").await;
    is_exported_as_it_is(&setup).await;
    opens_whole(setup, 1).await;

    // Format 1 takes an item's body for a string, so it can read none of these.
    let items = emulator.items("gateway", "default").await;
    let is_conversations =
        |item: &&Value| item["kind"] == "messages" || item["body"].to_string().contains("turn 1");
    assert!(
        items
            .iter()
            .filter(is_conversations)
            .all(|item| item["kind"] == "journal" || item["body"].is_object())
    );
}
