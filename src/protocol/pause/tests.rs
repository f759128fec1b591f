use serde_json::{Value, from_value, json};

use super::*;
use crate::protocol::{Message, ResumeStatus};

fn watching(events: impl IntoIterator<Item = Value>) -> PauseFinder {
    let mut finder = PauseFinder::default();
    events.into_iter().for_each(|event| finder.watch(&Envelope::of_own(event).unwrap()));
    finder
}

fn asks(id: Option<&str>, value: Value) -> Value {
    json!({"type": "CUSTOM", "name": "on_interrupt", "value": value, "rawEvent": {"id": id}})
}

fn command_for(pause: &Pause, answers: &[Option<Value>]) -> Value {
    let entry = |answer: &Option<Value>, id: &str| ResumeEntry {
        interrupt_id: id.to_owned(),
        status: if answer.is_some() { ResumeStatus::Resolved } else { ResumeStatus::Cancelled },
        payload: answer.clone(),
        metadata: None,
    };
    let answered = pause.interrupts.iter().zip(answers);
    let delivery = Delivery::of(answered.map(|(asked, answer)| (asked, entry(answer, &asked.id))));
    assert!(delivery.resume.is_empty());
    delivery.command.unwrap()["resume"].take()
}

/// `aID` calls the tool `ask`, `dID` calls `draw`, `rID` is a result, and `t` is text.
fn messages(words: &str) -> Vec<Message> {
    let call = |id, name| json!({"role": "assistant", "toolCalls": [{"id": id, "function": {"name": name}}]});
    let message = |word: &str| match word.split_at(1) {
        ("a", id) => call(id.to_owned(), "ask"),
        ("d", id) => call(id.to_owned(), "draw"),
        ("r", id) => json!({"role": "tool", "toolCallId": id}),
        _ => json!({"role": "assistant", "content": "text"}),
    };
    words.split_whitespace().map(|word| from_value(message(word)).unwrap()).collect()
}

