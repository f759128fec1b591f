//! The remote agent's runs: its own, and subtasks inside another agent's.

use std::collections::HashSet;

use async_trait::async_trait;
use serde_json::{Value, json};

use super::{Settings, upstream::Upstream};
use crate::{
    outbound::Connect,
    protocol::{Envelope, Event, Outcome, Unwanted, VERSION},
    run::{Agent, Ending, Failure, Finalizer, Halt, Run, Subtask, Verdict},
    store::StoreError,
};

/// Each is a write in the run's last commit.
const MAX_INTERRUPTS: usize = 50;

/// An agent that has lost its pause, say in a restart, seldom says so.
const AFTER_AN_ANSWER: &str = "(The agent failed on the answer, and may have forgotten its question. Answer again, or cancel the question to go on.)";

pub struct RemoteAgent {
    upstream: Upstream,
}

impl RemoteAgent {
    pub fn new(settings: Settings, connect: Connect) -> reqwest::Result<Self> {
        Ok(Self { upstream: Upstream::new(settings, connect)? })
    }

    async fn call(&self, run: &Run, request: Value, alias: &str) -> (Verdict, Option<Envelope>) {
        let mut entries = request["resume"].as_array().into_iter().flatten();
        let is_answer = entries.any(|entry| entry["status"] == "resolved");
        match self.upstream.call(run, request, alias).await {
            Ok(terminal) => {
                let mut verdict = verdict_of(run, terminal.event());
                if let (Verdict::Failed(failure), true) = (&mut verdict, is_answer) {
                    failure.message = format!("{} {AFTER_AN_ANSWER}", failure.message.trim_end());
                }
                (verdict, Some(terminal))
            }
            Err(failure) => (Verdict::Failed(failure), None),
        }
    }
}

#[async_trait]
impl Agent for RemoteAgent {
    fn name(&self) -> &str {
        &self.upstream.settings.name
    }

    fn description(&self) -> &str {
        &self.upstream.settings.description
    }

    fn unwanted(&self) -> Unwanted {
        self.upstream.settings.unwanted.clone()
    }

    fn takes_partial_resume(&self) -> bool {
        self.upstream.settings.partial_resume
    }

    /// The task is the request to send, and the subject is the agent's name for the thread.
    async fn work(&self, run: &Run) -> Result<Box<dyn Finalizer>, StoreError> {
        let (verdict, terminal) =
            self.call(run, run.task()?, run.subject.as_deref().unwrap_or(&run.id)).await;
        Ok(Box::new(Relayed { verdict, terminal }))
    }

    fn halted(&self, halt: Halt) -> Box<dyn Finalizer> {
        Box::new(Verdict::from(halt))
    }

    async fn assist(&self, run: &Run, subtask: Subtask) -> Verdict {
        let Subtask { thread_id, messages, state, resume } = subtask;
        let request = json!({
            "runId": run.new_id(),
            "protocolVersion": VERSION,
            "messages": messages,
            "state": state,
            "resume": resume,
        });
        // The agent knows only the subtask, so its snapshot would wipe the rest of the client's thread.
        let mut unwanted = self.unwanted();
        unwanted.events.push("MESSAGES_SNAPSHOT".to_owned());
        run.begin_visit(self.name(), unwanted);
        self.call(run, request, &thread_id).await.0
    }
}

fn verdict_of(run: &Run, terminal: &Event) -> Verdict {
    if let Event::RunFinished { usage, .. } | Event::RunError { usage, .. } = terminal {
        usage.iter().cloned().for_each(|usage| run.add_usage(usage));
    }
    match terminal {
        Event::RunError { message, code, .. } => {
            Verdict::Failed(Failure::new(code.as_deref().unwrap_or("upstream_error"), message))
        }
        Event::RunFinished { outcome: Some(Outcome::Cancelled), .. } => Verdict::Cancelled,
        Event::RunFinished { outcome: Some(Outcome::Interrupt { interrupts }), .. }
            if interrupts.len() > MAX_INTERRUPTS =>
        {
            Verdict::Failed(Failure::new(
                "upstream_invalid",
                format!("The agent raised more than {MAX_INTERRUPTS} interrupts at once."),
            ))
        }
        Event::RunFinished { outcome: Some(Outcome::Interrupt { interrupts }), .. } => {
            let mut seen = HashSet::new();
            Verdict::Paused(
                interrupts.iter().filter(|interrupt| seen.insert(&interrupt.id)).cloned().collect(),
            )
        }
        _ => Verdict::Done,
    }
}

struct Relayed {
    verdict: Verdict,
    terminal: Option<Envelope>,
}

#[async_trait]
impl Finalizer for Relayed {
    async fn ending(&self, run: &Run) -> Result<Ending, StoreError> {
        let mut ending = Ending {
            terminal: self.terminal.clone(),
            ..Ending::of_turn(run, self.verdict.clone())
        };
        if ending.asks.is_empty() {
            return Ok(ending);
        }
        // For an answer through `/respond`, which brings no tools or context of its own.
        let mut request: Value = run.task()?;
        if let Some(fields) = request.as_object_mut() {
            fields.retain(|name, _| !["messages", "state", "resume", "runId"].contains(&&**name));
        }
        ending.continuation = Some(request);
        Ok(ending)
    }
}
