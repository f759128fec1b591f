//! Answers that come in LangGraph's way, by `forwardedProps.command.resume`.

use serde_json::Value;

use crate::{
    admit::Request,
    protocol::pause::Command,
    question::{Answer, Question, Target},
    store::Versioned,
};

pub fn sent_in(request: &Request) -> Option<Command> {
    Command::read(&request.body["forwardedProps"]["command"])
}

/// None if it is about a pause that the gateway never saw, in which case the agent gets it as it is.
pub fn answers<'a>(
    Command { resume, event }: Command,
    request: &Request<'a>,
    questions: &[Versioned<Question>],
) -> Vec<Answer<'a>> {
    let is_about = |question: &Versioned<Question>| match &event {
        Some(value) => question.is_announced_as(value),
        None => question.announcement().is_some(),
    };
    if !questions.iter().any(|question| question.is_open() || is_about(question)) {
        return Vec::new();
    }
    let answer = |target, payload| Answer {
        target,
        payload: Some(payload),
        is_verbatim: true,
        is_new_request: request.is_new,
        transcript: &request.input.messages,
        ..Answer::default()
    };
    let is_id = |id: &String| questions.iter().any(|question| question.interrupt.id == *id);
    let has_events = questions.iter().any(|question| question.announcement().is_some());
    match (resume, event.filter(|_| has_events)) {
        (Value::Object(by_id), _) if !by_id.is_empty() && by_id.keys().all(is_id) => {
            by_id.into_iter().map(|(id, payload)| answer(Target::Interrupt(id), payload)).collect()
        }
        (payload, Some(value)) => vec![answer(Target::Event(value), payload)],
        (payload, None) => {
            let state_hash = request.input.state.as_ref().map(Question::hash_of_state);
            vec![Answer { state_hash, ..answer(Target::Newest, payload) }]
        }
    }
}
