//! LangGraph's way: `CUSTOM on_interrupt`, answered by `forwardedProps.command.resume`.

use futures_util::future::join_all;

use super::*;

/// Asks, after a message with this id unless that is empty.
fn interrupts(message_id: &str, question: &str) -> Turn {
    let said = if message_id.is_empty() { Vec::new() } else { says(message_id, "Next.") };
    Turn::of(said).and([on_interrupt("i", question)]).finish()
}

/// From a client that holds the first message, and these of the agent's.
fn command(resume: Value, holds: &[&str]) -> Value {
    let mut body = input("t", "hi");
    let held = holds.iter().map(|id| json!({"id": id, "role": "assistant", "content": "Next."}));
    body["messages"].as_array_mut().unwrap().extend(held);
    body["forwardedProps"] = json!({"command": {"resume": resume}});
    body
}

/// As CopilotKit sends it.
fn answering(asked: &Value, resume: Value) -> Value {
    let mut body = command(resume, &[]);
    body["forwardedProps"]["command"]["interruptEvent"] = asked.clone();
    body
}

#[tokio::test]
async fn a_client_sees_the_event_and_a_success_live_and_after_a_reload() {
    let (gateway, _, live) = after_first_of([interrupts("a", "Pay Al?")]).await;
    let gateway = gateway.restart().await;
    let reloaded = gateway.connect("remote", "t").await.finish().await;
    for stream in [&live, &reloaded] {
        assert_eq!(
            (stream.all("CUSTOM"), stream.end()),
            (vec![&on_interrupt("i", "Pay Al?")], "success")
        );
        assert_eq!(stream.last()["metadata"]["gateway"]["interrupts"][0]["id"], "i");
    }
    assert_eq!(gateway.pending().await[0]["questionText"], "Pay Al?");
    assert_eq!(gateway.get(&format!("/api/runs/{}", live.run)).await.ok()["status"], "interrupted");
}

#[tokio::test]
async fn every_way_of_answering_reaches_the_agent_as_one_command() {
    let mut by_resume = input("t", "hi");
    by_resume["resume"] = json!([{"interruptId": "i", "payload": {"ok": true}}]);
    let by_respond = json!({"thread_id": "t", "response": {"ok": true}});
    let run = "/api/agent/remote/run";
    for (path, body) in
        [(RESPOND, by_respond), (run, by_resume), (run, command(json!({"ok": true}), &["a"]))]
    {
        let (gateway, agent, _) = after_first_of([interrupts("a", "Pay Al?")]).await;
        join_all((0..5).map(async |_| gateway.open(path, &body).await.finish().await)).await;
        assert_eq!(
            (agent.commands(), agent.resumes()),
            (vec![json!({"ok": true})], vec![]),
            "{body}"
        );
        assert_eq!(gateway.history("t").await, ["hi", "Next.", "done"]);
        assert_eq!(gateway.statuses("").await, ["answered"]);
        assert!(gateway.connect("remote", "t").await.finish().await.all("CUSTOM").is_empty());
    }
}

#[tokio::test]
async fn a_repeat_never_answers_the_next_question() {
    let (gateway, agent, _) =
        after_first_of([interrupts("a", "Al?"), interrupts("b", "Bo?")]).await;
    for _ in 0..3 {
        let stream = gateway.remote(&command(json!("yes"), &["a"])).await;
        assert_eq!(stream.all("CUSTOM"), [&on_interrupt("i", "Bo?")]);
    }
    assert_eq!(gateway.answer(on_thread("yes")).await.end(), "interrupt");
    let late = gateway.remote(&command(json!("no"), &["a"])).await;
    assert!(late.text().contains("already answered") && late.mentions("Bo?"));
    assert_eq!(agent.commands(), ["yes"]);

    gateway.remote(&command(json!("yes"), &["a", "b"])).await;
    assert_eq!(agent.commands(), ["yes", "yes"]);
}

