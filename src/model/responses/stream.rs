//! Gathering a streamed response into one reply.
//!
//! Deltas are for showing. An item's finished form, where the server sends one, has the last word.

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::Value;

use crate::model::MAX_DEPTH;
use crate::{
    model::{
        ToolCall,
        reasoning::{CallState, Item},
        reply::{Decoder, Failure, Finish, MAX_BYTES, Reply, Tokens},
    },
    protocol::json,
};

/// The memory that one reply's items may take. Each comes up to three times.
const MAX_WEIGHT: usize = 16 * MAX_BYTES;

#[derive(Default)]
pub struct ResponsesDecoder {
    /// By their place in the output, or by their id where a server gives no place.
    items: IndexMap<String, Output>,
    /// The item and the part of it that the last words were from.
    speaking: Option<(String, Value)>,
    weight: usize,
}

#[derive(Default)]
struct Output {
    item: Value,
    call: ToolCall,
}

impl Decoder for ResponsesDecoder {
    fn absorb(&mut self, data: &str, reply: &mut Reply) -> Result<bool, Failure> {
        if data.trim() == "[DONE]" {
            return Ok(false);
        }
        let mut event = json::parse(data.as_bytes(), MAX_DEPTH).map_err(|_| Failure::not_json())?;
        if !event.is_object() {
            return Err(Failure::not_json());
        }
        let places = [&event["output_index"], &event["item_id"], &event["item"]["id"]];
        let key = places.iter().find(|place| !place.is_null()).map(ToString::to_string);
        let (key, delta) = (key.unwrap_or_default(), text(&event["delta"]));
        match text(&event["type"]) {
            "response.output_text.delta" => self.say(key, &Value::Null, delta, &mut reply.text),
            "response.reasoning_summary_text.delta" | "response.reasoning_text.delta" => {
                self.say(key, &event["summary_index"], delta, &mut reply.reasoning)
            }
            "response.function_call_arguments.delta" => self.add_arguments(key, delta),
            "response.function_call_arguments.done" => {
                self.add_arguments(key, text(&event["arguments"]))
            }
            "response.output_item.added" | "response.output_item.done" => {
                self.weight += json::weight(data);
                self.items.entry(key).or_default().update(event["item"].take());
            }
            "response.refusal.delta" => reply.finish = Some(Finish::Refused),
            "response.completed" | "response.incomplete" | "response.failed" | "response.done" => {
                return self.end(event["response"].take(), reply);
            }
            // A server that does not stream sends the response alone.
            _ if event["output"].is_array() => return self.end(event, reply),
            _ if !event["error"].is_null() => return Err(Failure::in_stream(&event["error"])),
            "error" => return Err(Failure::in_stream(&event)),
            _ => {}
        }
        if self.weight > MAX_WEIGHT {
            reply.finish = Some(Finish::OutOfTokens);
        }
        Ok(self.weight <= MAX_WEIGHT)
    }

    fn finish(&mut self, reply: &mut Reply) {
        let (mut messages, mut outline) = (Vec::new(), Vec::new());
        for Output { item, call } in std::mem::take(&mut self.items).into_values() {
            let parts = || item["content"].as_array().into_iter().flatten();
            match text(&item["type"]) {
                "function_call" => {
                    reply.state.calls.push(CallState { id: call.id.clone(), extra_content: None });
                    reply.calls.push(call);
                }
                "message" if parts().any(|part| part["type"] == "refusal") => {
                    reply.finish = Some(Finish::Refused)
                }
                "message" => {
                    messages.push(parts().map(|part| text(&part["text"])).collect::<String>())
                }
                _ => {}
            }
            outline.extend(Item::deserialize(&item).ok());
        }
        if reply.text.is_empty() {
            reply.text = messages.join("\n\n");
        }
        reply.state.outline = worth_keeping(outline);
    }
}

impl ResponsesDecoder {
    /// Each message, and each part of a summary, is a paragraph.
    fn say(&mut self, key: String, part: &Value, delta: &str, so_far: &mut String) {
        let source = Some((key, part.clone()));
        if std::mem::replace(&mut self.speaking, source) != self.speaking && !so_far.is_empty() {
            so_far.push_str("\n\n");
        }
        so_far.push_str(delta);
    }

    fn add_arguments(&mut self, key: String, piece: &str) {
        if let Some(Output { call, .. }) = self.items.get_mut(&key) {
            let before = call.arguments.len();
            call.add_arguments(piece);
            self.weight += 8 * call.arguments.len().saturating_sub(before);
        }
    }

    fn end(&mut self, mut response: Value, reply: &mut Reply) -> Result<bool, Failure> {
        if response["status"] == "failed" || !response["error"].is_null() {
            return Err(Failure::in_stream(&response["error"]));
        }
        reply.tokens = Tokens::read(&response["usage"]);
        reply.finish.get_or_insert(match text(&response["incomplete_details"]["reason"]) {
            "content_filter" => Finish::Refused,
            "" if response["status"] != "incomplete" => Finish::Complete,
            _ => Finish::OutOfTokens,
        });
        if let Some(Value::Array(items)) = response.get_mut("output").map(Value::take)
            && items.len() >= self.items.len()
        {
            let mut earlier = std::mem::take(&mut self.items).into_values();
            for (place, item) in items.into_iter().enumerate() {
                let is_same = |earlier: &Output| earlier.item["type"] == item["type"];
                let mut output = earlier.next().filter(is_same).unwrap_or_default();
                output.update(item);
                self.items.insert(place.to_string(), output);
            }
        }
        Ok(false)
    }
}

