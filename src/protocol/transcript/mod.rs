//! Folding events into messages and state, exactly as `@ag-ui/client` 1.0 does.
//!
//! Where that client is surprising, so is this: a thread must read the same live and after `connect`.

mod backlog;
mod messages;
mod snapshot;
#[cfg(test)]
mod tests;

use std::collections::HashSet;

use indexmap::IndexSet;
use serde_json::{Map, Value, json};

pub use backlog::Backlog;

use super::envelope::SUBAGENT;
use super::{Envelope, Event, Message, Role, patch::Patcher};
use messages::Messages;

/// What a client holds.
#[derive(Clone, Debug, Default)]
pub struct Transcript {
    pub messages: Vec<Message>,
    /// Absent if no event changed it.
    pub state: Option<Value>,
    /// The messages that a snapshot took out or rewrote, as they were.
    pub removed: Vec<Message>,
    /// A patch went past the gateway's bounds, so this is not what the client holds.
    pub has_overflowed: bool,
}

impl Transcript {
    /// Takes events that have passed the guard. `state` is asked for only if one patches it.
    pub fn fold(
        messages: Vec<Message>,
        state: impl Fn() -> Option<Value>,
        events: impl IntoIterator<Item = Envelope>,
    ) -> Self {
        let mut fold = Fold { messages: messages.into_iter().collect(), ..Fold::default() };
        for envelope in events {
            if let (Event::StateDelta { .. }, None) = (envelope.event(), &fold.state) {
                fold.state = state().or(Some(json!({})));
            }
            fold.apply(envelope);
        }
        let Fold { messages, state, removed, patcher, .. } = fold;
        Self {
            messages: messages.into_vec(),
            state,
            removed: removed.into_iter().collect(),
            has_overflowed: patcher.has_overflowed,
        }
    }
}

#[derive(Default)]
struct Fold {
    messages: Messages,
    state: Option<Value>,
    removed: IndexSet<Message>,
    patcher: Patcher,
    /// Calls that were announced again. Their next arguments replace those that they have.
    restarted: HashSet<String>,
}

/// What any event may add to the message or the call that it is about.
struct Extras {
    owner: Option<String>,
    metadata: Option<Map<String, Value>>,
}

impl Fold {
    fn apply(&mut self, envelope: Envelope) {
        let extras = Extras {
            owner: envelope.owner().map(str::to_owned),
            metadata: envelope.metadata().cloned(),
        };
        match envelope.into_event() {
            Event::TextMessageStart { message_id: id, role, name } => {
                let role = role.unwrap_or(Role::Assistant);
                self.start_text(Message { role, name, ..Message::user(id, "") }, extras);
            }
            Event::ReasoningMessageStart { message_id: id, role } => {
                self.start_text(Message { role, ..Message::user(id, "") }, extras);
            }
            Event::TextMessageContent { message_id, delta }
            | Event::ReasoningMessageContent { message_id, delta } => {
                if let Some(message) = self.text(&message_id) {
                    append(message.content.get_or_insert_default(), &delta);
                    extras.annotate(&mut message.other);
                }
            }
            Event::TextMessageEnd { message_id } | Event::ReasoningMessageEnd { message_id } => {
                if let Some(message) = self.text(&message_id) {
                    extras.annotate(&mut message.other);
                }
            }
            Event::ToolCallStart { tool_call_id, tool_call_name, parent_message_id } => {
                self.start_call(tool_call_id, tool_call_name, parent_message_id, extras);
            }
            Event::ToolCallArgs { tool_call_id, delta } => {
                if let Some(call) = self.messages.call(&tool_call_id) {
                    if self.restarted.remove(&tool_call_id) {
                        *function_field(call, "arguments") = Value::Null;
                    }
                    append(function_field(call, "arguments"), &delta);
                    extras.annotate(call);
                }
            }
            Event::ToolCallEnd { tool_call_id } => {
                self.restarted.remove(&tool_call_id);
                if let Some(call) = self.messages.call(&tool_call_id) {
                    extras.annotate(call);
                }
            }
            Event::ToolCallResult { message_id, tool_call_id, content, .. } => {
                let result = self.messages.result(message_id, tool_call_id);
                result.content = Some(content);
                extras.attribute(&mut result.other);
                extras.annotate(&mut result.other);
            }
            Event::ReasoningEncryptedValue { subtype, entity_id, encrypted_value } => {
                let entity = match &*subtype {
                    "tool-call" => self.messages.call(&entity_id),
                    _ => self.text(&entity_id).map(|message| &mut message.other),
                };
                if let Some(fields) = entity {
                    fields.insert("encryptedValue".to_owned(), encrypted_value.into());
                }
            }
            Event::ActivitySnapshot { message_id, activity_type, content, replace } => {
                self.set_activity(
                    message_id,
                    activity_type,
                    content,
                    replace != Some(false),
                    extras,
                );
            }
            Event::ActivityDelta { message_id, activity_type, patch } => {
                if let Some(activity) =
                    self.messages.find(&message_id).filter(|it| it.role == Role::Activity)
                {
                    extras.annotate(&mut activity.other);
                    if self.patcher.apply(activity.content.get_or_insert_default(), &patch) {
                        activity.other.insert("activityType".to_owned(), activity_type.into());
                    }
                }
            }
            Event::MessagesSnapshot { messages } => {
                let held = std::mem::take(&mut self.messages).into_vec();
                let merged = snapshot::apply(held, messages, extras.metadata, &mut self.removed);
                self.messages = merged.into_iter().collect();
            }
            Event::StateSnapshot { snapshot } => self.state = Some(snapshot),
            Event::StateDelta { delta } => {
                self.patcher.apply(self.state.get_or_insert_default(), &delta);
            }
            _ => {}
        }
    }

