//! Finding the end of the requested run, in a stream that may replay earlier runs before it.

use std::time::Duration;

use tokio::time::Instant;

use crate::protocol::{Envelope, Event};

/// Some agents make up their own run ids, and keep the stream open after their only run.
const WAIT_FOR_NEXT_RUN: Duration = Duration::from_secs(2);
/// A server that fails while it cleans up sends an error straight after its finish, and one that
/// recovers starts another run. Most close their stream, and are not waited for at all.
const WAIT_FOR_LAST_WORD: Duration = Duration::from_millis(100);

pub struct TerminalFinder {
    requested: String,
    /// The run under way has another id, so it may be a replay.
    is_foreign: bool,
    /// The agent has begun a step or a tool, or finished, which an error does not undo.
    has_worked: bool,
    found: Option<(Box<Envelope>, Instant)>,
}

impl TerminalFinder {
    pub fn new(run_id: &str) -> Self {
        Self { requested: run_id.to_owned(), is_foreign: false, has_worked: false, found: None }
    }

    /// Returns the event if it is inside a run. A terminal event is kept.
    pub fn sift(&mut self, envelope: Envelope) -> Option<Envelope> {
        self.has_worked |= matches!(
            envelope.event(),
            Event::StepStarted { .. }
                | Event::ToolCallStart { .. }
                | Event::ToolCallChunk { .. }
                | Event::ToolCallResult { .. }
        );
        self.has_worked |=
            !self.is_foreign && matches!(envelope.event(), Event::RunFinished { .. });
        let found = self.found.as_ref().map(|(terminal, _)| terminal.event());
        match (found, envelope.event()) {
            (_, Event::RunStarted { run_id, .. }) => {
                self.is_foreign = !run_id.is_empty() && *run_id != self.requested;
                self.found = None;
                Some(envelope)
            }
            // After a replay, the requested run may fail before it has begun.
            (None, Event::RunFinished { .. })
            | (None | Some(Event::RunFinished { .. }), Event::RunError { .. }) => {
                self.found = Some((Box::new(envelope), Instant::now()));
                None
            }
            (Some(_), _) => None,
            (None, _) => Some(envelope),
        }
    }

    /// Whether the agent sent an error before it had done anything.
    pub fn is_refusal(&self) -> bool {
        let terminal = self.found.as_ref().map(|(terminal, _)| terminal.event());
        !self.has_worked && matches!(terminal, Some(Event::RunError { .. }))
    }

    pub fn is_overdue(&self) -> bool {
        self.deadline().is_some_and(|deadline| deadline <= Instant::now())
    }

    /// The time at which the terminal event becomes final, unless another run begins first.
    pub fn deadline(&self) -> Option<Instant> {
        let wait = if self.is_foreign { WAIT_FOR_NEXT_RUN } else { WAIT_FOR_LAST_WORD };
        self.found.as_ref().map(|(_, time)| *time + wait)
    }

    pub fn into_terminal(self) -> Option<Envelope> {
        self.found.map(|(terminal, _)| *terminal)
    }
}
