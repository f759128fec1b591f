//! One attempt at a run, as its agent sees it.

use std::sync::{
    Arc,
    atomic::{AtomicBool, AtomicU32, Ordering},
};

use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use tokio::sync::{Notify, oneshot, watch};

use super::{
    Agent, Failure, Halt, Refusal, RunRecord, RunSpec, Settings, Subtask, Verdict,
    exec::pipeline::Pipeline, stream::feed::SharedFeed,
};
use crate::{
    ids::{RunId, ThreadId, UserId},
    model::Output,
    protocol::{
        EchoFilter, Envelope, Event, Guard, Message, Repairs, Transcript, Unwanted, Usage, json,
    },
    store::{Batch, StoreError, retry_on_conflict},
};

pub struct Run {
    pub user: UserId,
    pub id: RunId,
    pub thread_id: ThreadId,
    pub subject: Option<String>,
    pub agent: String,
    pub(super) attempt: u32,
    pub spec: RunSpec,
    pub(super) pipeline: Mutex<Pipeline>,
    pub(super) feed: Arc<SharedFeed>,
    /// What the work has asked to be committed now, for the writer to take.
    pub(super) interim: Mutex<Vec<Interim>>,
    pub(super) has_interim: Notify,
    pub(super) dispatched: Mutex<Option<String>>,
    was_refused: AtomicBool,
    halt: watch::Sender<Option<Halt>>,
    pub settings: Arc<Settings>,
    ids_made: AtomicU32,
}

pub(super) struct Interim {
    pub batch: Batch,
    /// The remote agent that is to be called once this is stored.
    pub dispatches: Option<String>,
    pub reply: oneshot::Sender<Result<(), StoreError>>,
}

impl Run {
    pub(super) fn new(
        user: &UserId,
        record: &RunRecord,
        mut spec: RunSpec,
        unwanted: Unwanted,
        settings: Arc<Settings>,
    ) -> Self {
        // It is held for as long as the run lives, and thousands may be idle at once.
        spec.history.shrink_to_fit();
        let guard = Guard::new(&record.thread_id, &record.client_run_id);
        let echo = EchoFilter::new(unwanted, spec.muted_messages.clone());
        let transcript = Transcript::new(spec.history.clone(), spec.state.clone());
        Self {
            subject: record.subject.clone(),
            dispatched: Mutex::new(record.dispatched.clone().map(|(agent, _)| agent)),
            user: user.to_owned(),
            id: record.id.clone(),
            thread_id: record.thread_id.clone(),
            agent: record.agent.clone(),
            attempt: record.attempt,
            spec,
            pipeline: Mutex::new(Pipeline::new(guard, echo, transcript)),
            settings,
            feed: Arc::default(),
            interim: Mutex::default(),
            has_interim: Notify::new(),
            halt: watch::Sender::new(None),
            ids_made: AtomicU32::new(0),
            was_refused: AtomicBool::new(false),
        }
    }

    pub fn task<T: DeserializeOwned>(&self) -> Result<T, StoreError> {
        // Its nesting was bounded when it came in.
        json::parse_as(self.spec.task.get().as_bytes(), usize::MAX)
            .map_err(|_| StoreError::Invalid(format!("the task of run {} cannot be read", self.id)))
    }

    /// Sends events now. For what a client may hear before it is stored; facts go in the ending.
    pub fn emit(&self, events: impl IntoIterator<Item = impl Into<Envelope>>) {
        let mut pipeline = self.pipeline.lock();
        if pipeline.bytes <= self.settings.max_run_bytes {
            self.feed.extend(pipeline.process(events));
        }
        if pipeline.bytes > self.settings.max_run_bytes {
            self.stop(Halt::TooLarge);
        }
    }

    /// Gives a client that keeps a transcript the messages that the run begins with. An answer that
    /// came by `resume` then stands before the reply to it, and not after.
    pub fn restate_history(&self) {
        if self.spec.tracks_interrupts {
            self.emit([Event::MessagesSnapshot { messages: self.spec.history.clone() }]);
        }
    }

    /// Stores work in the middle of the run. Like all of a run's writes, it fails once the run is
    /// lost. After a crash the work starts again, and must allow for what it stored.
    pub async fn commit(&self, batch: Batch) -> Result<(), StoreError> {
        self.ask_writer(batch, None).await
    }

    /// Stores that `agent` is about to be called. From then on recovery does not do the work again.
    pub async fn dispatch(&self, agent: &str) -> Result<(), StoreError> {
        retry_on_conflict(|| self.ask_writer(Batch::default(), Some(agent.to_owned()))).await
    }

    async fn ask_writer(&self, batch: Batch, dispatches: Option<String>) -> Result<(), StoreError> {
        let (reply, replied) = oneshot::channel();
        self.interim.lock().push(Interim { batch, dispatches, reply });
        self.has_interim.notify_one();
        replied.await.unwrap_or_else(|_| Err(StoreError::Unavailable("the run was lost".into())))
    }

    /// The remote agent that this run has called, in any attempt.
    pub fn dispatched_to(&self) -> Option<String> {
        self.dispatched.lock().clone()
    }

    /// Notes that the call has surely failed: it never arrived, or the agent turned it down.
    pub fn note_refusal(&self) {
        self.was_refused.store(true, Ordering::Relaxed);
    }

    /// Whether, if the run fails now, nobody knows what a remote agent did.
    pub fn is_in_doubt(&self) -> bool {
        self.dispatched_to().is_some() && !self.was_refused.load(Ordering::Relaxed)
    }

    /// The messages that the run began with.
    pub fn history(&self) -> &[Message] {
        &self.spec.history
    }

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

    /// Opens a step for another agent's events, which are filtered its way until the run ends.
    pub fn begin_visit(&self, name: &str, unwanted: Unwanted) {
        self.emit([Event::step_started(name)]);
        self.pipeline.lock().begin_visit(unwanted);
    }

    /// What the client holds by now.
    pub fn transcript(&self) -> Transcript {
        self.pipeline.lock().transcript.clone()
    }

    pub fn add_repairs(&self, repairs: Repairs) {
        for (fault, count) in repairs {
            *self.pipeline.lock().guard.repairs.entry(fault).or_default() += count;
        }
    }

    /// An id for a message or a tool call. It starts with the run's, and no other run makes it.
    pub fn new_id(&self) -> String {
        format!("{}-{}-{}", self.id, self.attempt, self.ids_made.fetch_add(1, Ordering::Relaxed))
    }

    pub fn add_usage(&self, usage: Usage) {
        usage.add_to(&mut self.pipeline.lock().usage);
    }

    pub fn step_is_open(&self, name: &str) -> bool {
        self.pipeline.lock().guard.step_is_open(name)
    }

    /// Stops the work. The first reason stands.
    pub(super) fn stop(&self, reason: Halt) {
        self.halt.send_if_modified(|halt| *halt.get_or_insert(reason) == reason);
    }

    pub(super) fn halt(&self) -> Option<Halt> {
        *self.halt.borrow()
    }

    pub(super) async fn stopped(&self) -> Halt {
        let mut halts = self.halt.subscribe();
        let halt = halts.wait_for(Option::is_some).await;
        halt.ok().and_then(|halt| *halt).unwrap_or(Halt::Shutdown)
    }
}

impl Output for Run {
    fn new_id(&self) -> String {
        self.new_id()
    }

    fn send(&self, events: &mut dyn Iterator<Item = Event>) {
        self.emit(events);
    }

    fn add_usage(&self, usage: Usage) {
        self.add_usage(usage);
    }
}
