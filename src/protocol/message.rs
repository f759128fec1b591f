//! The messages of a transcript.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use crate::text::shorten;

const HEADLINE_CHARS: usize = 80;
const MEDIA: [&str; 4] = ["image", "audio", "video", "document"];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Developer,
    System,
    Assistant,
    #[default]
    User,
    Tool,
    Activity,
    Reasoning,
    /// A role from a later version of the protocol.
    #[serde(other)]
    Unknown,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Message {
    #[serde(default, deserialize_with = "super::json::id_or_empty")]
    pub id: String,
    #[serde(default)]
    pub role: Role,
    /// A string, or a list of parts such as `{"type": "text", "text": "…"}`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub content: Option<Value>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(default, alias = "tool_calls", skip_serializing_if = "Option::is_none")]
    pub tool_calls: Option<Vec<Value>>,
    #[serde(default, alias = "tool_call_id", skip_serializing_if = "Option::is_none")]
    pub tool_call_id: Option<String>,
    /// Kept so that a snapshot gives the client its own messages back whole.
    #[serde(flatten)]
    #[schema(ignore)]
    pub other: Map<String, Value>,
}

impl Message {
    pub fn user(id: String, text: &str) -> Self {
        Self { id, content: Some(text.into()), ..Self::default() }
    }

    /// The content as plain text. Parts that are not text are skipped.
    pub fn text(&self) -> String {
        match &self.content {
            Some(Value::String(text)) => text.clone(),
            Some(Value::Array(parts)) => {
                parts.iter().filter_map(text_of_part).collect::<Vec<_>>().join("\n")
            }
            _ => String::new(),
        }
    }

    /// A line to know a thread or a run by, if it is a user's and has words.
    pub fn headline(&self) -> Option<String> {
        let line = (self.role == Role::User).then(|| shorten(&self.text(), HEADLINE_CHARS));
        line.filter(|line| !line.is_empty())
    }

    /// The id of each of its calls.
    pub fn call_ids(&self) -> impl Iterator<Item = &str> {
        let calls = self.tool_calls.iter().flatten().filter(|_| self.role == Role::Assistant);
        calls.map(|call| call["id"].as_str().unwrap_or_default())
    }

    /// Whether it, or one of its calls, holds what a model needs back with it.
    pub fn has_encrypted_value(&self) -> bool {
        let of_calls = self.tool_calls.iter().flatten().map(|call| &call["encryptedValue"]);
        self.other.get("encryptedValue").into_iter().chain(of_calls).any(Value::is_string)
    }

    /// The call that it is the result of.
    pub fn answered_call(&self) -> Option<&str> {
        self.tool_call_id.as_deref().filter(|_| self.role == Role::Tool)
    }

    /// Whether it is a later form of `earlier` that has lost none of its text, parts or calls.
    pub fn carries_on(&self, earlier: &Self) -> bool {
        let parts =
            |message: &Self| message.content.as_ref().and_then(Value::as_array).map_or(0, Vec::len);
        self.role == Role::Activity
            || (self.text().starts_with(&earlier.text())
                && (parts(earlier) <= parts(self).max(1))
                && self.call_ids().count() >= earlier.call_ids().count())
    }

    /// Takes out the calls with these ids. Returns whether anything is left of it.
    pub fn drop_calls(&mut self, is_dropped: impl Fn(&str) -> bool) -> bool {
        let Some(calls) = self.tool_calls.as_mut().filter(|calls| !calls.is_empty()) else {
            return true;
        };
        calls.retain(|call| !call["id"].as_str().is_some_and(&is_dropped));
        self.tool_calls.take_if(|calls| calls.is_empty()).is_none() || !self.text().is_empty()
    }

    /// This message as a snapshot may hold it, if its role's required fields are there.
    /// One malformed message would make a client reject the whole snapshot.
    pub fn well_formed(mut self) -> Option<Self> {
        self.other.retain(|name, value| match &**name {
            "metadata" => value.is_object(),
            "encryptedValue" | "error" | "subagentRunId" => value.is_string(),
            _ => !value.is_null(),
        });
        if let Some(calls) = &mut self.tool_calls {
            calls.iter_mut().for_each(complete_call);
            calls.retain(is_tool_call);
        }
        self.content = self.content_for_role();
        if let Some(Value::Array(parts)) = &mut self.content {
            let may_be_later = |part: &Value| self.role == Role::Tool || part["type"] == "binary";
            parts.retain(|part| is_part(part) || (is_later_part(part) && may_be_later(part)));
            parts.iter_mut().for_each(drop_nulls);
        }
        let is_string = matches!(self.content, Some(Value::String(_)));
        let is_parts = matches!(self.content, Some(Value::Array(_)));
        let complete = match self.role {
            Role::Developer | Role::System | Role::Reasoning => is_string,
            Role::Assistant => is_string || self.content.is_none(),
            Role::User => is_string || is_parts,
            Role::Tool => (is_string || is_parts) && self.tool_call_id.is_some(),
            Role::Activity => {
                matches!(self.content, Some(Value::Object(_)))
                    && self.other.get("activityType").is_some_and(Value::is_string)
            }
            Role::Unknown => false,
        };
        complete.then_some(self)
    }

