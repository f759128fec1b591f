//! What a thread takes in the store, and how large it may be.

use super::*;
use crate::support::{agent::*, stores::on_every_store};

const STORED_BYTES: &str = "SELECT sum(length(body)) FROM agui_documents";

on_every_store!(""; phone_photos_that_an_agent_keeps_repeating_are_stored_once);

/// As LangGraph has it: in its raw events, in its state, which its client sends back, and in a snapshot.
async fn phone_photos_that_an_agent_keeps_repeating_are_stored_once(setup: Setup) {
    let agent = MockAgent::start().await;
    let gateway = agent.behind(setup, "").start().await;
    let (mut held, mut urls, mut last) = (Vec::new(), Vec::new(), Stream::default());
    for number in 0..2 {
        let photo = noise(number, 3 * MIB);
        let source = json!({"type": "data", "mimeType": "image/jpeg", "value": photo});
        held.push(said(&unique(), "user", json!([{"type": "image", "source": source}])));
        let mut body = turn(&held);
        body["state"] = json!({"photos": urls});
        urls.push(format!("data:image/jpeg;base64,{photo}"));
        let events = [
            json!({"type": "RAW", "event": urls}),
            json!({"type": "STATE_SNAPSHOT", "snapshot": {"photos": urls}}),
            json!({"type": "MESSAGES_SNAPSHOT", "messages": held}),
        ];
        agent.script([Turn::of(events.clone()).finish()]);
        last = gateway.remote(&body).await;
        assert!(last.end() == "success" && last.events[1..4] == events);
        let sent = &agent.calls()[number as usize].body;
        assert!((&sent["messages"], &sent["state"]) == (&body["messages"], &body["state"]));
    }

    let gateway = gateway.restart().await;
    assert!(gateway.rejoin(&last.run).await.finish().await == last);
    let joined = gateway.connect("remote", "t").await.finish().await;
    assert!(joined.snapshot() == held && joined.events[2]["snapshot"] == json!({"photos": urls}));
    let exported = gateway.setup.succeed(&["export"]).await.len();
    assert!(exported < 6 * MIB + 100_000, "{exported}");
}

#[tokio::test]
async fn a_transcript_that_is_sent_and_snapshotted_every_turn_takes_the_same_room_each_turn() {
    let (gateway, agent) = start_relay("").await;
    let (mut held, mut sizes) = (Vec::new(), Vec::new());
    for number in 1..=60 {
        held.push(json!({"content": "and then?", "name": null, "role": "user", "id": unique()}));
        let (body, id) = (turn(&held), unique());
        let reply =
            (0..200).map(|word| noise(number * 1000 + word, 9)).collect::<Vec<_>>().join(" ");
        held.push(said(&id, "assistant", &*reply));
        let snapshot = json!({"type": "MESSAGES_SNAPSHOT", "messages": held});
        agent.script([Turn::of(says(&id, &reply)).and([snapshot]).finish()]);
        gateway.remote(&body).await;
        sizes.extend((number % 20 == 0).then(|| gateway.setup.query::<u32>(STORED_BYTES) as usize));
    }
    assert!(sizes[2] - sizes[1] < sizes[0] * 21 / 20, "{sizes:?}");
    assert!(sizes[2] < 6 * json!(held).to_string().len(), "{sizes:?}");
}

#[tokio::test]
async fn a_chat_of_captures_is_stored_once_and_a_deleted_item_leaves_the_later_runs_too() {
    let (gateway, _) = start("").await;
    let first = said("first", "user", "the safe's code is Zanzibar");
    let filed = gateway.run(&turn(std::slice::from_ref(&first))).await;
    let (mut held, mut last) =
        (vec![first, said("long", "assistant", noise(1, 50_000))], Stream::default());
    for number in 0..10 {
        held.push(said(&unique(), "user", format!("unsure {number}")));
        last = gateway.run(&turn(&held)).await;
    }
    assert!(gateway.setup.query::<u32>(STORED_BYTES) < 200_000);

    gateway.delete(filed.item_id()).await;
    assert_eq!(gateway.rejoin(&last.run).await.finish().await.snapshot(), &last.snapshot()[1..]);
    assert!(!gateway.terminate().await.store_holds("Zanzibar"));
}

#[tokio::test]
async fn a_deleted_capture_leaves_the_later_runs_though_it_shared_its_message_id() {
    let (gateway, _) = start("").await;
    gateway.run(&turn(&[said("1", "user", "buy stamps")])).await;
    let filed = gateway.run(&turn(&[said("1", "user", "the safe's code is Zanzibar")])).await;
    let mut held = gateway.connect("capture", "t").await.finish().await.snapshot().to_vec();
    held.push(said("2", "user", "post the parcel"));
    gateway.run(&turn(&held)).await;

    gateway.delete(filed.item_id()).await;
    assert!(!gateway.terminate().await.store_holds("Zanzibar"));
}

#[tokio::test]
async fn a_thread_that_a_run_took_past_the_limit_can_be_opened_and_edited_back_under_it() {
    let (gateway, agent) = start_relay("[limits]\nrun_bytes = 8192").await;
    agent.script([Turn::of(says("a", &noise(1, 5000))).finish()]);
    gateway.remote(&turn(&[said("u", "user", noise(2, 5000))])).await;
    let joined = gateway.connect("remote", "t").await.finish().await;
    assert_eq!((joined.snapshot().len(), joined.end()), (2, "success"));
    gateway.post("/api/agent/remote/run", &input("t", "more")).await.refused(413, "thread_full");
    assert_eq!(gateway.remote(&turn(&[said("u", "user", "shorter")])).await.end(), "success");
}

#[tokio::test]
async fn what_was_replaced_does_not_count_against_a_thread() {
    let (gateway, agent) = start_relay(&format!("[limits]\nmemory_bytes = {}", 32 * MIB)).await;
    let mut held = Vec::new();
    for number in 0..12 {
        held.push(said(&unique(), "assistant", "trimmed"));
        let trim = json!({"type": "MESSAGES_SNAPSHOT", "messages": held});
        agent.script([Turn::of(says(&unique(), &noise(number, 800_000))).and([trim]).finish()]);
        assert_eq!(gateway.remote(&turn(&[])).await.end(), "success");
    }
    assert_eq!(gateway.connect("remote", "t").await.finish().await.snapshot(), held);
    assert_eq!(gateway.replaced().await.pop(), Some(noise(11, 800_000)));
}

#[tokio::test]
async fn a_run_that_was_admitted_and_never_dispatched_sends_its_request_whole_after_a_crash() {
    let (gateway, agent) = start_relay("[runs]\nlease_seconds = 0.3").await;
    let store = rusqlite::Connection::open(gateway.setup.path("data/gateway.db")).unwrap();
    let refusal = "CREATE TRIGGER stall BEFORE UPDATE ON agui_documents WHEN NEW.kind = 'run' BEGIN SELECT RAISE(ROLLBACK, 'no'); END";
    store.execute_batch(refusal).unwrap();
    let mut body = turn(&[said("u", "user", noise(1, 1000))]);
    (body["state"], body["tools"]) = (json!({"quote": noise(1, 1000)}), json!([{"name": "f"}]));
    let run = gateway.open_remote(&body).await.stream.run;
    let setup = gateway.kill().await;
    store.execute_batch("DROP TRIGGER stall").unwrap();

    assert_eq!(setup.start().await.rejoin(&run).await.finish().await.text(), "done");
    let sent = &agent.calls()[0].body;
    assert!(
        ["messages", "state", "tools", "runId"].iter().all(|field| sent[field] == body[field]),
        "{sent}"
    );
}
