//! What the agent is sent for a turn.

use std::{borrow::Cow, collections::HashSet, sync::Arc};

use indexmap::IndexMap;
use serde::de::IgnoredAny;
use serde_json::{Value, json, value::RawValue};

use crate::protocol::{
    Dialect, Message, Role, RunInput, json,
    pause::{Command, Delivery},
};

/// The client's request whole, with the ids that it lacked and only the answers that are to be sent.
/// Its state is left as null, since the run holds that already. `messages` are to go in place of its
/// own. With no `answers`, its own are none of the gateway's business.
pub fn task(
    input: &RunInput,
    body: &Value,
    messages: Option<&[Message]>,
    answers: Option<Delivery>,
    cut_calls: &HashSet<&str>,
) -> Arc<RawValue> {
    let borrowed = body.as_object().into_iter().flatten();
    let mut fields: IndexMap<&str, _> =
        borrowed.map(|(name, value)| (&**name, Cow::Borrowed(value))).collect();
    let sent = || body["messages"].as_array().into_iter().flatten().zip(&input.messages);
    if let Some(messages) = messages {
        let mut messages = messages.to_vec();
        messages.retain_mut(|message| message.drop_calls(|id| cut_calls.contains(id)));
        fields.insert("messages", Cow::Owned(transcript(messages, body)));
    } else if !cut_calls.is_empty() || sent().any(|(sent, understood)| sent["id"] != understood.id)
    {
        let messages = sent().filter_map(|(sent, understood)| {
            if understood.call_ids().any(|id| cut_calls.contains(id)) {
                let mut rest = understood.clone();
                return rest.drop_calls(|id| cut_calls.contains(id)).then(|| json!(rest));
            }
            let mut fields = sent.as_object()?.clone();
            fields.insert("id".to_owned(), json!(understood.id));
            Some(Value::Object(fields))
        });
        fields.insert("messages", Cow::Owned(messages.collect()));
    }
    fields.entry("state").and_modify(|state| *state = Cow::Owned(Value::Null));
    let mut resume = json!(input.resume);
    if let Some(answers) = answers {
        resume = json!(answers.resume);
        if answers.command.is_some() || !body["forwardedProps"]["command"].is_null() {
            let props = fields.entry("forwardedProps").or_default();
            Command::replace_in(props.to_mut(), answers.command);
        }
    }
    fields.extend(
        [("runId", json!(input.run_id)), ("resume", resume)]
            .map(|(name, value)| (name, Cow::Owned(value))),
    );
    json::to_shared(&fields)
}

/// A thread's messages, as the client of the request `body` would send them.
pub fn transcript(messages: impl IntoIterator<Item = Message>, body: &Value) -> Value {
    let dialect = Dialect::declared_by(body["protocolVersion"].as_str());
    let messages = messages.into_iter().filter(|message| message.role != Role::Activity);
    let as_sent = |mut message| {
        // A legacy client's attachments are stored in the form that its agent knows.
        if dialect == Dialect::Current {
            dialect.convert(&mut message);
        }
        json!(message)
    };
    messages.map(as_sent).collect()
}

/// The calls that have half of their arguments and no result. A client that left in the middle of
/// one still holds it, and providers refuse a transcript that has it.
pub fn cut_calls(messages: &[Message]) -> HashSet<&str> {
    let answered: HashSet<_> = messages.iter().filter_map(Message::answered_call).collect();
    let is_half = |arguments: &str| {
        arguments.starts_with('{') && serde_json::from_str::<IgnoredAny>(arguments).is_err()
    };
    let calls = messages.iter().flat_map(|message| message.tool_calls.iter().flatten());
    calls
        .filter(|call| call["function"]["arguments"].as_str().is_some_and(is_half))
        .filter_map(|call| call["id"].as_str().filter(|id| !answered.contains(id)))
        .collect()
}
