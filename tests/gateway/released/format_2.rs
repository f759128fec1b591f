//! Format 2 on each store, as `writing` made it.

use reqwest::Method;

use super::{CONFIG, data, reading::opens_whole, serve, writing::RECORDING};
use crate::{
    support::{sessions::*, *},
    voice::{assert_plays, clip},
};

#[tokio::test]
async fn an_export_opens_whole() {
    let setup = Setup::new(CONFIG);
    setup.succeed(&["import", &data("format-2/export.jsonl")]).await;
    has_all(setup).await;
}

#[tokio::test]
async fn a_sqlite_file_opens_whole() {
    let setup = Setup::new(CONFIG).env("AGUI_STORE", "sqlite:store.db");
    std::fs::copy(data("format-2/sqlite.db"), setup.path("store.db")).unwrap();
    has_all(setup).await;
}

#[cfg(feature = "postgres")]
#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_postgresql_dump_opens_whole() {
    let (setup, _cluster) = super::on_postgres("format-2").await;
    has_all(setup).await;
}

#[cfg(feature = "cosmos")]
#[tokio::test(flavor = "multi_thread")]
async fn the_cosmos_items_open_whole() {
    let (setup, _emulator) = super::on_cosmos("format-2").await;
    has_all(setup).await;
}

/// Checks what format 1 could not hold, and takes it out again, so that the rest is checked alike.
async fn has_all(setup: Setup) {
    let (gateway, _model, _agent) = serve(setup).await;
    let me = gateway.get("/api/me").await.ok();
    assert_eq!(
        [&me["timeZone"], &me["ntfyTopic"], &me["digestAt"]],
        ["Asia/Tokyo", "phone", "07:30"]
    );

    let due = gateway.walk("/api/inbox?dueBefore=2032-01-01").await;
    assert_eq!(each(&json!(due), "rawText"), ["Admin: renew the passport"]);
    assert_eq!(due[0]["originalText"], "Admin: renew the pass port");
    assert_plays(&gateway, due[0]["id"].as_str().unwrap(), &clip(RECORDING)).await;
    let done = gateway.walk("/api/inbox?done=true").await;
    let parts =
        gateway.get(&format!("/api/inbox/{}/parts", done[0]["id"].as_str().unwrap())).await.ok();
    assert_eq!(each(&parts["items"], "rawText"), ["People: ring Bo. ", "Ideas: a kite club"]);
    assert_eq!(gateway.thread("capture", "split").await.ok()["name"], "Weekend");

    let withdrawn = gateway.with("idempotency-key", "withdrawn");
    withdrawn
        .call(Method::POST, "/api/capture", &json!({"text": "milk"}))
        .await
        .refused(410, "deleted");
    let asked = gateway.questions("agent=$ask").await.remove(0);
    let answer = json!({"question_id": asked["questionId"], "response": "EU"});
    assert_eq!(gateway.answer(answer).await.end(), "success");
    assert_eq!(gateway.questions("agent=$ask").await[0]["answer"]["payload"], "eu");

    for item in due.iter().chain(parts["items"].as_array().unwrap()) {
        gateway.delete(item["id"].as_str().unwrap()).await;
    }
    gateway.settled_items().await;
    opens_whole(gateway.terminate().await.only(CONFIG), 2).await;
}
