//! Following a run: from its live feed where there is one, and otherwise from its journal.

use std::{sync::Arc, time::Duration};

use futures_util::Stream;
use tokio::time::{Instant, sleep};

use super::{
    feed::{Frame, SharedFeed},
    journal,
};
use crate::{
    ids::{RunId, UserId},
    protocol::{Dialect, Envelope, Event, Guard, json},
    run::{Engine, EventId, Failure, Halt, RunSpec},
    store::{StoreError, Watch},
};

const RETRY_PAUSE: Duration = Duration::from_millis(250);
/// Marks the `RUN_STARTED` of a restatement and each snapshot after it, numbered from zero.
const RESTATED: &str = "restated";

#[derive(Clone, Debug)]
pub struct Follow {
    pub run_id: RunId,
    pub dialect: Dialect,
    /// The last event that the client has.
    pub after: Option<EventId>,
    /// The client may hold part of the run, so a snapshot first takes it back to the start.
    pub restate: bool,
    /// Snapshots to begin with, in place of the run's own.
    pub prelude: Option<Vec<Event>>,
}

impl Follow {
    pub fn from_start(run_id: &RunId, dialect: Dialect) -> Self {
        Self { run_id: run_id.to_owned(), dialect, after: None, restate: false, prelude: None }
    }
}

pub struct Entry {
    pub id: EventId,
    pub json: Arc<str>,
}

impl Engine {
    /// The run's events, in groups that were ready together, ending in one terminal event.
    pub fn follow(
        self: &Arc<Self>,
        user: &UserId,
        follow: Follow,
    ) -> impl Stream<Item = Vec<Entry>> + use<> {
        let mut follower = Follower::new(self.clone(), user, follow);
        async_stream::stream! {
            loop {
                match follower.advance().await {
                    Ok(true) => {}
                    Ok(false) => break,
                    Err(Failure { code, message }) => {
                        follower.push_aside(code.clone(), Event::error(&code, message));
                        yield std::mem::take(&mut follower.out);
                        break;
                    }
                }
                if !follower.out.is_empty() {
                    yield std::mem::take(&mut follower.out);
                }
            }
        }
    }
}

