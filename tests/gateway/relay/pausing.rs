//! A remote agent's interrupts, and crashes around them.

use futures_util::future::join_all;

use crate::support::{agent::*, stores::on_every_store, *};

on_every_store!("runs.lease_seconds = 2";
    a_pause_outlives_its_replica_and_twenty_answers_cause_one_continuation,
    a_run_cut_off_by_a_crash_fails_and_is_not_sent_again,
);

fn asks(id: &str) -> Turn {
    Turn::of(says(&unique(), "Which?"))
        .pause(json!([{"id": id, "reason": "input_required", "message": "Which?"}]))
}

async fn parked(gateway: &Gateway, agent: &MockAgent) -> Stream {
    agent.script([asks("i/1")]);
    gateway.remote(&input("t", "hi")).await
}

async fn a_pause_outlives_its_replica_and_twenty_answers_cause_one_continuation(setup: Setup) {
    let agent = MockAgent::start().await;
    let setup = agent.behind(setup, "");
    let first = setup.start().await;
    let parked = parked(&first, &agent).await;
    first.kill().await;

    let (one, other) = tokio::join!(setup.start(), setup.start());
    let pending = one.pending().await;
    assert_eq!(
        [&pending[0]["interruptId"], &pending[0]["agent"], &pending[0]["threadId"]],
        ["i/1", "remote", "t"]
    );
    assert_eq!(other.connect("remote", "t").await.finish().await.interrupt_id(), "i/1");

    let answer = async |gateway: &Gateway| gateway.remote(&resume(&parked, json!("Blue"))).await;
    let streams = join_all([&one, &other].repeat(10).into_iter().map(answer)).await;
    assert!(streams.iter().all(|stream| stream.text() == "done" && stream.end() == "success"));
    let calls = agent.calls();
    assert_eq!((calls.len(), &calls[1].body["threadId"]), (2, &calls[0].body["threadId"]));
    assert_eq!(
        calls[1].body["resume"],
        json!([{"interruptId": "i/1", "status": "resolved", "payload": "Blue"}])
    );
    assert!(one.pending().await.is_empty());
    assert_eq!(other.connect("remote", "t").await.finish().await.end(), "success");
    assert_eq!(one.history("t").await, ["hi", "Which?", "Blue", "done"]);
}

async fn a_run_cut_off_by_a_crash_fails_and_is_not_sent_again(setup: Setup) {
    let agent = MockAgent::start().await;
    let setup = agent.behind(setup, "");
    let (one, other) = tokio::join!(setup.start(), setup.start());
    agent.script([Turn::of(says("m", "Half way")[..2].to_vec()).hold()]);
    let body = input("t", "hi");
    let run = one.open_remote(&body).await.stream.run;
    let follower = other.rejoin(&run).await.until_text().await;
    one.kill().await;

    assert_eq!(follower.finish().await.end(), "run_interrupted");
    let again = other.remote(&body).await;
    assert_eq!((&*again.text(), again.end(), agent.calls().len()), ("Half ", "run_interrupted", 1));
    assert_eq!(other.remote(&input("t", "again")).await.end(), "success");
}

#[tokio::test]
async fn respond_answers_with_the_history_state_and_tools_of_the_pause() {
    let (gateway, agent) = start_relay("").await;
    let mut body = input("t", "hi");
    (body["tools"], body["state"]) = (json!([{"name": "f"}]), json!({"n": 1}));
    agent.script([asks("i")]);
    gateway.remote(&body).await;

    let answer = json!({"thread_id": "t", "response": {"approved": true}});
    let first = gateway.open(RESPOND, &answer).await.finish().await;
    let sent = agent.calls().remove(1).body;
    assert_eq!(
        [&sent["tools"], &sent["state"], &sent["resume"][0]["payload"]],
        [&body["tools"], &body["state"], &answer["response"]]
    );
    assert_eq!(contents(sent["messages"].as_array().unwrap()), ["hi", "Which?"]);

    assert_eq!(gateway.open(RESPOND, &answer).await.finish().await, first);
    gateway
        .post(RESPOND, &json!({"interrupt_id": "i", "response": "no"}))
        .await
        .refused(409, "already_answered");
    gateway
        .post(RESPOND, &json!({"interrupt_id": "j", "response": "no"}))
        .await
        .refused(404, "not_found");
    assert_eq!(agent.calls().len(), 2);
}

