//! The same request again does nothing twice.

use futures_util::future::join_all;

use crate::support::*;

#[tokio::test]
async fn the_same_post_follows_the_first_run() {
    let (gateway, model) = start("").await;
    let request = input("t", "milk");
    let streams = join_all((0..20).map(|_| gateway.run(&request))).await;
    assert!(streams.iter().all(|stream| *stream == streams[0]));
    assert_eq!((gateway.items().await.len(), model.calls().len()), (1, 1));

    let rest = gateway
        .with("last-event-id", &streams[0].ids[4])
        .open("/api/ag-ui", &request)
        .await
        .rest()
        .await;
    assert_eq!(rest.events, streams[0].events[5..]);

    gateway.delete(streams[0].item_id()).await;
    gateway.post("/api/ag-ui", &request).await.refused(410, "deleted");
}

#[tokio::test]
async fn an_idempotency_key_is_bound_to_its_body() {
    let (gateway, _) = start("").await;
    let send = async |key: &str, body: Value| {
        gateway.with("idempotency-key", key).open("/api/capture", &body).await.finish().await
    };
    let first = send("k", json!({"text": "milk", "note": 1})).await;
    assert_eq!(send("k", json!({"note": 1, "text": "milk"})).await, first);
    assert_ne!(send("other", json!({"text": "milk", "note": 1})).await.item_id(), first.item_id());
    let reused =
        gateway.with("idempotency-key", "k").post("/api/capture", &json!({"text": "eggs"})).await;
    reused.refused(422, "idempotency_key_reused");
    assert_eq!(gateway.items().await.len(), 2);
}

#[tokio::test]
async fn the_mobile_apps_retry_is_known_by_its_text_while_the_item_exists() {
    let (gateway, _) = start("").await;
    let requests: Vec<_> = (0..10).map(|clock| mobile(clock, "milk")).collect();
    let streams = join_all(requests.iter().map(|request| gateway.run(request))).await;
    assert!(streams.iter().all(|stream| stream.run == streams[0].run));
    assert_ne!(gateway.capture("milk").await.item_id(), streams[0].item_id());

    gateway.delete(streams[0].item_id()).await;
    assert_ne!(gateway.run(&mobile(99, "milk")).await.item_id(), streams[0].item_id());
}

#[tokio::test]
async fn the_same_text_after_the_window_is_a_new_capture() {
    let (gateway, _) = start("capture.retry_window_seconds = 0.2").await;
    let first = gateway.run(&mobile(0, "milk")).await;
    let mut clock = 0;
    eventually("the window to close", async || {
        clock += 1;
        (gateway.run(&mobile(clock, "milk")).await.run != first.run).then_some(())
    })
    .await;
    assert_eq!(gateway.items().await.len(), 2);
}

#[tokio::test]
async fn after_the_journal_expires_the_stream_is_rebuilt_and_the_question_still_stands() {
    let (gateway, model) = start("").await;
    let request = input("t", "unsure");
    let parked = gateway.run(&request).await;
    gateway.setup.age_runs();
    let gateway = gateway.restart().await;
    let store = rusqlite::Connection::open(gateway.setup.path("data/gateway.db")).unwrap();
    let left = "SELECT count(*) FROM agui_documents WHERE kind IN ('run', 'brief', 'journal')";
    eventually("the journal to be removed", async || {
        (store.query_row(left, [], |row| row.get(0)) == Ok(0)).then_some(())
    })
    .await;
    gateway.get(&format!("/api/runs/{}", parked.run)).await.refused(404, "not_found");

    let rebuilt = gateway.run(&request).await;
    assert_eq!(
        (rebuilt.custom("HITL_REQUIRED"), rebuilt.interrupt_id()),
        (parked.custom("HITL_REQUIRED"), parked.interrupt_id())
    );
    assert_eq!(gateway.respond(parked.item_id(), "Admin").await.end(), "success");
    assert_eq!((gateway.items().await.len(), model.calls().len()), (1, 1));
}

#[tokio::test]
async fn an_answer_that_failed_gets_a_new_try_under_the_same_key() {
    let (gateway, model) = start("").await;
    let parked = gateway.capture("unsure").await;
    let keyed = gateway.with("idempotency-key", "k");
    model.script([Script::Status(400, None)]);
    assert_eq!(keyed.respond(parked.item_id(), "a chore").await.end(), "model_unavailable");
    let retried = keyed.respond(parked.item_id(), "a chore").await;
    assert_eq!(
        (retried.end(), &keyed.respond(parked.item_id(), "a chore").await),
        ("success", &retried)
    );
}
