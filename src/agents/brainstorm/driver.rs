//! A remote agent that holds the conversation, and the artifacts that its calls make.

use std::collections::{BTreeMap, HashSet};

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::Value;

use super::{
    Session,
    artifact::plain_path,
    draft::Draft,
    tools::{WRITE_FILE, WriteFile},
};
use crate::{
    model::ToolCall,
    protocol::{Event, Message, Role, RunInput, pause::Delivery},
    run::{Agent, Ending, Finalizer, Run, Subtask, Verdict},
    store::{Store, StoreError},
};

/// A turn's files are limited because they are all written in the run's last commit.
const MAX_FILES: usize = 16;

pub async fn drive(driver: &dyn Agent, run: &Run, session: &Session, input: RunInput) -> Verdict {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Task {
        forwarded_props: Value,
    }
    let command =
        run.task::<Task>().ok().and_then(|task| task.forwarded_props.get("command").cloned());
    let mut messages = run.history();
    messages.retain(|message| message.role != Role::Activity);
    // A topic that was given with the session is in no message.
    if let Some(topic) = session.topic.as_ref().filter(|_| session.was_given_topic) {
        messages.insert(0, Message::user(format!("{}-topic", session.subject), topic));
    }
    let subtask = Subtask {
        thread_id: session.subject.clone(),
        messages,
        state: run.transcript().state,
        answers: Delivery { resume: input.resume, command },
    };
    run.hand_to(driver, subtask).await
}

/// A turn's ending. However a driver's turn ends, the files that it wrote are kept.
pub struct Driven {
    pub store: Store,
    pub verdict: Verdict,
}

#[async_trait]
impl Finalizer for Driven {
    async fn ending(&self, run: &Run) -> Result<Ending, StoreError> {
        let mut ending = Ending::of_turn(run, self.verdict.clone());
        let Some(driver) = run.dispatched_to() else { return Ok(ending) };
        let files = files_written(run);
        if files.is_empty() {
            return Ok(ending);
        }
        let Some(mut draft) = Draft::of(&self.store, run, &run.thread_id).await? else {
            return Ok(ending);
        };
        let mut complaints = Vec::new();
        for (number, (path, content)) in files.iter().enumerate() {
            let written = match number {
                ..MAX_FILES => draft.write(path, content).await?,
                _ => Err(format!("One turn may write {MAX_FILES} files.")),
            };
            complaints
                .extend(written.err().map(|fault| format!("{path:.200} was not kept. {fault}")));
        }
        (ending.writes, ending.events) = draft.finish();
        if !complaints.is_empty() {
            ending.events.extend(Event::text(&run.new_id(), &driver, &complaints.join("\n")));
        }
        Ok(ending)
    }
}

/// The last content of each path whose call got a successful result in this run. The call itself
/// may be from an earlier one, which paused for approval.
fn files_written(run: &Run) -> BTreeMap<String, String> {
    let transcript = run.transcript();
    let (mut calls, mut files) = (BTreeMap::new(), BTreeMap::new());
    let earlier: HashSet<_> =
        run.history().into_iter().map(|message| (message.id, message.tool_call_id)).collect();
    for message in &transcript.messages {
        let made = message
            .tool_calls
            .iter()
            .flatten()
            .filter(|call| call["function"]["name"] == WRITE_FILE);
        calls.extend(made.map(|call| (call["id"].as_str(), call)));
        if let Some(call) = calls.get(&message.tool_call_id.as_deref())
            && !earlier.contains(&(message.id.clone(), message.tool_call_id.clone()))
            && is_success(message)
            && let Ok(WriteFile { path, content }) = ToolCall::in_message(call).read()
        {
            files.insert(plain_path(&path).unwrap_or(path), content);
        }
    }
    files
}

/// An AG-UI result has no field for failure, so this looks for the common ways of reporting one.
fn is_success(result: &Message) -> bool {
    let text = result.text();
    let said: Value = text.parse().unwrap_or_default();
    let opening = said
        .as_str()
        .unwrap_or(&text)
        .trim_start()
        .chars()
        .take(12)
        .collect::<String>()
        .to_lowercase();
    let says_failure =
        ["error", "fail", "denied", "rejected"].iter().any(|word| opening.starts_with(word));
    let flags = [("success", false), ("ok", false), ("is_error", true), ("isError", true)];
    let has_error =
        !matches!(said["error"], Value::Null | Value::Bool(false)) || said["status"] == "error";
    !(says_failure || has_error || flags.iter().any(|(name, bad)| said[name] == *bad))
}
