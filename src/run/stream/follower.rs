//! Following a run: from its live feed where there is one, and otherwise from its journal.

use std::sync::Arc;

use futures_util::Stream;
use tokio::time::sleep;

use super::{
    Restatement,
    feed::{Frame, SharedFeed},
    journal,
    outlet::{Entry, Outlet, frames_of},
    source::{RETRY_PAUSE, Source, Stop},
};
use crate::{
    ids::{RunId, UserId},
    offload,
    protocol::{Dialect, Envelope, Event, Guard, MessageList, abridge},
    run::{Engine, EventId, Failure, Halt},
    store::{StoreError, Watch},
    thread::Snapshot,
};

/// Marks the `RUN_STARTED` of a restatement and each snapshot after it, numbered from zero.
const RESTATED: &str = "restated";

#[derive(Clone, Debug)]
pub struct Follow {
    pub run_id: RunId,
    pub dialect: Dialect,
    /// The client takes every question as an interrupt, however its agent paused.
    pub reveals_pauses: bool,
    /// The last event that the client has.
    pub after: Option<EventId>,
    /// The client may hold part of the run, so a snapshot first takes it back to the start.
    pub restate: bool,
    /// That snapshot, if it is not the run's own start.
    pub prelude: Option<Snapshot>,
    /// Set if there is no run, and the prelude is all that there is to say.
    pub restatement: Option<Box<Restatement>>,
}

impl Follow {
    pub fn from_start(run_id: &RunId, dialect: Dialect) -> Self {
        Self {
            run_id: run_id.to_owned(),
            dialect,
            reveals_pauses: false,
            after: None,
            restate: false,
            prelude: None,
            restatement: None,
        }
    }

    pub fn restating(restatement: Restatement, thread: Option<Snapshot>) -> Self {
        let start = Self::from_start(&restatement.id.as_run_id(), restatement.id.dialect);
        Self { prelude: thread, restatement: Some(Box::new(restatement)), ..start }
    }
}

impl Engine {
    /// The run's events, in groups that were ready together, ending in one terminal event. Each
    /// group counts against its user's memory until the next is asked for.
    pub fn follow(
        self: &Arc<Self>,
        user: &UserId,
        mut follow: Follow,
    ) -> impl Stream<Item = Vec<Entry>> + use<> {
        let restatement =
            follow.restatement.take().map(|restatement| (restatement, follow.after.clone()));
        let mut follower = Follower::new(self.clone(), user, follow);
        async_stream::stream! {
            if let Some((restatement, after)) = restatement {
                Box::pin(follower.send_restatement(*restatement, after)).await;
            }
            loop {
                if !follower.outlet.entries.is_empty() {
                    yield std::mem::take(&mut follower.outlet.entries);
                }
                follower.release();
                match follower.advance().await {
                    Ok(true) => {}
                    Ok(false) => break,
                    Err(Stop::Full) => {
                        follower.known = None;
                        follower.release();
                        Box::pin(sleep(RETRY_PAUSE)).await;
                    }
                    Err(Stop::Failed(Failure { code, message })) => {
                        follower.push_aside(code.clone(), Event::error(&code, message));
                        follower.has_ended = true;
                    }
                }
            }
        }
    }
}

struct Follower {
    source: Source,
    /// Zero until the first attempt to follow is known.
    attempt: u32,
    sequence: u64,
    restate: bool,
    prelude: Option<Snapshot>,
    /// How many snapshots the client has, if it was cut off in a restatement.
    snapshots_seen: Option<usize>,
    /// The terminal event has been sent, so nothing may follow, not even an error.
    has_ended: bool,
    feed: Option<(u32, Arc<SharedFeed>)>,
    hint: Option<Watch>,
    /// The messages that the last frames were abridged with. Kept until it has caught up.
    known: Option<MessageList>,
    outlet: Outlet,
}

/// How far the run has got.
struct Progress {
    attempt: u32,
    last: u64,
    end: Option<Result<(), Failure>>,
}

impl Follower {
    fn new(engine: Arc<Engine>, user: &UserId, follow: Follow) -> Self {
        let after = follow.after.as_ref();
        let snapshots_seen =
            after.and_then(|id| id.aside.as_deref()?.strip_prefix(RESTATED)?.parse().ok());
        // A client whose last event was neither in the journal nor a snapshot of the prelude cannot
        // resume at a position, so it starts again.
        let exact = after.filter(|id| id.aside.is_none() || snapshots_seen.is_some());
        let (attempt, sequence) = exact.map_or((0, 0), |id| (id.attempt, id.sequence));
        let mut outlet = Outlet::new(follow.dialect, engine.settings.legacy_reasoning);
        outlet.reveals_pauses = follow.reveals_pauses;
        let mut follower = Self {
            outlet,
            source: Source::new(engine, user, follow.run_id),
            attempt,
            sequence,
            restate: follow.restate || follow.after.is_some(),
            prelude: follow.prelude,
            snapshots_seen,
            has_ended: false,
            feed: None,
            hint: None,
            known: None,
        };
        follower.release();
        follower.look_for_feed();
        follower
    }

