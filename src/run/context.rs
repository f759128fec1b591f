//! One attempt at a run, as its agent sees it.

use std::sync::{
    Arc,
    atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering},
};

use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use tokio::sync::{Notify, oneshot, watch};

use super::{
    Halt, RunRecord, RunSpec, Settings, exec::pipeline::Pipeline, stream::feed::SharedFeed,
};
use crate::{
    ids::{RunId, ThreadId, UserId},
    model::Output,
    offload::Lane,
    protocol::{
        Backlog, EchoFilter, Envelope, Event, Guard, Message, Repairs, Transcript, Unwanted, Usage,
        json,
    },
    question::Deadline,
    store::{Batch, StoreError, retry_on_conflict},
};

/// A run that has said less than this is not stopped for want of memory, which others have taken.
const SMALL_RUN_BYTES: usize = 1024 * 1024;

pub struct Run {
    pub user: UserId,
    pub id: RunId,
    pub thread_id: ThreadId,
    pub subject: Option<String>,
    pub agent: String,
    pub(super) attempt: u32,
    /// Without its task and its muted messages, which are moved out of it.
    pub spec: RunSpec,
    task: Mutex<Option<Arc<RawValue>>>,
    start_weight: usize,
    added_weight: AtomicUsize,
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
        let guard = Guard::new(&record.thread_id, &record.client_run_id);
        let echo = EchoFilter::new(unwanted, std::mem::take(&mut spec.muted_messages));
        let task = std::mem::replace(&mut spec.task, json::to_shared(&()));
        let feed = SharedFeed::new(&settings.memory, user, spec.known());
        feed.held_by_run.force(spec.start.bytes() + task.get().len());
        Self {
            subject: record.subject.clone(),
            dispatched: Mutex::new(record.dispatched.clone().map(|(agent, _)| agent)),
            user: user.to_owned(),
            id: record.id.clone(),
            thread_id: record.thread_id.clone(),
            agent: record.agent.clone(),
            attempt: record.attempt,
            pipeline: Mutex::new(Pipeline::new(guard, echo, Backlog::new(spec.known()))),
            task: Mutex::new(Some(task)),
            start_weight: spec.start.weight(),
            added_weight: AtomicUsize::new(0),
            spec,
            settings,
            feed: Arc::new(feed),
            interim: Mutex::default(),
            has_interim: Notify::new(),
            halt: watch::Sender::new(None),
            ids_made: AtomicU32::new(0),
            was_refused: AtomicBool::new(false),
        }
    }

    pub fn task<T: DeserializeOwned>(&self) -> Result<T, StoreError> {
        let task = self.task.lock().clone();
        task.and_then(|task| json::parse_own(task.get())).ok_or_else(|| {
            StoreError::Invalid(format!("the task of run {} cannot be read", self.id))
        })
    }

    /// For an agent that needs its task only to begin, so that an idle run does not hold it.
    pub fn take_task(&self) -> Option<Arc<RawValue>> {
        self.task.lock().take()
    }

    /// The lane in which the agent's work is polled, if it is heavy. Until the agent has taken its
    /// task, any poll may parse the task or the thread.
    pub(super) fn lane(&self) -> Option<Lane> {
        let task_bytes = self.task.lock().as_ref()?.get().len();
        Lane::of(&self.user, self.start_weight + task_bytes)
    }

    /// About how much memory it takes to fold its transcript.
    pub fn weight(&self) -> usize {
        self.start_weight + self.added_weight.load(Ordering::Relaxed)
    }

    /// Sends events at once, before they are stored. Events that report a write go in the ending.
    pub fn emit(&self, events: impl IntoIterator<Item = impl Into<Envelope>>) {
        let mut pipeline = self.pipeline.lock();
        if matches!(self.halt(), Some(Halt::TooLarge | Halt::OutOfMemory)) {
            return;
        }
        self.feed.extend(pipeline.process(events));
        let (Settings { max_run_bytes, memory, .. }, backlog) =
            (&*self.settings, &pipeline.backlog);
        self.added_weight.store(backlog.weight(), Ordering::Relaxed);
        if pipeline.bytes > *max_run_bytes || backlog.weight() > memory.heaviest() {
            self.stop(Halt::TooLarge);
        }
        let task_bytes = self.task.lock().as_ref().map_or(0, |task| task.get().len());
        let bytes = self.spec.start.bytes() + task_bytes + backlog.bytes();
        if self.feed.held_by_run.set(bytes).is_err() {
            self.feed.held_by_run.force(bytes);
            if backlog.bytes() > SMALL_RUN_BYTES {
                self.stop(Halt::OutOfMemory);
            }
        }
    }

    /// Waits while much of what was emitted has yet to be stored, so that a fast agent is slowed
    /// and its events do not pile up.
    pub async fn until_stored(&self) {
        self.feed.until(|feed| !feed.is_backed_up()).await;
    }

    /// Gives a client that keeps a transcript the messages that the run begins with. An answer that
    /// came by `resume` then stands before the reply to it, and not after.
    pub fn restate_history(&self) {
        if self.spec.tracks_interrupts {
            self.emit([Event::snapshot(self.history())]);
        }
    }

    /// Stores work in the middle of the run. Like all of a run's writes, it fails once the run is
    /// lost. After a crash the work starts again, and must allow for what it stored.
    pub async fn commit(&self, batch: Batch) -> Result<(), StoreError> {
        self.ask_writer(batch, None).await
    }

    /// Stores that `agent` is about to be called. From then on recovery does not do the work again.
    pub async fn dispatch(&self, agent: &str) -> Result<(), StoreError> {
        if self.spec.is_unstored {
            return Ok(());
        }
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
    pub fn history(&self) -> Vec<Message> {
        self.spec.start.messages.parse()
    }

    /// For a question that `agent` asks now.
    pub fn deadline_for(&self, agent: &str) -> Option<Deadline> {
        self.settings.question_timeouts.get(agent).cloned().map(Deadline::from_now)
    }

    /// Opens a step for another agent's events, which are filtered its way until the run ends.
    pub fn begin_visit(&self, name: &str, unwanted: Unwanted) {
        self.emit([Event::step_started(name)]);
        self.pipeline.lock().begin_visit(unwanted);
    }

    pub fn is_visited(&self) -> bool {
        self.pipeline.lock().is_visited()
    }

    /// What the client holds by now.
    pub fn transcript(&self) -> Transcript {
        let backlog = self.pipeline.lock().backlog.clone();
        let mut transcript = self.spec.start.fold(backlog.events());
        transcript.state = transcript.state.or_else(|| self.spec.start.parse_state());
        transcript
    }

    pub fn add_repairs(&self, repairs: Repairs) {
        if !repairs.is_empty() {
            self.pipeline.lock().guard.note(repairs);
        }
    }

    /// Looks at what the guard has made of its events.
    pub fn check_guard(&self, check: impl FnOnce(&Guard) -> bool) -> bool {
        check(&self.pipeline.lock().guard)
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
