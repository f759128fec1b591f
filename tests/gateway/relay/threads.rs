//! History, state, and joining, stopping and deleting a thread.

use reqwest::Method;

use crate::support::{agent::*, *};

/// A run that stalls after the first two words of "one two three".
async fn half_said(gateway: &Gateway, agent: &MockAgent) -> Live {
    let mut first = says("m", "one two three");
    let rest = first.split_off(3);
    agent.script([Turn::of(first).hold().and(rest).finish()]);
    gateway.open_remote(&input("t", "count")).await.until_text().await
}

#[tokio::test]
async fn a_run_outlives_its_client_and_a_newcomer_gets_the_text_once() {
    let (gateway, agent) = start_relay("").await;
    gateway.remote(&input("t", "earlier")).await;
    let run = half_said(&gateway, &agent).await.stream.run;
    gateway
        .post("/api/agent/remote/run", &input("t", "impatient"))
        .await
        .refused(409, "thread_busy");
    assert_eq!(gateway.thread("remote", "t").await.ok()["liveRunId"], run);

    let newcomer = gateway.connect("remote", "t").await.until_text().await;
    agent.release();
    let joined = newcomer.finish().await;
    assert_eq!(contents(joined.snapshot()), ["earlier", "done", "count"]);
    assert_eq!((&*joined.text(), joined.end()), ("one two three", "success"));
    assert_eq!(gateway.rejoin(&run).await.finish().await.text(), "one two three");
}

#[tokio::test]
async fn state_is_folded_from_snapshots_and_patches() {
    let (gateway, agent) = start_relay("").await;
    let patch = |path: &str| json!({"type": "STATE_DELTA", "delta": [{"op": "add", "path": path, "value": 2}]});
    let snapshot = json!({"type": "STATE_SNAPSHOT", "snapshot": {"list": [1]}});
    agent.script([
        Turn::of([snapshot]).finish(),
        Turn::of([patch("/list/-"), patch("/no/such")]).finish(),
    ]);
    gateway.remote(&input("t", "one")).await;
    gateway.remote(&input("t", "two")).await;
    let joined = gateway.connect("remote", "t").await.finish().await;
    assert_eq!(joined.all("STATE_SNAPSHOT")[0]["snapshot"], json!({"list": [1, 2]}));
}

#[tokio::test]
async fn stop_ends_the_upstream_request_and_keeps_what_was_said() {
    let (gateway, agent) = start_relay("").await;
    let live = half_said(&gateway, &agent).await;
    let stop =
        async |body| gateway.post("/api/agent/remote/stop/t", &body).await.ok()["stopped"].clone();
    assert_eq!(stop(json!({"runId": "another"})).await, false);
    assert_eq!(stop(json!({})).await, true);
    let stream = live.finish().await;
    assert_eq!(stream.end(), "cancelled");
    agent.until_streaming(0).await;
    assert_eq!(gateway.history("t").await, ["count", &stream.text()]);
    assert_eq!(stop(json!({})).await, false);
}

#[tokio::test]
async fn a_shutdown_ends_a_remote_run_with_an_error() {
    let (gateway, agent) = start_relay("[runs]\ndrain_seconds = 0").await;
    let live = half_said(&gateway, &agent).await;
    let setup = gateway.terminate().await;
    assert_eq!(live.finish().await.end(), "shutting_down");
    assert_eq!(setup.start().await.remote(&input("t", "again")).await.end(), "success");
}

#[tokio::test]
async fn threads_are_listed_and_a_deleted_one_takes_everything_with_it() {
    let (gateway, agent) = start_relay("").await;
    gateway.remote(&input("a/b ç", "hi")).await;
    agent.script([Turn::of([]).pause(json!([{"id": "i", "reason": "r"}]))]);
    let body = input("t", "secret");
    let parked = gateway.remote(&body).await;
    let live = half_said(&gateway, &agent).await;
    let listed = async || -> Vec<_> {
        let threads = gateway.walk("/api/agent/remote/threads?limit=1").await;
        threads.iter().map(|thread| thread["threadId"].clone()).collect()
    };
    assert_eq!(listed().await, ["t", "a/b ç"]);
    assert_eq!(gateway.history("a%2Fb%20%C3%A7").await, ["hi", "done"]);

    let delete =
        async || Reply::to(gateway.request(Method::DELETE, "/api/agent/remote/threads/t")).await;
    assert_eq!(delete().await.status, 204);
    assert_eq!(live.finish().await.end(), "deleted");
    delete().await.refused(404, "not_found");
    gateway.get(&format!("/api/runs/{}", parked.run)).await.refused(404, "not_found");
    gateway.post("/api/agent/remote/run", &body).await.refused(410, "deleted");
    assert_eq!((listed().await.len(), gateway.pending().await.len()), (1, 0));
    assert!(!gateway.setup.succeed(&["export"]).await.contains("secret"));

    gateway.remote(&input("t", "afresh")).await;
    assert_eq!(gateway.history("t").await, ["afresh", "done"]);
    assert_ne!(agent.calls()[1].body["threadId"], agent.calls()[3].body["threadId"]);
}

#[tokio::test]
async fn connecting_to_an_unknown_thread_leaves_the_client_as_it_is() {
    let (gateway, _) = start_relay("").await;
    assert_eq!(
        gateway.connect("remote", "new").await.finish().await.outline(),
        ["RUN_STARTED", "RUN_FINISHED"]
    );
    gateway.thread("remote", "new").await.refused(404, "not_found");
}

#[tokio::test]
async fn a_thread_that_has_grown_too_large_says_so() {
    let (gateway, _) = start_relay("[limits]\nrun_bytes = 4096").await;
    gateway.remote(&input("t", &"a".repeat(3000))).await;
    gateway
        .post("/api/agent/remote/run", &input("t", &"b".repeat(3000)))
        .await
        .refused(413, "thread_full");
}

#[tokio::test]
async fn a_thread_of_captures_restates_each_and_forgets_a_deleted_one() {
    let (gateway, _) = start(ASKING_ORCHESTRATOR).await;
    let filed = gateway.open("/api/agent/capture/run", &input("t", "milk")).await.finish().await;
    let parked = gateway.run(&input("t", "unsure")).await;
    let joined = gateway.connect("capture", "t").await.finish().await;
    assert_eq!(joined.interrupt_id(), parked.interrupt_id());
    assert!(joined.mentions("milk") && !joined.mentions(model::ECHO));

    gateway.respond(parked.item_id(), "Ideas").await;
    gateway.delete(filed.item_id()).await;
    let joined = gateway.connect("capture", "t").await.finish().await;
    let said: Vec<_> =
        joined.snapshot().iter().filter(|message| message["role"] != "tool").cloned().collect();
    assert_eq!(contents(&said), ["unsure", &parked.text(), "Ideas", "Filed → Ideas (0.85)"]);
    assert_eq!(joined.end(), "success");
}
