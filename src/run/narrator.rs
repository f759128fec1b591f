//! Runs that only say something: they call no agent and change nothing.

use std::sync::Arc;

use async_trait::async_trait;

use super::{
    Agent, Engine, Failure, Finalizer, Follow, Halt, NewRun, Refusal, Run, RunSpec, Verdict,
};
use crate::{
    protocol::{Event, RunInput, json},
    store::{Batch, StoreError, new_id},
    thread::Thread,
};

impl Engine {
    /// Starts a run that sends `events`, raises the thread's open interrupts, and ends.
    pub async fn narrate(
        self: &Arc<Self>,
        user: &str,
        agent: &str,
        thread: Option<&Thread>,
        input: &RunInput,
        events: Vec<Event>,
    ) -> Result<Follow, Refusal> {
        let run_id = new_id();
        let run = NewRun {
            agent: agent.to_owned(),
            thread_id: input.thread_id.clone(),
            client_run_id: input.run_id.clone(),
            subject: thread.map(|thread| thread.subject.clone()),
            dialect: input.dialect(),
            spec: RunSpec {
                run_id: run_id.clone(),
                tracks_interrupts: true,
                is_narration: true,
                task: json::to_raw(&events),
                ..RunSpec::default()
            },
            writes: Batch::default(),
        };
        self.start(user, run).await?;
        Ok(Follow::from_start(&run_id, input.dialect()))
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
        run.emit(run.task::<Vec<Event>>()?);
        Ok(Box::new(Verdict::Done))
    }

    fn halted(&self, halt: Halt) -> Box<dyn Finalizer> {
        Box::new(Verdict::from(halt))
    }
}
