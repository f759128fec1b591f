//! Several interrupts at once.

use futures_util::future::join_all;

use super::*;
use crate::support::stores::on_every_store;

on_every_store!("";
    answers_at_the_same_moment_on_two_replicas_go_in_one_resume,
    the_largest_pause_can_fail_and_be_replaced,
);

async fn answers_at_the_same_moment_on_two_replicas_go_in_one_resume(setup: Setup) {
    let agent = MockAgent::start().await;
    let setup = agent.behind(setup, "");
    let (one, other) = tokio::join!(setup.start(), setup.start());
    agent.script([asks(&["a", "b", "c", "d"])]);
    one.remote(&input("t", "hi")).await;
    let answers = ["a", "b", "c", "d"].repeat(2).into_iter().zip([&one, &other, &one].repeat(3));
    join_all(answers.map(|(id, gateway)| gateway.answer(to_interrupt(id, "yes")))).await;
    assert_eq!(agent.resumes(), ["a=yes, b=yes, c=yes, d=yes"]);
}

async fn the_largest_pause_can_fail_and_be_replaced(setup: Setup) {
    let agent = MockAgent::start().await;
    let gateway = agent.behind(setup, "").start().await;
    let ids: Vec<_> = (0..50).map(|number| number.to_string()).collect();
    let ids: Vec<_> = ids.iter().map(String::as_str).collect();
    agent.script([asks(&ids), fails(), asks(&ids)]);
    let mut all = resume(&gateway.remote(&input("t", "hi")).await, Value::Null);
    all["resume"] = ids.iter().map(|id| json!({"interruptId": id, "payload": "yes"})).collect();
    assert_eq!(gateway.remote(&all).await.end(), "theirs");
    assert_eq!(gateway.remote(&input("t", "Again")).await.end(), "interrupt");
    assert_eq!(
        gateway.statuses("limit=100").await,
        [["open"; 50], ["superseded"; 50], ["answered"; 50]].concat()
    );
}

#[tokio::test]
async fn each_answer_is_held_and_its_run_ends_on_the_others() {
    let (gateway, agent, parked) = after_first_of([asks(&["a", "b", "c"])]).await;
    gateway.post(RESPOND, &on_thread("yes")).await.refused(409, "ambiguous_question");
    let held = gateway.remote(&resume(&parked, json!("Red"))).await;
    assert_eq!(sessions::each(&held.last()["outcome"]["interrupts"], "id"), ["b", "c"]);
    let gateway = gateway.restart().await;

    let cancel = json!({"thread_id": "t", "interrupt_id": "c", "status": "cancelled"});
    assert_eq!(gateway.answer(cancel).await.interrupt_id(), "b");
    assert_eq!(gateway.answer(to_interrupt("a", "Red")).await.run, held.run);
    gateway.post(RESPOND, &to_interrupt("a", "Green")).await.refused(409, "already_answered");
    assert_eq!(
        (gateway.statuses("").await, agent.calls().len()),
        (["held", "open", "held"].map(Value::from).into(), 1)
    );

    let sent = gateway.answer(on_thread("Blue")).await;
    assert_eq!(gateway.answer(to_interrupt("a", "Red")).await, sent);
    assert_eq!(agent.resumes(), ["a=Red, b=Blue, c cancelled"]);
    assert_eq!(gateway.statuses("").await, ["cancelled", "answered", "answered"]);
    assert_eq!(gateway.history("t").await, ["hi", "Pay?", "Red", "Blue", "done"]);
}

#[tokio::test]
async fn a_question_that_has_expired_is_cancelled_beside_the_last_answer() {
    let expired = json!({"id": "a", "reason": "r", "expiresAt": "2020-01-01T00:00:00Z"});
    let pause = Turn::of([]).pause(json!([expired, {"id": "b", "reason": "r"}]));
    let (gateway, agent, _) = after_first_of([pause]).await;
    gateway.answer(to_interrupt("b", "yes")).await;
    assert_eq!(agent.resumes(), ["a cancelled, b=yes"]);
    assert_eq!(gateway.questions("status=expired").await[0]["answer"]["via"], "deadline");
}

#[tokio::test]
async fn with_partial_resume_each_goes_as_it_comes() {
    let (gateway, agent) = start_relay("partial_resume = true").await;
    agent.script([asks(&["a", "b", "c"]), Turn::of([]).finish(), asks(&["c"])]);
    gateway.remote(&input("t", "hi")).await;
    let last = gateway.question_id().await;
    assert_eq!(gateway.answer(to_interrupt("a", "yes")).await.interrupt_id(), "b");
    assert_eq!(gateway.answer(to_interrupt("b", "yes")).await.interrupt_id(), "c");
    assert_eq!(
        gateway.answer(json!({"question_id": last, "response": "yes"})).await.end(),
        "success"
    );
    assert_eq!(agent.resumes(), ["a=yes", "b=yes", "c=yes"]);
}

#[tokio::test]
async fn when_they_fail_the_answers_are_asked_for_again_and_a_cancel_is_not() {
    let (gateway, agent, _) = after_first_of([asks(&["a", "b"]), fails()]).await;
    gateway.answer(json!({"thread_id": "t", "interrupt_id": "a", "status": "cancelled"})).await;
    gateway.answer(to_interrupt("b", "7")).await;
    assert_eq!(gateway.statuses("").await, ["open", "answered", "held"]);
    gateway.answer(to_interrupt("b", "yes")).await;
    assert_eq!(agent.resumes(), ["a cancelled, b=7", "a cancelled, b=yes"]);
}

#[tokio::test]
async fn a_new_message_beside_a_held_answer_is_sent_on() {
    let (gateway, agent, parked) = after_first_of([asks(&["a", "b"])]).await;
    let mut request = resume(&parked, json!("yes"));
    request["messages"] = input("t", "What is the other for?")["messages"].clone();
    assert_eq!(gateway.remote(&request).await.interrupt_id(), "b");
    assert_eq!((agent.calls().len(), agent.resumes().len()), (2, 0));
    gateway.answer(to_interrupt("b", "no")).await;
    assert_eq!(agent.resumes(), ["a=yes, b=no"]);
}

#[tokio::test]
async fn a_held_answer_outlasts_a_reminder_and_reaches_the_agent_only_in_the_resume() {
    let (gateway, agent, _) = after_first_of([asks(&["a", "b"]), asks(&["a", "b"])]).await;
    gateway.answer(to_interrupt("a", "yes")).await;
    gateway.remote(&input("t", "What for?")).await;
    assert_eq!(gateway.statuses("").await, ["open", "held"]);
    gateway.answer(to_interrupt("b", "no")).await;
    assert_eq!(agent.resumes(), ["a=yes, b=no"]);
    assert_eq!(
        contents(agent.calls()[2].body["messages"].as_array().unwrap()),
        ["hi", "Pay?", "What for?", "Pay?"]
    );
}

#[tokio::test]
async fn a_resume_that_contradicts_a_held_answer_is_told_so_and_sends_nothing() {
    let (gateway, agent, parked) = after_first_of([asks(&["a", "b"])]).await;
    gateway.answer(to_interrupt("a", "yes")).await;
    let mut both = resume(&parked, json!("no"));
    both["resume"].as_array_mut().unwrap().push(json!({"interruptId": "b", "payload": "no"}));
    let told = gateway.remote(&both).await;
    assert!(told.text().contains(r#"The answer was "yes""#) && told.interrupt_id() == "b");
    assert!(agent.resumes().is_empty());
}