struct Follower {
    engine: Arc<Engine>,
    user: UserId,
    run_id: RunId,
    dialect: Dialect,
    /// Zero until the first attempt to follow is known.
    attempt: u32,
    sequence: u64,
    restate: bool,
    prelude: Option<Vec<Event>>,
    /// How many snapshots the client has, if it was cut off in a restatement.
    snapshots_seen: Option<usize>,
    has_sent: bool,
    /// The terminal event has been read from the journal, so nothing may follow, not even an error.
    has_ended: bool,
    feed: Option<(u32, Arc<SharedFeed>)>,
    hint: Option<Watch>,
    out: Vec<Entry>,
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
        // After any other aside, what the client holds is no longer a start of the journal.
        let exact = after.filter(|id| id.aside.is_none() || snapshots_seen.is_some());
        let (attempt, sequence) = exact.map_or((0, 0), |id| (id.attempt, id.sequence));
        let mut follower = Self {
            engine,
            user: user.to_owned(),
            run_id: follow.run_id,
            dialect: follow.dialect,
            attempt,
            sequence,
            restate: follow.restate || follow.after.is_some() || follow.prelude.is_some(),
            prelude: follow.prelude,
            snapshots_seen,
            has_sent: false,
            has_ended: false,
            feed: None,
            hint: None,
            out: Vec::new(),
        };
        follower.look_for_feed();
        follower
    }

    /// Takes one step, which may add to `out`. False once the whole run has been sent.
    async fn advance(&mut self) -> Result<bool, Failure> {
        if self.has_ended {
            return Ok(false);
        }
        let Progress { attempt, last, end } = self.progress().await?;
        let cursor_was_lost = end.is_some() && self.sequence > last;
        if attempt != self.attempt || cursor_was_lost {
            Box::pin(self.begin(attempt)).await?;
        } else if let Some(seen) = self.snapshots_seen.take() {
            Box::pin(self.send_snapshots(seen)).await?;
        } else if self.sequence < last {
            self.send_next().await?;
        } else if let Some(end) = end {
            return end.map(|()| false);
        } else {
            self.wait().await?;
        }
        Ok(true)
    }

    /// An attempt is followed in memory only once it has begun, and if the client knows no later one.
    fn look_for_feed(&mut self) {
        let run = self.engine.live.get(&self.user, &self.run_id);
        let run = run.filter(|run| run.attempt >= self.attempt && run.feed.lock().last > 0);
        self.feed = run.map(|run| (run.attempt, run.feed.clone()));
    }

    async fn progress(&mut self) -> Result<Progress, Failure> {
        if self.feed.is_none() {
            self.look_for_feed();
        }
        if let Some((attempt, feed)) = &mut self.feed {
            let feed = feed.lock();
            return Ok(Progress { attempt: *attempt, last: feed.last, end: feed.end.clone() });
        }
        self.hint.get_or_insert_with(|| self.engine.store.watch(&self.run_id));
        let record = Box::pin(self.patiently(|| self.engine.find(&self.user, &self.run_id)))
            .await?
            .ok_or_else(Failure::deleted)?;
        Ok(Progress {
            attempt: record.attempt,
            last: record.journaled,
            end: record.finished_at.map(|_| Ok(())),
        })
    }

    /// Moves to the start of an attempt. A stream that is under way carries on into it, so that
    /// its client still hears how the run really ended.
    async fn begin(&mut self, attempt: u32) -> Result<(), Failure> {
        if self.has_sent {
            for (number, event) in self.closers().await?.into_iter().enumerate() {
                self.push_aside(format!("close{number}"), event);
            }
            self.restate = true;
        }
        (self.attempt, self.sequence, self.snapshots_seen) = (attempt, 0, None);
        Ok(())
    }

    /// The ends of whatever the abandoned attempt had open at this follower's position.
    async fn closers(&self) -> Result<Vec<Envelope>, Failure> {
        let mut guard = Guard::new("", "");
        let mut events = Vec::new();
        let mut sequence = 0;
        while sequence < self.sequence {
            for frame in self
                .journal_after(sequence)
                .await?
                .iter()
                .filter(|frame| frame.sequence <= self.sequence)
            {
                Envelope::read_own(&frame.json)
                    .into_iter()
                    .for_each(|event| guard.admit(event, &mut events));
                sequence = frame.sequence;
            }
            events.clear();
        }
        guard.close_open(&mut events);
        Ok(events)
    }

    async fn send_next(&mut self) -> Result<(), Failure> {
        let live = self
            .feed
            .as_ref()
            .map(|(_, feed)| feed.lock().after(self.sequence, journal::SEGMENT_BYTES));
        let frames = match live.filter(|frames| !frames.is_empty()) {
            Some(frames) => frames,
            None => {
                let frames = Box::pin(self.journal_after(self.sequence)).await?;
                let last = frames.last().and_then(|frame| Envelope::read_own(&frame.json));
                self.has_ended = matches!(
                    last.as_ref().map(Envelope::event),
                    Some(Event::RunFinished { .. } | Event::RunError { .. })
                );
                frames
            }
        };
        for frame in frames {
            self.sequence = frame.sequence;
            if frame.sequence == 1 && self.restate {
                if !self.has_sent {
                    self.push(Some(format!("{RESTATED}0")), frame);
                }
                Box::pin(self.send_snapshots(0)).await?;
            } else {
                self.push(None, frame);
            }
        }
        self.hint.iter_mut().for_each(Watch::hurry);
        Ok(())
    }

    async fn send_snapshots(&mut self, seen: usize) -> Result<(), Failure> {
        for (number, event) in (1..).zip(self.prelude().await?).skip(seen) {
            self.push_aside(format!("{RESTATED}{number}"), event);
        }
        Ok(())
    }

    /// What takes the client back to where the run began.
    async fn prelude(&self) -> Result<Vec<Event>, Failure> {
        if let Some(prelude) = &self.prelude {
            return Ok(prelude.clone());
        }
        let spec = self
            .patiently(|| self.engine.store.get::<RunSpec>(&self.user, &self.run_id))
            .await?
            .ok_or_else(Failure::deleted)?
            .into_inner();
        if spec.is_narration {
            return Ok(Vec::new());
        }
        let state = spec.state.map(|snapshot| Event::StateSnapshot { snapshot });
        Ok([Event::MessagesSnapshot { messages: spec.history }].into_iter().chain(state).collect())
    }

    async fn journal_after(&self, sequence: u64) -> Result<Vec<Frame>, Failure> {
        let Self { engine, user, run_id, attempt, .. } = self;
        let frames = self
            .patiently(|| journal::read(&engine.store, user, run_id, *attempt, sequence))
            .await?;
        if frames.is_empty() { Err(Failure::deleted()) } else { Ok(frames) }
    }

    /// The run is well even if the store is not, so a stream outlasts a short outage.
    async fn patiently<T, F>(&self, mut read: impl FnMut() -> F) -> Result<T, Failure>
    where
        F: Future<Output = Result<T, StoreError>>,
    {
        let deadline = Instant::now() + 2 * self.engine.settings.lease;
        loop {
            match read().await {
                Err(StoreError::Unavailable(_)) if Instant::now() < deadline => {
                    self.engine
                        .stopped
                        .run_until_cancelled(sleep(RETRY_PAUSE))
                        .await
                        .ok_or(Halt::Shutdown)?;
                }
                result => return Ok(result?),
            }
        }
    }

    async fn wait(&mut self) -> Result<(), Failure> {
        if let Some((_, feed)) = &self.feed {
            feed.until(|feed| feed.last > self.sequence || feed.end.is_some()).await;
        } else if let Some(hint) = &mut self.hint {
            let hinted = Box::pin(self.engine.stopped.run_until_cancelled(hint.poll())).await;
            hinted.ok_or(Halt::Shutdown)?;
        }
        Ok(())
    }

    fn push_aside(&mut self, name: String, event: impl Into<Envelope>) {
        self.push(Some(name), Frame::new(self.sequence, event.into()));
    }

    fn push(&mut self, aside: Option<String>, frame: Frame) {
        let json = if frame.varies && self.dialect != Dialect::Current {
            let event = Envelope::read_own(&frame.json).map(Envelope::into_event);
            match event {
                Some(event) if !Dialect::varies(&event) => Some(frame.json),
                event => event
                    .and_then(|event| self.dialect.translate(event))
                    .map(|event| json::to_line(&event).into()),
            }
        } else {
            Some(frame.json)
        };
        if let Some(json) = json {
            self.has_sent = true;
            self.out.push(Entry {
                id: EventId { attempt: self.attempt, sequence: frame.sequence, aside },
                json,
            });
        }
    }
}
