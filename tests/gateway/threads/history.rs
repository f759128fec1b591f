//! A thread holds what its client holds. `tests/clients/differential.test.js` asks the client itself.

use super::*;
use crate::support::{agent::*, sessions::each, stores::on_every_store};

on_every_store!(""; an_edit_and_a_regenerated_reply_replace_what_they_undo);

async fn an_edit_and_a_regenerated_reply_replace_what_they_undo(setup: Setup) {
    let agent = MockAgent::start().await;
    let gateway = agent.behind(setup, "").start().await;
    agent.script([
        Turn::of(says("a1", "Paid Al")).finish(),
        Turn::of(says("a2", "Pay Bo now?")).finish(),
        Turn::of(says("a3", "Pay Bo?")).pause(json!([{"id": "i", "reason": "r"}])),
    ]);
    gateway.remote(&turn(&[said("u", "user", "pay Al")])).await;
    for _ in 0..2 {
        gateway.remote(&turn(&[said("u", "user", "pay Bo")])).await;
    }
    let joined = gateway.connect("remote", "t").await.finish().await;
    assert_eq!(contents(joined.snapshot()), ["pay Bo", "Pay Bo?"]);
    assert_eq!(gateway.replaced().await, ["pay Al", "Paid Al", "Pay Bo now?"]);

    gateway.answer(json!({"thread_id": "t", "response": "yes"})).await;
    assert_eq!(each(&agent.calls()[3].body["messages"], "content"), ["pay Bo", "Pay Bo?"]);
    gateway.delete_thread().await;
    assert!(!gateway.setup.succeed(&["export"]).await.contains("pay "));
}

#[tokio::test]
async fn an_answer_that_the_gateway_wrote_in_stays_though_its_client_never_saw_it() {
    let (gateway, agent) = start_relay("").await;
    agent.script([
        Turn::of(says("a1", "Which?")).pause(json!([{"id": "i", "reason": "r"}])),
        Turn::of(says("a2", "Blue it is")).finish(),
    ]);
    let mut held = vec![said("u1", "user", "paint it")];
    gateway.remote(&resume(&gateway.remote(&turn(&held)).await, json!("blue"))).await;
    held.extend([
        said("a1", "assistant", "Which?"),
        said("a2", "assistant", "Blue it is"),
        said("u2", "user", "thanks"),
    ]);
    gateway.remote(&turn(&held)).await;
    assert_eq!(
        gateway.history("t").await,
        ["paint it", "Which?", "blue", "Blue it is", "thanks", "done"]
    );
}

#[tokio::test]
async fn an_edit_takes_back_the_question_that_it_undoes_and_a_client_that_is_behind_does_not() {
    for (messages, status) in [
        (vec![said("u", "user", "pay Bo")], "superseded"),
        (vec![said("u", "user", "pay Al")], "superseded"),
        (vec![said("u", "user", "pay Al"), said("u2", "user", "hello?")], "open"),
    ] {
        let (gateway, agent) = start_relay("").await;
        agent.script([Turn::of(says("a", "Pay Al?")).pause(json!([{"id": "i", "reason": "r"}]))]);
        gateway.remote(&turn(&[said("u", "user", "pay Al")])).await;
        gateway.remote(&turn(&messages)).await;
        assert_eq!(gateway.statuses("").await, [status], "{messages:?}");
    }
}

#[tokio::test]
async fn an_agent_that_refuses_the_edit_has_its_question_asked_again() {
    let refuses = || Turn::of([json!({"type": "RUN_ERROR", "message": "Resume first."})]);
    let (gateway, agent) = start_relay("").await;
    let asks = Turn::of(says("a", "Pay Al?")).pause(json!([{"id": "i", "reason": "r"}]));
    agent.script([asks, Turn::of([]), refuses(), refuses()]);
    gateway.remote(&turn(&[said("u", "user", "pay Al")])).await;
    let mut open = Vec::new();
    for _ in 0..3 {
        gateway.remote(&turn(&[said("u", "user", "pay Bo")])).await;
        open.push(gateway.pending().await.len());
    }
    assert_eq!(open, [0, 1, 1], "a cut stream is no refusal");

    gateway.answer(json!({"thread_id": "t", "status": "cancelled"})).await;
    assert_eq!(
        agent.calls()[4].body["resume"],
        json!([{"interruptId": "i", "status": "cancelled"}])
    );
}

#[tokio::test]
async fn what_events_add_to_messages_and_calls_is_kept() {
    let (gateway, agent) = start_relay("").await;
    let result = |call| json!({"type": "TOOL_CALL_RESULT", "messageId": "r", "toolCallId": call, "content": call});
    let mut first = calls_tool("c1", "pay");
    (first[0]["metadata"], first[0]["subagentRunId"]) = (json!({"n": 1}), json!("clerk"));
    let sealed = json!({"type": "REASONING_ENCRYPTED_VALUE", "subtype": "tool-call", "entityId": "c1", "encryptedValue": "e"});
    agent.script([Turn::of(first)
        .and([sealed])
        .and(calls_tool("c2", "pay"))
        .and(["c1", "c2"].map(result))
        .finish()]);
    gateway.remote(&input("t", "hi")).await;

    let messages = json!(gateway.connect("remote", "t").await.finish().await.snapshot());
    assert_eq!(each(&messages, "id"), ["m-hi", "c1", "r", "c2", "r"]);
    let call = &messages[1]["toolCalls"][0];
    assert_eq!(
        json!([messages[1]["subagentRunId"], call["metadata"], call["encryptedValue"]]),
        json!(["clerk", {"n": 1}, "e"])
    );
}

