//! A yes or a no, for the frameworks that take an approval in one form only.

use serde_json::Value;

use super::decoded;

/// What a person is told of an answer that would spoil the pause.
pub const YES_OR_NO: &str = "That question takes a yes or a no, so the answer was not sent.";

pub(super) fn read(answer: &Value) -> Option<bool> {
    match decoded(answer) {
        Value::String(text) => match &*text.trim().trim_end_matches(['.', '!']).to_lowercase() {
            "yes" => Some(true),
            "no" => Some(false),
            _ => None,
        },
        other => other.get("approved").unwrap_or(&other).as_bool(),
    }
}
