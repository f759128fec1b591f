//! The `THINKING_*` events of servers from before 1.0, as the reasoning events that replaced them.

use super::{Envelope, Event, Role};

/// The old events have no ids, so it makes them.
pub struct Thinking {
    prefix: String,
    spans: u32,
    messages: u32,
}

impl Thinking {
    /// Each id that it makes starts with `prefix`.
    pub fn new(prefix: String) -> Self {
        Self { prefix, spans: 0, messages: 0 }
    }

    pub fn translate(&mut self, mut envelope: Envelope) -> Envelope {
        let Some(kind) = envelope.kind().strip_prefix("THINKING_") else { return envelope };
        self.spans += u32::from(kind == "START");
        self.messages += u32::from(kind == "TEXT_MESSAGE_START");
        let message_id = match kind {
            "START" | "END" => format!("{}-thinking-{}", self.prefix, self.spans),
            _ => format!("{}-thought-{}", self.prefix, self.messages),
        };
        *envelope.change() = match kind {
            "START" => Event::ReasoningStart { message_id },
            "END" => Event::ReasoningEnd { message_id },
            "TEXT_MESSAGE_START" => {
                Event::ReasoningMessageStart { message_id, role: Role::Reasoning }
            }
            "TEXT_MESSAGE_END" => Event::ReasoningMessageEnd { message_id },
            "TEXT_MESSAGE_CONTENT" => {
                let delta = envelope.field("delta").unwrap_or_default().to_owned();
                Event::ReasoningMessageContent { message_id, delta }
            }
            _ => return envelope,
        };
        envelope.set("title", None);
        envelope
    }
}
