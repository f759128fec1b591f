//! One reply of a model's, as it is gathered from a stream in either API.

use serde_json::Value;

use super::{ModelError, Rejection, ToolCall, reasoning::ReasoningState};

/// The deepest JSON that one event may hold.
const MAX_CALLS: usize = 32;
/// A model that goes on past this is rambling, and is cut off as if by its token limit.
pub const MAX_BYTES: usize = 512 * 1024;

#[derive(Debug, Default)]
pub struct Reply {
    pub text: String,
    /// What it thought, as far as that may be shown.
    pub reasoning: String,
    pub calls: Vec<ToolCall>,
    pub state: ReasoningState,
    pub finish: Option<Finish>,
    pub tokens: Option<Tokens>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Finish {
    Complete,
    OutOfTokens,
    Refused,
    /// The server checked the model's call itself, and says what was wrong with it.
    BadCall {
        generated: String,
        problem: String,
    },
}

#[derive(Clone, Copy, Debug)]
pub struct Tokens {
    pub input: u32,
    pub output: u32,
    /// Input tokens read from a cache. Most servers count these in `input` too, and some do not.
    pub cached: u32,
}

/// Why an attempt gave no reply.
pub enum Failure {
    Rejected(Box<Rejection>),
    Other(ModelError),
}

/// Reads the events of one API.
pub trait Decoder: Send {
    /// Adds the data of one event to `reply`. Returns whether more is worth reading.
    fn absorb(&mut self, data: &str, reply: &mut Reply) -> Result<bool, Failure>;

    /// Adds what it has held back, once there are no more events.
    fn finish(&mut self, reply: &mut Reply);
}

impl Reply {
    pub fn bad_call(Rejection { generated, message: problem, .. }: Rejection) -> Self {
        Self { finish: Some(Finish::BadCall { generated, problem }), ..Self::default() }
    }

    /// What the server wants back with it, if anything.
    pub fn state(&self) -> Option<ReasoningState> {
        (!self.state.is_empty()).then(|| self.state.clone())
    }

    pub fn bytes(&self) -> usize {
        let calls = self.calls.iter().map(|call| call.name.len() + call.arguments.len());
        self.text.len() + self.reasoning.len() + calls.sum::<usize>()
    }

    pub fn is_rambling(&self) -> bool {
        self.bytes() > MAX_BYTES || self.calls.len() > MAX_CALLS
    }

    pub fn cut_off(&mut self) {
        self.calls.truncate(MAX_CALLS);
        self.state.calls.truncate(MAX_CALLS);
        self.finish = Some(Finish::OutOfTokens);
    }

    /// The text without the thinking that some local models put before it.
    pub fn prose(&self) -> &str {
        let after = self.text.rsplit("</think>").next().unwrap_or_default();
        let spoken = after.split("<think>").next().unwrap_or_default();
        spoken.trim_matches(|letter: char| letter.is_whitespace() || letter.is_control())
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
}

impl Tokens {
    /// Reads `usage` in either API's words. Counts that are missing are not taken for zero.
    pub fn read(usage: &Value) -> Option<Self> {
        let first = |paths: &[&str]| {
            paths.iter().find_map(|path| usage.pointer(path)?.as_u64()?.try_into().ok())
        };
        let cached = [
            "/prompt_tokens_details/cached_tokens",
            "/input_tokens_details/cached_tokens",
            "/cache_read_input_tokens",
        ];
        Some(Self {
            input: first(&["/prompt_tokens", "/input_tokens"])?,
            output: first(&["/completion_tokens", "/output_tokens"])?,
            cached: first(&cached).unwrap_or(0),
        })
    }
}

impl Failure {
    pub fn in_stream(error: &Value) -> Self {
        Self::Rejected(Box::new(Rejection::in_stream(error)))
    }

    pub fn not_json() -> Self {
        ModelError::cut("an event was not JSON of the API's form").into()
    }
}

impl From<ModelError> for Failure {
    fn from(error: ModelError) -> Self {
        Self::Other(error)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_that_are_missing_are_not_taken_for_zero() {
        assert!(Tokens::read(&serde_json::json!({"total_tokens": 50})).is_none());
    }
}
