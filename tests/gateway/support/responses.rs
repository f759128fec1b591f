//! A scripted reply as a reasoning model streams it through the Responses API.

use super::*;

pub fn event(kind: &str, mut fields: Value) -> String {
    fields["type"] = kind.into();
    format!("event: {kind}\ndata: {fields}\n\n")
}

/// What reply `number` thought.
pub fn reasoning(number: usize) -> Value {
    json!({"type": "reasoning", "id": format!("rs_{number}"), "summary": [], "encrypted_content": format!("sealed-{number}")})
}

/// Takes the deltas of a chat completion, each of them a whole text or a whole call.
pub fn stream(number: usize, deltas: &[Value]) -> String {
    let item = |(place, delta): (usize, &Value)| {
        let (id, function) =
            (format!("item_{number}_{place}"), &delta["tool_calls"][0]["function"]);
        match &delta["content"] {
            Value::Null => {
                json!({"type": "function_call", "id": id, "call_id": format!("call_{number}"), "name": function["name"], "arguments": function["arguments"]})
            }
            text => {
                json!({"type": "message", "id": id, "role": "assistant", "phase": "final_answer", "content": [{"type": "output_text", "text": text}]})
            }
        }
    };
    let output: Vec<_> =
        [reasoning(number)].into_iter().chain(deltas.iter().enumerate().map(item)).collect();
    let mut body = String::new();
    for (index, item) in output.iter().enumerate() {
        let begun = json!({"type": item["type"], "id": item["id"], "name": item["name"], "call_id": item["call_id"]});
        body += &event("response.output_item.added", json!({"output_index": index, "item": begun}));
        let wholes = [
            ("output_text", &item["content"][0]["text"]),
            ("function_call_arguments", &item["arguments"]),
        ];
        for (kind, whole) in wholes {
            for piece in whole.as_str().unwrap_or_default().split_inclusive([' ', ':']) {
                body += &event(
                    &format!("response.{kind}.delta"),
                    json!({"output_index": index, "delta": piece}),
                );
            }
        }
        body += &event("response.output_item.done", json!({"output_index": index, "item": item}));
    }
    let response = json!({"status": "completed", "output": output, "usage": {"input_tokens": 100, "output_tokens": 10}});
    body + &event("response.completed", json!({"response": response}))
}
