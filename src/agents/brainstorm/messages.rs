//! A session's messages: its thread, with each reply gathered into one message of parts.

use std::collections::HashMap;

use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use super::Session;
use crate::{
    model::ToolCall,
    protocol::{Message, Role},
};

pub struct SessionMessage {
    /// For a reply, the id of the run that gave it.
    pub id: String,
    pub role: Role,
    pub parts: Vec<Part>,
    pub created_at: Timestamp,
}

#[derive(Serialize, ToSchema)]
#[serde(tag = "type", rename_all = "kebab-case")]
#[schema(as = MessagePart)]
pub enum Part {
    Text { text: String },
    Reasoning { text: String },
    ToolCall { tool_call_id: String, tool_name: String, args: Value },
    ToolResult { tool_call_id: String, result: String },
}

impl SessionMessage {
    pub fn content(&self) -> String {
        let texts = self
            .parts
            .iter()
            .filter_map(|part| if let Part::Text { text } = part { Some(&**text) } else { None });
        texts.collect::<Vec<_>>().join("\n\n")
    }
}

pub fn gather(session: &Session, thread: &[Message]) -> Vec<SessionMessage> {
    // Of two turns that follow the same message, the first said nothing.
    let turns: HashMap<_, _> = session
        .turns
        .iter()
        .filter(|turn| turn.agent == session.agent)
        .map(|turn| (turn.after.as_deref(), turn))
        .collect();
    let (mut gathered, mut time) = (Vec::<SessionMessage>::new(), session.created_at);
    let mut opening = turns.get(&None);
    for message in thread {
        let answering = turns.get(&Some(&*message.id));
        let is_users = message.role == Role::User;
        match (gathered.last_mut(), parts_of(message)) {
            (_, parts) if parts.is_empty() => {}
            (Some(reply), parts)
                if !is_users && reply.role == Role::Assistant && opening.is_none() =>
            {
                reply.parts.extend(parts)
            }
            (_, parts) => {
                let turn = if is_users { answering } else { opening.take() };
                time = turn.map_or(time, |turn| turn.at);
                let id =
                    turn.filter(|_| !is_users).map_or(&*message.id, |turn| &turn.run_id).to_owned();
                gathered.push(SessionMessage {
                    id,
                    role: if is_users { Role::User } else { Role::Assistant },
                    parts,
                    created_at: time,
                });
            }
        }
        opening = answering.or(opening.filter(|_| !is_users));
    }
    gathered
}

fn parts_of(message: &Message) -> Vec<Part> {
    let text = message.text();
    let said = match (message.role, message.tool_call_id.clone()) {
        (Role::Tool, Some(tool_call_id)) => Some(Part::ToolResult { tool_call_id, result: text }),
        _ if text.is_empty() => None,
        (Role::Reasoning, _) => Some(Part::Reasoning { text }),
        (Role::User | Role::Assistant, _) => Some(Part::Text { text }),
        _ => None,
    };
    let calls =
        message.tool_calls.iter().flatten().map(|call| Part::of_call(ToolCall::in_message(call)));
    said.into_iter().chain(calls).collect()
}

impl Part {
    pub(super) fn of_call(call: ToolCall) -> Self {
        let args = call.parse_arguments().unwrap_or(call.arguments.into());
        Self::ToolCall { tool_call_id: call.id, tool_name: call.name, args }
    }
}
