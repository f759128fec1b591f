//! The interrupt of LangChain's human-in-the-loop middleware, which takes a decision for each of its actions.

use serde_json::{Value, json};

pub const ACTIONS: &str = "action_requests";

/// The same decision on every action, if `value` is such an interrupt's.
pub fn decisions(value: &Value, is_approved: bool) -> Option<Value> {
    let decision = json!({"type": if is_approved { "approve" } else { "reject" }});
    Some(json!({"decisions": vec![decision; value[ACTIONS].as_array()?.len()]}))
}

pub(super) fn question(value: &Value) -> Option<String> {
    let actions = value[ACTIONS].as_array()?.iter();
    let names: Vec<_> = actions.filter_map(|action| action["name"].as_str()).collect();
    Some(format!("Approve {:.300}?", names.join(", ")))
}