    /// Takes one step, which may add to the outlet. False once the whole run has been sent.
    async fn advance(&mut self) -> Result<bool, Stop> {
        if self.has_ended {
            return Ok(false);
        }
        let Progress { attempt, last, end } = self.progress().await?;
        let cursor_was_lost = end.is_some() && self.sequence > last;
        if attempt != self.attempt || cursor_was_lost {
            Box::pin(self.begin(attempt)).await?;
        } else if let Some(seen) = self.snapshots_seen {
            Box::pin(self.send_rest_of_prelude(seen)).await?;
        } else if self.sequence < last {
            self.send_next().await?;
        } else if let Some(end) = end {
            return Ok(end.map(|()| false)?);
        } else {
            self.wait().await?;
        }
        Ok(true)
    }

    /// An attempt is followed in memory only once it has begun, and if the client knows no later one.
    fn look_for_feed(&mut self) {
        let run = self.source.engine.live.get(&self.source.user, &self.source.run_id);
        let run = run.filter(|run| run.attempt >= self.attempt && run.feed.lock().last > 0);
        self.feed = run.map(|run| (run.attempt, run.feed.clone()));
    }

    async fn progress(&mut self) -> Result<Progress, Stop> {
        if self.feed.is_none() {
            self.look_for_feed();
        }
        if let Some((attempt, feed)) = &mut self.feed {
            let feed = feed.lock();
            return Ok(Progress { attempt: *attempt, last: feed.last, end: feed.end.clone() });
        }
        self.hint.get_or_insert_with(|| self.source.engine.store.watch(&self.source.run_id));
        let record = Box::pin(self.source.record()).await?;
        Ok(Progress {
            attempt: record.attempt,
            last: record.journaled,
            end: record.finished_at.map(|_| Ok(())),
        })
    }

    /// Moves to the start of an attempt. A stream that is under way carries on into it, so that
    /// its client still hears how the run really ended.
    async fn begin(&mut self, attempt: u32) -> Result<(), Stop> {
        if self.outlet.has_sent {
            for (number, event) in self.closers().await?.into_iter().enumerate() {
                self.push_aside(format!("close{number}"), event);
            }
            self.restate = true;
        }
        (self.attempt, self.sequence, self.snapshots_seen) = (attempt, 0, None);
        Ok(())
    }

    /// The ends of whatever the abandoned attempt had open at this follower's position.
    async fn closers(&self) -> Result<Vec<Envelope>, Stop> {
        let mut guard = Guard::new("", "");
        let mut events = Vec::new();
        let mut sequence = 0;
        while sequence < self.sequence {
            for frame in self
                .source
                .journal(self.attempt, sequence)
                .await?
                .iter()
                .filter(|frame| frame.sequence <= self.sequence)
            {
                let admit = || outline(frame).map(|event| guard.admit(event, &mut events));
                offload::run(&self.source.user, frame.json.len(), admit).await;
                sequence = frame.sequence;
            }
            events.clear();
            self.release();
        }
        guard.close_open(&mut events);
        Ok(events)
    }

    async fn send_next(&mut self) -> Result<(), Stop> {
        let live = self
            .feed
            .as_ref()
            .map(|(_, feed)| feed.lock().after(self.sequence, journal::SEGMENT_BYTES));
        let live = live.filter(|frames| !frames.is_empty());
        let is_live = live.is_some();
        let frames = match live {
            Some(frames) => frames,
            None => Box::pin(self.source.journal(self.attempt, self.sequence)).await?,
        };
        let prelude = match self.restate && self.sequence == 0 {
            true => Box::pin(self.prelude()).await?,
            false => None,
        };
        let known = match frames.iter().any(|frame| abridge::is_abridged(&frame.json)) {
            true => Some(Box::pin(self.known()).await?),
            false => None,
        };
        let bytes = frames.iter().map(|frame| frame.json.len()).sum::<usize>()
            + prelude.as_ref().map_or(0, Snapshot::bytes_when_sent);
        self.make_room(bytes)?;

        let Self { source, outlet, attempt, sequence, restate, has_ended, .. } = self;
        let send = || {
            *has_ended = !is_live && frames.last().is_some_and(is_terminal);
            for frame in frames {
                *sequence = frame.sequence;
                let id = |aside| EventId { attempt: *attempt, sequence: *sequence, aside };
                if frame.sequence > 1 || !*restate {
                    outlet.push(id(None), frame, known.as_ref());
                    continue;
                }
                if !outlet.has_sent {
                    outlet.push(id(Some(format!("{RESTATED}0"))), frame, None);
                }
                prelude.iter().for_each(|prelude| send_prelude(outlet, *attempt, prelude, 0));
            }
        };
        offload::run(&source.user, bytes + known.as_ref().map_or(0, MessageList::bytes), send)
            .await;
        self.hint.iter_mut().for_each(Watch::hurry);
        Ok(())
    }

