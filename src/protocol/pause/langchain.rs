//! The interrupt of LangChain's human-in-the-loop middleware, which takes a decision for each of its actions.

use serde_json::{Value, json};

use super::{decoded, yes_or_no};

pub const ACTIONS: &str = "action_requests";

/// The same decision on every action, if `value` is such an interrupt's.
pub fn decisions(value: &Value, is_approved: bool) -> Option<Value> {
    let decision = json!({"type": if is_approved { "approve" } else { "reject" }});
    Some(json!({"decisions": vec![decision; value[ACTIONS].as_array()?.len()]}))
}

/// Whether `value` is surely the middleware's, and not that of a graph which only borrows a name from it.
pub(super) fn is_middlewares(value: &Value) -> bool {
    value[ACTIONS].is_array() && value["review_configs"].is_array()
}

/// An answer in the form that the middleware reads, if it decides each action.
pub(super) fn decided(value: &Value, answer: &Value) -> Option<Value> {
    match decoded(answer)["decisions"].as_array() {
        Some(given) => (given.len() == value[ACTIONS].as_array()?.len()).then(|| answer.clone()),
        None => decisions(value, yes_or_no::read(answer)?),
    }
}

pub(super) fn question(value: &Value) -> Option<String> {
    let actions = value[ACTIONS].as_array()?.iter();
    let names: Vec<_> = actions.filter_map(|action| action["name"].as_str()).collect();
    Some(format!("Approve {:.300}?", names.join(", ")))
}
