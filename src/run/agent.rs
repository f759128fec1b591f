//! What an agent is to the engine.

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::{Value, value::RawValue};

use super::{Failure, Halt, NewRun, Refusal, Run, RunStatus};
use crate::{
    ids::{ThreadId, UserId},
    protocol::{Envelope, Event, Interrupt, Message, Unwanted, pause::Delivery},
    question::Question,
    store::{Batch, StoreError},
};

/// An agent works in two phases, so that stopping it can never tear a write.
#[async_trait]
pub trait Agent: Send + Sync {
    fn name(&self) -> &str;

    fn description(&self) -> &str;

    /// What of its events must not reach the client.
    fn unwanted(&self) -> Unwanted {
        Unwanted::default()
    }

    /// False if it cannot run as it is configured.
    fn is_available(&self) -> bool {
        true
    }

    /// Whether a plain message answers the question that is open on its thread.
    fn takes_chat_as_answer(&self) -> bool {
        false
    }

    /// Whether it takes the answers to one pause as they come. Most agents want them all at once.
    fn takes_partial_resume(&self) -> bool {
        false
    }

    /// Whether it is another server, which has ids of its own for threads.
    fn is_remote(&self) -> bool {
        false
    }

    /// Whether that server is to know a new thread by the client's id.
    fn keeps_thread_ids(&self) -> bool {
        false
    }

    /// May refuse a run, or add to the writes that admit it.
    async fn vet(&self, _user: &UserId, _run: &mut NewRun) -> Result<(), Refusal> {
        Ok(())
    }

    /// The slow part: calls models and emits events, and writes only through [`Run::commit`]. It may be dropped at any
    /// await, and after a crash it is run again, unless it had [dispatched](Run::dispatch) itself.
    async fn work(&self, run: &Run) -> Result<Box<dyn Finalizer>, StoreError>;

    /// How the run ends when its work was stopped.
    fn halted(&self, halt: Halt) -> Box<dyn Finalizer>;

    /// Removes whatever it keeps about a thread that was deleted.
    async fn forget(&self, _user: &UserId, _subject: &str) -> Result<(), StoreError> {
        Ok(())
    }

    /// Hears of a thread whose [`Parent`](crate::thread::Parent) is its thread `parent`, and may add to the
    /// batch that starts or ends a turn there.
    async fn note_child(
        &self,
        _user: &UserId,
        _parent: &ThreadId,
        _report: ChildReport<'_>,
        _batch: &mut Batch,
    ) -> Result<(), StoreError> {
        Ok(())
    }

    /// Does some work as a step of another agent's run. That agent keeps whatever is to be kept.
    async fn assist(&self, _run: &Run, _subtask: Subtask) -> Verdict {
        Verdict::Failed(Failure::unknown_agent())
    }
}

/// How the work on a thread with a [`Parent`](crate::thread::Parent) stands.
pub struct ChildReport<'a> {
    pub thread_id: &'a ThreadId,
    pub status: RunStatus,
    pub error: Option<&'a Failure>,
    /// False if this turn has surely had no effect so far.
    pub may_have_acted: bool,
}

/// What one agent asks of another.
pub struct Subtask {
    /// The same for every run of this subtask, and for no other.
    pub thread_id: String,
    pub messages: Vec<Message>,
    pub state: Option<Value>,
    pub answers: Delivery,
}

impl Run {
    pub fn may_use(&self, agent: &dyn Agent) -> bool {
        self.settings.access.allows(&self.user, agent.name())
    }

    /// Has another agent do a subtask as a step of this run, if the user may use that agent.
    pub async fn hand_to(&self, agent: &dyn Agent, subtask: Subtask) -> Verdict {
        if !self.may_use(agent) {
            return Verdict::Failed(Failure::new("forbidden", Refusal::NotAllowed.to_string()));
        }
        agent.assist(self, subtask).await
    }
}

/// Turns the result of the work into the run's last commit.
#[async_trait]
pub trait Finalizer: Send + Sync {
    /// Reads what is stored and decides. Called again whenever the commit loses a race.
    async fn ending(&self, run: &Run) -> Result<Ending, StoreError>;
}

#[derive(Default)]
pub struct Ending {
    /// Committed in one batch with the run's state and the rest of its journal.
    pub writes: Batch,
    /// The questions that it parks on.
    pub asks: Vec<Question>,
    /// The answers that the turn carried have had their effect, so a failure does not ask again.
    pub answers_stand: bool,
    /// Sent only after that commit.
    pub events: Vec<Event>,
    pub verdict: Verdict,
    /// Whether a pause is preceded by snapshots of the state and the messages.
    pub restates: bool,
    /// A remote agent's own terminal event, whose other fields are passed on.
    pub terminal: Option<Envelope>,
    /// Kept in the subject's history, for the run that answers a pause.
    pub continuation: Option<Arc<RawValue>>,
}

impl From<Verdict> for Ending {
    fn from(verdict: Verdict) -> Self {
        Self { verdict, ..Self::default() }
    }
}

impl Ending {
    /// For an agent whose subject is its thread: parks on the verdict's interrupts, if it has any.
    pub fn of_turn(run: &Run, verdict: Verdict) -> Self {
        let interrupts =
            if let Verdict::Paused(interrupts) = &verdict { &interrupts[..] } else { &[] };
        let asker = run.dispatched_to().unwrap_or_else(|| run.agent.clone());
        let ask = |interrupt: &Interrupt| {
            let mut question = Question::new(
                interrupt.clone(),
                &run.agent,
                &run.thread_id,
                run.subject.clone(),
                Some(run.id.clone()),
            );
            question.deadline = run.deadline_for(&asker);
            question
        };
        Self { asks: interrupts.iter().map(ask).collect(), ..verdict.into() }
    }
}

/// An ending with nothing to read or write.
#[async_trait]
impl Finalizer for Verdict {
    async fn ending(&self, run: &Run) -> Result<Ending, StoreError> {
        Ok(Ending::of_turn(run, self.clone()))
    }
}

#[derive(Clone, Default)]
pub enum Verdict {
    #[default]
    Done,
    /// Waiting for answers. Each has a [`Question`], stored before or in `asks`.
    Paused(Vec<Interrupt>),
    Cancelled,
    Failed(Failure),
    /// Nothing is written, and the next replica to look takes the run over.
    Postponed,
}

impl Verdict {
    /// Why the run did not do its work, if it ends so.
    pub fn failure(&self) -> Option<Failure> {
        match self {
            Self::Failed(failure) => Some(failure.clone()),
            Self::Cancelled => Some(Halt::Cancelled.into()),
            Self::Done | Self::Paused(_) | Self::Postponed => None,
        }
    }
}

impl From<Halt> for Verdict {
    fn from(halt: Halt) -> Self {
        match halt {
            Halt::Cancelled => Self::Cancelled,
            // A repeat of the request would only replay this failure, so it asks for a new id.
            Halt::Shutdown => Self::Failed(Failure::new(
                "shutting_down",
                "The gateway shut down during the run, and the agent may have acted. \
                 To try again, send it with a new runId.",
            )),
            _ => Self::Failed(halt.into()),
        }
    }
}
