//! The things that a stream opens and must close, and each event's part in them.

use serde_json::{Map, Value, json};

use crate::protocol::{Envelope, Event, Outcome, Role};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Step,
    Text,
    ToolCall,
    Reasoning,
    ReasoningMessage,
    Subagent,
}

impl Kind {
    /// The plainest start of a message of this kind, if it is one that holds text.
    pub fn start_of_text(self, message_id: String) -> Option<Event> {
        match self {
            Self::Text => Some(Event::TextMessageStart {
                message_id,
                role: Some(Role::Assistant),
                name: None,
            }),
            Self::ReasoningMessage => {
                Some(Event::ReasoningMessageStart { message_id, role: Role::Reasoning })
            }
            _ => None,
        }
    }
}

#[derive(Clone)]
pub struct Span {
    pub kind: Kind,
    pub id: String,
    /// The subagent that opened it.
    pub owner: Option<String>,
    /// Chunks opened it, so it has no end event of its own.
    pub is_chunked: bool,
    /// From chunks that had no delta to carry it. It goes with the next event of the span.
    pub metadata: Option<Box<Map<String, Value>>>,
}

impl Span {
    /// Its end when the run finishes around it. A subagent's plain end would say that it succeeded.
    pub fn cut_short(self, outcome: Option<&Outcome>) -> Envelope {
        match (self.kind, outcome) {
            (Kind::Subagent, Some(Outcome::Interrupt { .. })) => {
                self.end().with(Map::from_iter([("outcome".into(), json!({"type": "suspended"}))]))
            }
            (Kind::Subagent, Some(Outcome::Cancelled)) => {
                let (message, code) = ("The run was cancelled.".into(), Some("cancelled".into()));
                let event = Event::SubagentError { subagent_run_id: self.id, message, code };
                Envelope::from(event).owned_by(self.owner.as_deref())
            }
            _ => self.end(),
        }
    }

    pub fn end(self) -> Envelope {
        let event = match self.kind {
            Kind::Step => Event::StepFinished { step_name: self.id },
            Kind::Text => Event::TextMessageEnd { message_id: self.id },
            Kind::ToolCall => Event::ToolCallEnd { tool_call_id: self.id },
            Kind::Reasoning => Event::ReasoningEnd { message_id: self.id },
            Kind::ReasoningMessage => Event::ReasoningMessageEnd { message_id: self.id },
            Kind::Subagent => Event::SubagentFinished { subagent_run_id: self.id },
        };
        Envelope::from(event).owned_by(self.owner.as_deref()).with(attach(self.metadata))
    }

    pub fn delta(
        &mut self,
        delta: String,
        mut attachments: Map<String, Value>,
    ) -> Option<Envelope> {
        if let Some(Value::Object(metadata)) = attachments.shift_remove("metadata") {
            self.metadata.get_or_insert_default().extend(metadata);
        }
        let id = self.id.clone();
        let event = match self.kind {
            _ if delta.is_empty() => return None,
            Kind::Text => Event::TextMessageContent { message_id: id, delta },
            Kind::ToolCall => Event::ToolCallArgs { tool_call_id: id, delta },
            Kind::ReasoningMessage => Event::ReasoningMessageContent { message_id: id, delta },
            Kind::Step | Kind::Reasoning | Kind::Subagent => return None,
        };
        attachments.extend(attach(self.metadata.take()));
        Some(Envelope::from(event).owned_by(self.owner.as_deref()).with(attachments))
    }
}

fn attach(metadata: Option<Box<Map<String, Value>>>) -> Map<String, Value> {
    metadata.into_iter().map(|metadata| ("metadata".to_owned(), (*metadata).into())).collect()
}

#[derive(PartialEq, Eq)]
pub enum Part<'a> {
    Start,
    Delta(&'a str),
    End,
}