    pub fn all_well_formed(messages: Vec<Self>) -> Vec<Self> {
        messages.into_iter().filter_map(Self::well_formed).collect()
    }

    /// Takes its content, as text if it is in a form that its role does not allow.
    fn content_for_role(&mut self) -> Option<Value> {
        match (self.role, &self.content) {
            (Role::Activity, _) | (_, None | Some(Value::String(_))) => self.content.take(),
            (Role::User, Some(Value::Array(_))) => self.content.take(),
            (Role::Tool, Some(Value::Array(parts))) if are_parts(parts) => self.content.take(),
            (role, Some(Value::Array(_))) if role != Role::Tool => Some(self.text().into()),
            (_, Some(data)) => Some(data.to_string().into()),
        }
    }
}

pub(super) fn text_of_part(part: &Value) -> Option<&str> {
    part["text"].as_str().filter(|_| part["type"] == "text")
}

/// Removes null fields from a tool call or a part, and from a part's source.
pub(super) fn drop_nulls(value: &mut Value) {
    if let Value::Object(fields) = value {
        fields.retain(|_, value| !value.is_null());
        fields.get_mut("source").into_iter().for_each(drop_nulls);
    }
}

pub(super) fn is_part(part: &Value) -> bool {
    let source = &part["source"];
    let has_source = source["value"].is_string()
        && source["type"]
            .as_str()
            .is_some_and(|kind| kind != "data" || source["mimeType"].is_string());
    text_of_part(part).is_some() || (has_source && MEDIA.iter().any(|kind| part["type"] == *kind))
}

/// Clients skip a part whose type they do not know.
pub(super) fn is_later_part(part: &Value) -> bool {
    part["type"].as_str().is_some_and(|kind| kind != "text" && !MEDIA.contains(&kind))
}

/// Whether `list` is content parts. One with only unknown types is more likely a tool's own data.
pub(super) fn are_parts(list: &[Value]) -> bool {
    list.iter().all(|part| is_part(part) || is_later_part(part))
        && (list.is_empty() || list.iter().any(is_part))
}

/// Some servers leave out a call's type, or give its arguments as an object.
fn complete_call(call: &mut Value) {
    drop_nulls(call);
    if call["function"].is_object() {
        call["type"] = "function".into();
        let arguments = &mut call["function"]["arguments"];
        match arguments {
            Value::String(_) => {}
            Value::Null => *arguments = "".into(),
            _ => *arguments = arguments.to_string().into(),
        }
    }
}

fn is_tool_call(call: &Value) -> bool {
    let function = &call["function"];
    call["id"].is_string()
        && call["type"] == "function"
        && function["name"].is_string()
        && function["arguments"].is_string()
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn message(value: Value) -> Message {
        serde_json::from_value(value).unwrap()
    }

    #[test]
    fn text_joins_text_parts_and_skips_the_rest() {
        let parts = json!([{"type": "text", "text": "a"}, {"type": "image"}, 7, {"type": "text", "text": "b"}]);
        assert_eq!(message(json!({"content": parts})).text(), "a\nb");
    }

    #[test]
    fn content_in_the_wrong_form_keeps_its_meaning() {
        let repaired = |value| json!(message(value).well_formed());
        let data = json!({"role": "tool", "toolCallId": "c", "content": [{"row": 1}]});
        assert_eq!(repaired(data)["content"], r#"[{"row":1}]"#);
        let call = json!({"id": "c", "function": {"name": "f", "arguments": {"n": 1}}});
        let said = repaired(
            json!({"role": "assistant", "content": [{"type": "text", "text": "a"}], "toolCalls": [call]}),
        );
        assert_eq!(
            json!([said["content"], said["toolCalls"][0]["function"]["arguments"]]),
            json!(["a", "{\"n\":1}"])
        );
    }

    #[test]
    fn a_message_that_would_spoil_a_snapshot_is_repaired_or_left_out() {
        let repaired = message(
            json!({"id": "1", "role": "assistant", "content": null, "metadata": null, "toolCalls": [1]}),
        );
        assert_eq!(
            json!(repaired.well_formed()),
            json!({"id": "1", "role": "assistant", "toolCalls": []})
        );
        let part = json!({"type": "image", "metadata": null, "source": {"type": "url", "value": "u", "mimeType": null}});
        assert!(
            !json!(message(json!({"content": [part]})).well_formed()).to_string().contains("null")
        );
        let untyped = json!({"type": "image", "source": {"type": "data", "value": "AA"}});
        assert!(!is_part(&untyped));
        assert_eq!(message(json!({"role": "tool", "content": "x"})).well_formed(), None);
        assert_eq!(message(json!({"role": "wizard", "content": "x"})).well_formed(), None);
    }
}
