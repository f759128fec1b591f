//! What a server wants back with a reply, so that its model can go on from what it thought.
//!
//! A thread keeps it as the `encryptedValue` of the reply's message, which is AG-UI's place for it.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::protocol::{Event, Message, json};

const MAX_DEPTH: usize = 32;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ReasoningState {
    /// The model that produced this reasoning. Another model would refuse it.
    pub model: String,
    /// DeepSeek's and Moonshot's `reasoning_content`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content: Option<String>,
    /// OpenRouter's `reasoning_details`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub details: Vec<Value>,
    /// Gemini's signature on a reply that has no calls.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extra_content: Option<Value>,
    /// The items of a reply from the Responses API, in their order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub outline: Vec<Item>,
    /// One for each of the reply's calls.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<CallState>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CallState {
    /// The server's own, by which its reasoning may refer to the call.
    pub id: String,
    /// Gemini's signature.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub extra_content: Option<Value>,
}

/// The words and the calls are in the thread, so only their places are kept here.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Item {
    Reasoning {
        #[serde(skip_serializing_if = "Option::is_none")]
        id: Option<String>,
        #[serde(default)]
        summary: Vec<Value>,
        #[serde(skip_serializing_if = "Option::is_none")]
        content: Option<Vec<Value>>,
        #[serde(skip_serializing_if = "Option::is_none")]
        encrypted_content: Option<String>,
    },
    Message {
        id: Option<String>,
        phase: Option<String>,
    },
    FunctionCall {
        id: Option<String>,
    },
}

impl ReasoningState {
    /// Whether the server gave nothing that it would want back.
    pub fn is_empty(&self) -> bool {
        self.content.is_none()
            && self.details.is_empty()
            && self.extra_content.is_none()
            && self.outline.is_empty()
            && self.calls.iter().all(|call| call.extra_content.is_none())
    }

    /// What it holds in plain words.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        let parts = self.outline.iter().flat_map(|item| match item {
            Item::Reasoning { summary, content, .. } => {
                [summary, content.as_deref().unwrap_or_default()]
            }
            _ => [&[][..]; 2],
        });
        let parts = self.details.iter().chain(parts.flatten());
        parts.filter_map(text_of_part).chain(self.content.as_deref())
    }

    pub fn bytes(&self) -> usize {
        self.to_text().len()
    }

    /// Has a thread keep it with this message.
    pub fn event(&self, message_id: &str) -> Event {
        Event::ReasoningEncryptedValue {
            subtype: "message".to_owned(),
            entity_id: message_id.to_owned(),
            encrypted_value: self.to_text(),
        }
    }

    /// Reads the state that a message carries, and takes its size from `room`. A client may have
    /// sent anything there, so what does not fit is not parsed.
    pub fn of(message: &Message, model: &str, room: &mut usize) -> Option<Self> {
        let text = message.other.get("encryptedValue")?.as_str()?;
        *room = room.checked_sub(text.len())?;
        let state: Self = json::parse_as(text.as_bytes(), MAX_DEPTH).ok()?;
        (state.model == model && state.calls.len() == message.call_ids().count()).then_some(state)
    }

    fn to_text(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }
}

/// The text of one of OpenRouter's details, or of a part of a reasoning item.
pub fn text_of_part(part: &Value) -> Option<&str> {
    part["text"].as_str().or(part["summary"].as_str())
}
