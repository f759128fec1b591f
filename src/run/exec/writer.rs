//! A worker's writes. Each is conditional on the run's record, so they stop when the run is lost.

use std::{sync::Arc, time::Duration};

use tokio::{
    sync::Mutex,
    task::yield_now,
    time::{Instant, timeout_at},
};
use tokio_util::sync::CancellationToken;

use super::stall::Stall;
use crate::{
    clock,
    offload::{self, Lane},
    run::{
        Failure, Halt, Run, RunRecord,
        context::Interim,
        stream::{feed::Frame, journal},
    },
    store::{Batch, Store, StoreError, Versioned},
};

/// How long events gather before they are journalled. A short run never waits for it, and a long
/// one writes less and less often.
const FIRST_DELAY: Duration = Duration::from_millis(250);
const LONGEST_DELAY: Duration = Duration::from_secs(1);
/// Runs write on a common beat, so that a store can commit them together.
const BEAT: Duration = Duration::from_millis(50);

pub struct RunWriter<'a> {
    pub store: &'a Store,
    pub run: &'a Run,
    pub record: Versioned<RunRecord>,
}

pub enum WriteError {
    /// The record has been read again, and the run is still ours.
    Raced,
    /// An earlier try at the ending was stored, though its reply was lost.
    Ended,
    /// The run was deleted, or another attempt has it.
    Lost(Failure),
    Store(StoreError),
}

impl From<StoreError> for WriteError {
    fn from(error: StoreError) -> Self {
        Self::Store(error)
    }
}

impl<'a> RunWriter<'a> {
    pub fn new(store: &'a Store, run: &'a Run, record: Versioned<RunRecord>) -> Self {
        Self { store, run, record }
    }

    /// Journals new events until `done`, which never interrupts a commit. While the store fails
    /// the events wait in the feed, and once that is backed up so does a remote agent.
    pub async fn keep_up(&mut self, done: &CancellationToken) -> Result<(), Failure> {
        let (run, mut delay) = (self.run, FIRST_DELAY);
        let lane = || Lane::of(&run.user, run.feed.lock().bytes);
        loop {
            let journaled = self.record.journaled;
            let gathered = async {
                self.run.feed.until(|feed| feed.last > journaled).await;
                let _ = timeout_at(on_the_beat(delay), self.run.feed.backed_up.notified()).await;
                delay = LONGEST_DELAY.min(delay * 2);
                take_turn().await;
            };
            let written = tokio::select! {
                biased;
                () = done.cancelled() => return Ok(()),
                () = self.run.has_interim.notified() => Box::pin(self.commit_interim()).await,
                () = gathered => offload::steps(lane, self.flush(0)).await.or_else(|error| match error {
                    WriteError::Store(error) => {
                        tracing::warn!(%error, "could not journal yet");
                        Ok(())
                    }
                    other => Err(other),
                }),
            };
            let failure = match written {
                Ok(()) | Err(WriteError::Raced | WriteError::Ended) => continue,
                Err(WriteError::Store(error)) => error.into(),
                Err(WriteError::Lost(failure)) => failure,
            };
            self.run.stop(Halt::Cancelled);
            return Err(failure);
        }
    }

    /// Makes the commits that the agent has asked for. If the store does not answer, nobody knows
    /// whether it holds them, so the run is left to recovery. A dispatch has no writes of the
    /// agent's, so it is tried again instead.
    async fn commit_interim(&mut self) -> Result<(), WriteError> {
        let asked = std::mem::take(&mut *self.run.interim.lock());
        for Interim { batch, dispatches, reply } in asked {
            let mut next = self.record.clone();
            next.dispatched =
                dispatches.map(|agent| (agent, self.run.attempt)).or(next.dispatched.take());
            let (can_repeat, stall) = (batch.is_empty(), Stall::new(self.run));
            let mut committed = self.commit(batch, next.clone(), &self.unjournaled()).await;
            while can_repeat && let Err(WriteError::Store(error)) = committed {
                stall.sit_out(error).await?;
                committed = self.commit(Batch::default(), next.clone(), &self.unjournaled()).await;
            }
            let result = match committed {
                Ok(()) => Ok(()),
                Err(WriteError::Raced) => Err(StoreError::Conflict),
                Err(WriteError::Store(error @ StoreError::Invalid(_))) => Err(error),
                Err(error) => return Err(error),
            };
            *self.run.dispatched.lock() = self.record.dispatched.clone().map(|(agent, _)| agent);
            let _ = reply.send(result);
        }
        Ok(())
    }

