//! `/ws/events`.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};

use crate::support::{sessions::*, *};

#[tokio::test]
async fn from_any_event_another_replica_sends_exactly_the_rest() {
    let (gateway, model) = start("").await;
    let mut live = gateway.socket(json!({"type": "subscribe_all"})).await;
    let id = &gateway.new_session().await;
    model.script_talk([asks_which(), writes("a.md", "# A")]);
    gateway.say(id, "Begin").await;
    gateway.say(id, "Red").await;
    let all = [live.until("message_complete").await, live.until("message_complete").await].concat();
    assert_eq!(
        kinds(&all)[..6],
        ["session_created", "tool_call", "tool_result", "text", "ask_user", "message_complete"]
    );
    assert!(all.is_sorted_by(|a, b| a["sequence"].as_u64() < b["sequence"].as_u64()));

    let (other, ids) = (gateway.setup.start().await, each(&json!(all), "id"));
    for (position, since) in ids.iter().enumerate() {
        let mut socket =
            other.try_socket(&format!("?since={}", since.as_str().unwrap())).await.unwrap();
        assert_eq!(
            each(&json!(socket.until("backfill_complete").await), "id"),
            ids[position + 1..]
        );
    }
}

#[tokio::test]
async fn a_reconnect_in_mid_reply_catches_up_and_goes_on_live() {
    let (gateway, model) = start("").await;
    let id = &gateway.new_session().await;
    let mut first = gateway.socket(json!({"type": "subscribe", "workflow_id": id})).await;
    model.script_talk([writes("a.md", "# A"), Script::Stall("So far")]);
    let reply = gateway.send(id, "Begin").await.body;
    let seen = first.until("text").await;

    let mut second = gateway.try_socket("").await.unwrap();
    second.send(json!({"type": "subscribe", "workflow_id": id, "since": seen[1]["id"]})).await;
    assert_eq!(kinds(&second.until("backfill_complete").await), ["tool_result", "text"]);
    first.send(json!({"type": "unsubscribe", "workflow_id": id})).await;
    first.sync().await;
    gateway.cancel(reply["message_id"].as_str().unwrap()).await;
    assert_eq!(second.until("message_failed").await[0]["data"]["message_id"], reply["message_id"]);
    assert!(first.sync().await.is_empty());
}

#[tokio::test]
async fn a_cursor_into_an_expired_journal_says_so_and_live_events_follow() {
    let (gateway, _) = start("").await;
    let mut first = gateway.socket(json!({"type": "subscribe_all"})).await;
    let id = &gateway.new_session().await;
    let created = first.until("session_created").await.remove(0);
    let run = format!("/api/runs/{}", gateway.say(id, "Begin").await.run);
    gateway.setup.age_runs();
    gateway.get(&run).await.refused(404, "not_found");

    let mut second =
        gateway.try_socket(&format!("?since={}", created["id"].as_str().unwrap())).await.unwrap();
    assert!(second.until("backfill_expired").await.is_empty());
    gateway.say(id, "Again").await;
    assert_eq!(kinds(&second.until("message_complete").await), ["text", "message_complete"]);
    assert_eq!(
        gateway.try_socket("?since=junk").await.unwrap().next().await.unwrap()["type"],
        "backfill_expired"
    );
}

#[tokio::test]
async fn a_session_that_takes_a_deleted_ones_id_is_another_session() {
    let (gateway, _) = start("").await;
    let mut socket = gateway.socket(json!({"type": "subscribe_all"})).await;
    let mut firsts = Vec::new();
    for _ in 0..2 {
        Reply::to(gateway.request(reqwest::Method::DELETE, &format!("{SESSIONS}/t"))).await;
        gateway.open("/api/agent/brainstorm/run", &input("t", "Kites")).await.finish().await;
        firsts.push(socket.until("message_complete").await.remove(0));
    }
    let mut stale =
        gateway.try_socket(&format!("?since={}", firsts[0]["id"].as_str().unwrap())).await.unwrap();
    assert_eq!(
        (kinds(&firsts), &stale.next().await.unwrap()["type"]),
        (vec!["session_created"; 2], &json!("backfill_expired"))
    );
}

#[tokio::test]
async fn it_needs_a_key_and_our_origin_and_shows_nothing_of_another_user() {
    let (gateway, _) =
        start("keys = [{ user = 'ana', key = 'a/=' }, { user = 'ben', key = 'b' }]").await;
    let protocols = format!("agui, bearer.{}", BASE64_URL_SAFE_NO_PAD.encode("a/="));
    let (ana, ben) =
        (gateway.with("authorization", "Bearer a/="), gateway.with("authorization", "Bearer b"));
    let browser = gateway.with("sec-websocket-protocol", &protocols).with("origin", &gateway.url);
    assert_eq!(gateway.try_socket("").await.err(), Some(401));
    assert_eq!(ana.with("origin", "https://evil.example").try_socket("").await.err(), Some(403));

    let (mut hers, mut his) = (
        browser.socket(json!({"type": "subscribe_all"})).await,
        ben.socket(json!({"type": "subscribe_all"})).await,
    );
    let id = &ana.new_session().await;
    ana.say(id, "Begin").await;
    let since = hers.until("message_complete").await[0]["id"].clone();
    his.send(json!({"type": "subscribe", "workflow_id": id, "since": since})).await;
    assert_eq!(each(&json!(his.sync().await), "code"), ["not_found"]);
    let mut guessing =
        ben.try_socket(&format!("?since={}", since.as_str().unwrap())).await.unwrap();
    assert_eq!(guessing.sync().await, [json!({"type": "backfill_expired", "workflow_id": null})]);
}

#[tokio::test]
async fn a_client_that_ignores_pings_is_let_go() {
    let (gateway, _) = start("runs.heartbeat_seconds = 0.05").await;
    let mut socket = gateway.try_socket("").await.unwrap();
    for _ in 0..4 {
        assert_eq!(socket.next().await, Some(json!({"type": "ping"})));
    }
    assert_eq!(socket.next().await, None);
}
