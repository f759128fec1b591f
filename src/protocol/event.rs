//! The events of a run.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use super::{Message, Role};

/// One AG-UI 1.0 event. An absent field is left out, because a null kills the client's run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema, strum::IntoStaticStr)]
#[serde(tag = "type", rename_all = "SCREAMING_SNAKE_CASE")]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum Event {
    #[serde(rename_all = "camelCase")]
    RunStarted {
        #[serde(default)]
        thread_id: String,
        #[serde(default)]
        run_id: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        protocol_version: Option<String>,
    },
    #[serde(rename_all = "camelCase")]
    RunFinished {
        #[serde(default)]
        thread_id: String,
        #[serde(default)]
        run_id: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        outcome: Option<Outcome>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        result: Option<Value>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        usage: Vec<Usage>,
    },
    RunError {
        #[serde(default)]
        message: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        code: Option<String>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        usage: Vec<Usage>,
    },
    #[serde(rename_all = "camelCase")]
    StepStarted {
        step_name: String,
    },
    #[serde(rename_all = "camelCase")]
    StepFinished {
        step_name: String,
    },
    #[serde(rename_all = "camelCase")]
    TextMessageStart {
        message_id: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        role: Option<Role>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        name: Option<String>,
    },
    #[serde(rename_all = "camelCase")]
    TextMessageContent {
        message_id: String,
        delta: String,
    },
    #[serde(rename_all = "camelCase")]
    TextMessageEnd {
        message_id: String,
    },
    #[serde(rename_all = "camelCase")]
    TextMessageChunk {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        message_id: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        role: Option<Role>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        name: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        delta: Option<String>,
    },
    #[serde(rename_all = "camelCase")]
    ToolCallStart {
        tool_call_id: String,
        tool_call_name: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        parent_message_id: Option<String>,
    },
    #[serde(rename_all = "camelCase")]
    ToolCallArgs {
        tool_call_id: String,
        delta: String,
    },
    #[serde(rename_all = "camelCase")]
    ToolCallEnd {
        tool_call_id: String,
    },
    #[serde(rename_all = "camelCase")]
    ToolCallChunk {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        tool_call_id: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        tool_call_name: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        parent_message_id: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        delta: Option<String>,
    },
    #[serde(rename_all = "camelCase")]
    ToolCallResult {
        message_id: String,
        tool_call_id: String,
        content: Value,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        role: Option<Role>,
    },
    StateSnapshot {
        snapshot: Value,
    },
    StateDelta {
        delta: Vec<Value>,
    },
    MessagesSnapshot {
        messages: Vec<Message>,
    },
    #[serde(rename_all = "camelCase")]
    ActivitySnapshot {
        message_id: String,
        activity_type: String,
        content: Value,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        replace: Option<bool>,
    },
    #[serde(rename_all = "camelCase")]
    ActivityDelta {
        message_id: String,
        activity_type: String,
        patch: Vec<Value>,
    },
    #[serde(rename_all = "camelCase")]
    ReasoningStart {
        message_id: String,
    },
    #[serde(rename_all = "camelCase")]
    ReasoningEnd {
        message_id: String,
    },
    #[serde(rename_all = "camelCase")]
    ReasoningMessageStart {
        message_id: String,
        role: Role,
    },
    #[serde(rename_all = "camelCase")]
    ReasoningMessageContent {
        message_id: String,
        delta: String,
    },
    #[serde(rename_all = "camelCase")]
    ReasoningMessageEnd {
        message_id: String,
    },
    #[serde(rename_all = "camelCase")]
    ReasoningMessageChunk {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        message_id: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        delta: Option<String>,
    },
    #[serde(rename_all = "camelCase")]
    ReasoningEncryptedValue {
        subtype: String,
        entity_id: String,
        encrypted_value: String,
    },
    #[serde(rename_all = "camelCase")]
    SubagentStarted {
        subagent_run_id: String,
        name: String,
    },
    #[serde(rename_all = "camelCase")]
    SubagentFinished {
        subagent_run_id: String,
    },
    #[serde(rename_all = "camelCase")]
    SubagentError {
        subagent_run_id: String,
        message: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        code: Option<String>,
    },
    Raw {
        event: Value,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        source: Option<String>,
    },
    Custom {
        name: String,
        value: Value,
    },
    /// Stands for any type from a later version, which a remote agent may send to a 1.0 client.
    #[serde(other)]
    Unknown,
}

impl Event {
    pub fn step_started(name: &str) -> Self {
        Self::StepStarted { step_name: name.to_owned() }
    }

