//! LangGraph's way: `CUSTOM on_interrupt` asks, and `forwardedProps.command.resume` answers.

use serde_json::{Value, json};

use super::{AnswerBy, QUOTED_CHARS, decoded, langchain, text_in};
use crate::{
    protocol::{Envelope, Event, Interrupt, ResumeEntry, ResumeStatus, json},
    text::{digest, shorten},
};

const EVENT: &str = "on_interrupt";

/// The event as it can be sent again in any run, if it is one that asks.
pub(super) fn asking(envelope: &Envelope) -> Option<Value> {
    let Event::Custom { name, value } = envelope.event() else { return None };
    (name == EVENT).then(|| {
        let mut event = event_with(value);
        if let Some(raw) = envelope.value("rawEvent") {
            event["rawEvent"] = raw.clone();
        }
        event
    })
}

fn event_with(value: &Value) -> Value {
    json!({"type": "CUSTOM", "name": EVENT, "value": value})
}

/// LangGraph's own id for the interrupt that `event` is about.
pub(super) fn id_in(event: &Value) -> Option<&str> {
    event["rawEvent"]["id"].as_str().filter(|id| !id.is_empty())
}

pub(super) fn interrupt(event: Value, is_one_of_several: bool) -> Interrupt {
    let value = decoded(&event["value"]);
    let schema = value.get("responseSchema").or(value.get("response_schema"));
    // A made-up id must be the same each time that the agent raises the same pause.
    let made_up = || format!("{EVENT}-{}", digest(&[&json::canonical(&value)]));
    Interrupt {
        id: id_in(&event).map_or_else(made_up, str::to_owned),
        reason: value["reason"].as_str().unwrap_or("input_required").to_owned(),
        message: text_in(&value)
            .or_else(|| langchain::question(&value))
            .or_else(|| Some(shorten(&value.to_string(), QUOTED_CHARS))),
        response_schema: schema.filter(|schema| schema.is_object()).cloned(),
        ..Interrupt::default()
    }
    .answered_by(AnswerBy::Command { event, is_one_of_several })
}

pub(super) fn add_answer(
    command: &mut Value,
    event: &Value,
    is_one_of_several: bool,
    entry: ResumeEntry,
) {
    let answer = match entry.status {
        ResumeStatus::Resolved => entry.payload.unwrap_or_default(),
        // This way has no cancel, and a graph that tests `if answer` takes any object for a yes.
        ResumeStatus::Cancelled => {
            langchain::decisions(&decoded(&event["value"]), false).unwrap_or(false.into())
        }
    };
    if is_one_of_several {
        command["resume"][&entry.interrupt_id] = answer;
    } else {
        // The agent takes a null for no answer, and would read the text "42" as a number.
        let is_misread = answer.is_null() || decoded(&answer) != answer;
        let resume = if is_misread { answer.to_string().into() } else { answer };
        *command = json!({"resume": resume, "interruptEvent": event["value"]});
    }
}

/// An answer that a client gave in this way.
pub struct Command {
    pub resume: Value,
    /// The value of the event that it answers, which CopilotKit sends back.
    pub event: Option<Value>,
}

impl Command {
    pub fn read(command: &Value) -> Option<Self> {
        let field = |name| command.get(name).filter(|value| !value.is_null()).map(decoded);
        Some(Self { resume: field("resume")?, event: field("interruptEvent") })
    }

    /// The pause that it answers, as far as the command tells.
    pub fn interrupt(&self) -> Interrupt {
        interrupt(event_with(self.event.as_ref().unwrap_or(&Value::Null)), false)
    }

    /// Makes a request's `forwardedProps` hold this answer and no other. The client's own words
    /// are kept if they say the same.
    pub fn replace_in(props: &mut Value, ours: Option<Value>) {
        let meaning = |command: &Value| Self::read(command).map(|command| command.resume);
        if meaning(&props["command"]) == ours.as_ref().and_then(meaning) {
            return;
        }
        if !props.is_object() {
            *props = json!({});
        }
        let Value::Object(props) = props else { return };
        let sent = props.shift_remove("command");
        let mut command = sent.as_ref().and_then(Value::as_object).cloned().unwrap_or_default();
        command.retain(|name, _| name != "resume" && name != "interruptEvent");
        if let Some(Value::Object(ours)) = ours {
            command.extend(ours);
        }
        if !command.is_empty() {
            props.insert("command".to_owned(), command.into());
        }
    }
}
