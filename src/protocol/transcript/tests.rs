//! `tests/clients/differential.test.js` holds the fold to the official client's. These are its landmarks.

use super::*;

fn fold(held: Value, events: impl IntoIterator<Item = Value>) -> Transcript {
    let mut backlog = Backlog::default();
    for event in events {
        backlog.push(Envelope::read_own(&event.to_string()).unwrap());
    }
    let held = serde_json::from_value(held).unwrap();
    Transcript::fold(held, || Some(json!({"n": 1})), backlog.events())
}

fn ids(messages: &[Message]) -> Vec<&str> {
    messages.iter().map(|message| &*message.id).collect()
}

fn call(id: &str, parent: &str, arguments: &str) -> Vec<Value> {
    Event::tool_call(id, parent, "pay", arguments).iter().map(|event| json!(event)).collect()
}

fn text(id: &str) -> Vec<Value> {
    Event::text(id, "Teller", "Done").iter().map(|event| json!(event)).collect()
}

fn result(id: &str, call: &str) -> Vec<Value> {
    vec![json!({"type": "TOOL_CALL_RESULT", "messageId": id, "toolCallId": call, "content": "ok"})]
}

#[test]
fn results_go_behind_their_calls_even_if_they_share_an_id() {
    let events =
        [call("a", "1", "{}"), call("b", "1", "{}"), text("2"), result("r", "a"), result("r", "b")];
    assert_eq!(ids(&fold(json!([]), events.concat()).messages), ["1", "r", "r", "2"]);
}

#[test]
fn a_call_that_is_announced_again_is_the_same_call() {
    let events = [call("c", "1", "{\"to\":\"Al\"}"), call("c", "2", "{}"), result("r", "c")];
    let transcript = fold(json!([]), events.concat());
    assert_eq!(ids(&transcript.messages), ["1", "r"]);
    assert_eq!(
        json!(transcript.messages[0].tool_calls),
        json!([{"id": "c", "type": "function", "function": {"name": "pay", "arguments": "{}"}}])
    );
}

#[test]
fn metadata_owners_and_encrypted_values_land_on_messages_and_calls() {
    let mut events = call("c", "1", "{}");
    (events[0]["subagentRunId"], events[0]["metadata"]) = (json!("s"), json!({"a": 1, "b": 1}));
    events[1]["metadata"] = json!({"b": 2});
    events.push(json!({"type": "REASONING_ENCRYPTED_VALUE", "subtype": "tool-call", "entityId": "c", "encryptedValue": "e"}));
    let message = json!(fold(json!([]), events).messages[0]);
    let call = &message["toolCalls"][0];
    assert_eq!(
        json!([message["subagentRunId"], call["metadata"], call["encryptedValue"]]),
        json!(["s", {"a": 1, "b": 2}, "e"])
    );
}

#[test]
fn a_snapshot_spares_reasoning_and_activities_and_what_it_removes_is_noted() {
    let held = json!([
        {"id": "u", "content": "hi"},
        {"id": "thought", "role": "reasoning", "content": "hm"},
        {"id": "plan", "role": "activity", "activityType": "plan", "content": {}},
        {"id": "answer", "content": "yes"},
    ]);
    let snapshot = json!({"type": "MESSAGES_SNAPSHOT", "messages": [
        {"id": "new", "role": "assistant", "content": "ok"}, {"id": "u", "role": "user", "content": "hi"},
    ]});
    let transcript = fold(held, [snapshot]);
    assert_eq!(ids(&transcript.messages), ["u", "thought", "plan", "new"]);
    assert_eq!(ids(&transcript.removed), ["answer"]);
}

#[test]
fn the_state_is_left_alone_unless_an_event_changes_it() {
    let patch = json!({"type": "STATE_DELTA", "delta": [{"op": "add", "path": "/m", "value": 2}]});
    let clear = json!({"type": "STATE_SNAPSHOT", "snapshot": null});
    assert_eq!(fold(json!([]), text("1")).state, None);
    assert_eq!(fold(json!([]), [patch.clone()]).state, Some(json!({"n": 1, "m": 2})));
    assert_eq!(fold(json!([]), [patch, clear]).state, Some(Value::Null));
}

#[test]
fn many_calls_under_one_message_each_get_their_result() {
    let numbers = || (0..10_000).map(|number| number.to_string());
    let calls = numbers().flat_map(|id| call(&id, "parent", "{}"));
    let messages =
        fold(json!([]), calls.chain(numbers().flat_map(|id| result(&format!("r{id}"), &id))))
            .messages;
    assert_eq!((messages.len(), messages[0].call_ids().count()), (10_001, 10_000));
}
