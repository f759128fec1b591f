//! The messages that a model is sent, kept within its context.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::ToolCall;
use crate::protocol::{Message, Role};

/// With less room than this there is no conversation to be had.
const LEAST_BYTES: usize = 2048;
const REASONING: &str = "reasoning_content";
const RECAP: &str = "\n\nThe start of the conversation is left out. It went, in short:\n";
const RECAP_CHARS: usize = 200;
const CUT: &str = "\n[The rest is left out.]";

pub struct Prompt {
    instructions: String,
    /// A line for each message that was left out.
    recap: Vec<String>,
    /// The instructions first.
    messages: Vec<Value>,
    calls_made: usize,
}

impl Prompt {
    pub(super) fn new(instructions: &str) -> Self {
        let messages = vec![json!({"role": "system", "content": instructions})];
        Self { instructions: instructions.to_owned(), recap: Vec::new(), messages, calls_made: 0 }
    }

    pub fn user(&mut self, text: &str) {
        self.messages.push(json!({"role": "user", "content": text}));
    }

    pub fn assistant(&mut self, text: &str) {
        self.messages.push(json!({"role": "assistant", "content": text}));
    }

    /// Adds a thread's conversation, with a result for every call, as servers demand.
    pub fn transcript(&mut self, messages: &[Message]) {
        let results: HashMap<_, _> = messages
            .iter()
            .filter_map(|message| Some((message.tool_call_id.as_ref()?, message)))
            .collect();
        for message in messages {
            let answer = |call: ToolCall| {
                let result = results.get(&call.id).map_or_else(
                    || "Error: it was interrupted.".to_owned(),
                    |result| result.text(),
                );
                // Our ids are too long for some servers.
                (ToolCall { id: String::new(), ..call }, result)
            };
            let calls: Vec<_> =
                message.tool_calls.iter().flatten().map(ToolCall::in_message).map(answer).collect();
            match (message.role, message.text()) {
                (Role::Assistant, text) if !calls.is_empty() => self.calls(&text, None, calls),
                (Role::Assistant, text) if !text.is_empty() => self.assistant(&text),
                (Role::User, text) => self.user(&text),
                _ => {}
            }
        }
    }

    pub fn awaits_reply(&self) -> bool {
        self.messages.last().is_some_and(|last| last["role"] == "user")
    }

    pub(super) fn calls(
        &mut self,
        prose: &str,
        reasoning: Option<&str>,
        answered: Vec<(ToolCall, String)>,
    ) {
        let (mut calls, mut results) = (Vec::new(), Vec::new());
        for (call, result) in answered {
            self.calls_made += 1;
            // The strictest server takes only nine letters and digits, and only arguments that are JSON.
            let id = if call.id.is_empty() {
                format!("call{:05}", self.calls_made)
            } else {
                call.id.clone()
            };
            let arguments = if call.parse_arguments().is_ok() { &call.arguments } else { "{}" };
            let function = json!({"name": call.name, "arguments": arguments});
            let mut made = json!({"id": id, "type": "function", "function": function});
            if let Some(extra) = call.extra_content {
                made["extra_content"] = extra;
            }
            calls.push(made);
            results.push(json!({"role": "tool", "tool_call_id": id, "content": result}));
        }
        let mut message = json!({"role": "assistant", "content": prose, "tool_calls": calls});
        if let Some(reasoning) = reasoning {
            message[REASONING] = reasoning.into();
        }
        self.messages.push(message);
        self.messages.append(&mut results);
    }

    pub(super) fn messages(&self) -> &[Value] {
        &self.messages
    }

    pub(super) fn bytes(&self) -> usize {
        self.messages.iter().map(size).sum()
    }

    pub(super) fn can_shrink(&self, room: usize) -> bool {
        room.min(self.bytes()) > LEAST_BYTES
    }

    /// Leaves out the oldest turns, keeping a line of each, and then cuts the longest
    /// messages. The instructions stay whole.
    pub(super) fn fit(&mut self, room: usize) {
        if self.bytes() <= room {
            return;
        }
        self.leave_out_turns(room);
        while self.bytes() > room
            && let Some(longest) = self.messages[1..].iter_mut().max_by_key(|message| size(message))
            && shorten(longest)
        {}
    }

    fn leave_out_turns(&mut self, room: usize) {
        let recap_room = room / 4;
        let mut needed = self.instructions.len() + recap_room;
        let mut first_kept = None;
        for (position, message) in self.messages.iter().enumerate().skip(1).rev() {
            needed += size(message);
            if message["role"] == "user" && (needed <= room || first_kept.is_none()) {
                first_kept = Some(position);
            }
        }
        let line = |message: Value| {
            let text = message["content"]
                .as_str()
                .filter(|text| !text.is_empty() && message["role"] != "tool")?;
            Some(format!(
                "{}: {}\n",
                message["role"].as_str()?,
                json!(format!("{text:.RECAP_CHARS$}"))
            ))
        };
        self.recap.extend(self.messages.drain(1..first_kept.unwrap_or(1)).filter_map(line));
        let mut bytes = 0;
        let fitting = self.recap.iter().rev().take_while(|line| {
            bytes += line.len();
            bytes <= recap_room
        });
        if let recap @ [_, ..] = &self.recap[self.recap.len() - fitting.count()..] {
            self.messages[0]["content"] =
                format!("{}{RECAP}{}", self.instructions, recap.concat()).into();
        }
    }
}

fn size(message: &Value) -> usize {
    let calls = message["tool_calls"].as_array().into_iter().flatten();
    let texts = calls
        .map(|call| &call["function"]["arguments"])
        .chain([&message["content"], &message[REASONING]]);
    texts.filter_map(Value::as_str).map(|text| text.len() + 16).sum()
}

/// Returns whether it could.
fn shorten(message: &mut Value) -> bool {
    let before = size(message);
    for call in message.get_mut("tool_calls").and_then(Value::as_array_mut).into_iter().flatten() {
        call["function"]["arguments"] = "{}".into();
    }
    if let Some(reasoning) = message.get_mut(REASONING) {
        *reasoning = "".into();
    }
    if let Some(Value::String(text)) = message.get_mut("content")
        && text.len() > 8 * CUT.len()
    {
        text.truncate(text.floor_char_boundary(text.len() * 3 / 4));
        text.push_str(CUT);
    }
    size(message) < before
}
