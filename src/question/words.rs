//! What an answer says, for the thread's history.

use serde_json::Value;

use crate::protocol::Message;

/// One text for each message. Agent Framework takes a list of messages.
pub fn words(payload: Option<&Value>) -> Vec<String> {
    let of = |value: &Value| {
        let message = Message {
            content: value.get("content").or(value.get("contents")).cloned(),
            ..Message::default()
        };
        match value.as_str().or(value["text"].as_str()) {
            Some(text) => text.to_owned(),
            None if value["role"] == "user" => message.text(),
            None => in_plain_words(value),
        }
    };
    match payload {
        Some(Value::Array(list)) if list.iter().all(|item| item["role"].is_string()) => {
            list.iter().filter(|message| message["role"] == "user").map(of).collect()
        }
        payload => payload.into_iter().map(of).collect(),
    }
}

/// An object's fields are given one to a line, and a lone text or list without its name.
fn in_plain_words(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(values) => values.iter().map(in_plain_words).collect::<Vec<_>>().join(", "),
        Value::Object(fields) => {
            let line = |(name, value): (&String, &Value)| match value {
                Value::String(_) | Value::Array(_) if fields.len() == 1 => in_plain_words(value),
                _ => format!("{name}: {}", in_plain_words(value)),
            };
            fields.iter().map(line).collect::<Vec<_>>().join("\n")
        }
        other => other.to_string(),
    }
}
