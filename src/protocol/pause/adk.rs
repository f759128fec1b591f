//! The call by which Google's ADK has another call approved.

use serde_json::{Value, json};

use super::{AnswerBy, decoded};
use crate::protocol::{Interrupt, ResumeEntry, ResumeStatus};

pub(super) const TOOL: &str = "adk_request_confirmation";
/// ADK fails on a result that has any other field.
const FIELDS: [&str; 3] = ["confirmed", "hint", "payload"];
/// What a person is told of an answer that would spoil the pause.
pub const YES_OR_NO: &str = "That question takes a yes or a no, so the answer was not sent.";

impl Interrupt {
    /// ADK forgets such a pause when it fails on its answer, and when its user says anything else.
    pub fn is_adk_confirmation(&self) -> bool {
        matches!(self.answer_by(), Some(AnswerBy::ToolResult { tool, .. }) if tool == TOOL)
    }

    /// Whether this answer would use up the pause and decide nothing.
    pub fn is_spoiled_by(&self, answer: &ResumeEntry) -> bool {
        self.is_adk_confirmation()
            && answer.status == ResumeStatus::Resolved
            && answer.payload.as_ref().and_then(confirmation).is_none()
    }
}

pub(super) fn schema() -> Value {
    json!({"type": "object", "properties": {"confirmed": {"type": "boolean"}}, "required": ["confirmed"]})
}

/// An answer in the form that ADK reads, if it is a yes or a no.
pub(super) fn confirmation(answer: &Value) -> Option<Value> {
    let confirmed = match decoded(answer) {
        Value::Object(mut fields) if fields.get("confirmed").is_some_and(Value::is_boolean) => {
            fields.retain(|name, _| FIELDS.contains(&name.as_str()));
            return Some(fields.into());
        }
        Value::String(text) => match &*text.trim().trim_end_matches(['.', '!']).to_lowercase() {
            "yes" => true,
            "no" => false,
            _ => return None,
        },
        other => other.get("approved").unwrap_or(&other).as_bool()?,
    };
    Some(json!({"confirmed": confirmed}))
}
