//! What a thread keeps of the runs that failed or were stopped, and of the questions that it answered.

use super::*;
use crate::support::{agent::*, sessions::each};

fn refusal() -> Turn {
    Turn { status: 500, ..Turn::raw([]) }
}

fn fails(events: Vec<Value>, message: &str) -> Turn {
    Turn::of(events).and([json!({"type": "RUN_ERROR", "code": "broken", "message": message})])
}

#[tokio::test]
async fn a_failure_and_a_stop_outlast_their_runs_and_later_turns() {
    let (gateway, agent) = start_relay("").await;
    agent.script([fails(says("a1", "Half"), &"x".repeat(5000)), Turn::of(says("a2", "So")).hold()]);
    let failed = gateway.remote(&turn(&[said("u1", "user", "one")])).await;
    let live = gateway.open_remote(&turn(&[said("u2", "user", "two")])).await.until_text().await;
    gateway.cancel(&live.stream.run).await.ok();
    gateway.remote(&turn(&[said("u3", "user", "three")])).await;
    gateway.setup.age_runs();

    let error = json!({"code": "broken", "message": "x".repeat(1000)});
    assert_eq!(
        gateway.stored("endings").await,
        json!([
            {"runId": failed.run, "status": "failed", "error": error, "afterMessageId": "a1"},
            {"runId": live.stream.run, "status": "cancelled", "error": null, "afterMessageId": "a2"},
        ])
    );
    assert_eq!(gateway.stored("lastRun").await, Value::Null);
}

#[tokio::test]
async fn an_edit_or_a_regenerated_reply_drops_the_ending_that_it_replaces() {
    let (gateway, agent) = start_relay("").await;
    let places = async || each(&gateway.stored("endings").await, "afterMessageId");
    let first = [said("u1", "user", "one")];
    agent.script([refusal(), refusal(), fails(says("a1", "Half"), "No"), refusal()]);
    for place in ["u1", "u1", "a1"] {
        let run = gateway.remote(&turn(&first)).await.run;
        assert_eq!(each(&gateway.stored("endings").await, "runId"), [run]);
        assert_eq!(places().await, [place]);
    }
    gateway.remote(&turn(&[said("u2", "user", "two")])).await;
    assert_eq!(places().await, ["a1", "u2"]);
    gateway.remote(&turn(&[said("u2", "user", "other words")])).await;
    assert_eq!(places().await, ["a1"]);
    gateway.remote(&turn(&first)).await;
    assert!(places().await.is_empty());
}

#[tokio::test]
async fn an_ending_stays_in_place_when_a_snapshot_takes_its_message() {
    let (gateway, agent) = start_relay("").await;
    let (one, two) = (said("u1", "user", "one"), said("u2", "user", "two"));
    let snapshot = json!({"type": "MESSAGES_SNAPSHOT", "messages": [one, two]});
    agent.script([fails(says("a1", "Half"), "No"), Turn::of([snapshot]).finish()]);
    gateway.remote(&turn(&[one])).await;
    gateway.remote(&turn(&[two])).await;
    assert_eq!(each(&gateway.stored("endings").await, "afterMessageId"), ["u1"]);
}

#[tokio::test]
async fn only_the_last_hundred_endings_are_kept() {
    let (gateway, agent) = start_relay("").await;
    agent.script((0..102).map(|_| refusal()));
    for number in 0..102 {
        gateway.remote(&turn(&[said(&format!("u{number}"), "user", "again")])).await;
    }
    let places = each(&gateway.stored("endings").await, "afterMessageId");
    assert_eq!((places.len(), &places[0]), (100, &json!("u2")));
}

#[tokio::test]
async fn an_answer_that_was_written_in_comes_with_its_own_question() {
    let (gateway, agent) = start_relay("").await;
    let asks =
        |text| Turn::of([]).pause(json!([{"id": "i", "reason": "confirm", "message": text}]));
    agent.script([asks("Go ahead?"), asks("Sure?"), refusal()]);
    gateway.remote(&turn(&[said("u1", "user", "pay")])).await;
    for _ in 0..3 {
        gateway
            .answer(json!({"question_id": gateway.question_id().await, "response": false}))
            .await;
    }
    let thread = gateway.thread("remote", "t").await.ok();
    assert_eq!(gateway.history("t").await, ["pay", "false", "false", "done"]);
    let answers = &thread["answers"];
    assert_eq!(each(answers, "messageId"), each(&thread["messages"], "id")[1..3]);
    assert_eq!(each(answers, "questionText"), ["Go ahead?", "Sure?"]);
    assert_eq!(each(answers, "payload"), [false, false]);
    assert_eq!(answers[0]["interrupt"]["reason"], "confirm");
    assert_eq!(each(&thread["endings"], "afterMessageId"), [answers[1]["messageId"].clone()]);
}
