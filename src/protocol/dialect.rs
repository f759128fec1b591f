//! The downgrade for clients older than AG-UI 1.0.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Event, Message, Outcome, Role, message::text_of_part};

/// Which events a client understands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Dialect {
    Current,
    /// What every client from 0.0.42 on accepts.
    Legacy,
}

impl Dialect {
    /// No client before 1.0 declares a version, so its absence is the signal.
    pub fn declared_by(protocol_version: Option<&str>) -> Self {
        match protocol_version {
            Some(version) if !version.is_empty() => Self::Current,
            _ => Self::Legacy,
        }
    }

    /// Whether `event` may need translating. The rest are sent as they were serialised.
    pub fn varies(event: &Event) -> bool {
        is_new_in_1_0(event)
            || matches!(
                event,
                Event::RunFinished {
                    outcome: Some(
                        Outcome::Cancelled | Outcome::Success { pending_tool_call_ids: Some(_) }
                    ),
                    ..
                } | Event::MessagesSnapshot { .. }
                    | Event::ToolCallResult { content: Value::Array(_), .. }
            )
    }

    /// `event` as this client can take it, or nothing if it has no such event. Many clients that
    /// declare no version know reasoning all the same, and with `keeps_reasoning` they get it.
    pub fn translate(self, mut event: Event, keeps_reasoning: bool) -> Option<Event> {
        match (self, &mut event) {
            (Self::Current, Event::MessagesSnapshot { messages }) => {
                messages.iter_mut().for_each(|message| self.convert(message));
            }
            (Self::Current, _) => {}
            (_, Event::RunFinished { outcome: Some(Outcome::Cancelled), .. }) => {
                return Some(Event::error("cancelled", "The run was cancelled."));
            }
            (
                _,
                Event::RunFinished {
                    outcome: Some(Outcome::Success { pending_tool_call_ids }),
                    ..
                },
            ) => *pending_tool_call_ids = None,
            (_, Event::MessagesSnapshot { messages }) => {
                messages.retain(|message| keeps_reasoning || message.role != Role::Reasoning);
                messages.iter_mut().for_each(|message| self.convert(message));
            }
            (_, Event::ToolCallResult { content, .. }) => flatten_parts(content),
            (_, event) if is_new_in_1_0(event) && !(keeps_reasoning && is_reasoning(event)) => {
                return None;
            }
            _ => {}
        }
        Some(event)
    }

    /// Puts a message's content in the form that this client knows.
    pub fn convert(self, message: &mut Message) {
        match (self, message.role, &mut message.content) {
            (Self::Current, _, Some(Value::Array(parts))) => {
                parts.iter_mut().for_each(binary_to_media)
            }
            (Self::Legacy, Role::User, Some(Value::Array(parts))) => {
                parts.iter_mut().for_each(media_to_binary);
                parts.retain(|part| text_of_part(part).is_some() || part["type"] == "binary");
            }
            (Self::Legacy, Role::Tool, Some(content)) => flatten_parts(content),
            _ => {}
        }
    }
}

fn is_reasoning(event: &Event) -> bool {
    <&str>::from(event).starts_with("REASONING_")
}

fn is_new_in_1_0(event: &Event) -> bool {
    is_reasoning(event)
        || matches!(
            event,
            Event::SubagentStarted { .. }
                | Event::SubagentFinished { .. }
                | Event::SubagentError { .. }
                | Event::Unknown
        )
}

/// Before 1.0 every attachment was a `binary` part. One that has only an id has no later form.
fn binary_to_media(part: &mut Value) {
    let source = ["data", "url"].into_iter().find(|source| part[source].is_string());
    let mime_type =
        part["mimeType"].as_str().filter(|_| part["type"] == "binary").map(str::to_owned);
    let Some((source, mime_type)) = source.zip(mime_type) else { return };
    let kind =
        mime_type.split('/').next().filter(|kind| ["image", "audio", "video"].contains(kind));
    let mut media = json!({"type": kind.unwrap_or("document"), "source": {"type": source, "mimeType": mime_type}});
    media["source"]["value"] = part[source].take();
    if part["filename"].is_string() {
        media["metadata"] = json!({"filename": part["filename"]});
    }
    *part = media;
}

fn media_to_binary(part: &mut Value) {
    let source = ["data", "url"].into_iter().find(|source| part["source"]["type"] == *source);
    let Some(source) = source else { return };
    let mime_type = part["source"]["mimeType"].as_str().unwrap_or("application/octet-stream");
    let mut binary = json!({"type": "binary", "mimeType": mime_type});
    binary[source] = part["source"]["value"].take();
    if part["metadata"]["filename"].is_string() {
        binary["filename"] = part["metadata"]["filename"].take();
    }
    *part = binary;
}

fn flatten_parts(content: &mut Value) {
    if let Value::Array(parts) = content {
        *content = parts.iter().filter_map(text_of_part).collect::<Vec<_>>().join("\n").into();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn for_old_clients(event: Value) -> Value {
        let event: Event = serde_json::from_value(event).unwrap();
        assert!(Dialect::varies(&event));
        assert_eq!(Dialect::Current.translate(event.clone(), false), Some(event.clone()));
        json!(Dialect::Legacy.translate(event, false))
    }

    #[test]
    fn a_cancel_becomes_an_error_with_a_code() {
        let event = for_old_clients(
            json!({"type": "RUN_FINISHED", "threadId": "t", "runId": "r", "outcome": {"type": "cancelled"}}),
        );
        assert_eq!((&event["type"], &event["code"]), (&json!("RUN_ERROR"), &json!("cancelled")));
    }

    #[test]
    fn reasoning_and_subagents_are_left_out() {
        assert_eq!(
            for_old_clients(json!({"type": "REASONING_START", "messageId": "m"})),
            Value::Null
        );
        assert_eq!(
            for_old_clients(json!({"type": "SUBAGENT_FINISHED", "subagentRunId": "s"})),
            Value::Null
        );
    }

    #[test]
    fn an_attachment_has_the_form_that_each_client_knows() {
        let binary =
            json!([{"type": "binary", "mimeType": "image/png", "data": "AA", "filename": "a.png"}]);
        let mut message = Message { content: Some(binary.clone()), ..Message::default() };
        Dialect::Current.convert(&mut message);
        let source = json!({"type": "data", "mimeType": "image/png", "value": "AA"});
        assert_eq!(
            json!(message.content),
            json!([{"type": "image", "source": source, "metadata": {"filename": "a.png"}}])
        );
        Dialect::Legacy.convert(&mut message);
        assert_eq!(message.content, Some(binary));
    }

    #[test]
    fn snapshots_hold_only_roles_and_content_that_they_know() {
        let snapshot = for_old_clients(json!({"type": "MESSAGES_SNAPSHOT", "messages": [
            {"id": "1", "role": "reasoning", "content": "hm"},
            {"id": "2", "role": "tool", "toolCallId": "c", "content": [{"type": "text", "text": "ok"}]},
        ]}));
        assert_eq!(
            snapshot["messages"],
            json!([{"id": "2", "role": "tool", "content": "ok", "toolCallId": "c"}])
        );
    }
}
