//! The call by which Google's ADK has another call approved.

use serde_json::{Value, json};

use super::{AnswerBy, decoded, yes_or_no};
use crate::protocol::Interrupt;

pub(super) const TOOL: &str = "adk_request_confirmation";
/// ADK fails on a result that has any other field.
const FIELDS: [&str; 3] = ["confirmed", "hint", "payload"];

impl Interrupt {
    /// ADK forgets such a pause when it fails on its answer, and when its user says anything else.
    pub fn is_adk_confirmation(&self) -> bool {
        matches!(self.answer_by(), Some(AnswerBy::ToolResult { tool, .. }) if tool == TOOL)
    }
}

pub(super) fn schema() -> Value {
    json!({"type": "object", "properties": {"confirmed": {"type": "boolean"}}, "required": ["confirmed"]})
}

/// An answer in the form that ADK reads, if it is a yes or a no.
pub(super) fn confirmation(answer: &Value) -> Option<Value> {
    match decoded(answer) {
        Value::Object(mut fields) if fields.get("confirmed").is_some_and(Value::is_boolean) => {
            fields.retain(|name, _| FIELDS.contains(&name.as_str()));
            Some(fields.into())
        }
        _ => Some(json!({"confirmed": yes_or_no::read(answer)?})),
    }
}
