//! Pausing on a tool call, whose result is the answer.

use serde_json::{Value, json};

use super::{AnswerBy, QUOTED_CHARS, adk, decoded, text_in};
use crate::{
    protocol::{Interrupt, Message, ResumeStatus, Role},
    text::shorten,
};

pub(super) fn interrupt(id: &str, tool: &str, arguments: &Value) -> Interrupt {
    let arguments = decoded(arguments);
    let quote = |tool: &str, arguments: &Value| {
        shorten(
            &format!("{tool} {}", arguments.as_str().unwrap_or(&arguments.to_string())),
            QUOTED_CHARS,
        )
    };
    let (message, response_schema) = match arguments["originalFunctionCall"]["name"].as_str() {
        Some(original) if tool == adk::TOOL => (
            format!("Approve {}?", quote(original, &arguments["originalFunctionCall"]["args"])),
            Some(adk::schema()),
        ),
        _ => (text_in(&arguments).unwrap_or_else(|| quote(tool, &arguments)), None),
    };
    Interrupt {
        id: id.to_owned(),
        reason: "tool_call".to_owned(),
        message: Some(message),
        response_schema,
        tool_call_id: Some(id.to_owned()),
        ..Interrupt::default()
    }
    .answered_by(AnswerBy::ToolResult { tool: tool.to_owned(), arguments })
}

/// An answer as the message `id`, if the agent takes it as a call's result.
pub fn result_of(
    interrupt: &Interrupt,
    status: ResumeStatus,
    payload: Option<&Value>,
    id: String,
) -> Option<Message> {
    let AnswerBy::ToolResult { tool, .. } = interrupt.answer_by()? else { return None };
    let payload = payload.unwrap_or(&Value::Null);
    let answer = match (status, &*tool) {
        (ResumeStatus::Cancelled, adk::TOOL) => json!({"confirmed": false}),
        (ResumeStatus::Cancelled, _) => json!({"status": "cancelled"}),
        (_, adk::TOOL) => adk::confirmation(payload)?,
        _ => payload.clone(),
    };
    Some(Message {
        id,
        role: Role::Tool,
        content: Some(if answer.is_string() { answer } else { answer.to_string().into() }),
        tool_call_id: interrupt.tool_call_id.clone(),
        ..Message::default()
    })
}

/// Puts a result behind its call, where providers insist on it. It goes last if the call is
/// missing, or has a result because its id was used before.
pub fn place_result(messages: &mut Vec<Message>, result: Message) {
    let call_id = result.answered_call();
    let call =
        messages.iter().rposition(|message| message.call_ids().any(|id| Some(id) == call_id));
    let place = call.and_then(|call| {
        let mut later = messages[call + 1..].iter();
        let results = later.clone().take_while(|message| message.role == Role::Tool).count();
        later.all(|message| message.answered_call() != call_id).then_some(call + 1 + results)
    });
    messages.insert(place.unwrap_or(messages.len()), result);
}
