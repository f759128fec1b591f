//! The Responses API: its requests. Its replies are read in [`stream`].
//!
//! The thread is the gateway's, so each request holds all of it and the server is told to store nothing.

mod stream;

use serde::Serialize;
use serde_json::{Map, Value, json};

pub use stream::ResponsesDecoder;

use super::{
    ToolCall, profile::Profile, prompt::Entry, reasoning::Item, request::Request, tool::Declaration,
};
use crate::protocol::Role;

#[derive(Serialize)]
struct Body<'a> {
    #[serde(flatten)]
    fields: &'a Map<String, Value>,
    instructions: &'a str,
    input: Vec<Value>,
    tools: Vec<Tool<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Tool<'a> {
    #[serde(flatten)]
    declaration: Declaration<'a>,
    /// By default it is true, which would make every optional argument a required one.
    strict: bool,
}

/// Parameters that were written for Chat Completions are put in this API's words.
pub fn optional_fields(parameters: &Map<String, Value>) -> Map<String, Value> {
    let mut fields = Map::from_iter([
        ("store".into(), json!(false)),
        ("include".into(), json!(["reasoning.encrypted_content"])),
    ]);
    fields.extend(parameters.clone());
    fields.shift_remove("stream_options");
    for name in ["max_completion_tokens", "max_tokens"] {
        if let Some(limit) = fields.shift_remove(name) {
            fields.entry("max_output_tokens").or_insert(limit);
        }
    }
    for (name, table, key) in
        [("reasoning_effort", "reasoning", "effort"), ("verbosity", "text", "verbosity")]
    {
        if let Some(value) = fields.shift_remove(name)
            && let Value::Object(table) = fields.entry(table).or_insert(json!({}))
        {
            table.entry(key).or_insert(value);
        }
    }
    fields
}

pub fn body(
    request: &Request,
    fields: &Map<String, Value>,
    profile: &Profile,
) -> serde_json::Result<Vec<u8>> {
    let items = |entry: &Entry| match entry.role {
        Role::Assistant => assistant_items(entry, profile),
        Role::Tool => vec![
            json!({"type": "function_call_output", "call_id": entry.call_id, "output": entry.text}),
        ],
        _ => vec![json!({"role": "user", "content": entry.text})],
    };
    let tools =
        request.tools.iter().map(|tool| Tool { declaration: tool.declare(true), strict: false });
    serde_json::to_vec(&Body {
        fields,
        instructions: request.prompt.system(),
        input: request.prompt.entries().iter().flat_map(items).collect(),
        tools: tools.collect(),
    })
}

/// A reasoning item must be followed by the very item that followed it, which is known by its id.
fn assistant_items(entry: &Entry, profile: &Profile) -> Vec<Value> {
    let (mut text, mut calls) =
        (Some(&*entry.text).filter(|text| !text.is_empty()), entry.calls.iter());
    let outline = entry.state_for(profile).into_iter().flat_map(|state| &state.outline);
    let filled = outline.filter_map(|item| match item {
        Item::Reasoning { .. } => Some(json!(item)),
        Item::Message { id, phase } => Some(message(text.take()?, id.as_deref(), phase.as_deref())),
        Item::FunctionCall { id } => Some(function_call(calls.next()?, id.as_deref())),
    });
    let mut items: Vec<_> = filled.collect();
    while items.pop_if(|last| last["type"] == "reasoning").is_some() {}
    items.extend(text.map(|text| message(text, None, None)));
    items.extend(calls.map(|call| function_call(call, None)));
    items
}

fn message(text: &str, id: Option<&str>, phase: Option<&str>) -> Value {
    let mut message = match id {
        None => json!({"role": "assistant", "content": text}),
        Some(id) => {
            let content = json!([{"type": "output_text", "text": text, "annotations": []}]);
            json!({"type": "message", "id": id, "role": "assistant", "status": "completed", "content": content})
        }
    };
    if let Some(phase) = phase {
        message["phase"] = phase.into();
    }
    message
}

fn function_call(ToolCall { id: call_id, name, arguments }: &ToolCall, id: Option<&str>) -> Value {
    let mut call =
        json!({"type": "function_call", "call_id": call_id, "name": name, "arguments": arguments});
    if let Some(id) = id {
        call["id"] = id.into();
    }
    call
}
