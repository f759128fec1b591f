//! One event of a streamed chat completion. Servers differ on the types of its fields, so each is
//! taken as it comes.

use serde::Deserialize;
use serde_json::Value;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Chunk {
    pub error: Value,
    pub usage: Value,
    pub choices: Option<Vec<Choice>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Choice {
    pub delta: Option<Delta>,
    /// In place of `delta`, from a server that does not stream.
    pub message: Option<Delta>,
    pub finish_reason: Value,
    pub error: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Delta {
    pub content: Value,
    pub reasoning_content: Value,
    pub reasoning: Value,
    pub reasoning_details: Value,
    pub extra_content: Option<Value>,
    pub refusal: Value,
    pub tool_calls: Option<Vec<Fragment>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Fragment {
    pub index: Value,
    pub id: Value,
    pub function: Option<Function>,
    pub extra_content: Option<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Function {
    pub name: Value,
    pub arguments: Value,
}
