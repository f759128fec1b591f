//! Repairing one event's fields, where the meaning is plain and a client's schema would refuse them.

use serde::Deserialize;
use serde_json::{Map, Value};

use super::{
    Event, Message, Outcome,
    message::{self, is_later_part, is_part},
};

/// Fields that are required and may hold anything, null included.
const ANY_VALUE: [&str; 3] = ["value", "snapshot", "event"];
const SPEAKING_ROLES: [&str; 4] = ["assistant", "user", "system", "developer"];
pub const LARGEST_SAFE_INTEGER: u64 = (1 << 53) - 1;

type Fields = Map<String, Value>;

/// Returns the kinds of fault that it found.
pub fn repair(event: &mut Fields) -> Vec<&'static str> {
    let mut faults = Vec::new();
    let kind = event.get("type").and_then(Value::as_str).unwrap_or_default().to_owned();
    let mut had_nulls = drop_nulls(event);
    if kind.starts_with("RUN_") || kind == "SUBAGENT_FINISHED" {
        had_nulls |= drop_nested_nulls(event);
    }
    if had_nulls {
        faults.push("null_field");
    }
    if drop_mistyped(event) | mend_by_type(&kind, event) {
        faults.push("bad_field");
    }
    faults
}

/// Whether the parts that the types leave open are sound.
pub fn is_usable(event: &Event) -> bool {
    let is_patch = |operations: &[Value]| {
        operations
            .iter()
            .all(|operation| json_patch::PatchOperation::deserialize(operation).is_ok())
    };
    match event {
        Event::StateDelta { delta: patch } | Event::ActivityDelta { patch, .. } => is_patch(patch),
        Event::ActivitySnapshot { content, .. } => content.is_object(),
        Event::ReasoningEncryptedValue { subtype, .. } => {
            subtype == "message" || subtype == "tool-call"
        }
        Event::RunFinished { outcome: Some(Outcome::Interrupt { interrupts }), .. } => {
            !interrupts.is_empty()
        }
        _ => true,
    }
}

fn retain(fields: &mut Fields, keep: impl Fn(&str, &Value) -> bool) -> bool {
    let before = fields.len();
    fields.retain(|name, value| keep(name, value));
    fields.len() < before
}

fn drop_nulls(fields: &mut Fields) -> bool {
    retain(fields, |name, value| !value.is_null() || ANY_VALUE.contains(&name))
}

/// In the outcome, its interrupts and the usage.
fn drop_nested_nulls(event: &mut Fields) -> bool {
    let in_each = |list: Option<&mut Value>| {
        let entries = list
            .and_then(Value::as_array_mut)
            .into_iter()
            .flatten()
            .filter_map(Value::as_object_mut);
        entries.filter_map(|entry| (drop_nulls(entry) | drop_mistyped(entry)).then_some(())).count()
            > 0
    };
    let in_outcome = event
        .get_mut("outcome")
        .and_then(Value::as_object_mut)
        .map(|outcome| drop_nulls(outcome) | in_each(outcome.get_mut("interrupts")));
    in_outcome.unwrap_or(false) | in_each(event.get_mut("usage"))
}

fn drop_mistyped(fields: &mut Fields) -> bool {
    retain(fields, |name, value| match name {
        "timestamp" => value.as_u64().is_some_and(|time| time <= LARGEST_SAFE_INTEGER),
        "metadata" | "responseSchema" => value.is_object(),
        "usage" => value.is_array(),
        "subagentRunId" | "parentSubagentRunId" | "parentToolCallId" | "description" | "code" => {
            value.is_string()
        }
        _ => true,
    })
}

/// Returns whether it changed anything.
fn mend_by_type(kind: &str, event: &mut Fields) -> bool {
    let role = event.get("role").map(|role| role.as_str().unwrap_or_default().to_owned());
    let mut set =
        |name: &str, value: Value| event.insert(name.to_owned(), value.clone()) != Some(value);
    match (kind, role.as_deref()) {
        ("TEXT_MESSAGE_START" | "TEXT_MESSAGE_CHUNK", Some(role))
            if !SPEAKING_ROLES.contains(&role) =>
        {
            set("role", "assistant".into())
        }
        ("REASONING_MESSAGE_START", _) => set("role", "reasoning".into()),
        ("TOOL_CALL_RESULT", role) => {
            (role.is_some() && set("role", "tool".into())) | mend_result(event)
        }
        ("CUSTOM", _) if !event.contains_key("value") => {
            event.insert("value".to_owned(), Value::Null).is_none()
        }
        ("RUN_FINISHED", _) => retain(event, |name, value| {
            name != "outcome"
                || matches!(value["type"].as_str(), Some("success" | "interrupt" | "cancelled"))
        }),
        ("SUBAGENT_FINISHED", _) => retain(event, |name, value| {
            name != "outcome" || matches!(value["type"].as_str(), Some("success" | "suspended"))
        }),
        ("MESSAGES_SNAPSHOT", _) => {
            event.get_mut("messages").and_then(Value::as_array_mut).is_some_and(mend_messages)
        }
        _ => false,
    }
}

fn mend_result(event: &mut Fields) -> bool {
    // A list of nothing but unknown types is more likely the tool's own data.
    let are_parts = |list: &[Value]| {
        list.iter().all(|part| is_part(part) || is_later_part(part))
            && (list.is_empty() || list.iter().any(is_part))
    };
    let text = match event.get_mut("content") {
        Some(Value::String(_)) => return false,
        Some(Value::Array(parts)) if are_parts(parts) => {
            let sent = parts.clone();
            parts.iter_mut().filter(|part| is_part(part)).for_each(message::drop_nulls);
            return *parts != sent;
        }
        Some(other) => other.to_string(),
        None => String::new(),
    };
    event.insert("content".to_owned(), text.into());
    true
}

fn mend_messages(messages: &mut Vec<Value>) -> bool {
    let sound =
        messages.iter().filter_map(|message| Message::deserialize(message).ok()?.well_formed());
    let repaired: Vec<Value> =
        sound.filter_map(|message| serde_json::to_value(message).ok()).collect();
    std::mem::replace(messages, repaired) != *messages
}
