//! An answer that comes again.

use futures_util::future::join_all;

use super::*;
use crate::support::sessions::asks_which;

#[tokio::test]
async fn one_yes_sent_three_times_pays_once_though_the_id_is_used_again() {
    let id_alone = json!({"interrupt_id": "approve", "response": "yes"});
    for yes in [on_thread("yes"), to_interrupt("approve", "yes"), id_alone] {
        let (gateway, agent, _) = after_first_of([0; 3].map(|_| asks(&["approve"]))).await;
        let asked = gateway.question_id().await;
        let first = gateway.answer(yes.clone()).await;
        for _ in 0..2 {
            assert_eq!(gateway.answer(yes.clone()).await, first);
        }
        assert_eq!(gateway.answer(json!({"question_id": asked, "response": "yes"})).await, first);
        assert_eq!(agent.resumes(), ["approve=yes"]);

        let next = gateway.question_id().await;
        gateway.answer(json!({"question_id": next, "thread_id": "other", "response": "yes"})).await;
        gateway.with("idempotency-key", "new").answer(to_interrupt("approve", "yes")).await;
        assert_eq!(agent.resumes().len(), 3);
    }
}

#[tokio::test]
async fn a_resume_whose_transcript_ends_before_the_next_asking_does_not_answer_it() {
    let (gateway, agent, _) = after_first_of([0; 2].map(|_| asks(&["approve"]))).await;
    let transcript = async || gateway.thread("remote", "t").await.ok()["messages"].clone();
    let approve = async |messages: &Value| {
        let resume = json!([{"interruptId": "approve", "payload": true}]);
        gateway.remote(&json!({"threadId": "t", "runId": unique(), "messages": messages, "resume": resume})).await
    };
    let before = transcript().await;
    assert_eq!(approve(&before).await.run, approve(&before).await.run);
    assert_eq!(agent.resumes().len(), 1);
    assert_eq!((approve(&transcript().await).await.end(), agent.resumes().len()), ("success", 2));
}

#[tokio::test]
async fn a_tool_result_sent_again_does_not_answer_the_next_call_with_its_id() {
    let calls = |message| {
        let mut events = calls_tool("call_1", "pay");
        events[0]["parentMessageId"] = json!(message);
        Turn::of(events).pause(json!([{"id": "i", "reason": "tool_call", "toolCallId": "call_1"}]))
    };
    let (gateway, agent, _) = after_first_of([calls("first"), calls("second")]).await;
    for (message, calls) in [("one", 2), ("one", 2), ("two", 3)] {
        let result =
            json!({"id": message, "role": "tool", "toolCallId": "call_1", "content": "yes"});
        gateway.remote(&json!({"threadId": "t", "runId": unique(), "messages": [result]})).await;
        assert_eq!(agent.calls().len(), calls);
    }
}

#[tokio::test]
async fn an_interrupt_id_that_fits_two_threads_is_refused() {
    let (gateway, agent, _) = after_first_of([0; 2].map(|_| asks(&["call_1"]))).await;
    gateway.remote(&input("newer", "hi")).await;
    let id_alone = json!({"interrupt_id": "call_1", "response": "yes"});
    assert!(
        gateway
            .post(RESPOND, &id_alone)
            .await
            .refused(409, "ambiguous_question")
            .contains("question_id")
    );
    assert!(agent.resumes().is_empty());

    gateway
        .answer(json!({"thread_id": "newer", "interrupt_id": "call_1", "response": "yes"}))
        .await;
    gateway.answer(id_alone.clone()).await;
    assert_eq!(gateway.statuses("").await, ["answered"; 2]);

    // Its retry must not approve a third thread's.
    agent.script([asks(&["call_1"])]);
    gateway.remote(&input("newest", "hi")).await;
    gateway.post(RESPOND, &id_alone).await.refused(409, "ambiguous_question");
    assert_eq!(agent.resumes().len(), 2);
}

#[tokio::test]
async fn ten_identical_resumes_whose_message_has_no_id_are_one_run() {
    let (gateway, agent, _) = after_first_of([asks(&["i"]), Turn::of([]).hold().finish()]).await;
    let body = json!({
        "threadId": "t",
        "messages": [{"role": "user", "content": "Go ahead"}],
        "resume": [{"interruptId": "i", "payload": {"approved": true}}],
    });
    let streams = join_all((0..10).map(|_| gateway.open_remote(&body))).await;
    eventually("the call", async || (agent.calls().len() == 2).then_some(())).await;
    agent.until_streaming(1).await;
    agent.release();
    let streams = join_all(streams.into_iter().map(Live::finish)).await;
    let late = gateway.remote(&body).await;
    assert!(streams.iter().all(|stream| stream.run == late.run));
    assert_eq!(agent.calls().len(), 2);
}

#[tokio::test]
async fn a_retry_answers_neither_a_brainstorms_next_question_nor_a_later_capture() {
    let (gateway, model) = start("").await;
    model.script_talk([asks_which(), asks_which()]);
    gateway.open("/api/agent/brainstorm/run", &input("t", "Seeds")).await.finish().await;
    assert_eq!(gateway.answer(on_thread("1")).await, gateway.answer(on_thread("1")).await);
    assert_eq!(gateway.statuses("agent=brainstorm").await, ["open", "answered"]);

    let ideas = json!({"thread_id": "notes", "response": "Ideas"});
    gateway.run(&input("notes", "unsure one")).await;
    let filed = gateway.answer(ideas.clone()).await;
    gateway.run(&input("notes", "unsure two")).await;
    assert_eq!(gateway.answer(ideas.clone()).await, filed);
    assert_eq!(gateway.statuses("agent=capture").await, ["open", "answered"]);
    gateway.with("idempotency-key", "new").answer(ideas).await;
    assert_eq!(gateway.statuses("agent=capture").await, ["answered"; 2]);
}

#[tokio::test]
async fn a_client_whose_answer_comes_too_late_is_brought_up_to_date() {
    let (gateway, _, parked) = after_first_of([asks(&["i"])]).await;
    let mut late = resume(&parked, json!("no"));
    late["messages"] = gateway.thread("remote", "t").await.ok()["messages"].clone();
    gateway.answer(on_thread("yes")).await;
    assert_eq!(contents(gateway.remote(&late).await.snapshot()), ["hi", "Pay?", "yes", "done"]);
}

#[tokio::test]
async fn a_retry_for_a_capture_does_not_answer_another_agent_on_a_thread_of_the_same_name() {
    let agent = MockAgent::start().await;
    let gateway =
        agent.behind(Setup::new("").with_model(&MockModel::start().await), "").start().await;
    agent.script([asks(&["pay"])]);
    gateway.remote(&input("t", "hi")).await;
    let parked = gateway.run(&input("t", "unsure")).await;
    gateway.post(RESPOND, &on_thread("Admin")).await.refused(409, "ambiguous_question");
    let filed = gateway.respond(parked.item_id(), "Admin").await;
    assert_eq!((gateway.answer(on_thread("Admin")).await, agent.calls().len()), (filed, 1));
}
