//! `connect` writes nothing, and its `Location` works as a run's does.

use super::*;
use crate::support::agent::*;

const REVISIONS: &str =
    "SELECT group_concat(revision) FROM agui_documents WHERE partition != '$system'";

#[tokio::test]
async fn it_writes_nothing_and_can_be_rejoined_anywhere_on_any_replica() {
    let (gateway, agent) = start_relay("").await;
    let state = json!({"type": "STATE_SNAPSHOT", "snapshot": {"n": 1}});
    agent.script([Turn::of([state]).pause(json!([{"id": "i", "reason": "r"}]))]);
    gateway.remote(&input("t", &noise(1, 2 * MIB))).await;
    let (before, other) = (gateway.setup.query::<String>(REVISIONS), gateway.setup.start().await);

    let joined = gateway.connect("remote", "t").await.finish().await;
    assert_eq!(
        joined.outline(),
        ["RUN_STARTED", "MESSAGES_SNAPSHOT", "STATE_SNAPSHOT", "RUN_FINISHED"]
    );
    assert!(other.rejoin(&joined.run).await.finish().await == joined);
    let rest = other.with("last-event-id", &joined.ids[1]).rejoin(&joined.run).await.rest().await;
    assert_eq!(rest.events, joined.events[2..]);
    let events = format!("/api/runs/{}/events", joined.run);
    assert_eq!(other.with("last-event-id", &joined.ids[3]).get(&events).await.status, 204);
    assert_eq!(other.get(&format!("/api/runs/{}", joined.run)).await.ok()["status"], "interrupted");
    assert_eq!(other.cancel(&joined.run).await.ok()["threadId"], "t");
    assert_eq!(gateway.setup.query::<String>(REVISIONS), before);

    gateway.delete_thread().await;
    gateway.remote(&input("t", "afresh")).await;
    gateway.get(&events).await.refused(404, "not_found");
}

#[tokio::test]
async fn once_the_thread_has_changed_a_rejoin_gets_all_of_it_under_other_ids() {
    let (gateway, _) = start_relay("").await;
    gateway.remote(&input("t", "one")).await;
    let joined = gateway.connect("remote", "t").await.finish().await;
    gateway.remote(&input("t", "two")).await;
    let again =
        gateway.with("last-event-id", &joined.ids[1]).rejoin(&joined.run).await.finish().await;
    assert_eq!(contents(again.snapshot()), ["one", "done", "two", "done"]);
    assert!(again.ids.iter().all(|id| !joined.ids.contains(id)));
}

#[tokio::test]
async fn its_location_shows_nothing_to_another_user() {
    let (gateway, _) =
        start_relay("[[keys]]\nuser = 'a'\nkey = 'a'\n[[keys]]\nuser = 'b'\nkey = 'b'").await;
    let [owner, other] = ["Bearer a", "Bearer b"].map(|key| gateway.with("authorization", key));
    owner.remote(&input("t", "private")).await;
    let run = owner.connect("remote", "t").await.finish().await.run;
    other.get(&format!("/api/runs/{run}/events")).await.refused(404, "not_found");
}

#[tokio::test(flavor = "multi_thread")]
async fn racing_a_delete_it_keeps_nothing() {
    let (gateway, _) = start_relay("").await;
    for _ in 0..10 {
        gateway.remote(&input("t", "private")).await;
        let connects = (0..4).map(async |_| gateway.connect("remote", "t").await.finish().await);
        tokio::join!(futures_util::future::join_all(connects), gateway.delete_thread());
    }
    assert!(!gateway.terminate().await.store_holds("private"));
}
