//! A model for the Orchestrator, the Classifier and the brainstorm, that is slow and sometimes fails.

use std::time::Duration;

use serde_json::{Value, json};

use super::{agent::TAKE_YOUR_TIME, random_time, world::Reply};

pub fn reply(request: &Value) -> Reply {
    let said = request["messages"].as_array().unwrap().last().unwrap()["content"].as_str().unwrap();
    let offers = |tool| {
        request["tools"]
            .as_array()
            .unwrap()
            .iter()
            .any(|offered| offered["function"]["name"] == tool)
    };
    let call = |name: &str, arguments: Value| json!({"tool_calls": [{"index": 0, "id": "call", "function": {"name": name, "arguments": arguments.to_string()}}]});
    let file = |confidence| {
        call(
            "classify_and_file",
            json!({"bucket": "Admin", "confidence": confidence, "title": "A note"}),
        )
    };
    let slow = said.strip_prefix(TAKE_YOUR_TIME).and_then(|seconds| seconds.trim().parse().ok());
    let delta = match fastrand::u8(..10) {
        _ if offers("handoff_to_payer") && said.starts_with("pay") => {
            call("handoff_to_payer", json!({}))
        }
        _ if offers("handoff_to_classifier") => call("handoff_to_classifier", json!({})),
        _ if said.starts_with("milk") || (slow.is_some() && offers("classify_and_file")) => {
            file(0.9)
        }
        _ if said.starts_with("unsure") => file(0.4),
        _ if slow.is_some() => json!({"content": "Go on."}),
        0 => return Reply::Status(500),
        1..5 if offers("classify_and_file") => file(0.4),
        _ if offers("classify_and_file") => file(0.9),
        1..7 => call("ask_user", json!({"question": "Which?", "options": ["yes", "no"]})),
        _ => json!({"content": "Go on."}),
    };
    let finish = if delta["content"].is_null() { "tool_calls" } else { "stop" };
    let usual = random_time(0..if offers("ask_user") { 600 } else { 40 });
    let pause = slow.map_or(usual, Duration::from_secs);
    Reply::Events(vec![(pause, json!({"choices": [{"delta": delta, "finish_reason": finish}]}))])
}
