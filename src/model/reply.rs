//! Gathering a streamed chat completion into one reply.

use serde::Deserialize;
use serde_json::Value;

use super::{
    ModelError, ToolCall,
    completion::{Choice, Completion, Fragment},
    rejection,
};
use crate::protocol::json;

const MAX_DEPTH: usize = 64;
const MAX_CALLS: usize = 32;
/// A model that goes on past this is rambling, and is cut off as if by its token limit.
const MAX_BYTES: usize = 512 * 1024;

#[derive(Debug, Default)]
pub struct Reply {
    pub text: String,
    pub calls: Vec<ToolCall>,
    pub finish: Option<Finish>,
    pub tokens: Option<Tokens>,
    pub bytes: usize,
    reasoning: String,
    has_reasoning_content: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Finish {
    Complete,
    OutOfTokens,
    Refused,
}

#[derive(Debug, Deserialize)]
pub struct Tokens {
    pub prompt_tokens: u32,
    pub completion_tokens: u32,
}

impl Reply {
    /// Adds the data of one event. Returns whether more is worth reading.
    pub fn absorb(&mut self, data: &str) -> Result<bool, ModelError> {
        if data.trim() == "[DONE]" {
            self.finish.get_or_insert(Finish::Complete);
            return Ok(false);
        }
        let chunk: Completion =
            json::parse_as(data.as_bytes(), MAX_DEPTH).map_err(|_| ModelError::Cut)?;
        if !chunk.error.is_null() {
            return Err(match rejection::in_stream(&chunk.error) {
                // Part of it may have been sent on, so it cannot be asked for again with less.
                ModelError::TooLong if self.bytes > 0 => ModelError::OutOfTokens,
                error => error,
            });
        }
        if chunk.usage.is_object() {
            self.tokens = Tokens::deserialize(&chunk.usage).ok();
        }
        let Choice { delta, finish_reason } =
            chunk.choices.into_iter().flatten().next().unwrap_or_default();
        let delta = delta.unwrap_or_default();
        let text = delta.content.as_str().unwrap_or_default();
        self.text.push_str(text);
        let reasoning =
            delta.reasoning_content.as_str().or(delta.reasoning.as_str()).unwrap_or_default();
        self.reasoning.push_str(reasoning);
        self.has_reasoning_content |= delta.reasoning_content.is_string();
        self.bytes += text.len() + reasoning.len();
        delta.tool_calls.into_iter().flatten().for_each(|fragment| self.add_to_call(fragment));

        let refused = delta.refusal.as_str().is_some_and(|refusal| !refusal.is_empty());
        match finish_reason.as_str() {
            _ if refused => self.finish = Some(Finish::Refused),
            None | Some("") => {}
            Some("content_filter") => self.finish = Some(Finish::Refused),
            Some("length") => drop(self.finish.get_or_insert(Finish::OutOfTokens)),
            Some(_) => drop(self.finish.get_or_insert(Finish::Complete)),
        }
        if self.bytes > MAX_BYTES || self.calls.len() > MAX_CALLS {
            self.finish = Some(Finish::OutOfTokens);
            return Ok(false);
        }
        Ok(true)
    }

    /// The text without the thinking that some local models put before it.
    pub fn prose(&self) -> &str {
        let after = self.text.rsplit("</think>").next().unwrap_or_default();
        let spoken = after.split("<think>").next().unwrap_or_default();
        spoken.trim_matches(|letter: char| letter.is_whitespace() || letter.is_control())
    }

    /// A server that sends its reasoning under this name may want it back with the calls.
    pub fn reasoning_content(&self) -> Option<&str> {
        self.has_reasoning_content.then_some(&self.reasoning)
    }

    /// What it has thought and what it has said, each of which only ever grows.
    pub fn so_far(&self) -> (&str, &str) {
        let text = self.text.trim_start();
        match text.strip_prefix("<think>").map(|rest| rest.split_once("</think>")) {
            Some(Some((thought, spoken))) => (thought.trim(), spoken.trim_start()),
            None if !"<think>".starts_with(text) => (&self.reasoning, text),
            _ => (&self.reasoning, ""),
        }
    }

    /// Fragments are matched by index. Some servers give none, or the same one to every call, so a
    /// new id starts a new call too.
    fn add_to_call(&mut self, fragment: Fragment) {
        let index = fragment.index.as_u64();
        let id = fragment.id.as_str().unwrap_or_default();
        let belongs = |call: &ToolCall| {
            call.index == index && (id.is_empty() || call.id.is_empty() || call.id == id)
        };
        let position = self.calls.iter().rposition(belongs).unwrap_or_else(|| {
            self.calls.push(ToolCall { index, ..ToolCall::default() });
            self.calls.len() - 1
        });
        let call = &mut self.calls[position];
        if call.id.is_empty() {
            id.clone_into(&mut call.id);
        }
        call.extra_content = fragment.extra_content.or(call.extra_content.take());
        let function = fragment.function.unwrap_or_default();
        let name = function.name.as_str().unwrap_or_default();
        if name != call.name {
            call.name.push_str(name);
        }
        let arguments = match function.arguments {
            Value::Null => String::new(),
            Value::String(text) => text,
            whole => whole.to_string(),
        };
        call.arguments.push_str(&arguments);
        self.bytes += name.len() + arguments.len();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn calls_without_an_index_are_told_apart_by_id() {
        let mut reply = Reply::default();
        let fragments = [
            json!({"id": "a", "function": {"name": "one", "arguments": "{"}}),
            json!({"function": {"name": "one", "arguments": "}"}}),
            json!({"id": "b", "function": {"name": "two", "arguments": {"x": 1}}}),
        ];
        for fragment in fragments {
            reply
                .absorb(&json!({"choices": [{"delta": {"tool_calls": [fragment]}}]}).to_string())
                .unwrap();
        }
        let calls: Vec<_> =
            reply.calls.iter().map(|call| (&*call.name, &*call.arguments)).collect();
        assert_eq!(calls, [("one", "{}"), ("two", r#"{"x":1}"#)]);
    }

    #[test]
    fn counts_that_are_missing_are_not_taken_for_zero() {
        let mut reply = Reply::default();
        reply.absorb(r#"{"usage": {"total_tokens": 50}}"#).unwrap();
        assert!(reply.tokens.is_none());
    }

    #[test]
    fn endless_text_is_cut_off() {
        let mut reply = Reply::default();
        let chunk = json!({"choices": [{"delta": {"content": "la ".repeat(999)}}]}).to_string();
        while reply.absorb(&chunk).unwrap() {}
        assert_eq!(reply.finish, Some(Finish::OutOfTokens));
    }
}
