//! The request that a remote agent is sent.

use std::sync::Arc;

use bytes::Bytes;
use serde_json::{json, value::RawValue};

use crate::protocol::{ResumeEntry, ResumeStatus, json, pause::Command};

/// What changes with every run, and so is no part of a continuation.
const PER_RUN: [&str; 4] = ["messages", "state", "resume", "runId"];

pub struct Request {
    pub body: Bytes,
    pub run_id: String,
    /// The agent's name for the thread.
    pub alias: String,
    /// It carries an answer that is not a cancel.
    pub is_answer: bool,
    /// The fields that are kept for an answer through `/respond`, which brings no tools or context.
    pub continuation: Arc<RawValue>,
}

impl Request {
    /// `task` is a `RunAgentInput`, in which a null `state` stands for the one given here. Its
    /// fields stay text, so a large one costs one copy.
    pub fn new(task: &RawValue, state: Option<&RawValue>, alias: &str) -> Option<Self> {
        let [thread_id, list, object] =
            [json!(alias), json!([]), json!({})].map(|value| json::to_shared(&value));
        let mut fields = json::fields(task.get())?;
        let mut lasting = fields.clone();
        lasting.retain(|name, _| !PER_RUN.contains(&&**name));

        if let Some((sent, state)) =
            fields.get_mut("state").filter(|sent| sent.get() == "null").zip(state)
        {
            *sent = state;
        }
        fields.insert("threadId".to_owned(), &thread_id);
        fields.retain(|name, value| {
            value.get() != "null" && (name != "resume" || value.get() != "[]")
        });
        // Servers from before 1.0 insist on these.
        for (name, empty) in [
            ("messages", &list),
            ("tools", &list),
            ("context", &list),
            ("state", &object),
            ("forwardedProps", &object),
        ] {
            fields.entry(name.to_owned()).or_insert(empty);
        }
        let text = |name: &str| fields.get(name).map_or("", |value| value.get());
        let resume: Vec<ResumeEntry> = json::parse_own(text("resume")).unwrap_or_default();
        let props = json::fields(text("forwardedProps")).unwrap_or_default();
        let command = props.get("command").and_then(|command| json::parse_own(command.get()));
        let is_commanded =
            command.as_ref().and_then(Command::read).is_some_and(|command| command.resume != false);
        Some(Self {
            body: serde_json::to_vec(&fields).ok()?.into(),
            run_id: json::parse_own(text("runId")).unwrap_or_default(),
            alias: alias.to_owned(),
            is_answer: is_commanded
                || resume.iter().any(|entry| entry.status == ResumeStatus::Resolved),
            continuation: json::to_shared(&lasting),
        })
    }
}
