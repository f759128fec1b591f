//! One event of a streamed chat completion. Servers differ on the types of its fields, so each is
//! taken as it comes.

use serde::Deserialize;
use serde_json::Value;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Completion {
    pub error: Value,
    pub usage: Value,
    pub choices: Option<Vec<Choice>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Choice {
    pub delta: Option<Delta>,
    pub finish_reason: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Delta {
    pub content: Value,
    pub reasoning_content: Value,
    pub reasoning: Value,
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
