//! Input that is within every limit on the wire, and costly all the same. The benchmark has the times.

use futures_util::future::join_all;
use reqwest::Method;

use super::*;
use crate::support::{agent::*, sessions::*};

const RUN: &str = "/api/agent/remote/run";

#[tokio::test(flavor = "multi_thread")]
async fn an_idle_run_holds_its_state_as_text() {
    let (gateway, agent) = start_relay("").await;
    let state: Value = (0..20_000).map(|number| json!({"n": number, "tags": [1, 2]})).collect();
    let patch = json!({"type": "STATE_DELTA", "delta": [{"op": "remove", "path": "/0"}]});
    let mut streams = Vec::new();
    for _ in 0..20 {
        agent.script([Turn::of([patch.clone()]).and(says("m", "wait")).hold()]);
        let mut body = input(&unique(), "hi");
        body["state"] = state.clone();
        streams.push(gateway.open_remote(&body).await.until_text().await);
    }
    // As trees, these states would take 600 MiB.
    assert!(gateway.memory("VmHWM") < 300 * MIB, "{}", gateway.memory("VmHWM"));
}

#[tokio::test(flavor = "multi_thread")]
async fn json_that_is_small_on_the_wire_and_huge_as_a_tree_is_refused_unparsed() {
    let (gateway, agent) = start_relay("").await;
    let nested = format!("[{}0]", "[[[[[0]]]]],".repeat(330_000));
    let body = format!(r#"{{"threadId": "t", "messages": [], "state": {nested}}}"#);
    let reply = Reply::to(gateway.request(Method::POST, RUN).body(body)).await;
    assert!(reply.refused(413, "too_large").contains("limits.memory_bytes"));

    let event = format!("data: {{\"type\": \"RAW\", \"event\": {nested}}}\n\n");
    agent.script([Turn::raw([Part::Bytes(event.into())]).finish()]);
    assert_eq!(gateway.remote(&input("t", "hi")).await.end(), "event_too_large");
    assert!(gateway.memory("VmHWM") < 200 * MIB);
}

#[tokio::test(flavor = "multi_thread")]
async fn what_is_small_in_the_store_is_counted_at_its_whole_size() {
    let (gateway, agent) = start_relay(&format!("[limits]\nmemory_bytes = {}", 128 * MIB)).await;
    let text = noise(1, 12_000);
    let mut body = turn(&[said("u", "user", &*text)]);
    body["state"] = json!(vec![text; 600]);
    gateway.remote(&body).await;
    let reads = (0..40).map(|_| gateway.request(Method::GET, "/api/agent/remote/threads/t").send());
    assert!(join_all(reads).await.into_iter().any(|reply| reply.unwrap().status() == 429));

    let rows = json!({"id": "rows", "role": "activity", "activityType": "t", "content": {"rows": vec![[0]; 15_000]}});
    let renamed = |number: u32| {
        let mut copy = rows.clone();
        copy["id"] = json!(number.to_string());
        json!({"type": "MESSAGES_SNAPSHOT", "messages": [copy]})
    };
    agent.script([Turn::of((0..25).map(renamed)).finish()]);
    let body = json!({"threadId": "rows", "messages": [rows]});
    let open = async || {
        let response = gateway.request(Method::POST, RUN).json(&body).send().await.unwrap();
        (response.status() == 200).then(|| Live::of(response))
    };
    assert_eq!(eventually("room", open).await.finish().await.end(), "run_too_large");
}

#[tokio::test(flavor = "multi_thread")]
async fn tables_of_missing_cells_are_rendered_as_text() {
    let (gateway, _) = start_relay("").await;
    let table = format!("{}|\n{}|\n{}\n", "|a".repeat(500), "|-".repeat(500), "|b\n".repeat(500));
    for texts in [vec![table.repeat(200)], vec![table; 200]] {
        let html =
            gateway.post("/api/markdown", &json!({"texts": texts})).await.ok()["html"].to_string();
        assert!(html.len() < 2 * MIB && html.contains("|a|a"));
    }
    assert!(gateway.memory("VmHWM") < 200 * MIB);
}

#[tokio::test(flavor = "multi_thread")]
async fn thousands_of_moves_on_a_large_state_are_applied() {
    let (gateway, agent) = start_relay("").await;
    let swap = [("/a", "/b"), ("/b", "/a")]
        .map(|(from, path)| json!({"op": "move", "from": from, "path": path}));
    let moves: Vec<_> = swap.iter().cycle().take(5001).collect();
    agent.script([Turn::of([json!({"type": "STATE_DELTA", "delta": moves})]).finish()]);
    let (mut body, rows) = (input("t", "hi"), json!(vec!["row"; 80_000]));
    body["state"] = json!({"a": rows});
    assert_eq!(gateway.remote(&body).await.end(), "success");
    assert!(gateway.stored("state").await == json!({"b": rows}));
}

#[tokio::test]
async fn a_patch_that_the_gateway_cannot_follow_is_an_error() {
    let (gateway, agent) = start_relay("").await;
    let double = json!({"op": "copy", "from": "/a", "path": "/a/-"});
    agent.script([Turn::of([json!({"type": "STATE_DELTA", "delta": vec![double; 40]})]).finish()]);
    let mut body = input("t", "hi");
    body["state"] = json!({"a": [noise(1, MIB)]});
    assert_eq!(gateway.remote(&body).await.end(), "run_too_large");
}

#[tokio::test]
async fn a_flood_of_answers_is_refused() {
    let (gateway, agent) = start_relay("").await;
    let mut body = input("t", "hi");
    body["resume"] = (0..85_000).map(|number| json!({"interruptId": number.to_string()})).collect();
    assert!(
        gateway.post(RUN, &body).await.refused(422, "invalid_request").contains("at most 1000")
    );
    assert!(agent.calls().is_empty());
}

#[tokio::test(flavor = "multi_thread")]
async fn readers_that_never_read_share_a_budget_and_are_dropped_and_can_rejoin() {
    let limits = format!("[limits]\nwrite_seconds = 1\nmemory_bytes = {}", 128 * MIB);
    let (gateway, agent) = start_relay(&limits).await;
    let large =
        |seed| json!({"type": "CUSTOM", "name": "large", "value": noise(seed, 3 * MIB + MIB / 2)});
    agent.script([Turn::of((0..8).map(large)).finish()]);
    let whole = gateway.remote(&input("t", "hi")).await;

    // On new connections, since the kernel buffers far more for one that has been read fast.
    let idle = Client::new(&gateway.url);
    let stalled = join_all((0..30).map(|_| idle.rejoin(&whole.run))).await;
    let are_dropped = async || {
        let metrics =
            gateway.request(Method::GET, "/metrics").send().await.unwrap().text().await.unwrap();
        metrics.contains("agui_open_streams 0").then_some(())
    };
    eventually("the readers to be dropped", are_dropped).await;
    assert!(gateway.memory("VmHWM") < 250 * MIB, "{}", gateway.memory("VmHWM"));

    let cut = stalled.into_iter().next().unwrap().rest().await;
    let rest = gateway
        .with("last-event-id", cut.ids.last().unwrap())
        .rejoin(&whole.run)
        .await
        .rest()
        .await;
    assert!(!rest.events.is_empty() && [cut.events, rest.events].concat() == whole.events);
}

#[tokio::test]
async fn a_socket_keeps_nothing_of_what_it_unsubscribes_from() {
    let (gateway, _) = start("").await;
    let mut socket = gateway.socket(json!({"type": "subscribe_all"})).await;
    let before = gateway.memory("VmRSS");
    for number in 0..10_000 {
        socket.send(json!({"type": "unsubscribe", "workflow_id": format!("{number:>8000}")})).await;
    }
    assert_eq!(kinds(&socket.sync().await), [""; 0]);
    assert!(gateway.memory("VmRSS") < before + 20 * MIB);
}
