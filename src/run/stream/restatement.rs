//! A thread with no live run, as a stream. It is not a run, and nothing of it is stored.

use std::hash::{DefaultHasher, Hash, Hasher};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};

use super::{
    feed::Frame,
    outlet::{Outlet, frames_of},
};
use crate::{
    clock,
    ids::{RunId, ThreadId},
    protocol::{Dialect, Envelope, Event, Interrupt, Outcome, RunInput, VERSION, json, pause},
    run::{EventId, RunRecord, RunStatus},
    thread::Snapshot,
};

const PREFIX: &str = "thread.";
/// The number of the first announcement. The start, the messages and the state come before it.
const FIRST_ANNOUNCEMENT: u64 = 4;

/// Stands where a run's id would, and holds all that it takes to restate the thread again.
#[derive(Clone, Debug)]
pub struct RestatementId {
    pub agent: String,
    pub thread_id: ThreadId,
    client_run_id: String,
    pub dialect: Dialect,
    /// Absent if there was no such thread.
    pub subject: Option<String>,
    /// A hash of what it first said.
    stamp: u32,
}

impl RestatementId {
    pub fn new(
        agent: &str,
        input: &RunInput,
        subject: Option<String>,
        snapshot: &Snapshot,
        interrupts: &[Interrupt],
    ) -> Self {
        Self {
            agent: agent.to_owned(),
            thread_id: input.thread(),
            client_run_id: input.run_id.clone(),
            dialect: input.dialect(),
            subject,
            stamp: stamp(snapshot, interrupts),
        }
    }

    pub fn of(run_id: &RunId) -> Option<Self> {
        let fields = BASE64_URL_SAFE_NO_PAD.decode(run_id.strip_prefix(PREFIX)?).ok()?;
        let (agent, thread_id, client_run_id, dialect, subject, stamp) =
            serde_json::from_slice(&fields).ok()?;
        Some(Self { agent, thread_id, client_run_id, dialect, subject, stamp })
    }

    pub(super) fn as_run_id(&self) -> RunId {
        let Self { agent, thread_id, client_run_id, dialect, subject, stamp } = self;
        let fields = json::to_line(&(agent, thread_id, client_run_id, dialect, subject, stamp));
        format!("{PREFIX}{}", BASE64_URL_SAFE_NO_PAD.encode(fields)).into()
    }

    /// The run that it stands for, which ended as it began.
    pub fn record(&self, interrupts: Vec<Interrupt>) -> RunRecord {
        let Self { agent, thread_id, client_run_id, dialect, .. } = self.clone();
        RunRecord {
            status: if interrupts.is_empty() {
                RunStatus::Finished
            } else {
                RunStatus::Interrupted
            },
            outcome: Some(outcome(interrupts)),
            finished_at: Some(clock::now()),
            ..RunRecord::new(self.as_run_id(), agent, thread_id, client_run_id, dialect)
        }
    }
}

#[derive(Clone, Debug)]
pub struct Restatement {
    pub(super) id: RestatementId,
    /// It is 1 until the thread changes, and then a hash, so that no id names two events.
    attempt: u32,
    interrupts: Vec<Interrupt>,
    /// The `on_interrupt` events for those interrupts, for a client that knows only those.
    announcements: Vec<Envelope>,
}

impl Restatement {
    pub fn new(
        id: &RestatementId,
        snapshot: Option<&Snapshot>,
        interrupts: Vec<Interrupt>,
        announcements: Vec<Envelope>,
    ) -> Self {
        let stamp = stamp(snapshot.unwrap_or(&Snapshot::default()), &interrupts);
        let attempt = if stamp == id.stamp { 1 } else { stamp.max(2) };
        Self { id: id.clone(), attempt, interrupts, announcements }
    }

    pub fn ended_with(&self, id: &EventId) -> bool {
        *id == EventId { attempt: self.attempt, sequence: self.terminal(), aside: None }
    }

    fn terminal(&self) -> u64 {
        FIRST_ANNOUNCEMENT + self.announcements.len() as u64
    }

    /// Sends all that follows `after`.
    pub(super) fn send(
        self,
        snapshot: Option<&Snapshot>,
        after: Option<&EventId>,
        outlet: &mut Outlet,
    ) {
        let terminal = self.terminal();
        let Self {
            id: RestatementId { thread_id, client_run_id: run_id, .. },
            attempt,
            interrupts,
            announcements,
        } = self;
        let (thread_id, protocol_version) = (String::from(thread_id), Some(VERSION.to_owned()));
        let started = Event::RunStarted {
            thread_id: thread_id.clone(),
            run_id: run_id.clone(),
            protocol_version,
        };
        let (success, outcome) = (outcome(Vec::new()), Some(outcome(interrupts)));
        let mut finished =
            Event::RunFinished { thread_id, run_id, outcome, result: None, usage: Vec::new() }
                .into();
        pause::conceal(&mut finished, success);
        let ending = (FIRST_ANNOUNCEMENT..).zip(announcements.into_iter().chain([finished]));

        let snapshots = (2..).zip(snapshot.into_iter().flat_map(|snapshot| frames_of(snapshot, 0)));
        let frames = [Frame::new(1, started.into())]
            .into_iter()
            .chain(snapshots.map(|(sequence, frame)| Frame { sequence, ..frame }))
            .chain(ending.map(|(sequence, event)| Frame::new(sequence, event)));
        let seen = after
            .filter(|id| id.attempt == attempt && id.sequence < terminal)
            .map_or(0, |id| id.sequence);
        for frame in frames.filter(|frame| frame.sequence > seen) {
            let id = EventId { attempt, sequence: frame.sequence, aside: None };
            outlet.push(id, frame, snapshot.map(|snapshot| &snapshot.messages));
        }
    }
}

fn outcome(interrupts: Vec<Interrupt>) -> Outcome {
    match interrupts.is_empty() {
        true => Outcome::Success { pending_tool_call_ids: None },
        false => Outcome::Interrupt { interrupts },
    }
}

fn stamp(snapshot: &Snapshot, interrupts: &[Interrupt]) -> u32 {
    let mut hasher = DefaultHasher::new();
    snapshot.messages.texts().for_each(|text| text.hash(&mut hasher));
    (snapshot.state.as_ref().map(|state| state.get()), json::to_line(&interrupts))
        .hash(&mut hasher);
    hasher.finish() as u32
}
