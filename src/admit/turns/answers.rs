//! Sorting a request's answers, so that the agent gets each one once.

use std::collections::HashSet;

use serde_json::Value;

use crate::{
    protocol::{Message, ResumeEntry, ResumeStatus, Role, RunInput, Transcript},
    question::{Given, Question},
    run::{Engine, RunSpec, RunStatus},
    store::{Batch, StoreError, Versioned, new_id},
    thread::Thread,
};

/// Why an answer is not sent on.
pub enum Stale {
    /// This run carried the same answer.
    Repeat(String),
    Different(String),
    Expired,
    Unknown,
}

impl Stale {
    pub fn explain(&self) -> String {
        match self {
            Self::Repeat(_) => {
                "That answer was already given, so nothing was done again.".to_owned()
            }
            Self::Different(decision) => format!("That question was already answered. {decision}"),
            Self::Expired => "That question has expired, so the answer was not sent.".to_owned(),
            Self::Unknown => "That question is no longer open, so nothing was changed.".to_owned(),
        }
    }
}

#[derive(Default)]
pub struct Answers {
    /// The positions of the `resume` entries to send on.
    pub fresh: Vec<usize>,
    pub stale: Vec<Stale>,
    /// The fresh answers as messages, where the history would not otherwise show them.
    pub messages: Vec<Message>,
}

/// Adds to `writes` the claims on the questions that are answered.
pub async fn sort(
    engine: &Engine,
    user: &str,
    thread: &Thread,
    input: &RunInput,
    run_id: &str,
    writes: &mut Batch,
) -> Result<Answers, StoreError> {
    let mut answers = Answers::default();
    let mut seen = HashSet::new();
    for (position, entry) in
        input.resume.iter().enumerate().filter(|(_, entry)| seen.insert(&entry.interrupt_id))
    {
        let Some(question) = engine
            .store
            .get::<Question>(user, &Question::key(&thread.subject, &entry.interrupt_id))
            .await?
        else {
            answers.stale.push(Stale::Unknown);
            continue;
        };

        if let Some(stale) = staleness(engine, user, &question, entry).await? {
            answers.stale.push(stale);
            continue;
        }
        answers.fresh.push(position);
        let is_retry = question.answer.as_ref().is_some_and(|given| given.payload == entry.payload);
        if question.interrupt.tool_call_id.is_none() && !is_retry {
            // The client may have sent its answer as a message too.
            let unsent =
                words(entry).into_iter().filter(|text| last_said(input).as_ref() != Some(text));
            answers.messages.extend(unsent.map(|text| Message::user(new_id(), &text)));
        }
        claim(question, entry, run_id, writes);
    }

    // A client without `resume` answers a call by sending its result.
    let results: Vec<_> =
        input.messages.iter().rev().take_while(|message| message.role == Role::Tool).collect();
    let questions = if results.is_empty() {
        Vec::new()
    } else {
        Question::about(&engine.store, user, &thread.subject).await?
    };
    let mut stale = Vec::new();
    for question in questions.into_iter().filter(|question| !seen.contains(&question.interrupt.id))
    {
        let call_id = question.interrupt.tool_call_id.as_ref();
        let Some(result) = results
            .iter()
            .find(|result| call_id.is_some() && result.tool_call_id.as_ref() == call_id)
        else {
            continue;
        };
        // A call's id may be used again, so only the thread's last answer can be a repeat.
        if question
            .answer
            .as_ref()
            .is_some_and(|given| Some(&given.run_id) != thread.last_run.as_ref())
        {
            continue;
        }
        let entry =
            ResumeEntry::answering(&question.interrupt, result.content.clone().unwrap_or_default());
        match staleness(engine, user, &question, &entry).await? {
            Some(reason) => stale.push(reason),
            None => claim(question, &entry, run_id, writes),
        }
    }
    if stale.len() == results.len() {
        answers.stale.append(&mut stale);
    }
    Ok(answers)
}

