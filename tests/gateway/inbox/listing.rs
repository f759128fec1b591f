//! Listing, refiling and deleting.

use crate::support::*;

fn texts(items: &Value) -> Vec<&str> {
    items.as_array().unwrap().iter().map(|item| item["rawText"].as_str().unwrap()).collect()
}

#[tokio::test]
async fn pages_go_newest_first_by_offset_or_cursor() {
    let (gateway, _) = start("").await;
    for number in 0..23 {
        gateway.capture(&number.to_string()).await;
    }
    let first = gateway.get("/api/inbox").await.ok();
    assert_eq!((&first["count"], texts(&first["items"])[0]), (&json!(20), "22"));

    gateway.capture("newer").await;
    let rest = gateway
        .get(&format!("/api/inbox?cursor={}", first["nextCursor"].as_str().unwrap()))
        .await
        .ok();
    assert_eq!((texts(&rest["items"]), &rest["nextCursor"]), (vec!["2", "1", "0"], &Value::Null));
    assert_eq!(
        texts(&gateway.get("//api/inbox/?limit=2&offset=22").await.ok()["items"]),
        ["1", "0"]
    );
    assert_eq!(gateway.get("/api/inbox?limit=99999999999&status=").await.ok()["count"], 24);
}

#[tokio::test]
async fn items_are_filtered_by_status_bucket_and_text() {
    let (gateway, _) = start("").await;
    for text in ["Große Straße", "unsure 100%", "junk"] {
        gateway.capture(text).await;
    }
    let cases: [(&str, &[&str]); 7] = [
        ("status=pending", &["unsure 100%"]),
        ("bucket=admin", &["Große Straße"]),
        ("bucket=People", &[]),
        ("bucket=Admin&status=pending", &[]),
        ("q=STRASSE", &["Große Straße"]),
        ("q=%25", &["unsure 100%"]),
        ("q=a+doubt&status=pending", &["unsure 100%"]),
    ];
    for (query, expected) in cases {
        assert_eq!(
            texts(&gateway.get(&format!("/api/inbox?{query}")).await.ok()["items"]),
            expected,
            "{query}"
        );
    }
}

#[tokio::test]
async fn recategorizing_files_any_item_and_closes_its_question() {
    let (gateway, _) = start("").await;
    for text in ["milk", "unsure", "junk"] {
        gateway.capture(text).await;
    }
    for item in gateway.items().await {
        let id = item["id"].as_str().unwrap();
        assert!(
            gateway
                .recategorize(id, "Nope")
                .await
                .refused(400, "unknown_bucket")
                .contains("Projects")
        );
        assert_eq!(gateway.recategorize(id, "projects").await.ok()["status"], "classified");
    }
    assert_eq!(gateway.walk("/api/inbox?bucket=Projects&limit=2").await.len(), 3);
    assert!(gateway.pending().await.is_empty());
}

#[tokio::test]
async fn deleting_takes_the_question_and_every_journal_too() {
    let (gateway, _) = start("").await;
    let parked = gateway.capture("unsure private-words").await;
    let again = gateway.respond(parked.item_id(), "unsure private-words too").await;
    assert_eq!(gateway.delete(parked.item_id()).await.status, 204);

    gateway.delete(parked.item_id()).await.refused(404, "not_found");
    gateway.get(&format!("/api/runs/{}/events", again.run)).await.refused(404, "not_found");
    let store = rusqlite::Connection::open(gateway.setup.path("data/gateway.db")).unwrap();
    let left = "SELECT count(*) FROM agui_documents WHERE kind NOT IN ('receipt', 'lease', 'link_key', 'change', 'vector_backlog') OR body LIKE '%private%'";
    assert_eq!(store.query_row(left, [], |row| row.get(0)), Ok(0));
}

#[tokio::test]
async fn a_run_in_flight_does_not_bring_a_deleted_item_back() {
    let (gateway, model) = start("").await;
    model.hold();
    let running = gateway.open("/api/ag-ui", &input("t", "unsure")).await.until_classifier().await;
    gateway.delete(gateway.items().await[0]["id"].as_str().unwrap()).await;
    model.release();
    assert_eq!(running.finish().await.end(), "deleted");
    assert_eq!((gateway.items().await.len(), gateway.pending().await.len()), (0, 0));
}
