//! Gathering a streamed chat completion into one reply.

use serde_json::{Value, json};

use super::{
    calls::Calls,
    chunk::{Choice, Chunk, Delta},
};
use crate::model::MAX_DEPTH;
use crate::{
    model::{
        reasoning::text_of_part,
        reply::{Decoder, Failure, Finish, MAX_BYTES, Reply, Tokens},
    },
    protocol::json,
};

const MAX_DETAIL_BYTES: usize = 8 * MAX_BYTES;
const MALFORMED: &str = "The call was malformed.";

#[derive(Default)]
pub struct ChatDecoder {
    calls: Calls,
    /// The memory that `reasoning_details` take.
    detail_bytes: usize,
}

impl Decoder for ChatDecoder {
    fn absorb(&mut self, data: &str, reply: &mut Reply) -> Result<bool, Failure> {
        if data.trim() == "[DONE]" {
            reply.finish.get_or_insert(Finish::Complete);
            return Ok(false);
        }
        let chunk: Chunk =
            json::parse_as(data.as_bytes(), MAX_DEPTH).map_err(|_| Failure::not_json())?;
        let Choice { delta, message, finish_reason, error } =
            chunk.choices.into_iter().flatten().next().unwrap_or_default();
        if let Some(error) = [&chunk.error, &error].into_iter().find(|error| !error.is_null()) {
            return Err(Failure::in_stream(error));
        }
        reply.tokens = Tokens::read(&chunk.usage).or(reply.tokens);
        // Some servers end a stream with the whole message, which would double it.
        let whole = message.filter(|_| reply.bytes() == 0);
        self.add(delta.or(whole).unwrap_or_default(), reply);

        let finish = match &*finish_reason.as_str().unwrap_or_default().to_lowercase() {
            _ if self.detail_bytes > MAX_DETAIL_BYTES => Finish::OutOfTokens,
            "" => return Ok(true),
            reason @ ("error" | "insufficient_system_resource") => {
                return Err(Failure::in_stream(&json!(format!("finish_reason was {reason}"))));
            }
            // Gemini adds which of its filters it was.
            reason if reason.starts_with("content_filter") => Finish::Refused,
            "length" | "model_length" | "max_tokens" => Finish::OutOfTokens,
            reason if reason.contains("malformed_function_call") => {
                Finish::BadCall { generated: String::new(), problem: MALFORMED.to_owned() }
            }
            _ => Finish::Complete,
        };
        if finish == Finish::Refused || reply.finish.is_none() {
            reply.finish = Some(finish);
        }
        Ok(self.detail_bytes <= MAX_DETAIL_BYTES)
    }

    fn finish(&mut self, reply: &mut Reply) {
        if let Some(content) = &mut reply.state.content {
            content.clone_from(&reply.reasoning);
        }
    }
}

impl ChatDecoder {
    fn add(&mut self, delta: Delta, reply: &mut Reply) {
        add_content(&delta.content, &mut reply.text, &mut reply.reasoning);
        if delta.reasoning_content.is_string() {
            reply.state.content.get_or_insert_default();
        }
        // OpenRouter says the same in `reasoning` and in its details.
        let details = delta.reasoning_details.as_array().map_or(&[][..], Vec::as_slice);
        let shown = [&delta.reasoning_content, &delta.reasoning].map(Value::as_str);
        match shown.into_iter().flatten().find(|text| !text.is_empty()) {
            Some(text) => reply.reasoning.push_str(text),
            None => reply.reasoning.extend(details.iter().filter_map(text_of_part)),
        }
        for detail in details {
            self.detail_bytes += add_detail(detail, &mut reply.state.details);
        }
        reply.state.extra_content = delta.extra_content.or(reply.state.extra_content.take());
        for fragment in delta.tool_calls.into_iter().flatten() {
            if !reply.is_rambling() {
                self.calls.add(fragment, reply);
            }
        }
        if delta.refusal.as_str().is_some_and(|refusal| !refusal.is_empty()) {
            reply.finish = Some(Finish::Refused);
        }
    }
}