#[tokio::test]
async fn typed_text_becomes_a_message_for_an_agent_that_wants_a_list() {
    let (gateway, agent) = start_relay("").await;
    let schema = json!({"type": "array", "items": {"type": "object"}});
    agent.script([
        Turn::of([]).pause(json!([{"id": "i", "reason": "r", "responseSchema": schema}]))
    ]);
    gateway.remote(&input("t", "hi")).await;
    gateway.open(RESPOND, &json!({"thread_id": "t", "response": "Blue"})).await.finish().await;
    assert_eq!(
        agent.calls()[1].body["resume"][0]["payload"],
        json!([{"role": "user", "content": "Blue"}])
    );
    assert_eq!(gateway.history("t").await, ["hi", "Blue", "done"]);
}

#[tokio::test]
async fn a_stale_resume_never_reaches_the_agent_and_never_traps_the_client() {
    let (gateway, agent) = start_relay("").await;
    let parked = parked(&gateway, &agent).await;
    gateway.remote(&resume(&parked, json!("Blue"))).await;

    let different = gateway.remote(&resume(&parked, json!("Red"))).await;
    assert!(different.text().contains("Blue") && different.end() == "success");
    let mut unknown = resume(&parked, json!("Red"));
    unknown["resume"][0]["interruptId"] = json!("other");
    assert_eq!(gateway.remote(&unknown).await.end(), "success");
    assert_eq!((agent.calls().len(), gateway.history("t").await.len()), (2, 4));
}

#[tokio::test]
async fn a_resume_with_the_full_transcript_adds_each_message_once() {
    let (gateway, agent) = start_relay("").await;
    let mut answer = resume(&parked(&gateway, &agent).await, json!("Blue"));
    let mut messages =
        gateway.thread("remote", "t").await.ok()["messages"].as_array().unwrap().clone();
    messages.push(json!({"id": "shown", "role": "user", "content": "Blue"}));
    answer["messages"] = json!(messages);
    gateway.remote(&answer).await;
    assert_eq!(gateway.history("t").await, ["hi", "Which?", "Blue", "done"]);
}

#[tokio::test]
async fn an_answer_sent_as_a_tool_message_and_as_a_resume_entry_is_sent_once() {
    let (gateway, agent) = start_relay("").await;
    let result = json!({"type": "TOOL_CALL_RESULT", "messageId": "theirs", "toolCallId": "c", "content": "yes"});
    agent.script([
        Turn::of(calls_tool("c", "pay"))
            .pause(json!([{"id": "i", "reason": "tool_call", "toolCallId": "c"}])),
        Turn::of([result]).finish(),
    ]);
    let mut answer = resume(&gateway.remote(&input("t", "hi")).await, json!("yes"));
    answer["messages"] =
        json!([{"id": "ours", "role": "tool", "toolCallId": "c", "content": "yes"}]);
    gateway.remote(&answer).await;
    assert_eq!(agent.resumes(), ["i=yes"]);
    // Its client holds both its own result and the agent's.
    assert_eq!(gateway.history("t").await, ["hi", "yes", "yes"]);
    assert!(gateway.pending().await.is_empty());
}

#[tokio::test]
async fn an_approval_sent_twice_as_a_tool_result_is_carried_out_once() {
    let (gateway, agent) = start_relay("").await;
    agent.script([Turn::of(calls_tool("c", "pay"))
        .pause(json!([{"id": "i", "reason": "tool_call", "toolCallId": "c"}]))]);
    gateway.remote(&input("t", "hi")).await;
    for _ in 0..2 {
        let result = json!({"id": "ours", "role": "tool", "toolCallId": "c", "content": "yes"});
        assert_eq!(
            gateway
                .remote(&json!({"threadId": "t", "runId": unique(), "messages": [result]}))
                .await
                .text(),
            "done"
        );
    }
    assert_eq!(agent.calls().len(), 2);
}

#[tokio::test]
async fn a_retried_respond_does_not_answer_the_next_question_too() {
    let (gateway, agent) = start_relay("").await;
    parked(&gateway, &agent).await;
    agent.script([asks("next")]);
    for _ in 0..2 {
        let stream = gateway
            .open(RESPOND, &json!({"thread_id": "t", "response": "yes"}))
            .await
            .finish()
            .await;
        assert_eq!((stream.interrupt_id(), agent.calls().len()), ("next", 2));
    }
    let named = json!({"thread_id": "t", "interrupt_id": "next", "response": "yes"});
    assert_eq!(gateway.open(RESPOND, &named).await.finish().await.end(), "success");
}