#[tokio::test]
async fn with_no_message_between_the_event_or_the_state_tells_two_questions_apart() {
    let state = json!({"type": "STATE_SNAPSHOT", "snapshot": {"paid": 2}});
    let third = Turn::of([state, on_interrupt("i", "Cy?")]).finish();
    let (gateway, agent, first) =
        after_first_of([interrupts("", "Al?"), interrupts("", "Bo?"), third]).await;
    let yes_to = |asked: &Stream| answering(asked.custom("on_interrupt"), json!("yes"));
    let second = gateway.remote(&yes_to(&first)).await;
    gateway.remote(&yes_to(&first)).await;
    assert_eq!(agent.commands().len(), 1);
    gateway.remote(&yes_to(&second)).await;

    let mut bare = command(json!("yes"), &[]);
    bare["state"] = json!({"paid": 2});
    gateway.remote(&bare).await;
    assert_eq!(agent.commands().len(), 3);
}

#[tokio::test]
async fn an_answer_that_may_be_a_retry_is_asked_for_once_more() {
    let (gateway, agent, _) = after_first_of([interrupts("", "Al?"), interrupts("", "Bo?")]).await;
    gateway.remote(&command(json!("yes"), &[])).await;
    gateway.remote(&command(json!("yes"), &[])).await;
    let told = gateway.remote(&command(json!("yes"), &[])).await;
    assert!(told.text().contains("send it again") && told.mentions("Bo?"));
    assert_eq!(agent.commands(), ["yes"]);

    let reminder = told.all("TEXT_MESSAGE_START")[0]["messageId"].as_str().unwrap();
    gateway.remote(&command(json!("yes"), &[reminder])).await;
    assert_eq!(agent.commands(), ["yes", "yes"]);
}

#[tokio::test]
async fn a_command_is_not_sent_again_with_a_later_answer_or_a_new_message() {
    let (gateway, agent, _) = after_first_of([interrupts("a", "Al?"), asks(&["j"])]).await;
    gateway.remote(&command(json!("yes"), &["a"])).await;
    gateway.answer(to_interrupt("j", "no")).await;
    let mut stale = command(json!("yes"), &["a"]);
    stale["messages"]
        .as_array_mut()
        .unwrap()
        .push(json!({"id": "u", "role": "user", "content": "And?"}));
    assert_eq!(gateway.remote(&stale).await.text(), "done");
    assert_eq!((agent.commands(), agent.resumes()), (vec![json!("yes")], vec!["j=no".to_owned()]));
}

#[tokio::test]
async fn a_failed_answer_brings_the_event_back_and_a_cancel_is_no_yes() {
    let (gateway, agent, _) = after_first_of([interrupts("a", "Al?"), fails()]).await;
    assert_eq!(gateway.remote(&command(json!("yes"), &["a"])).await.end(), "theirs");
    assert!(gateway.connect("remote", "t").await.finish().await.mentions("on_interrupt"));
    gateway.answer(json!({"thread_id": "t", "status": "cancelled"})).await;
    assert_eq!(agent.commands(), [json!("yes"), json!(false)]);
}

#[tokio::test]
async fn raising_it_again_after_a_chat_asks_nothing_new() {
    let (gateway, ..) = after_first_of([interrupts("", "Al?"), interrupts("", "Al?")]).await;
    let id = gateway.question_id().await;
    assert_eq!(gateway.remote(&input("t", "Hello?")).await.all("CUSTOM").len(), 1);
    assert_eq!((gateway.question_id().await, gateway.statuses("").await.len()), (id, 1));
}

#[tokio::test]
async fn several_are_put_in_turn_and_answered_together_by_id() {
    let both = [on_interrupt("i", "Al?"), on_interrupt("j", "Bo?")];
    let (gateway, agent, _) = after_first_of([Turn::of(both.clone()).finish()]).await;
    let held = gateway.remote(&answering(&both[1]["value"], json!("no"))).await;
    assert_eq!((held.all("CUSTOM"), held.end()), (vec![&both[0]], "success"));
    gateway.remote(&answering(&both[0]["value"], json!("yes"))).await;
    assert_eq!(agent.commands(), [json!({"i": "yes", "j": "no"})]);
}

