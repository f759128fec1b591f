//! One run's events, put in a session's terms.

use std::collections::HashMap;

use serde_json::{Value, json};

use crate::{
    agents::brainstorm::{artifact, messages::Part},
    ids::RunId,
    model::ToolCall,
    protocol::{Event, Outcome},
};

/// An update's type, its words and its data.
pub type Said = (&'static str, String, Value);

pub struct Reader {
    session_id: String,
    run_id: RunId,
    calls: HashMap<String, ToolCall>,
}

impl Reader {
    pub fn new(session_id: &str, run_id: &RunId) -> Self {
        Self { session_id: session_id.to_owned(), run_id: run_id.to_owned(), calls: HashMap::new() }
    }

    /// The updates for one event. Only a terminal event gives several, so their sequence numbers
    /// cannot collide with a later event's.
    pub fn read(&mut self, event: Event, attempt: u32) -> Vec<Said> {
        let mut all = match event {
            Event::TextMessageContent { delta, .. } => {
                vec![("text", delta.clone(), json!({"text": delta}))]
            }
            Event::ReasoningMessageContent { delta, .. } => {
                vec![("reasoning", delta.clone(), json!({"text": delta}))]
            }
            Event::ToolCallStart { tool_call_id, tool_call_name, .. } => {
                let call =
                    ToolCall { id: tool_call_id, name: tool_call_name, arguments: String::new() };
                self.calls.insert(call.id.clone(), call);
                Vec::new()
            }
            Event::ToolCallArgs { tool_call_id, delta } => {
                self.calls
                    .get_mut(&tool_call_id)
                    .into_iter()
                    .for_each(|call| call.arguments += &delta);
                Vec::new()
            }
            Event::ToolCallEnd { tool_call_id } => {
                let told =
                    |call: ToolCall| ("tool_call", call.name.clone(), json!(Part::of_call(call)));
                self.calls.remove(&tool_call_id).into_iter().map(told).collect()
            }
            Event::ToolCallResult { tool_call_id, content, .. } => vec![(
                "tool_result",
                String::new(),
                json!({"tool_call_id": tool_call_id, "result": content}),
            )],
            Event::Custom { name, value } if name == artifact::CREATED => {
                let data = json!({
                    "id": value["id"],
                    "path": value["path"],
                    "type": value["type"],
                    "title": value["title"],
                });
                vec![(
                    "artifact_created",
                    value["path"].as_str().unwrap_or_default().to_owned(),
                    data,
                )]
            }
            Event::RunFinished { outcome: Some(Outcome::Cancelled), .. } => {
                failed("The run was cancelled.".to_owned(), Some("cancelled".to_owned()))
            }
            Event::RunFinished { outcome, .. } => {
                let open = if let Some(Outcome::Interrupt { interrupts }) = outcome {
                    interrupts
                } else {
                    Vec::new()
                };
                let asked = open.into_iter().map(|interrupt| {
                    let questions = &interrupt.metadata.unwrap_or_default()["questions"];
                    let data = json!({"interrupt_id": interrupt.id, "questions": questions});
                    ("ask_user", interrupt.message.unwrap_or_default(), data)
                });
                asked.chain([("message_complete", String::new(), json!({}))]).collect()
            }
            Event::RunError { message, code, .. } => failed(message, code),
            _ => Vec::new(),
        };
        for (.., data) in &mut all {
            (data["session_id"], data["message_id"], data["attempt"]) =
                (json!(self.session_id), json!(self.run_id), json!(attempt));
        }
        all
    }
}

fn failed(message: String, code: Option<String>) -> Vec<Said> {
    vec![("message_failed", message.clone(), json!({"error": message, "code": code}))]
}