impl Output {
    /// Takes a later form of the item, and keeps what that leaves out.
    fn update(&mut self, item: Value) {
        let Value::Object(fields) = item else { return };
        for (name, value) in fields.into_iter().filter(|(_, value)| !value.is_null() && value != "")
        {
            match &*name {
                "call_id" => self.call.id = text(&value).to_owned(),
                "name" => self.call.name = text(&value).to_owned(),
                "arguments" if value == "{}" && !self.call.arguments.is_empty() => {}
                "arguments" => {
                    self.call.arguments =
                        value.as_str().map_or_else(|| value.to_string(), Into::into)
                }
                _ => self.item[name] = value,
            }
        }
    }
}

/// Reasoning that is only an id cannot go back, since the server has stored nothing under it. Nor then
/// can the ids of the other items.
fn worth_keeping(mut outline: Vec<Item>) -> Vec<Item> {
    let is_only_an_id = |item: &Item| matches!(item, Item::Reasoning { encrypted_content: None, content, .. } if content.as_ref().is_none_or(Vec::is_empty));
    let is_state =
        |item: &Item| matches!(item, Item::Reasoning { .. } | Item::Message { phase: Some(_), .. });
    if outline.iter().any(is_only_an_id) || !outline.iter().any(is_state) {
        outline.clear();
    }
    outline
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn gather(events: &[Value]) -> Result<Reply, Failure> {
        let (mut decoder, mut reply) = (ResponsesDecoder::default(), Reply::default());
        for event in events {
            decoder.absorb(&event.to_string(), &mut reply)?;
        }
        decoder.finish(&mut reply);
        Ok(reply)
    }

    fn call(arguments: &str) -> Value {
        json!({"type": "function_call", "id": "fc", "call_id": "c", "name": "fn", "arguments": arguments})
    }

    fn item(stage: &str, item: Value) -> Value {
        json!({"type": format!("response.output_item.{stage}"), "output_index": 0, "item": item})
    }

    fn completed(output: Value) -> Value {
        json!({"type": "response.completed", "response": {"status": "completed", "output": output}})
    }

    #[test]
    fn a_call_is_gathered_from_whichever_events_a_server_sends() {
        let delta = |delta| json!({"type": "response.function_call_arguments.delta", "output_index": 0, "delta": delta});
        let (whole, begun) = (call(r#"{"x":1}"#), item("added", call("")));
        for events in [
            vec![begun.clone(), delta("{}"), delta(r#"{"x""#), delta(":1}"), completed(json!([]))],
            vec![begun.clone(), delta("{"), item("done", whole.clone()), completed(json!([whole]))],
            vec![begun, delta(r#"{"x":1}"#), completed(json!([call("")]))],
            vec![completed(json!([whole]))],
            vec![json!({"status": "completed", "error": null, "output": [whole]})],
        ] {
            let reply = gather(&events).ok().unwrap();
            let calls: Vec<_> =
                reply.calls.iter().map(|call| [&*call.id, &call.name, &call.arguments]).collect();
            assert_eq!(calls, [["c", "fn", r#"{"x":1}"#]], "{events:?}");
            assert!(reply.finish == Some(Finish::Complete) && reply.state.is_empty());
        }
    }

    #[test]
    fn reasoning_is_kept_in_its_finished_form_and_only_if_it_can_go_back() {
        let thought = |sealed: Value| json!({"type": "reasoning", "id": "rs", "summary": [], "encrypted_content": sealed});
        let events = [
            item("added", thought(json!("part"))),
            item("done", thought(json!("whole"))),
            completed(json!([thought(Value::Null), call("{}")])),
        ];
        assert_eq!(json!(gather(&events).ok().unwrap().state.outline[0]), thought(json!("whole")));
        assert!(gather(&events[2..]).ok().unwrap().state.is_empty());
    }

    #[test]
    fn an_ending_that_is_no_success_is_not_taken_for_one() {
        let finish = |response: Value| {
            gather(&[json!({"type": "response.incomplete", "response": response})]).ok()?.finish
        };
        let cut =
            |reason| json!({"status": "incomplete", "incomplete_details": {"reason": reason}});
        assert_eq!(finish(cut("max_output_tokens")), Some(Finish::OutOfTokens));
        assert_eq!(finish(cut("content_filter")), Some(Finish::Refused));
        let refusal = json!({"type": "message", "content": [{"type": "refusal", "refusal": "No"}]});
        assert_eq!(finish(json!({"output": [refusal]})), Some(Finish::Refused));
        assert_eq!(finish(json!({"status": "failed"})), None);
        assert!(gather(&[json!({"type": "error", "message": "Down"})]).is_err());
        assert!(gather(&[json!([1])]).is_err());
    }
}