#[tokio::test]
async fn a_resumed_run_that_announces_its_call_again_leaves_one_call() {
    let (gateway, agent) = start_relay("").await;
    let mut again = calls_tool("c", "pay");
    again[0]["parentMessageId"] = json!("another");
    again.push(
        json!({"type": "TOOL_CALL_RESULT", "messageId": "r", "toolCallId": "c", "content": "paid"}),
    );
    let pause = json!([{"id": "i", "reason": "tool_call", "toolCallId": "c"}]);
    agent.script([Turn::of(calls_tool("c", "pay")).pause(pause), Turn::of(again).finish()]);
    gateway.remote(&resume(&gateway.remote(&input("t", "hi")).await, json!(true))).await;
    assert_eq!(each(&gateway.stored("messages").await, "id"), ["m-hi", "c", "r"]);
}

#[tokio::test]
async fn a_snapshot_spares_reasoning_and_activities_and_what_it_removes_stays_readable() {
    let (gateway, agent) = start_relay("").await;
    let asides = [
        json!({"type": "REASONING_MESSAGE_CHUNK", "messageId": "thought", "delta": "hm"}),
        json!({"type": "ACTIVITY_SNAPSHOT", "messageId": "plan", "activityType": "plan", "content": {}}),
    ];
    let amnesia = json!({"type": "MESSAGES_SNAPSHOT", "messages": [said("new", "assistant", "Who are you?")]});
    agent.script([
        Turn::of(asides).and(says("a", "Which?")).pause(json!([{"id": "i", "reason": "r"}])),
        Turn::of([amnesia]).finish(),
    ]);
    gateway.remote(&input("t", "hi")).await;
    gateway.answer(json!({"thread_id": "t", "response": "blue"})).await;
    assert_eq!(each(&gateway.stored("messages").await, "id"), ["thought", "plan", "new"]);
    assert_eq!(gateway.replaced().await, ["hi", "Which?", "blue"]);
}

#[tokio::test]
async fn a_call_that_is_stopped_in_its_arguments_reaches_no_client_and_no_agent() {
    let (gateway, agent) = start_relay("").await;
    let mut half = calls_tool("c", "pay");
    (half[0]["parentMessageId"], half[1]["delta"]) = (json!("a"), json!(r#"{"to": "A"#));
    half[2] = json!({"type": "TEXT_MESSAGE_CHUNK", "messageId": "a", "delta": "Paying"});
    agent.script([Turn::of(half).hold()]);
    let live = gateway.open_remote(&input("t", "hi")).await.until_text().await;
    gateway.post("/api/agent/remote/stop/t", &json!({})).await.ok();
    let stopped = live.finish().await;
    let kept = [said("m-hi", "user", "hi"), said("a", "assistant", "Paying")];
    assert_eq!((stopped.end(), stopped.snapshot()), ("cancelled", &kept[..]));
    assert_eq!(gateway.stored("messages").await, json!(kept));

    // A client that left before the end still holds it.
    let cut = gateway.stored("replaced").await[0].take();
    assert_eq!(cut["toolCalls"][0]["function"]["arguments"], r#"{"to": "A"#);
    gateway.remote(&turn(&[kept[0].clone(), cut, said("u", "user", "go on")])).await;
    assert!(!agent.calls()[1].body.to_string().contains("toolCalls"));
    assert!(!gateway.stored("messages").await.to_string().contains("toolCalls"));
}

#[tokio::test]
async fn a_finished_call_is_kept_when_a_later_one_with_its_id_is_cut() {
    let (gateway, agent) = start_relay("").await;
    let result =
        json!({"type": "TOOL_CALL_RESULT", "messageId": "r", "toolCallId": "c", "content": "paid"});
    let mut half = calls_tool("c", "refund");
    (half[1]["delta"], half[2]) = (json!("{"), json!({"type": "RUN_ERROR", "message": "No"}));
    agent.script([Turn::of(calls_tool("c", "pay")).and([result]).finish(), Turn::of(half)]);
    gateway.remote(&input("t", "pay")).await;
    let before = gateway.stored("messages").await;
    gateway.remote(&turn(&[])).await;
    assert_eq!(gateway.stored("messages").await, before);
}

#[tokio::test]
async fn messages_that_an_agent_adds_to_its_input_reach_the_client_and_spoil_no_result() {
    let (gateway, agent) = start_relay("").await;
    let result = |call| json!({"id": "r", "role": "tool", "toolCallId": call, "content": call});
    let added = said("added", "user", json!([{"type": "text", "text": "and this"}]));
    agent.script([
        Turn::of([json!({"type": "RUN_STARTED", "input": {"messages": [added]}})]).finish()
    ]);
    let stream = gateway.remote(&turn(&[result("one"), result("two")])).await;
    assert_eq!(each(&json!(stream.snapshot()), "id"), ["r-one", "r-two", "added"]);
    assert_eq!(gateway.history("t").await, ["one", "two"]);
}

#[tokio::test]
async fn an_old_clients_photo_reaches_every_client_in_the_form_that_it_knows() {
    let (gateway, _) = start_relay("").await;
    let photo = noise(1, 2000);
    let binary =
        said("u", "user", json!([{"type": "binary", "mimeType": "image/png", "data": photo}]));
    gateway.remote(&json!({"threadId": "t", "messages": [binary]})).await;

    let old =
        gateway.open("/api/agent/remote/connect", &json!({"threadId": "t"})).await.finish().await;
    assert_eq!(old.snapshot()[0], binary);
    let new = gateway.connect("remote", "t").await.finish().await;
    let source = json!({"type": "data", "mimeType": "image/png", "value": photo});
    assert_eq!(new.snapshot()[0]["content"], json!([{"type": "image", "source": source}]));
    gateway.remote(&turn(&[new.snapshot(), &[said("u2", "user", "and?")]].concat())).await;
    assert_eq!(gateway.stored("replaced").await, json!([]));
}
