//! The ways of pausing that are older than interrupts, and still the default of most agents.
//!
//! LangGraph sends `CUSTOM on_interrupt` and is answered by `forwardedProps.command.resume`. Others
//! leave a tool call without its result. Each becomes an [`Interrupt`] that says how its agent is
//! answered, so the rest of the gateway knows one kind of question.

mod adk;
mod call;
mod command;
mod finder;
pub mod langchain;
#[cfg(test)]
mod tests;
mod yes_or_no;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub use call::{place_result, result_of};
pub use command::Command;
pub use finder::{MAX_INTERRUPTS, Pause, PauseFinder};
pub use yes_or_no::YES_OR_NO;

use super::{Envelope, Event, Interrupt, Outcome, ResumeEntry, ResumeStatus, json};

/// The gateway's key in the `metadata` of an interrupt or an event.
const OURS: &str = "gateway";
/// Where a question's text may be, in an event's value or a call's arguments.
const TEXT_FIELDS: [&str; 5] = ["message", "question", "prompt", "text", "description"];
const QUOTED_CHARS: usize = 300;
const MAX_DEPTH: usize = 64;

/// How an agent takes the answer to a pause that it did not raise as an interrupt.
#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "answerBy", rename_all = "camelCase")]
pub enum AnswerBy {
    #[serde(rename_all = "camelCase")]
    Command {
        /// The `CUSTOM` event that asked.
        event: Value,
        /// The pause has others, so an answer must name its interrupt.
        is_one_of_several: bool,
    },
    ToolResult {
        tool: String,
        arguments: Value,
    },
}

impl Interrupt {
    /// Nothing for a standard interrupt, which is answered by `resume`.
    pub fn answer_by(&self) -> Option<AnswerBy> {
        AnswerBy::deserialize(self.metadata.as_ref()?.get(OURS)?).ok()
    }

    /// The `CUSTOM` event that it was made from.
    pub fn announcement(&self) -> Option<Value> {
        if let AnswerBy::Command { event, .. } = self.answer_by()? { Some(event) } else { None }
    }

    /// What a LangGraph agent gave to `interrupt()`, in whichever way it paused.
    pub fn graph_value(&self) -> Option<Value> {
        match self.announcement() {
            Some(event) => Some(decoded(&event["value"])),
            None => self.metadata.as_ref()?.pointer("/langgraph/raw").cloned(),
        }
    }

    /// Whether its agent would fail on this answer, and then take no other.
    pub fn is_spoiled_by(&self, answer: &ResumeEntry) -> bool {
        let payload = answer.payload.as_ref().unwrap_or(&Value::Null);
        answer.status == ResumeStatus::Resolved
            && match self.langchain_request() {
                Some(request) => langchain::decided(&request, payload).is_none(),
                None => self.is_adk_confirmation() && adk::confirmation(payload).is_none(),
            }
    }

    fn langchain_request(&self) -> Option<Value> {
        self.graph_value().filter(langchain::is_middlewares)
    }

    /// Agent Framework ends each reply on an interrupt that takes a list of messages.
    pub fn wants_messages(&self) -> bool {
        let schema = self.response_schema.as_ref();
        schema
            .is_some_and(|schema| schema["type"] == "array" && schema["items"]["type"] == "object")
    }

    /// The call whose result is the only answer that its agent takes.
    pub fn awaited_call(&self) -> Option<&str> {
        let way = &self.metadata.as_ref()?[OURS]["answerBy"];
        self.tool_call_id.as_deref().filter(|_| way == "toolResult")
    }

    /// For an agent of the gateway's that puts another's question as its own.
    pub fn make_standard(&mut self) {
        if let Some(Value::Object(metadata)) = &mut self.metadata {
            metadata.shift_remove(OURS);
        }
    }

    fn answered_by(self, way: AnswerBy) -> Self {
        Self { metadata: Some(json!({OURS: way})), ..self }
    }
}

/// The answers to one pause, as its agent takes them. Tool results go among the messages instead.
#[derive(Default)]
pub struct Delivery {
    pub resume: Vec<ResumeEntry>,
    /// For `forwardedProps`.
    pub command: Option<Value>,
}

impl Delivery {
    pub fn of<'a>(answers: impl IntoIterator<Item = (&'a Interrupt, ResumeEntry)>) -> Self {
        let mut delivery = Self::default();
        for (interrupt, mut entry) in answers {
            if let Some((request, answer)) =
                interrupt.langchain_request().zip(entry.payload.as_ref())
            {
                entry.payload = langchain::decided(&request, answer).or(entry.payload);
            }
            match interrupt.answer_by() {
                None => delivery.resume.push(entry),
                Some(AnswerBy::Command { event, is_one_of_several }) => {
                    let command = delivery.command.get_or_insert_default();
                    command::add_answer(command, &event, is_one_of_several, entry);
                }
                Some(AnswerBy::ToolResult { .. }) => {}
            }
        }
        delivery
    }
}

/// A `RUN_FINISHED` as its agent ended it, with the interrupts that the gateway made moved to its
/// `metadata`. A client that sees one in the outcome refuses to answer it in the old way.
pub fn conceal(finished: &mut Envelope, success: Outcome) {
    let Event::RunFinished { outcome: Some(Outcome::Interrupt { interrupts }), .. } =
        finished.event()
    else {
        return;
    };
    let (ours, standard): (Vec<_>, Vec<_>) =
        interrupts.iter().cloned().partition(|interrupt| interrupt.answer_by().is_some());
    if !ours.is_empty() {
        let is_paused = !standard.is_empty();
        let shown = if is_paused { Outcome::Interrupt { interrupts: standard } } else { success };
        set_outcome(finished, shown);
        finished.annotate(OURS, json!({"interrupts": ours}));
    }
}

/// Undoes [`conceal`] in a line of JSON, for a client that answers any question in one way.
pub fn reveal(line: &str) -> Option<String> {
    let mut finished = Envelope::read_own(line)?;
    let Event::RunFinished { outcome, .. } = finished.event() else { return None };
    let mut interrupts = Vec::deserialize(&finished.metadata()?.get(OURS)?["interrupts"]).ok()?;
    if let Some(Outcome::Interrupt { interrupts: standard }) = outcome {
        interrupts.extend(standard.iter().cloned());
    }
    set_outcome(&mut finished, Outcome::Interrupt { interrupts });
    Some(finished.into_line())
}

fn set_outcome(finished: &mut Envelope, new: Outcome) {
    if let Event::RunFinished { outcome, .. } = finished.change() {
        *outcome = Some(new);
    }
}

/// Both the event's value and the answer may be JSON as text.
pub fn decoded(value: &Value) -> Value {
    let parsed = value.as_str().and_then(|text| json::parse(text.as_bytes(), MAX_DEPTH).ok());
    parsed.unwrap_or_else(|| value.clone())
}

/// The words that `value` has for a person, if it has any.
fn text_in(value: &Value) -> Option<String> {
    let mut texts = [value].into_iter().chain(TEXT_FIELDS.map(|name| &value[name]));
    texts.find_map(|text| text.as_str().filter(|text| !text.trim().is_empty())).map(str::to_owned)
}