    /// Journals what is in the feed now, leaving at most `leave_bytes` of it for a later commit.
    pub async fn flush(&mut self, leave_bytes: usize) -> Result<(), WriteError> {
        let last = self.run.feed.lock().last;
        while self.record.journaled < last {
            let frames = self.unjournaled();
            if frames.iter().map(|frame| frame.json.len()).sum::<usize>() <= leave_bytes {
                break;
            }
            self.commit(Batch::default(), self.record.clone(), &frames).await?;
        }
        Ok(())
    }

    /// As many waiting frames as one commit takes.
    pub fn unjournaled(&self) -> Vec<Frame> {
        self.run.feed.lock().after(self.record.journaled, journal::COMMIT_BYTES)
    }

    /// Commits `batch` together with the run's next state and the frames that it has reached.
    pub async fn commit(
        &mut self,
        mut batch: Batch,
        mut next: Versioned<RunRecord>,
        frames: &[Frame],
    ) -> Result<(), WriteError> {
        next.journaled = frames.last().map_or(next.journaled, |frame| frame.sequence);
        journal::append(&mut batch, &self.run.id, self.run.attempt, frames);
        batch.update(&next).announce(&self.run.id);
        match self.store.commit(&self.run.user, batch).await {
            Ok(version) => {
                self.record = Versioned::committed(next.into_inner(), version);
                self.run.feed.trim(self.record.journaled);
                Ok(())
            }
            Err(StoreError::Conflict) => Err(self.after_conflict().await),
            Err(error) => Err(error.into()),
        }
    }

    /// Sends followers the ending from the journal, since a later try may have made other events.
    pub async fn announce_stored_ending(&self) -> Result<(), StoreError> {
        let (run, mut frames) = (self.run, Vec::new());
        let mut sequence = run.feed.lock().last;
        while let more @ [.., last] =
            &journal::read(self.store, &run.user, &run.id, run.attempt, sequence).await?[..]
        {
            sequence = last.sequence;
            frames.extend_from_slice(more);
        }
        if frames.is_empty() {
            run.feed.end(Err(Failure::deleted()));
        }
        run.feed.finish(frames);
        Ok(())
    }

    async fn after_conflict(&mut self) -> WriteError {
        match self.store.get::<RunRecord>(&self.run.user, &self.run.id).await {
            Err(error) => error.into(),
            Ok(None) => WriteError::Lost(Failure::deleted()),
            Ok(Some(record)) if record.deleted => WriteError::Lost(Failure::deleted()),
            Ok(Some(record)) if record.attempt != self.run.attempt => {
                let message = "The run was taken over and goes on elsewhere. Rejoin it, or send the same request again.";
                WriteError::Lost(Failure::new("run_moved", message))
            }
            Ok(Some(record)) if record.finished_at.is_some() => WriteError::Ended,
            Ok(Some(record)) => {
                if record.cancel_requested {
                    self.run.stop(Halt::Cancelled);
                }
                self.record = record;
                WriteError::Raced
            }
        }
    }
}

/// Runs that write on the same beat go one at a time and yield in between, so that an incoming
/// event waits for one write and not for all.
async fn take_turn() {
    thread_local!(static TURNS: Arc<Mutex<()>> = Arc::default());
    let _turn = TURNS.with(Arc::clone).lock_owned().await;
    yield_now().await;
}

/// The last beat that is no more than `delay` away.
fn on_the_beat(delay: Duration) -> Instant {
    let past_the_beat =
        (clock::now() + delay).subsec_nanosecond().unsigned_abs() % BEAT.subsec_nanos();
    Instant::now() + delay - Duration::new(0, past_the_beat)
}
