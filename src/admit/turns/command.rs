//! Answers that come in LangGraph's way, by `forwardedProps.command.resume`.

use serde_json::Value;

use crate::{
    admit::Request,
    protocol::pause::Command,
    question::{Answer, Question, Target},
    store::Versioned,
};

/// The request's command. It is ignored if there is a standard `resume`, which is then the answer.
pub fn sent_in(request: &Request) -> Option<Command> {
    Command::read(&request.body["forwardedProps"]["command"])
        .filter(|_| request.input.resume.is_empty())
}

/// The answers in a command. There are none if it is about a pause that the gateway never saw, and
/// then the agent gets the command as it is.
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
    let is_id = |id: &String| questions.iter().any(|question| question.interrupt.id == *id);
    let has_events = questions.iter().any(|question| question.announcement().is_some());
    let answer = answer_in(request);
    let to = |target, payload| Answer { target, payload: Some(payload), ..answer.clone() };
    match (resume, event.filter(|_| has_events)) {
        (Value::Object(by_id), _) if !by_id.is_empty() && by_id.keys().all(is_id) => {
            by_id.into_iter().map(|(id, payload)| to(Target::Interrupt(id), payload)).collect()
        }
        (payload, event) => vec![to(event.map_or(Target::Newest, Target::Event), payload)],
    }
}

/// What a command's request says of any answer in it.
pub fn answer_in<'a>(request: &Request<'a>) -> Answer<'a> {
    Answer {
        is_verbatim: true,
        is_new_request: request.is_new,
        transcript: &request.input.messages,
        state_hash: request.input.state.as_ref().and_then(Question::hash_of_state),
        ..Answer::default()
    }
}
