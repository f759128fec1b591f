//! What a question keeps of its conversation, so that its person sees what they approve.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::Question;
use crate::protocol::{
    Interrupt, Message, Role,
    pause::{AnswerBy, decoded},
};

/// Bounds the arguments of all of a question's calls, since every list of questions reads them.
const ARGUMENT_BYTES: usize = 8 * 1024;
const MAX_CALLS: usize = 20;
const LEAD_IN_CHARS: usize = 2000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = PendingCall)]
pub struct Call {
    pub name: String,
    pub arguments: Value,
    /// The arguments were too long to keep here, and are the beginning of their text.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_cut: bool,
}

impl Question {
    /// `raised` is its interrupt as its agent raised it, after `messages`.
    pub fn keep_context(&mut self, raised: &Interrupt, messages: &[Message]) {
        // Agent Framework waits for messages by a call that only quotes the conversation, so that
        // call is not kept.
        if !raised.wants_messages() {
            self.calls = Call::behind(raised, messages);
        }
        if raised.message.is_none() && self.calls.is_empty() {
            let said = last_turn(messages).iter().rev().filter(|it| it.role == Role::Assistant);
            let text = said.map(Message::text).find(|text| !text.trim().is_empty());
            self.lead_in = text.map(|text| format!("{text:.LEAD_IN_CHARS$}"));
        }
    }
}

impl Call {
    /// The call that `interrupt` names or, if it names none, those that its agent has left waiting.
    fn behind(interrupt: &Interrupt, messages: &[Message]) -> Vec<Self> {
        if let Some(AnswerBy::ToolResult { tool, arguments }) = interrupt.answer_by() {
            let original = &arguments["originalFunctionCall"];
            return vec![match original["name"].as_str() {
                Some(name) => Self::cut(name, original["args"].clone(), ARGUMENT_BYTES),
                None => Self::cut(&tool, arguments, ARGUMENT_BYTES),
            }];
        }
        let all = messages.iter().flat_map(|message| message.tool_calls.iter().flatten());
        let named = interrupt.tool_call_id.as_ref();
        let calls = match named.and_then(|id| all.rev().find(|call| call["id"] == *id)) {
            Some(call) => vec![call],
            None => waiting(messages),
        };
        let read = |call: &&Value| {
            let function = &call["function"];
            let name = function["name"].as_str().unwrap_or_default();
            Self::cut(
                name,
                decoded(&function["arguments"]),
                ARGUMENT_BYTES / calls.len().min(MAX_CALLS),
            )
        };
        let mut kept: Vec<_> = calls.iter().take(MAX_CALLS).map(read).collect();
        if let more @ 1.. = calls.len() - kept.len() {
            kept.push(Self {
                name: format!("and {more} more"),
                arguments: Value::Null,
                is_cut: true,
            });
        }
        kept
    }

    fn cut(name: &str, arguments: Value, bytes: usize) -> Self {
        let (name, text) = (format!("{name:.200}"), arguments.to_string());
        match text.len() > bytes {
            true => Self {
                name,
                arguments: text[..text.floor_char_boundary(bytes)].into(),
                is_cut: true,
            },
            false => Self { name, arguments, is_cut: false },
        }
    }
}

/// What has come since the user last spoke.
fn last_turn(messages: &[Message]) -> &[Message] {
    messages.rsplit(|message| message.role == Role::User).next().unwrap_or_default()
}

fn waiting(messages: &[Message]) -> Vec<&Value> {
    let turn = last_turn(messages);
    let answered: HashSet<_> = turn.iter().filter_map(Message::answered_call).collect();
    let calls = turn.iter().flat_map(|message| message.tool_calls.iter().flatten());
    calls.filter(|call| call["id"].as_str().is_some_and(|id| !answered.contains(id))).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn behind(call_id: Option<&str>, messages: Value) -> Vec<Call> {
        let interrupt = Interrupt { tool_call_id: call_id.map(Into::into), ..Interrupt::default() };
        Call::behind(&interrupt, &Vec::<Message>::deserialize(messages).unwrap())
    }

    fn calls(ids: &[&str], arguments: &str) -> Value {
        let call = |id| json!({"id": id, "function": {"name": id, "arguments": arguments}});
        json!({"role": "assistant", "toolCalls": ids.iter().map(call).collect::<Vec<_>>()})
    }

    #[test]
    fn it_is_the_named_call_or_else_those_of_this_turn_that_have_no_result() {
        let messages = json!([
            calls(&["old"], "{}"),
            {"role": "user", "content": "Pay"},
            calls(&["look", "pay", "mail"], r#"{"to": "Al"}"#),
            {"role": "tool", "toolCallId": "look"},
        ]);
        let names = |id| behind(id, messages.clone()).into_iter().map(|call| call.name);
        assert!(names(None).eq(["pay", "mail"]) && names(Some("mail")).eq(["mail"]));
        assert_eq!(behind(None, messages.clone())[0].arguments, json!({"to": "Al"}));
    }

    #[test]
    fn what_is_left_out_is_marked() {
        let long = behind(None, json!([calls(&["write"], &"é".repeat(9000))]));
        assert!(long[0].is_cut && long[0].arguments.as_str().unwrap().len() <= ARGUMENT_BYTES);
        let many = behind(None, json!([calls(&["pay"; 25], "{}")]));
        assert_eq!((&*many[20].name, many[20].is_cut), ("and 5 more", true));
        let crowd = behind(None, json!([calls(&["pay"; 2000], r#"{"to": "Al"}"#)]));
        assert!(!crowd[0].is_cut);
    }
}
