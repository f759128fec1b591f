//! Runs that only say something: they call no agent.

use async_trait::async_trait;

use super::{Agent, Failure, Finalizer, Halt, NewRun, Run, RunSpec, Verdict};
use crate::{
    ids::RunId,
    protocol::{Event, RunInput, json},
    store::{Batch, StoreError},
};

impl NewRun {
    /// A run that sends a snapshot of its messages if it is given any, then `events`, and ends on
    /// the thread's open interrupts.
    pub fn narration(
        run_id: &RunId,
        agent: &str,
        subject: Option<String>,
        input: &RunInput,
        events: &[Event],
    ) -> Self {
        Self {
            agent: agent.to_owned(),
            thread_id: input.thread(),
            client_run_id: input.run_id.clone(),
            subject,
            parent: None,
            dialect: input.dialect(),
            reveals_pauses: false,
            messages: Vec::new(),
            conversation: None,
            spec: RunSpec {
                tracks_interrupts: true,
                is_narration: true,
                task: json::to_shared(&events),
                ..RunSpec::new(run_id)
            },
            writes: Batch::default(),
        }
    }
}

/// Stands in for the run's agent: to narrate, or because that agent is no longer configured.
pub struct Narrator;

#[async_trait]
impl Agent for Narrator {
    fn name(&self) -> &str {
        "narrator"
    }

    fn description(&self) -> &str {
        ""
    }

    async fn work(&self, run: &Run) -> Result<Box<dyn Finalizer>, StoreError> {
        if !run.spec.is_narration {
            return Ok(Box::new(Verdict::Failed(Failure::unknown_agent())));
        }
        if !run.spec.start.messages.is_empty() {
            run.restate_history();
        }
        run.emit(run.task::<Vec<Event>>()?);
        Ok(Box::new(Verdict::Done))
    }

    fn halted(&self, halt: Halt) -> Box<dyn Finalizer> {
        Box::new(Verdict::from(halt))
    }
}
