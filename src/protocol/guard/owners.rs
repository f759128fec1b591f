//! Which subagent each id belongs to. Clients hold an id to its owner for the whole run.

use std::collections::HashMap;

use crate::protocol::envelope::SUBAGENT;
use crate::protocol::{Envelope, Event, Role};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Space {
    Message,
    ToolCall,
    Reasoning,
    Activity,
}

/// `None` is the parent agent.
type Owner = Option<String>;

#[derive(Clone, Default)]
pub struct Owners(HashMap<(Space, String), Owner>);

impl Owners {
    /// Notes what an event claims, and repairs a claim that clients would refuse. Returns whether it did.
    pub fn repair(&mut self, envelope: &mut Envelope) -> bool {
        let claimed = envelope.owner().map(str::to_owned);
        let (owner, has_other_parent) = match envelope.event() {
            Event::TextMessageStart { message_id, .. } => {
                (self.first(Space::Message, message_id, &claimed), false)
            }
            Event::ReasoningStart { message_id }
            | Event::ReasoningMessageStart { message_id, .. } => {
                (self.first(Space::Reasoning, message_id, &claimed), false)
            }
            Event::ToolCallStart { tool_call_id, parent_message_id, .. } => {
                let parents =
                    parent_message_id.as_ref().and_then(|id| self.of(Space::Message, id)).cloned();
                let owner =
                    self.first(Space::ToolCall, tool_call_id, parents.as_ref().unwrap_or(&claimed));
                let has_other_parent = parents.is_some_and(|parents| parents != owner);
                (owner, has_other_parent)
            }
            event => {
                self.note_replaced(event, &claimed);
                // An event that names no owner is taken for its opener's.
                let is_wrong = claimed.is_some()
                    && self.continued_by(event).is_some_and(|owner| *owner != claimed);
                (claimed.clone().filter(|_| !is_wrong), false)
            }
        };
        if has_other_parent
            && let Event::ToolCallStart { parent_message_id, .. } = envelope.change()
        {
            *parent_message_id = None;
            envelope.set("parentMessageId", None);
        }
        envelope.set(SUBAGENT, owner.as_deref());
        has_other_parent || (claimed.is_some() && owner != claimed)
    }

    fn of(&self, space: Space, id: &str) -> Option<&Owner> {
        self.0.get(&(space, id.to_owned()))
    }

    /// The id's owner, who is `claimed` if it is new.
    fn first(&mut self, space: Space, id: &str, claimed: &Owner) -> Owner {
        self.0.entry((space, id.to_owned())).or_insert_with(|| claimed.clone()).clone()
    }

    fn continued_by(&self, event: &Event) -> Option<&Owner> {
        match event {
            Event::TextMessageContent { message_id, .. } | Event::TextMessageEnd { message_id } => {
                self.of(Space::Message, message_id)
            }
            Event::ToolCallArgs { tool_call_id, .. } | Event::ToolCallEnd { tool_call_id } => {
                self.of(Space::ToolCall, tool_call_id)
            }
            Event::ReasoningMessageContent { message_id, .. }
            | Event::ReasoningMessageEnd { message_id }
            | Event::ReasoningEnd { message_id } => self.of(Space::Reasoning, message_id),
            Event::ActivityDelta { message_id, .. } => self.of(Space::Activity, message_id),
            Event::ReasoningEncryptedValue { subtype, entity_id, .. } if subtype == "message" => {
                self.of(Space::Message, entity_id).or(self.of(Space::Reasoning, entity_id))
            }
            Event::ReasoningEncryptedValue { entity_id, .. } => self.of(Space::ToolCall, entity_id),
            _ => None,
        }
    }

    /// An event that replaces a message replaces its owner too.
    fn note_replaced(&mut self, event: &Event, claimed: &Owner) {
        let mut note = |space, id: &str, owner: &Owner| {
            drop(self.0.insert((space, id.to_owned()), owner.clone()))
        };
        match event {
            Event::ToolCallResult { message_id, .. } => note(Space::Message, message_id, claimed),
            Event::ActivitySnapshot { message_id, replace: Some(false), .. } => {
                drop(self.first(Space::Activity, message_id, claimed))
            }
            Event::ActivitySnapshot { message_id, .. } => {
                note(Space::Activity, message_id, claimed)
            }
            Event::MessagesSnapshot { messages } => {
                for message in messages {
                    let owner =
                        message.other.get(SUBAGENT).and_then(|id| id.as_str()).map(str::to_owned);
                    let space = match message.role {
                        Role::Reasoning => Space::Reasoning,
                        Role::Activity => Space::Activity,
                        _ => Space::Message,
                    };
                    note(space, &message.id, &owner);
                    let calls =
                        message.tool_calls.iter().flatten().filter_map(|call| call["id"].as_str());
                    calls.for_each(|id| note(Space::ToolCall, id, &owner));
                }
            }
            _ => {}
        }
    }
}