pub fn part_of(event: &Event) -> Option<(Kind, &str, Part<'_>)> {
    Some(match event {
        Event::StepStarted { step_name } => (Kind::Step, step_name, Part::Start),
        Event::StepFinished { step_name } => (Kind::Step, step_name, Part::End),
        Event::TextMessageStart { message_id, .. } => (Kind::Text, message_id, Part::Start),
        Event::TextMessageContent { message_id, delta } => {
            (Kind::Text, message_id, Part::Delta(delta))
        }
        Event::TextMessageEnd { message_id } => (Kind::Text, message_id, Part::End),
        Event::ToolCallStart { tool_call_id, .. } => (Kind::ToolCall, tool_call_id, Part::Start),
        Event::ToolCallArgs { tool_call_id, delta } => {
            (Kind::ToolCall, tool_call_id, Part::Delta(delta))
        }
        Event::ToolCallEnd { tool_call_id } => (Kind::ToolCall, tool_call_id, Part::End),
        Event::ReasoningStart { message_id } => (Kind::Reasoning, message_id, Part::Start),
        Event::ReasoningEnd { message_id } => (Kind::Reasoning, message_id, Part::End),
        Event::ReasoningMessageStart { message_id, .. } => {
            (Kind::ReasoningMessage, message_id, Part::Start)
        }
        Event::ReasoningMessageContent { message_id, delta } => {
            (Kind::ReasoningMessage, message_id, Part::Delta(delta))
        }
        Event::ReasoningMessageEnd { message_id } => {
            (Kind::ReasoningMessage, message_id, Part::End)
        }
        Event::SubagentStarted { subagent_run_id, .. } => {
            (Kind::Subagent, subagent_run_id, Part::Start)
        }
        Event::SubagentFinished { subagent_run_id }
        | Event::SubagentError { subagent_run_id, .. } => {
            (Kind::Subagent, subagent_run_id, Part::End)
        }
        _ => return None,
    })
}

/// Any of the three chunk events.
pub struct Chunk {
    kind: Kind,
    id: Option<String>,
    pub owner: Option<String>,
    /// The start event, if the chunk says enough to open a span.
    pub start: Option<Envelope>,
    pub delta: String,
    pub attachments: Map<String, Value>,
}

impl Chunk {
    pub fn of(envelope: &Envelope) -> Option<Self> {
        let (kind, id, delta, start) = match envelope.event() {
            Event::TextMessageChunk { message_id, role, name, delta } => {
                let start = message_id.clone().map(|message_id| Event::TextMessageStart {
                    message_id,
                    role: role.or(Some(Role::Assistant)),
                    name: name.clone(),
                });
                (Kind::Text, message_id, delta, start)
            }
            Event::ToolCallChunk { tool_call_id, tool_call_name, parent_message_id, delta } => {
                let named = tool_call_id.clone().zip(tool_call_name.clone());
                let start = named.map(|(tool_call_id, tool_call_name)| Event::ToolCallStart {
                    tool_call_id,
                    tool_call_name,
                    parent_message_id: parent_message_id.clone(),
                });
                (Kind::ToolCall, tool_call_id, delta, start)
            }
            Event::ReasoningMessageChunk { message_id, delta } => {
                let start = message_id.clone().map(|message_id| Event::ReasoningMessageStart {
                    message_id,
                    role: Role::Reasoning,
                });
                (Kind::ReasoningMessage, message_id, delta, start)
            }
            _ => return None,
        };
        let (owner, attachments) = (envelope.owner(), envelope.attachments());
        let start =
            start.map(|start| Envelope::from(start).owned_by(owner).with(attachments.clone()));
        Some(Self {
            kind,
            id: id.clone(),
            owner: owner.map(str::to_owned),
            start,
            delta: delta.clone().unwrap_or_default(),
            attachments,
        })
    }

    /// Lets a first chunk of text that has no id open a message.
    pub fn name(&mut self, id: String) {
        let start = self.kind.start_of_text(id.clone());
        self.start = start.map(|start| Envelope::from(start).owned_by(self.owner.as_deref()));
        self.id = Some(id);
    }

    /// The position of the span that it goes on with. With no id, that is the last one that its
    /// owner's chunks opened or, if it names no owner either, the only one of its kind.
    pub fn place_in(&self, open: &[Span]) -> Option<usize> {
        if let Some(id) = &self.id {
            return open.iter().rposition(|span| span.kind == self.kind && span.id == *id);
        }
        let fits = |span: &Span| span.kind == self.kind && span.is_chunked;
        let own = open.iter().rposition(|span| fits(span) && span.owner == self.owner);
        let is_plain = self.owner.is_none() && open.iter().filter(|span| fits(span)).count() == 1;
        own.or_else(|| open.iter().position(fits).filter(|_| is_plain))
    }
}