    pub fn step_finished(name: &str) -> Self {
        Self::StepFinished { step_name: name.to_owned() }
    }

    pub fn custom(name: &str, value: Value) -> Self {
        Self::Custom { name: name.to_owned(), value }
    }

    pub fn error(code: &str, message: impl Into<String>) -> Self {
        Self::RunError { message: message.into(), code: Some(code.to_owned()), usage: Vec::new() }
    }

    /// A whole text message by `speaker`.
    pub fn text(id: &str, speaker: &str, text: &str) -> [Self; 3] {
        [
            Self::TextMessageStart {
                message_id: id.to_owned(),
                role: Some(Role::Assistant),
                name: Some(speaker.to_owned()),
            },
            Self::TextMessageContent { message_id: id.to_owned(), delta: text.to_owned() },
            Self::TextMessageEnd { message_id: id.to_owned() },
        ]
    }

    /// A whole reasoning message, in a span of its own.
    pub fn reasoning(id: &str, text: &str) -> [Self; 5] {
        [
            Self::ReasoningStart { message_id: id.to_owned() },
            Self::ReasoningMessageStart { message_id: id.to_owned(), role: Role::Reasoning },
            Self::ReasoningMessageContent { message_id: id.to_owned(), delta: text.to_owned() },
            Self::ReasoningMessageEnd { message_id: id.to_owned() },
            Self::ReasoningEnd { message_id: id.to_owned() },
        ]
    }

    /// A whole tool call, made in the message `parent`.
    pub fn tool_call(id: &str, parent: &str, name: &str, arguments: &str) -> [Self; 3] {
        [
            Self::ToolCallStart {
                tool_call_id: id.to_owned(),
                tool_call_name: name.to_owned(),
                parent_message_id: Some(parent.to_owned()),
            },
            Self::ToolCallArgs { tool_call_id: id.to_owned(), delta: arguments.to_owned() },
            Self::ToolCallEnd { tool_call_id: id.to_owned() },
        ]
    }

    /// A snapshot for a client that holds `messages` already. It would turn results that share an
    /// id into copies of the last, so those get ids of their own.
    pub fn snapshot(messages: Vec<Message>) -> Self {
        let mut messages = Message::all_well_formed(messages);
        let mut seen = HashSet::new();
        let repeated = messages.iter().filter(|message| !seen.insert(&message.id));
        let repeated: HashSet<_> = repeated.map(|message| message.id.clone()).collect();
        for message in messages.iter_mut().filter(|message| repeated.contains(&message.id)) {
            if let Some(call_id) = message.answered_call() {
                message.id = format!("{}-{call_id}", message.id);
            }
        }
        Self::MessagesSnapshot { messages }
    }

    pub fn tool_result(call_id: &str, content: &str) -> Self {
        Self::ToolCallResult {
            message_id: format!("{call_id}-result"),
            tool_call_id: call_id.to_owned(),
            content: content.into(),
            role: Some(Role::Tool),
        }
    }
}

/// How a run that did not fail came to its end.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum Outcome {
    #[serde(rename_all = "camelCase")]
    Success {
        /// Calls that the client is to carry out.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pending_tool_call_ids: Option<Vec<String>>,
    },
    Interrupt {
        interrupts: Vec<Interrupt>,
    },
    Cancelled,
}

/// A question that a run ends on. A later run answers it with a `resume` entry.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Interrupt {
    pub id: String,
    #[serde(default)]
    pub reason: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub response_schema: Option<Value>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub metadata: Option<Value>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tool_call_id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<String>,
    #[serde(flatten)]
    #[schema(ignore)]
    pub other: Map<String, Value>,
}

/// The tokens that a run spent on one model.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Usage {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub input_tokens: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output_tokens: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub total_tokens: Option<u32>,
    /// What else a remote agent reports, such as `provider`.
    #[serde(flatten)]
    #[schema(ignore)]
    pub other: Map<String, Value>,
}

impl Usage {
    /// Adds this to the entry for the same model, or as a new entry.
    pub fn add_to(self, totals: &mut Vec<Usage>) {
        let sum = |total: Option<u32>, more: Option<u32>| {
            total.into_iter().chain(more).reduce(u32::saturating_add)
        };
        match totals.iter_mut().find(|total| {
            total.model == self.model && total.other.is_empty() && self.other.is_empty()
        }) {
            Some(total) => {
                total.input_tokens = sum(total.input_tokens, self.input_tokens);
                total.output_tokens = sum(total.output_tokens, self.output_tokens);
                total.total_tokens = sum(total.total_tokens, self.total_tokens);
            }
            None => totals.push(self),
        }
    }
}
