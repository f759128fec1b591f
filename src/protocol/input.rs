//! What a client sends to start a run.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::{Dialect, Interrupt, Message, json};

/// AG-UI's `RunAgentInput`. Missing ids are invented.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", default)]
#[schema(as = RunAgentInput)]
pub struct RunInput {
    #[serde(deserialize_with = "json::id_or_empty")]
    pub thread_id: String,
    #[serde(deserialize_with = "json::id_or_empty")]
    pub run_id: String,
    /// Left out by clients older than AG-UI 1.0, which then get only events that they know.
    pub protocol_version: Option<String>,
    pub messages: Vec<Message>,
    pub state: Option<Value>,
    /// Answers to the interrupts of earlier runs.
    pub resume: Vec<ResumeEntry>,
}

impl RunInput {
    pub fn dialect(&self) -> Dialect {
        Dialect::declared_by(self.protocol_version.as_deref())
    }

    /// Whether the client keeps a list of open interrupts, and so must be reminded of any that it leaves open.
    pub fn tracks_interrupts(&self) -> bool {
        self.dialect() == Dialect::Current || !self.resume.is_empty()
    }

    /// The ids of its messages and answers, with the name of its field.
    pub fn ids(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let messages = self.messages.iter().map(|message| ("A message's id", &*message.id));
        let interrupts = self.resume.iter().map(|entry| ("interruptId", &*entry.interrupt_id));
        messages.chain(interrupts)
    }

    pub fn invent_missing_ids(&mut self, invent: impl Fn() -> String) {
        let messages = self.messages.iter_mut().map(|message| &mut message.id);
        for id in [&mut self.thread_id, &mut self.run_id].into_iter().chain(messages) {
            if id.is_empty() {
                *id = invent();
            }
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ResumeEntry {
    #[serde(alias = "interrupt_id")]
    pub interrupt_id: String,
    #[serde(default)]
    pub status: ResumeStatus,
    /// For a capture: a string, `{"bucket": "…"}` or `{"text": "…"}`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub payload: Option<Value>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub metadata: Option<Value>,
}

impl ResumeEntry {
    /// An answer in the form that the interrupt asks for. People type text, and Agent Framework
    /// takes only a list of messages.
    pub fn answering(interrupt: &Interrupt, answer: Value) -> Self {
        let payload = if interrupt.wants_messages() && answer.is_string() {
            json!([{"role": "user", "content": answer}])
        } else {
            answer
        };
        Self {
            interrupt_id: interrupt.id.clone(),
            status: ResumeStatus::Resolved,
            payload: Some(payload),
            metadata: None,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum ResumeStatus {
    #[default]
    Resolved,
    Cancelled,
}