#[test]
fn a_question_has_words_whatever_its_event_holds() {
    for (value, text) in [
        (json!("Pay Al?"), "Pay Al?"),
        (json!(r#"{"question": "Pay Al?", "sum": 3}"#), "Pay Al?"),
        (json!({"message": " ", "prompt": "Pay Al?"}), "Pay Al?"),
        (json!(r#"{"to": "Al"}"#), r#"{"to":"Al"}"#),
        (json!([1, 2]), "[1,2]"),
    ] {
        let pause = watching([asks(None, value.clone())]).on_events();
        assert_eq!(pause.interrupts[0].message.as_deref(), Some(text));
        assert_eq!(pause.interrupts, watching([asks(None, value)]).on_events().interrupts);
    }
}

#[test]
fn an_answer_reaches_the_graph_as_the_value_that_was_given() {
    let pause = watching([asks(Some("i"), json!("?"))]).on_events();
    for answer in
        [json!("yes"), json!("42"), json!("\"so\""), json!(""), json!(null), json!({"a": 0})]
    {
        let resume = command_for(&pause, &[Some(answer.clone())]);
        assert!(!resume.is_null());
        assert_eq!(decoded(&resume), answer);
    }
    assert_eq!(command_for(&pause, &[None]), false);

    let pause = watching([asks(Some("i"), json!("?")), asks(Some("j"), json!("?"))]).on_events();
    assert_eq!(command_for(&pause, &[Some(json!("42")), None]), json!({"i": "42", "j": false}));
}

#[test]
fn the_events_of_a_replayed_run_ask_nothing() {
    let started = json!({"type": "RUN_STARTED", "threadId": "t", "runId": "r"});
    assert!(!watching([asks(None, json!("?")), started]).has_events());
}

#[test]
fn a_request_carries_the_decided_command_and_no_other() {
    let replaced = |mut props: Value, ours| {
        Command::replace_in(&mut props, ours);
        props
    };
    let theirs = json!({"a": 1, "command": {"resume": "{\"ok\": true}", "goto": "x"}});
    assert_eq!(replaced(theirs.clone(), Some(json!({"resume": {"ok": true}}))), theirs);
    assert_eq!(replaced(theirs, None), json!({"a": 1, "command": {"goto": "x"}}));
    assert_eq!(replaced(json!({"command": {"resume": 1}}), None), json!({}));
    assert_eq!(replaced(json!([]), Some(json!({"resume": 2}))), json!({"command": {"resume": 2}}));
}

#[test]
fn a_call_is_a_question_if_this_run_made_it_and_left_it_open() {
    for (before, streamed, after, open) in [
        ("", "a1", "a1", "1"),
        ("", "", "a1 t", "1"),
        ("", "a1 d2 a3", "a1 d2 a3", "1 3"),
        ("", "a1", "a1 r1", ""),
        ("a1", "t", "a1 t", ""),
        ("a1 r1", "a1 t", "a1 r1 t", ""),
        ("a1 r1", "t a1", "a1 r1 t", "1"),
        ("a1 r1", "a1", "a1 r1 r1", ""),
        ("a1 r1", "", "a1 r1 a1", "1"),
    ] {
        let event = |word: &str| match word.split_at(1) {
            ("t", _) => json!({"type": "TEXT_MESSAGE_START", "messageId": "m"}),
            (_, id) => json!({"type": "TOOL_CALL_START", "toolCallId": id, "toolCallName": "any"}),
        };
        let finder = watching(streamed.split_whitespace().map(event));
        let pause = finder.on_calls(&["ask".to_owned()], &messages(before), &messages(after));
        let ids: Vec<_> = pause.interrupts.iter().filter_map(Interrupt::awaited_call).collect();
        assert_eq!(ids.join(" "), open, "{before} -> {streamed}");
    }
}

#[test]
fn a_result_goes_behind_its_call() {
    for (before, after) in
        [("a1 t", "a1 r1 t"), ("a1 r2 t", "a1 r2 r1 t"), ("a1 r1 t", "a1 r1 t r1"), ("t", "t r1")]
    {
        let mut list = messages(before);
        place_result(&mut list, messages("r1").remove(0));
        assert_eq!(list, messages(after));
    }
}

#[test]
fn a_concealed_pause_is_a_success_that_still_says_what_it_waits_for() {
    let interrupts = watching([asks(Some("i"), json!("?"))]).on_events().interrupts;
    let outcome = json!({"type": "interrupt", "interrupts": interrupts});
    let mut event =
        Envelope::of_own(json!({"type": "RUN_FINISHED", "outcome": outcome, "metadata": {"a": 1}}))
            .unwrap();
    conceal(&mut event, Outcome::Success { pending_tool_call_ids: None });

    let line = event.into_line();
    let concealed: Value = line.parse().unwrap();
    assert_eq!(concealed["outcome"], json!({"type": "success"}));
    assert_eq!(concealed["metadata"], json!({"a": 1, "gateway": {"interrupts": interrupts}}));
    assert_eq!(reveal(&line).unwrap().parse::<Value>().unwrap()["outcome"], outcome);
}

#[test]
fn langchains_middleware_gets_a_decision_for_each_action_or_nothing() {
    let mut value = json!({"action_requests": [{"name": "pay"}, {"name": "pay"}]});
    let borrowed = watching([asks(None, value.clone())]).on_events();
    assert_eq!(command_for(&borrowed, &[Some(json!("yes"))]), "yes");

    value["review_configs"] = json!([]);
    let pause = watching([asks(None, value)]).on_events();
    let is_refused = |answer: &Value| {
        let interrupt = &pause.interrupts[0];
        interrupt.is_spoiled_by(&ResumeEntry::answering(interrupt, answer.clone()))
    };
    let both = |one, other| json!({"decisions": [{"type": one}, {"type": other}]});
    for (answer, sent) in [
        (json!("Yes!"), both("approve", "approve")),
        (json!(true), both("approve", "approve")),
        (json!({"approved": false}), both("reject", "reject")),
        (both("approve", "reject"), both("approve", "reject")),
    ] {
        assert!(!is_refused(&answer), "{answer}");
        assert_eq!(command_for(&pause, &[Some(answer)]), sent);
    }
    assert!(
        is_refused(&json!("maybe")) && is_refused(&json!({"decisions": [{"type": "approve"}]}))
    );
}

#[test]
fn interrupts_that_share_an_id_are_one_question_that_shows_each() {
    let raised = ["Pay Al?", "Pay Al?", "Pay Bo?"]
        .map(|text| from_value(json!({"id": "i", "reason": "r", "message": text})).unwrap());
    let shown = PauseFinder::default().with_interrupts(&raised).interrupts;
    assert_eq!((shown.len(), shown[0].message.as_deref()), (1, Some("Pay Al?\nPay Bo?")));
}
