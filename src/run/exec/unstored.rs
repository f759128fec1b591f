//! A run of which nothing is stored. It belongs to its client, and ends when that leaves.

use std::{pin::pin, sync::Arc};

use futures_util::Stream;
use tokio::time::sleep;

use super::{finish::terminal_event, last_words::last_words};
use crate::{
    ids::UserId,
    offload::{self, Lane},
    protocol::{Event, Outcome},
    run::{
        Agent, Ending, Engine, EventId, Failure, Halt, NewRun, Refusal, Run, RunRecord, RunSpec,
        Verdict,
        stream::{Entry, Outlet, journal},
    },
};

/// Keeps a run among the live ones, where it counts against the limits, until this is dropped.
struct Listed {
    engine: Arc<Engine>,
    run: Arc<Run>,
}

impl Drop for Listed {
    fn drop(&mut self) {
        self.engine.live.remove(&self.run);
    }
}

impl Engine {
    /// The events of `new`, whose messages are to be in its spec already.
    pub fn run_unstored(
        self: &Arc<Self>,
        user: &UserId,
        new: NewRun,
    ) -> Result<impl Stream<Item = Vec<Entry>> + use<>, Refusal> {
        let NewRun { agent, thread_id, client_run_id, dialect, spec, .. } = new;
        if !self.settings.access.allows(user, &agent) {
            return Err(Refusal::NotAllowed);
        }
        let record = RunRecord {
            is_narration: spec.is_narration,
            ..RunRecord::new(spec.run_id.clone(), agent, thread_id, client_run_id, dialect)
        };
        let (agent, spec) = (self.agent_for(&record), RunSpec { is_unstored: true, ..spec });
        let run = Arc::new(Run::new(user, &record, spec, agent.unwanted(), self.settings.clone()));
        self.live.add(run.clone())?;
        let listed = Listed { engine: self.clone(), run };
        let mut outlet = Outlet::new(dialect, self.settings.legacy_reasoning);
        Ok(async_stream::stream! {
            let Listed { engine, run } = &listed;
            run.emit(None::<Event>);
            let (mut work, mut sent, mut is_over) = (pin!(work(engine, &*agent, run)), 0, false);
            loop {
                if !is_over {
                    tokio::select! {
                        biased;
                        () = run.feed.until(|feed| feed.last > sent) => {}
                        () = &mut work => is_over = true,
                    }
                }
                let frames = run.feed.lock().after(sent, journal::SEGMENT_BYTES);
                let Some(last) = frames.last() else { break };
                sent = last.sequence;
                run.feed.trim(sent);
                let bytes = frames.iter().map(|frame| frame.json.len()).sum();
                let send = || for frame in frames {
                    outlet.push(EventId { attempt: 1, sequence: frame.sequence, aside: None }, frame, None);
                };
                offload::run(&run.user, bytes, send).await;
                yield std::mem::take(&mut outlet.entries);
            }
        })
    }
}

/// Fills the run's feed, up to its terminal event.
async fn work(engine: &Engine, agent: &dyn Agent, run: &Run) {
    let ending = async { offload::steps(|| run.lane(), agent.work(run)).await?.ending(run).await };
    let Ending { verdict, terminal, .. } = tokio::select! {
        biased;
        halt = run.stopped() => Verdict::from(halt).into(),
        () = engine.draining.cancelled() => Verdict::Failed(Halt::Shutdown.into()).into(),
        () = sleep(engine.settings.timeout) => Verdict::from(Halt::TimedOut).into(),
        ending = ending => ending.unwrap_or_else(|error| Verdict::Failed(error.into()).into()),
    };
    let result = match verdict {
        Verdict::Done => Ok(Outcome::Success { pending_tool_call_ids: None }),
        Verdict::Cancelled => Ok(Outcome::Cancelled),
        Verdict::Failed(failure) => Err(failure),
        Verdict::Paused(_) | Verdict::Postponed => Err(Failure::new(
            "cannot_pause",
            "The agent paused on a question, which nobody can answer, since nothing of this run is stored.",
        )),
    };
    let finish = async {
        let mut pipeline = run.pipeline.lock().clone();
        let (mut frames, _) = last_words(run, &mut pipeline, Vec::new(), result.is_err());
        frames.extend(pipeline.process([terminal_event(result, pipeline.usage.clone(), terminal)]));
        run.feed.extend(frames);
    };
    offload::steps(|| Lane::of(&run.user, run.weight()), finish).await;
}