    /// The message with this id, unless it is an activity, which takes no text.
    fn text(&mut self, id: &str) -> Option<&mut Message> {
        self.messages.find(id).filter(|message| message.role != Role::Activity)
    }

    fn start_text(&mut self, mut new: Message, extras: Extras) {
        let id = new.id.clone();
        if self.messages.find(&id).is_none() {
            extras.attribute(&mut new.other);
            self.messages.push(new);
        }
        if let Some(message) = self.text(&id) {
            extras.annotate(&mut message.other);
        }
    }

    fn start_call(&mut self, id: String, name: String, parent: Option<String>, extras: Extras) {
        if self.messages.call(&id).is_some() {
            self.restarted.insert(id.clone());
        } else {
            let parent = parent.filter(|parent| !parent.is_empty());
            let role =
                parent.as_ref().and_then(|parent| self.messages.find(parent)).map(|it| it.role);
            let mut new = Message { role: Role::Assistant, ..Message::default() };
            let place = match (parent, role) {
                (Some(parent), Some(Role::Assistant)) => self.messages.place_of(&parent),
                (parent, role) => {
                    new.id = parent.filter(|_| role.is_none()).unwrap_or_else(|| id.clone());
                    if self.messages.find(&new.id).is_none() {
                        extras.attribute(&mut new.other);
                    }
                    Some(self.messages.push(new))
                }
            };
            let call =
                json!({"id": id, "type": "function", "function": {"name": "", "arguments": ""}});
            place.into_iter().for_each(|place| self.messages.add_call(place, call.clone()));
        }
        if let Some(call) = self.messages.call(&id) {
            *function_field(call, "name") = name.into();
            extras.annotate(call);
        }
    }

    fn set_activity(
        &mut self,
        id: String,
        kind: String,
        content: Value,
        replaces: bool,
        extras: Extras,
    ) {
        let new = Message { id: id.clone(), role: Role::Activity, ..Message::default() };
        let is_new = self.messages.find(&id).is_none();
        if is_new {
            self.messages.push(new.clone());
        }
        let Some(message) = self.messages.find(&id) else { return };
        if replaces && message.role != Role::Activity {
            self.removed.insert(std::mem::replace(message, new));
        }
        if replaces || is_new {
            message.content = Some(content);
            message.other.insert("activityType".to_owned(), kind.into());
            extras.attribute(&mut message.other);
        }
        if message.role == Role::Activity {
            extras.annotate(&mut message.other);
        }
    }
}

impl Extras {
    fn attribute(&self, fields: &mut Map<String, Value>) {
        match &self.owner {
            Some(owner) => fields.insert(SUBAGENT.to_owned(), owner.as_str().into()),
            None => fields.shift_remove(SUBAGENT),
        };
    }

    fn annotate(self, fields: &mut Map<String, Value>) {
        let Some(metadata) = self.metadata else { return };
        match fields.get_mut("metadata") {
            Some(Value::Object(earlier)) => earlier.extend(metadata),
            _ => drop(fields.insert("metadata".to_owned(), metadata.into())),
        }
    }
}

fn function_field<'a>(call: &'a mut Map<String, Value>, name: &str) -> &'a mut Value {
    let function = call.entry("function").or_insert(Value::Null);
    if !function.is_object() {
        *function = json!({});
    }
    &mut function[name]
}

fn append(target: &mut Value, delta: &str) {
    match target {
        Value::String(text) => text.push_str(delta),
        _ => *target = delta.into(),
    }
}