#[tokio::test]
async fn beside_a_standard_interrupt_a_command_is_sent_as_a_resume() {
    let turn = Turn::of([on_interrupt("i", "Al?")]).pause(json!([{"id": "i", "reason": "r"}]));
    let (gateway, agent, _) = after_first_of([turn]).await;
    let reloaded = gateway.connect("remote", "t").await.finish().await;
    assert_eq!(
        (reloaded.all("CUSTOM"), reloaded.end()),
        (vec![&on_interrupt("i", "Al?")], "interrupt")
    );
    gateway.remote(&command(json!(r#"{"ok": true}"#), &[])).await;
    assert_eq!((agent.commands(), agent.resumes()), (vec![], vec![r#"i={"ok":true}"#.to_owned()]));
    assert!(gateway.pending().await.is_empty());
}

#[tokio::test]
async fn a_command_for_a_pause_that_the_gateway_never_saw_goes_as_it_is() {
    let (gateway, agent) = start_relay("").await;
    gateway.remote(&command(json!("yes"), &[])).await;
    assert_eq!(agent.commands(), ["yes"]);
}

fn interrupts_at(paid: u8, question: &str) -> Turn {
    let state = json!({"type": "STATE_SNAPSHOT", "snapshot": {"paid": paid}});
    Turn::of([state, on_interrupt("i", question)]).finish()
}

#[tokio::test]
async fn a_window_with_an_earlier_state_does_not_answer_the_next_question() {
    let (gateway, agent, _) =
        after_first_of([interrupts_at(0, "Al?"), interrupts_at(1, "Bo?")]).await;
    gateway.answer(on_thread("no")).await;
    let from_the_first = |holds: &[&str]| {
        let mut body = command(json!("yes"), holds);
        body["state"] = json!({"paid": 0});
        body
    };
    let told = gateway.remote(&from_the_first(&[])).await;
    assert!(told.text().contains("already answered") && told.mentions("Bo?"));
    assert_eq!(agent.commands(), ["no"]);

    let reminder = told.all("TEXT_MESSAGE_START")[0]["messageId"].as_str().unwrap();
    gateway.remote(&from_the_first(&[reminder])).await;
    assert_eq!(agent.commands(), ["no", "yes"]);
}

#[tokio::test]
async fn a_script_that_keeps_nothing_decides_anew_with_each_run_id() {
    let (gateway, agent, _) =
        after_first_of([interrupts("a", "Al?"), interrupts("b", "Bo?")]).await;
    for (run_id, sent) in [("one", 1), ("one", 1), ("two", 2)] {
        let mut body = command(json!("yes"), &[]);
        (body["runId"], body["messages"], body["state"]) = (json!(run_id), json!([]), json!({}));
        gateway.remote(&body).await;
        assert_eq!(agent.commands().len(), sent);
    }
}

#[tokio::test]
async fn a_date_in_the_events_value_is_the_apps_own_and_expires_nothing() {
    let value = json!({"question": "Renew the card?", "expires_at": "2020-01-01T00:00:00Z"});
    let event = json!({"type": "CUSTOM", "name": "on_interrupt", "value": value});
    let (gateway, agent, _) = after_first_of([Turn::of([event]).finish()]).await;
    gateway.remote(&answering(&value, json!("yes"))).await;
    assert_eq!(agent.commands(), ["yes"]);
}

#[tokio::test]
async fn a_resume_ends_on_the_next_question_when_it_is_retried_or_rejoined_too() {
    let (gateway, ..) = after_first_of([interrupts("a", "Al?"), interrupts("b", "Bo?")]).await;
    let mut body = command(json!("yes"), &["a"]);
    let mut by_resume = body.clone();
    by_resume["forwardedProps"] = json!({});
    by_resume["resume"] = json!([{"interruptId": "i", "payload": "yes"}]);
    let (first, retried) = (gateway.remote(&by_resume).await, gateway.remote(&by_resume).await);
    let rejoined = gateway.rejoin(&first.run).await.finish().await;
    assert_eq!([first.end(), retried.end(), rejoined.end()], ["interrupt"; 3]);

    body["runId"] = json!("of another window");
    assert_eq!(gateway.remote(&body).await.end(), "success");
}