/// Mistral's content may be a list of parts, in which its thinking is a list of its own.
fn add_content(content: &Value, text: &mut String, reasoning: &mut String) {
    match content {
        Value::String(piece) => text.push_str(piece),
        Value::Array(parts) => parts.iter().for_each(|part| add_content(part, text, reasoning)),
        Value::Object(_) if content["type"] == "thinking" => {
            add_content(&content["thinking"], reasoning, &mut String::new())
        }
        _ => text.push_str(content["text"].as_str().unwrap_or_default()),
    }
}

/// The pieces of one detail go back as one, since its signature covers all of its text.
/// Returns the memory that it added.
fn add_detail(piece: &Value, details: &mut Vec<Value>) -> usize {
    let is_same = |last: &&mut Value| {
        let is_signed = last["signature"].as_str().is_some_and(|signature| !signature.is_empty());
        ["type", "index"].iter().all(|name| last[name] == piece[name])
            && last["data"].is_null()
            && !is_signed
    };
    let (Some(Value::Object(whole)), Value::Object(fields)) =
        (details.last_mut().filter(is_same), piece)
    else {
        details.push(piece.clone());
        return json::weight(&piece.to_string());
    };
    let mut added = 0;
    for (name, value) in fields.iter().filter(|(_, value)| !value.is_null()) {
        match (&**name, whole.get_mut(name), value) {
            ("text" | "summary", Some(Value::String(text)), Value::String(more)) => {
                text.push_str(more);
                added += more.len();
            }
            (_, Some(known), _) if known == value => {}
            _ => {
                whole.insert(name.clone(), value.clone());
                added += name.len() + json::weight(&value.to_string());
            }
        }
    }
    added
}

#[cfg(test)]
mod tests {
    use super::*;

    fn gather(deltas: impl IntoIterator<Item = Value>) -> Reply {
        let (mut decoder, mut reply) = (ChatDecoder::default(), Reply::default());
        for delta in deltas {
            let chunk = json!({"choices": [{"delta": delta}]}).to_string();
            if !decoder.absorb(&chunk, &mut reply).ok().unwrap() {
                break;
            }
        }
        decoder.finish(&mut reply);
        reply
    }

    #[test]
    fn content_in_parts_is_split_into_thought_and_words() {
        let text = |text| json!({"type": "text", "text": text});
        let reply = gather([
            json!({"content": [{"type": "thinking", "thinking": [text("Hm")]}]}),
            json!({"content": [{"type": "thinking", "thinking": "."}, text("Go")]}),
            json!({"content": [{"type": "reference", "reference_ids": [1]}, " "]}),
            json!({"content": "on."}),
        ]);
        assert_eq!(reply.so_far(), ("Hm.", "Go on."));
        assert!(reply.state.is_empty());
    }

    #[test]
    fn the_pieces_of_a_detail_are_joined_up_to_its_signature() {
        let text = |text: &str, signature: Option<&str>| json!({"type": "reasoning.text", "index": 0, "text": text, "signature": signature});
        let sealed = json!({"type": "reasoning.encrypted", "index": 0, "data": "x"});
        let pieces = [text("a", None), text("b", None), text("", Some("s")), text("c", None)];
        let pieces = pieces.into_iter().chain([sealed.clone(), sealed.clone()]);
        let reply = gather(pieces.map(|piece| json!({"reasoning_details": [piece]})));
        assert_eq!(reply.reasoning, "abc");
        assert_eq!(
            reply.state.details,
            [text("ab", Some("s")), text("c", None), sealed.clone(), sealed]
        );
    }

    #[test]
    fn endless_details_are_cut_off() {
        let sealed = json!({"reasoning_details": [{"data": "x".repeat(9999)}]});
        assert_eq!(gather(std::iter::repeat(sealed)).finish, Some(Finish::OutOfTokens));
    }
}
