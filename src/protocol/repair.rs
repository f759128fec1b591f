//! Repairing one event's fields, where the meaning is plain and a client's schema would refuse them.

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{
    Event, Message, Outcome, Role,
    message::{self, are_parts, is_part},
};

/// Fields that are required and may hold anything, null included.
const ANY_VALUE: [&str; 3] = ["value", "snapshot", "event"];
const SPEAKING_ROLES: [&str; 4] = ["assistant", "user", "system", "developer"];
const PATCH_OPERATIONS: [&str; 6] = ["add", "remove", "replace", "move", "copy", "test"];
/// The types of event whose loss would leave a client's messages or state incomplete.
const MEANINGFUL: [&str; 8] = [
    "MESSAGE_CONTENT",
    "MESSAGE_CHUNK",
    "TOOL_CALL_START",
    "TOOL_CALL_ARGS",
    "TOOL_CALL_CHUNK",
    "TOOL_CALL_RESULT",
    "_SNAPSHOT",
    "_DELTA",
];
/// Reported beside a fault that no repair makes good, so that the run does not end in success.
pub const LOST_CONTENT: &str = "lost_content";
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
    if kind == "MESSAGES_SNAPSHOT"
        && let Some(Value::Array(messages)) = event.get_mut("messages")
    {
        faults.extend(repair_messages(messages));
    }
    if drop_mistyped(event) | repair_by_type(&kind, event) {
        faults.push("bad_field");
    }
    faults
}

/// Whether an event that cannot be read seems to have had something to say.
pub fn seems_meaningful(data: &str) -> bool {
    MEANINGFUL.iter().any(|kind| data.contains(kind))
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

/// Removes null fields from the outcome, its interrupts and the usage.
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
fn repair_by_type(kind: &str, event: &mut Fields) -> bool {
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
            (role.is_some() && set("role", "tool".into()))
                | repair_result(event)
                | name_result(event)
        }
        ("CUSTOM", _) if !event.contains_key("value") => {
            event.insert("value".to_owned(), Value::Null).is_none()
        }
        ("RUN_FINISHED", _) => repair_outcome(event),
        ("SUBAGENT_FINISHED", _) => retain(event, |name, value| {
            name != "outcome" || matches!(value["type"].as_str(), Some("success" | "suspended"))
        }),
        ("STATE_DELTA", _) => drop_unknown_operations(event.get_mut("delta")),
        ("ACTIVITY_DELTA", _) => drop_unknown_operations(event.get_mut("patch")),
        _ => false,
    }
}

fn repair_result(event: &mut Fields) -> bool {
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

fn name_result(event: &mut Fields) -> bool {
    let call_id = event.get("toolCallId").and_then(Value::as_str);
    let id = call_id.filter(|_| !event.contains_key("messageId")).map(|id| format!("{id}-result"));
    id.is_some_and(|id| event.insert("messageId".to_owned(), id.into()).is_none())
}

/// A client skips an operation from a later version, and applies the others.
fn drop_unknown_operations(patch: Option<&mut Value>) -> bool {
    let Some(Value::Array(operations)) = patch else { return false };
    let before = operations.len();
    operations.retain(|operation| {
        operation["op"].as_str().is_none_or(|name| PATCH_OPERATIONS.contains(&name))
    });
    operations.len() < before
}

/// An outcome of a later type reads as success. One of another shape may hide a pause, so it is
/// read for what it says or, failing that, made an error.
fn repair_outcome(event: &mut Fields) -> bool {
    let outcome = match event.get("outcome") {
        None => return false,
        Some(Value::Array(list)) if list.len() == 1 && list[0]["type"].is_string() => {
            list[0].clone()
        }
        Some(Value::Array(list)) => {
            let interrupts = list.iter().flat_map(|entry| {
                entry["interrupts"].as_array().map_or(std::slice::from_ref(entry), Vec::as_slice)
            });
            json!({"type": "interrupt", "interrupts": interrupts.filter(|it| it["id"].is_string()).collect::<Vec<_>>()})
        }
        // A draft of the protocol had the interrupt beside the outcome.
        Some(Value::String(kind)) if kind == "interrupt" => {
            json!({"type": kind, "interrupts": [event.get("interrupt")]})
        }
        Some(Value::String(kind)) if kind == "success" || kind == "cancelled" => {
            json!({"type": kind})
        }
        Some(outcome) => outcome.clone(),
    };
    match (outcome["type"].as_str(), Outcome::deserialize(&outcome)) {
        (_, Ok(Outcome::Interrupt { interrupts })) if interrupts.is_empty() => {}
        (_, Ok(_)) => {
            let was_sound = event.insert("outcome".to_owned(), outcome.clone()) == Some(outcome);
            return drop_nested_nulls(event) || !was_sound;
        }
        (Some(kind), Err(_)) if kind != "interrupt" => {
            return event.shift_remove("outcome").is_some();
        }
        _ => {}
    }
    let error = Event::error(
        "upstream_invalid",
        "The agent ended its run with an outcome that cannot be read.",
    );
    *event = json!(error).as_object().cloned().unwrap_or_default();
    true
}

/// Returns the faults that it found.
fn repair_messages(messages: &mut Vec<Value>) -> impl Iterator<Item = &'static str> + use<> {
    let (mut is_changed, mut is_lost) = (false, false);
    messages.retain_mut(|sent| {
        let message = Message::deserialize(&*sent).ok();
        // A client skips a role from a later version too.
        let says_nothing = sent["content"].is_null()
            || message.as_ref().is_some_and(|it| it.role == Role::Unknown);
        let repaired = message.and_then(Message::well_formed).map(|message| json!(message));
        is_changed |= repaired.as_ref() != Some(sent);
        is_lost |= repaired.is_none() && !says_nothing;
        repaired.map(|repaired| *sent = repaired).is_some()
    });
    is_changed.then_some("bad_field").into_iter().chain(is_lost.then_some(LOST_CONTENT))
}