#[tokio::test]
async fn an_expired_interrupt_can_be_cancelled_but_not_resolved() {
    let (gateway, agent) = start_relay("").await;
    let interrupt = json!({"id": "i", "reason": "r", "expiresAt": "2020-01-01T01:00:00+01:00"});
    agent.script([Turn::of([]).pause(json!([interrupt]))]);
    let mut answer = resume(&gateway.remote(&input("t", "hi")).await, json!("yes"));
    assert!(gateway.pending().await.is_empty());
    gateway
        .post(RESPOND, &json!({"thread_id": "t", "response": "yes"}))
        .await
        .refused(410, "expired");
    assert!(gateway.remote(&answer).await.text().contains("expired"));
    assert_eq!(agent.calls().len(), 1);

    answer["resume"] = json!([{"interruptId": "i", "status": "cancelled"}]);
    assert_eq!((gateway.remote(&answer).await.end(), agent.calls().len()), ("success", 2));
}

#[tokio::test]
async fn if_the_agent_forgot_the_pause_the_answer_is_kept_and_the_thread_goes_on() {
    let (gateway, agent) = start_relay("").await;
    let parked = parked(&gateway, &agent).await;
    let fails = |_| Turn::of([json!({"type": "RUN_ERROR", "message": "No such request."})]);
    agent.script([0; 4].map(fails));
    let as_messages = json!([{"role": "user", "contents": [{"type": "text", "text": "Red"}]}]);
    for payload in [json!("Blue"), json!("Blue"), as_messages] {
        let failed = gateway.remote(&resume(&parked, payload)).await;
        assert!(failed.mentions("No such request. (") && failed.mentions("cancel the question"));
    }
    assert_eq!(gateway.pending().await.len(), 1);

    // The client still holds the interrupt, so it must cover it to say anything more.
    for (text, end) in [("Never mind", "upstream_error"), ("Start again", "success")] {
        let mut next = input("t", text);
        next["resume"] = json!([{"interruptId": "i/1", "status": "cancelled"}]);
        assert_eq!(gateway.remote(&next).await.end(), end);
    }
    assert_eq!(agent.calls()[5].body["resume"], Value::Null);
    assert_eq!(
        gateway.history("t").await,
        ["hi", "Which?", "Blue", "Red", "Never mind", "Start again", "done"]
    );
}

#[tokio::test]
async fn a_new_message_beside_a_repeated_answer_is_sent_on_without_it() {
    let (gateway, agent) = start_relay("").await;
    let mut answer = resume(&parked(&gateway, &agent).await, json!("Blue"));
    gateway.remote(&answer).await;
    for text in ["Blue", "And then?"] {
        answer["messages"] = input("t", text)["messages"].clone();
        gateway.remote(&answer).await;
    }
    assert_eq!((agent.calls().len(), &agent.calls()[2].body["resume"]), (3, &Value::Null));
    assert_eq!(gateway.history("t").await, ["hi", "Which?", "Blue", "done", "And then?", "done"]);
}

#[tokio::test]
async fn threads_and_open_interrupts_move_with_an_export() {
    let (gateway, agent) = start_relay("").await;
    let parked = parked(&gateway, &agent).await;
    let setup = gateway.terminate().await;
    setup.succeed(&["export", "backup.jsonl"]).await;
    let setup = setup.env("AGUI_STORE", "sqlite:other.db");
    setup.succeed(&["import", "backup.jsonl"]).await;

    let gateway = setup.start().await;
    gateway.remote(&resume(&parked, json!("Blue"))).await;
    assert_eq!(gateway.history("t").await, ["hi", "Which?", "Blue", "done"]);
    assert_eq!(agent.calls()[0].body["threadId"], agent.calls()[1].body["threadId"]);
}

#[tokio::test]
async fn an_agent_that_has_forgotten_its_pause_neither_succeeds_nor_wipes_the_thread() {
    let (gateway, agent) = start_relay("").await;
    let ends_on = |role| {
        let messages = json!([{"id": unique(), "role": role, "content": "Hello"}]);
        Turn::of([json!({"type": "MESSAGES_SNAPSHOT", "messages": messages})]).finish()
    };
    let asked = parked(&gateway, &agent).await;
    agent.script([ends_on("assistant")]);
    assert_eq!(gateway.remote(&resume(&asked, json!("Blue"))).await.end(), "upstream_forgot");
    assert_eq!(gateway.history("t").await, ["hi", "Which?", "Blue"]);
    assert!(gateway.pending().await.is_empty());

    // A summary stands in a user's message.
    let asked = parked(&gateway, &agent).await;
    agent.script([ends_on("user")]);
    assert_eq!(gateway.remote(&resume(&asked, json!("Red"))).await.end(), "success");
}
