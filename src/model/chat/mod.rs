//! The Chat Completions API: its requests. Its replies are read in [`stream`].

mod calls;
mod chunk;
mod stream;

use serde::Serialize;
use serde_json::{Map, Value, json};

pub use stream::ChatDecoder;

use super::{
    profile::{Adaptation, Profile},
    prompt::Entry,
    request::Request,
    tool::Declaration,
};
use crate::protocol::Role;

/// For a message that the gateway wrote, or whose reasoning is gone. Some servers refuse a blank.
const NO_REASONING: &str = "(none)";
/// What Gemini documents for a call that it did not make.
const NO_SIGNATURE: &str = "skip_thought_signature_validator";

#[derive(Serialize)]
struct Body<'a> {
    #[serde(flatten)]
    fields: &'a Map<String, Value>,
    messages: Vec<Value>,
    tools: Vec<Tool<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Tool<'a> {
    function: Declaration<'a>,
}

pub fn optional_fields(parameters: &Map<String, Value>, profile: &Profile) -> Map<String, Value> {
    let mut fields = Map::from_iter([("stream_options".into(), json!({"include_usage": true}))]);
    fields.extend(parameters.clone());
    // TOML has no null, so `stream_options = false` is how an operator leaves the field out.
    fields.retain(|name, value| name != "stream_options" || *value != false);
    if profile.has(&Adaptation::ReasoningOff) {
        fields.insert("reasoning_effort".into(), "none".into());
    }
    if profile.has(&Adaptation::RenameMaxTokens)
        && let Some(limit) = fields.shift_remove("max_tokens")
    {
        fields.insert("max_completion_tokens".into(), limit);
    }
    fields
}

pub fn body(
    request: &Request,
    fields: &Map<String, Value>,
    profile: &Profile,
) -> serde_json::Result<Vec<u8>> {
    let entries = request.prompt.entries();
    // A server that sends `reasoning_content` wants it back on every assistant message.
    let fills = profile.has(&Adaptation::FillReasoning)
        || entries
            .iter()
            .any(|entry| entry.state_for(profile).is_some_and(|it| it.content.is_some()));
    let mut messages = vec![json!({"role": "system", "content": request.prompt.system()})];
    messages.extend(entries.iter().map(|entry| match entry.role {
        Role::Assistant => assistant_message(entry, profile, fills),
        Role::Tool => json!({"role": "tool", "tool_call_id": entry.call_id, "content": entry.text}),
        _ => json!({"role": "user", "content": entry.text}),
    }));
    if profile.has(&Adaptation::Alternate) {
        messages.dedup_by(join);
    }
    let keeps_empty = !profile.has(&Adaptation::OmitEmptyParameters);
    let tools = request.tools.iter().map(|tool| Tool { function: tool.declare(keeps_empty) });
    serde_json::to_vec(&Body { fields, messages, tools: tools.collect() })
}

fn assistant_message(entry: &Entry, profile: &Profile, fills_reasoning: bool) -> Value {
    let state = entry.state_for(profile);
    let call = |(position, call): (usize, &super::ToolCall)| {
        let function = json!({"name": call.name, "arguments": call.arguments});
        let mut made = json!({"id": call.id, "type": "function", "function": function});
        // Gemini signs only the first of the calls that it makes together.
        let stand_in = (position == 0 && profile.has(&Adaptation::SignCalls))
            .then(|| json!({"google": {"thought_signature": NO_SIGNATURE}}));
        let signature = state.and_then(|state| state.calls.get(position)?.extra_content.clone());
        if let Some(signature) = signature.or(stand_in) {
            made["extra_content"] = signature;
        }
        made
    };
    let calls: Vec<_> = entry.calls.iter().enumerate().map(call).collect();
    let reasoning = state.and_then(|state| state.content.as_deref());
    let optional = [
        ("tool_calls", (!calls.is_empty()).then(|| calls.into())),
        (
            "reasoning_content",
            reasoning.or(fills_reasoning.then_some(NO_REASONING)).map(Into::into),
        ),
        (
            "reasoning_details",
            state.filter(|it| !it.details.is_empty()).map(|it| json!(it.details)),
        ),
        ("extra_content", state.and_then(|state| state.extra_content.clone())),
    ];
    let mut message = json!({"role": "assistant", "content": entry.text});
    for (name, value) in optional {
        if let Some(value) = value {
            message[name] = value;
        }
    }
    message
}

/// Merges `later` into `earlier` if they have the same role. No calls are lost, since a message
/// with calls is always followed by a tool's result.
fn join(later: &mut Value, earlier: &mut Value) -> bool {
    let is_same = later["role"] == earlier["role"] && later["role"] != "tool";
    if is_same {
        let texts =
            [&*earlier, later].map(|message| message["content"].as_str().unwrap_or_default());
        later["content"] = texts.join("\n\n").trim_end().into();
        *earlier = later.take();
    }
    is_same
}
