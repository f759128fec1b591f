//! The calls of an agent's `ask_tools`, answered by their results.

use super::*;

fn calls(ids: &[&str]) -> Turn {
    Turn::of(ids.iter().flat_map(|id| calls_tool(id, "ask"))).finish()
}

/// Also returns the messages that its client then holds.
async fn asked(turns: impl IntoIterator<Item = Turn>) -> (Gateway, MockAgent, Vec<Value>) {
    let (gateway, agent) = start_relay("ask_tools = ['ask']").await;
    agent.script(turns);
    assert_eq!(gateway.remote(&input("t", "hi")).await.end(), "success");
    let held = reload(&gateway).await;
    (gateway, agent, held)
}

async fn reload(gateway: &Gateway) -> Vec<Value> {
    let stream = gateway.connect("remote", "t").await.finish().await;
    assert_eq!(stream.end(), "success");
    stream.snapshot().to_vec()
}

fn result(call: &str, content: &str) -> Value {
    json!({"id": unique(), "role": "tool", "toolCallId": call, "content": content})
}

fn sending(held: &[Value], more: &[Value]) -> Value {
    json!({"threadId": "t", "runId": unique(), "protocolVersion": "1.0", "messages": ([held, more].concat())})
}

fn thanks() -> Value {
    json!({"id": "u", "role": "user", "content": "Thanks"})
}

