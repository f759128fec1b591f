//! A repair keeps the meaning, or the run ends in an error.

use super::*;
use crate::support::agent::*;

fn raw(data: &str) -> Part {
    Part::Bytes(format!("data: {data}\n\n").into())
}

#[tokio::test]
async fn an_error_straight_after_the_finish_is_the_runs_end() {
    let (gateway, agent) = start_relay("").await;
    let body = input("t", "hi");
    let edge = |kind| json!({"type": kind, "threadId": THEIR_THREAD, "runId": body["runId"]});
    let late = json!({"type": "RUN_ERROR", "message": "The flush failed", "code": "theirs"});
    let together =
        [edge("RUN_STARTED"), edge("RUN_FINISHED"), late].map(|event| format!("data: {event}\n\n"));
    agent.script([Turn::raw([Part::Bytes(together.concat().into())]).hold()]);
    assert_eq!(gateway.remote(&body).await.end(), "theirs");
}

#[tokio::test]
async fn a_run_that_follows_an_error_at_once_is_heard() {
    let (gateway, agent) = start_relay("").await;
    let body = input("t", "hi");
    let start = |run: &Value| json!({"type": "RUN_STARTED", "runId": run});
    let together = [
        start(&body["runId"]),
        json!({"type": "RUN_ERROR", "message": "No"}),
        start(&json!("again")),
    ];
    let together = together.map(|event| format!("data: {event}\n\n")).concat();
    agent.script([Turn::raw([Part::Bytes(together.into())]).and(says("m", "recovered")).finish()]);
    let stream = gateway.remote(&body).await;
    assert_eq!((&*stream.text(), stream.end()), ("recovered", "success"));
}

#[tokio::test]
async fn an_outcome_that_is_a_list_is_a_pause_or_an_error() {
    let (gateway, agent) = start_relay("").await;
    let pause = json!([{"type": "interrupt", "interrupts": [{"id": "i", "reason": "r"}]}]);
    for (outcome, end) in [(json!(["what"]), "upstream_invalid"), (pause, "interrupt")] {
        agent.script([Turn::of([json!({"type": "RUN_FINISHED", "outcome": outcome})])]);
        assert_eq!(gateway.remote(&input("t", end)).await.end(), end);
    }
    assert_eq!(gateway.pending().await[0]["interruptId"], "i");
}

#[tokio::test]
async fn text_for_a_message_that_has_ended_or_never_began_arrives_unless_it_is_muted() {
    let (gateway, agent) = start_relay("mute = ['router']").await;
    let more = |id, delta| json!({"type": "TEXT_MESSAGE_CONTENT", "messageId": id, "delta": delta});
    let unnamed = json!({"type": "TEXT_MESSAGE_CHUNK", "delta": "four"});
    let strays = [more("a", " two"), more("b", "three"), more("echo", "ECHO"), unnamed];
    let opening = [step("router", says("echo", "ECHO")), says("a", "one")].concat();
    let [a, b, echo, unnamed] = strays;
    agent.script([Turn::of(opening).and([a, b, echo]).and(step("s", vec![unnamed])).finish()]);
    let stream = gateway.remote(&input("t", "hi")).await;
    assert_eq!((&*stream.text(), stream.end()), ("one twothreefour", "success"));
    assert_eq!(gateway.history("t").await, ["hi", "one two", "three", "four"]);
}

#[tokio::test]
async fn a_state_with_nan_arrives_and_a_patch_skips_only_what_is_unknown() {
    let (gateway, agent) = start_relay("").await;
    agent.script([Turn::raw([
        raw(r#"{"type": "STATE_SNAPSHOT", "snapshot": {"mean": NaN, "max": -Infinity, "rows": 0}}"#),
        raw(r#"{"type": "STATE_DELTA", "delta": [{"op": "merge"}, {"op": "replace", "path": "/rows", "value": 2}]}"#),
    ])
    .finish()]);
    assert_eq!(gateway.remote(&input("t", "hi")).await.end(), "success");
    assert_eq!(gateway.stored("state").await, json!({"mean": null, "max": null, "rows": 2}));
}

fn thinks() -> Turn {
    let kinds = ["START", "TEXT_MESSAGE_START", "TEXT_MESSAGE_CONTENT", "TEXT_MESSAGE_END", "END"];
    let event = |kind: &str| match kind {
        "TEXT_MESSAGE_CONTENT" => json!({"type": format!("THINKING_{kind}"), "delta": "hm"}),
        _ => json!({"type": format!("THINKING_{kind}")}),
    };
    Turn::of(kinds.map(event)).finish()
}

#[tokio::test]
async fn thinking_becomes_reasoning_which_an_old_client_is_sent_only_if_it_is_configured() {
    for (config, deltas, repairs) in [
        ("", 0, json!({"reasoning_withheld": 1})),
        ("[runs]\nlegacy_reasoning = true", 1, json!({})),
    ] {
        let (gateway, agent) = start_relay(config).await;
        agent.script([thinks(), thinks()]);
        assert_eq!(
            gateway.remote(&input("t", "hi")).await.all("REASONING_MESSAGE_CONTENT")[0]["delta"],
            "hm"
        );
        assert_eq!(gateway.stored("messages").await[1]["role"], "reasoning");

        let old = gateway.remote(&mobile(1, "hi")).await;
        assert_eq!(old.all("REASONING_MESSAGE_CONTENT").len(), deltas);
        assert_eq!(gateway.get(&format!("/api/runs/{}", old.run)).await.ok()["repairs"], repairs);
    }
}

#[tokio::test]
async fn what_cannot_be_kept_is_an_error_that_names_the_cause_and_the_rest_is_kept() {
    let (gateway, agent) = start_relay("").await;
    let open = (0..1100).map(|number| Part::Event(calls_tool(&number.to_string(), "f").remove(0)));
    for (parts, cause) in [
        (open.collect::<Vec<_>>(), "more than 1024"),
        (
            vec![raw(r#"{"type": "TEXT_MESSAGE_CONTENT", "messageId": "m", "delta": "cut"#)],
            "incomplete",
        ),
        (
            vec![raw(r#"{"type": "TOOL_CALL_ARGS", "toolCallId": "unknown", "delta": "{}"}"#)],
            "incomplete",
        ),
        (vec![raw(r#"{"type": "STATE_DELTA", "delta": [{"op": "add"}]}"#)], "incomplete"),
    ] {
        agent.script([Turn::raw(parts).and(says("rest", "the rest")).finish()]);
        let stream = gateway.remote(&input(&unique(), "hi")).await;
        assert_eq!(stream.end(), "upstream_invalid");
        assert!(stream.last()["message"].as_str().unwrap().contains(cause), "{}", stream.last());
        assert!(cause != "incomplete" || stream.text() == "the rest");
    }
}

#[tokio::test]
async fn an_answer_is_not_asked_for_again_when_the_agent_finished_and_only_its_reply_was_damaged() {
    let (gateway, agent) = start_relay("").await;
    let damaged = Turn::raw([raw(r#"{"type": "TEXT_MESSAGE_CONTENT", "delta": "Paid"}"#)]).finish();
    agent.script([Turn::of([]).pause(json!([{"id": "i", "reason": "r"}])), damaged]);
    let answer = resume(&gateway.remote(&input("t", "pay")).await, json!("yes"));
    assert_eq!(gateway.remote(&answer).await.end(), "upstream_invalid");
    assert_eq!(gateway.statuses("").await, ["answered"]);
}