fn claim(mut question: Versioned<Question>, entry: &ResumeEntry, run_id: &str, writes: &mut Batch) {
    let (status, payload) = (entry.status, entry.payload.clone());
    question.answer = Some(Given { status, payload, run_id: run_id.to_owned() });
    Question::answer(question, writes);
}

async fn staleness(
    engine: &Engine,
    user: &str,
    question: &Question,
    entry: &ResumeEntry,
) -> Result<Option<Stale>, StoreError> {
    let Some(given) = &question.answer else {
        if question.settled_at.is_some() && !question.has_expired() {
            return Ok(Some(Stale::Unknown));
        }
        // One that has expired can still be cancelled, which lets the agent go on.
        return Ok((question.has_expired() && entry.status == ResumeStatus::Resolved)
            .then_some(Stale::Expired));
    };
    let run = engine.find(user, &given.run_id).await?;
    let has_failed =
        run.is_some_and(|run| matches!(run.status, RunStatus::Failed | RunStatus::Cancelled));
    let is_same = (given.status, &given.payload) == (entry.status, &entry.payload);
    Ok(match given.status {
        // The agent may still be waiting, for this answer or for a better one.
        ResumeStatus::Resolved if has_failed => None,
        _ if is_same && !has_failed => Some(Stale::Repeat(given.run_id.clone())),
        // Never tried twice, so that a client can always get free of an agent that keeps failing.
        ResumeStatus::Cancelled => Some(Stale::Different("It was cancelled.".to_owned())),
        ResumeStatus::Resolved => {
            let answer = given.payload.clone().unwrap_or_default().to_string();
            Some(Stale::Different(format!("The answer was {answer:.200}.")))
        }
    })
}

/// Whether a request whose answers are all stale also ends in a message that the agent has not had.
pub async fn has_news(
    engine: &Engine,
    user: &str,
    history: &Transcript,
    input: &RunInput,
    stale: &[Stale],
) -> Result<bool, StoreError> {
    let (Some(last), Some(said)) = (input.messages.last(), last_said(input)) else {
        return Ok(false);
    };
    if history.holds(&last.id) || input.resume.iter().flat_map(words).any(|text| text == said) {
        return Ok(false);
    }
    // The history does not have it while the run that took it is under way.
    for stale in stale {
        if let Stale::Repeat(run_id) = stale
            && let Some(spec) = engine.store.get::<RunSpec>(user, run_id).await?
            && spec.history.iter().any(|message| message.id == last.id)
        {
            return Ok(false);
        }
    }
    Ok(true)
}

pub fn last_said(input: &RunInput) -> Option<String> {
    input.messages.last().filter(|last| last.role == Role::User).map(Message::text)
}

/// What an answer says, for the history. Agent Framework takes a list of messages.
fn words(entry: &ResumeEntry) -> Vec<String> {
    let of = |value: &Value| {
        let message = Message {
            content: value.get("content").or(value.get("contents")).cloned(),
            ..Message::default()
        };
        match value.as_str().or(value["text"].as_str()) {
            Some(text) => text.to_owned(),
            None if value["role"] == "user" => message.text(),
            None => in_plain_words(value),
        }
    };
    match &entry.payload {
        Some(Value::Array(list)) if list.iter().all(|item| item["role"].is_string()) => {
            list.iter().filter(|message| message["role"] == "user").map(of).collect()
        }
        payload => payload.iter().map(of).collect(),
    }
}

/// A form's answers a line each, and a lone one bare.
fn in_plain_words(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(values) => values.iter().map(in_plain_words).collect::<Vec<_>>().join(", "),
        Value::Object(fields) => {
            let line = |(name, value): (&String, &Value)| match value {
                Value::String(_) | Value::Array(_) if fields.len() == 1 => in_plain_words(value),
                _ => format!("{name}: {}", in_plain_words(value)),
            };
            fields.iter().map(line).collect::<Vec<_>>().join("\n")
        }
        other => other.to_string(),
    }
}