#[tokio::test]
async fn only_a_listed_tool_that_has_no_result_asks() {
    let done =
        json!({"type": "TOOL_CALL_RESULT", "messageId": "r", "toolCallId": "b", "content": "ok"});
    let mut open = calls_tool("c", "ask");
    open[1]["delta"] = json!(r#"{"question": "Which colour?"}"#);
    let turn =
        Turn::of([calls_tool("a", "draw"), calls_tool("b", "ask"), vec![done], open].concat());
    let (gateway, ..) = asked([turn.finish()]).await;
    let pending = gateway.pending().await;
    assert_eq!(sessions::each(&json!(pending), "questionText"), ["Which colour?"]);
    assert_eq!(pending[0]["interrupt"]["toolCallId"], "c");
}

#[tokio::test]
async fn every_way_of_answering_reaches_the_agent_as_one_result() {
    for way in ["respond", "resume", "resume alone", "result"] {
        let (gateway, agent, held) = asked([calls(&["c"])]).await;
        let gateway = gateway.restart().await;
        for _ in 0..2 {
            let mut body = sending(if way == "resume alone" { &[] } else { &held }, &[]);
            body["resume"] = json!([{"interruptId": "c", "payload": {"ok": true}}]);
            match way {
                "respond" => {
                    gateway.answer(json!({"thread_id": "t", "response": {"ok": true}})).await
                }
                "result" => gateway.remote(&sending(&held, &[result("c", r#"{"ok":true}"#)])).await,
                _ => gateway.remote(&body).await,
            };
        }
        let sent = agent.last_messages();
        assert_eq!((agent.calls().len(), agent.resumes().len()), (2, 0), "{way}");
        assert_eq!(
            (&sent[..2], &sent[2]["toolCallId"], sent.len()),
            (&held[..], &json!("c"), 3),
            "{way}"
        );
        assert_eq!(gateway.history("t").await, ["hi", r#"{"ok":true}"#, "done"], "{way}");
        assert_eq!(gateway.statuses("").await, ["answered"]);
    }
}

#[tokio::test]
async fn a_window_that_missed_the_answer_cannot_give_another() {
    let (gateway, agent, held) = asked([calls(&["c"])]).await;
    gateway.answer(on_thread("no")).await;
    let late = gateway.remote(&sending(&held, &[result("c", "yes")])).await;
    assert!(late.text().contains("already answered"));
    assert_eq!(contents(late.snapshot()), ["hi", "no", "done"]);
    assert_eq!(agent.calls().len(), 2);
}

#[tokio::test]
async fn a_window_that_missed_the_answer_catches_up_when_it_next_speaks() {
    for more in [vec![result("c", "yes"), thanks()], vec![thanks()]] {
        let (gateway, agent, held) = asked([calls(&["c"])]).await;
        gateway.answer(on_thread("no")).await;
        let stream = gateway.remote(&sending(&held, &more)).await;
        assert_eq!(contents(&agent.last_messages()), ["hi", "no", "done", "Thanks"]);
        assert_eq!(stream.snapshot(), agent.last_messages());
    }
}

#[tokio::test]
async fn beside_the_result_of_a_tool_that_does_not_ask_an_answer_is_still_sent_once() {
    let turn = Turn::of([calls_tool("d", "draw"), calls_tool("c", "ask")].concat()).finish();
    let (gateway, agent, held) = asked([turn]).await;
    let first = [result("d", "drawn"), result("c", "yes")];
    let other_window = [result("d", "drawn"), result("c", "no")];
    for results in [&first, &first, &other_window] {
        gateway.remote(&sending(&held, results)).await;
    }
    assert_eq!(agent.calls().len(), 2);
    assert_eq!(gateway.history("t").await, ["hi", "drawn", "yes", "done"]);
}

#[tokio::test]
async fn a_cancel_that_failed_makes_way_for_the_answer() {
    let (gateway, agent, _) = asked([calls(&["c"]), fails(), fails()]).await;
    gateway.answer(json!({"thread_id": "t", "status": "cancelled"})).await;
    gateway.remote(&input("t", "Hm")).await;
    gateway.answer(on_thread("yes")).await;
    assert_eq!(contents(&agent.last_messages()), ["hi", "yes", "Hm"]);
}

#[tokio::test]
async fn a_result_that_comes_with_the_next_message_is_the_answer() {
    let (gateway, agent, held) = asked([calls(&["c"])]).await;
    gateway.remote(&sending(&held, &[result("c", "yes"), thanks()])).await;
    assert_eq!(contents(&agent.last_messages()), ["hi", "yes", "Thanks"]);
    gateway.post(RESPOND, &on_thread("no")).await.refused(409, "already_answered");
}

#[tokio::test]
async fn several_are_sent_together_and_a_held_answer_stands() {
    let (gateway, agent, held) = asked([calls(&["a", "b"])]).await;
    assert_eq!(gateway.answer(to_interrupt("a", "no")).await.interrupt_id(), "b");
    let both = gateway.remote(&sending(&held, &[result("a", "yes"), result("b", "yes")])).await;
    assert!(both.text().contains("already answered") && agent.calls().len() == 1);

    gateway.remote(&sending(&reload(&gateway).await, &[result("b", "yes")])).await;
    assert_eq!(contents(&agent.last_messages()), ["hi", "no", "yes"]);
}

#[tokio::test]
async fn after_a_failure_the_call_is_open_again_and_gets_one_result() {
    let cut = Turn::of(says("m", "Paying"));
    let (gateway, agent, held) = asked([calls(&["c"]), fails(), cut]).await;
    assert_eq!(gateway.remote(&sending(&held, &[result("c", "first")])).await.end(), "theirs");
    assert_eq!(reload(&gateway).await, held);

    assert_eq!(gateway.answer(on_thread("second")).await.end(), "upstream_closed");
    gateway.answer(json!({"thread_id": "t", "status": "cancelled"})).await;
    assert_eq!(contents(&agent.last_messages()), ["hi", r#"{"status":"cancelled"}"#, "Paying"]);
    let replaced = gateway.thread("remote", "t").await.ok()["replaced"].take();
    assert_eq!(contents(replaced.as_array().unwrap()), ["first", "second"]);
}

#[tokio::test]
async fn an_agent_may_use_one_id_for_every_call() {
    let (gateway, agent, _) = asked([calls(&["c"]), calls(&["c"])]).await;
    for _ in 0..2 {
        assert_eq!(gateway.answer(on_thread("yes")).await.end(), "interrupt");
    }
    gateway.answer(json!({"question_id": gateway.question_id().await, "response": "no"})).await;
    assert_eq!(
        (agent.calls().len(), contents(&agent.last_messages())),
        (3, ["hi", "yes", "no"].map(String::from).into())
    );
}

#[tokio::test]
async fn a_chat_leaves_it_open_until_the_agent_gives_the_result_itself() {
    let own = json!({"type": "TOOL_CALL_RESULT", "messageId": "r", "toolCallId": "c", "content": "skipped"});
    let (gateway, ..) =
        asked([calls(&["c"]), Turn::of([]).finish(), Turn::of([own]).finish()]).await;
    assert_eq!(gateway.remote(&input("t", "Hm")).await.end(), "success");
    assert_eq!(gateway.statuses("").await, ["open"]);
    gateway.remote(&input("t", "Skip it")).await;
    assert_eq!(gateway.statuses("").await, ["superseded"]);
}

async fn asked_by_adk() -> (Gateway, MockAgent) {
    let (gateway, agent) = start_relay("ask_tools = ['adk_request_confirmation']").await;
    agent.script([Turn::of(calls_tool("c", "adk_request_confirmation")).finish()]);
    gateway.remote(&input("t", "hi")).await;
    (gateway, agent)
}

#[tokio::test]
async fn adk_is_sent_only_a_yes_or_a_no() {
    let (gateway, agent) = asked_by_adk().await;
    gateway.post(RESPOND, &on_thread("Why?")).await.refused(422, "invalid_request");
    let mut body = sending(&[], &[]);
    body["resume"] = json!([{"interruptId": "c", "payload": {"confirmed": "maybe"}}]);
    assert!(gateway.remote(&body).await.text().contains("a yes or a no"));
    assert_eq!(gateway.statuses("").await, ["open"]);

    gateway.answer(json!({"thread_id": "t", "response": {"confirmed": true, "by": "ana"}})).await;
    assert_eq!(agent.calls().len(), 2);
    assert_eq!(contents(&agent.last_messages()), ["hi", r#"{"confirmed":true}"#]);
}

#[tokio::test]
async fn a_chat_closes_what_adk_then_forgets() {
    let (gateway, _) = asked_by_adk().await;
    gateway.remote(&input("t", "Hm")).await;
    gateway.post(RESPOND, &on_thread("yes")).await.refused(409, "already_answered");
}