    async fn send_restatement(&mut self, restatement: Restatement, after: Option<EventId>) {
        let bytes = self.kept_bytes();
        let send = || restatement.send(self.prelude.as_ref(), after.as_ref(), &mut self.outlet);
        offload::run(&self.source.user, bytes, send).await;
        self.has_ended = true;
    }

    async fn send_rest_of_prelude(&mut self, seen: usize) -> Result<(), Stop> {
        if let Some(prelude) = self.prelude().await? {
            self.make_room(prelude.bytes_when_sent())?;
            let send = || send_prelude(&mut self.outlet, self.attempt, &prelude, seen);
            offload::run(&self.source.user, prelude.bytes(), send).await;
        }
        self.snapshots_seen = None;
        Ok(())
    }

    /// What takes the client back to where the run began. A narration needs nothing.
    async fn prelude(&self) -> Result<Option<Snapshot>, Stop> {
        if self.prelude.is_some() {
            return Ok(self.prelude.clone());
        }
        let (start, is_narration) = self.source.start().await?;
        Ok(Some(start).filter(|_| !is_narration))
    }

    /// The messages that the run's frames are abridged with.
    async fn known(&mut self) -> Result<MessageList, Stop> {
        let known = match (&self.feed, &self.known) {
            (Some((_, feed)), _) => feed.known.clone(),
            (None, Some(known)) => known.clone(),
            (None, None) => self.source.start().await?.0.messages,
        };
        Ok(self.known.insert(known).clone())
    }

    fn make_room(&self, group_bytes: usize) -> Result<(), StoreError> {
        Ok(self.source.hold.set(self.kept_bytes() + group_bytes)?)
    }

    fn release(&self) {
        self.source.hold.force(self.kept_bytes());
    }

    /// What it holds between two groups.
    fn kept_bytes(&self) -> usize {
        self.prelude.as_ref().map_or(0, Snapshot::bytes_when_sent)
            + self.known.as_ref().map_or(0, MessageList::bytes)
    }

    async fn wait(&mut self) -> Result<(), Failure> {
        if self.known.take().is_some() {
            self.release();
        }
        if let Some((_, feed)) = &self.feed {
            feed.until(|feed| feed.last > self.sequence || feed.end.is_some()).await;
        } else if let Some(hint) = &mut self.hint {
            let hinted =
                Box::pin(self.source.engine.stopped.run_until_cancelled(hint.poll())).await;
            hinted.ok_or(Halt::Shutdown)?;
        }
        Ok(())
    }

    fn push_aside(&mut self, name: String, event: impl Into<Envelope>) {
        let id = EventId { attempt: self.attempt, sequence: self.sequence, aside: Some(name) };
        self.outlet.push(id, Frame::new(self.sequence, event.into()), None);
    }
}

/// Sends its snapshots, but for the first `seen`. They follow the run's first event.
fn send_prelude(outlet: &mut Outlet, attempt: u32, prelude: &Snapshot, seen: usize) {
    for (number, frame) in (1..).zip(frames_of(prelude, 1)).skip(seen) {
        let id = EventId { attempt, sequence: 1, aside: Some(format!("{RESTATED}{number}")) };
        outlet.push(id, frame, Some(&prelude.messages));
    }
}

fn is_terminal(frame: &Frame) -> bool {
    let event = frame.json.contains("\"RUN_").then(|| outline(frame)).flatten();
    matches!(
        event.map(Envelope::into_event),
        Some(Event::RunFinished { .. } | Event::RunError { .. })
    )
}

/// A frame's event with its abridged parts left empty, which is enough to tell its type and ids.
fn outline(frame: &Frame) -> Option<Envelope> {
    Envelope::read_own(&abridge::expand(&frame.json, &MessageList::default()))
}
