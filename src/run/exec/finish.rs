//! A run's last commit: the agent's writes, the run's state and the terminal event, together.

use std::{mem::discriminant, panic::AssertUnwindSafe};

use futures_util::FutureExt;
use serde_json::json;

use super::{
    last_words::last_words,
    questions,
    stall::Stall,
    writer::{RunWriter, WriteError},
};
use crate::{
    clock,
    notify::Topic,
    protocol::{Dialect, Envelope, Event, Interrupt, Outcome, Usage, pause},
    question::Question,
    run::{
        Agent, Ending, Engine, Failure, Finalizer, Halt, RunRecord, RunStatus, Verdict,
        stream::journal,
    },
    store::{Batch, StoreError},
    telemetry::METRICS,
    thread::{BadEnding, Remembered},
};

/// Each lost race means that another writer got on, so this is never reached in practice.
const MAX_RACES: usize = 50;
/// A batch takes a hundred writes, and the run's record, history and journal need the rest.
const ROOM_FOR_WRITES: usize = 80;

/// Ends the run. An error is what its followers are told while the store still says `running`.
pub async fn finish(
    engine: &Engine,
    writer: &mut RunWriter<'_>,
    agent: &dyn Agent,
    finalizer: Box<dyn Finalizer>,
) -> Result<(), Failure> {
    let cancellation = agent.halted(Halt::Cancelled);
    let (mut is_broken, mut races, stall) = (false, 0, Stall::new(writer.run));
    while races < MAX_RACES {
        // A cancel that was acknowledged wins, even over work that has finished since.
        let finalizer = if writer.record.cancel_requested { &cancellation } else { &finalizer };
        let attempt = async {
            writer.flush(journal::SEGMENT_BYTES).await?;
            let ending = if is_broken {
                Verdict::Failed(Halt::Crashed.into()).into()
            } else {
                finalizer.ending(writer.run).await?
            };
            commit(engine, writer, ending).await
        };
        let panicked = |_| Err(StoreError::Invalid("the agent panicked".into()).into());
        match AssertUnwindSafe(attempt).catch_unwind().await.unwrap_or_else(panicked) {
            Ok(()) => return Ok(()),
            Err(WriteError::Raced) => races += 1,
            Err(WriteError::Ended) => return Ok(writer.announce_stored_ending().await?),
            Err(WriteError::Lost(failure)) => return Err(failure),
            // Recovery would only meet the same fault again, so the run ends without the agent.
            Err(WriteError::Store(StoreError::Invalid(error))) if !is_broken => {
                tracing::error!(run = %writer.run.id, %error, "the run's ending cannot be stored");
                is_broken = true;
            }
            Err(WriteError::Store(error)) => stall.sit_out(error).await?,
        }
    }
    Err(StoreError::Conflict.into())
}

async fn commit(
    engine: &Engine,
    writer: &mut RunWriter<'_>,
    ending: Ending,
) -> Result<(), WriteError> {
    let Ending {
        mut writes,
        asks,
        mut answers_stand,
        events,
        mut verdict,
        restates,
        terminal,
        continuation,
    } = ending;
    let (store, run) = (writer.store, writer.run);
    // An agent that ends its own run as cancelled has heard the answer.
    answers_stand |= matches!(verdict, Verdict::Cancelled) && !writer.record.cancel_requested;
    let mut pipeline = run.pipeline.lock().clone();
    let (mut announced, mut transcript) =
        last_words(run, &mut pipeline, events, verdict.failure().is_some());
    if transcript.has_overflowed && verdict.failure().is_none() {
        (verdict, answers_stand) = (Halt::TooLarge.into(), true);
    }
    let mut changes =
        questions::changes(store, run, &verdict, &transcript, asks, answers_stand).await?;
    questions::withdraw_results(&changes, &mut transcript);
    let mut outcome = async |mut interrupts: Vec<_>| {
        let open = questions::left_open(store, run, &interrupts, &changes).await?;
        // A client that knows only `on_interrupt` forgets its question at every run, and a
        // narration calls no agent that would send the event again.
        if run.spec.is_narration {
            let events = open.iter().filter_map(Question::announcement);
            announced.extend(pipeline.process(events.filter_map(Envelope::of_own)));
        }
        interrupts.extend(open.into_iter().map(|question| question.interrupt));
        Ok::<_, StoreError>(outcome_of(interrupts, terminal.as_ref()))
    };
    let result = match verdict {
        Verdict::Done => Ok(outcome(Vec::new()).await?),
        Verdict::Paused(interrupts) => Ok(outcome(interrupts).await?),
        Verdict::Cancelled => Ok(Outcome::Cancelled),
        Verdict::Failed(failure) => Err(failure),
        Verdict::Postponed => return Err(WriteError::Lost(Halt::Shutdown.into())),
    };
    // One large pause that replaces another does not fit in a batch. The agent has moved on whatever
    // becomes of this run, so the old one is closed first.
    if writes.len() + changes.updated.len() + changes.asked.len() > ROOM_FOR_WRITES
        && result.is_ok()
    {
        let mut first = Batch::default();
        changes.updated.drain(..).for_each(|question| Question::save(&question, &mut first));
        writer.commit(first, writer.record.clone(), &[]).await?;
    }

    if restates && matches!(result, Ok(Outcome::Interrupt { .. })) {
        let messages = transcript.messages.clone();
        let state = transcript.state.clone().or_else(|| run.spec.start.parse_state());
        let snapshot = state.filter(|state| !state.is_null()).unwrap_or_else(|| json!({}));
        announced.extend(
            pipeline
                .process([Event::StateSnapshot { snapshot }, Event::MessagesSnapshot { messages }]),
        );
    }
    let is_our_ending = terminal.is_none();
    announced.extend(pipeline.process([terminal_event(
        result.clone(),
        pipeline.usage.clone(),
        terminal,
    )]));
    if is_our_ending {
        pipeline.guard.excuse_open();
    }
    questions::write(store, run, changes, &mut writes).await?;
    let muted_messages = pipeline.echo.muted_messages;
    let has_ended_badly = matches!(result, Err(_) | Ok(Outcome::Cancelled));
    let ending = (has_ended_badly && !writer.record.is_narration)
        .then(|| BadEnding::new(&run.id, result.as_ref().err()));
    let remembered = Remembered { transcript, muted_messages, continuation, ending };
    remembered.write(store, run, &mut writes).await?;

    let withholds = writer.record.dialect == Dialect::Legacy && !run.settings.legacy_reasoning;
    if withholds && pipeline.reasoning_messages > 0 && run.dispatched_to().is_some() {
        pipeline.guard.repairs.insert("reasoning_withheld".to_owned(), pipeline.reasoning_messages);
    }
    let mut next = writer.record.clone();
    (next.usage, next.repairs) = (pipeline.usage, pipeline.guard.repairs);
    (next.finished_at, next.status) = (Some(clock::now()), status_of(&result));
    (next.outcome, next.error) = (result.clone().ok(), result.err());
    next.mention_thread(&mut writes);
    engine.report_run(&run.user, &next, run.is_in_doubt(), &mut writes).await?;
    if !next.is_narration && next.status != RunStatus::Interrupted {
        let topic = if next.error.is_some() { Topic::RunFailed } else { Topic::RunFinished };
        run.settings.notify.note(topic, &run.id, &mut writes);
    }
    writer.commit(writes, next, &[writer.unjournaled(), announced.clone()].concat()).await?;
    report(&writer.record);
    run.feed.finish(announced);
    Ok(())
}

fn report(RunRecord { agent, status, error, repairs, is_narration, .. }: &RunRecord) {
    if *is_narration {
        return;
    }
    let outcome: &str = status.into();
    METRICS.runs.get_or_create(&[("agent", agent.clone()), ("outcome", outcome.to_owned())]).inc();
    for (kind, count) in repairs {
        METRICS
            .repairs
            .get_or_create(&[("agent", agent.clone()), ("kind", kind.clone())])
            .inc_by((*count).into());
    }
    if !repairs.is_empty() {
        tracing::warn!(?repairs, "repaired a stream");
    }
    match error {
        // Only the code is logged, since a remote agent's message may quote the user.
        Some(error) => tracing::warn!(outcome, code = format!("{:.64}", error.code), "ended"),
        None => tracing::info!(outcome, "ended"),
    }
}

fn outcome_of(interrupts: Vec<Interrupt>, terminal: Option<&Envelope>) -> Outcome {
    match terminal.map(Envelope::event) {
        _ if !interrupts.is_empty() => Outcome::Interrupt { interrupts },
        Some(Event::RunFinished { outcome: Some(success @ Outcome::Success { .. }), .. }) => {
            success.clone()
        }
        _ => Outcome::Success { pending_tool_call_ids: None },
    }
}

/// The run's last event. It keeps the extra fields of the remote agent's own, if that is of the
/// same type. The guard fills in the ids.
pub fn terminal_event(
    result: Result<Outcome, Failure>,
    usage: Vec<Usage>,
    theirs: Option<Envelope>,
) -> Envelope {
    let ours = match result {
        Ok(outcome) => Event::RunFinished {
            thread_id: String::new(),
            run_id: String::new(),
            outcome: Some(outcome),
            result: None,
            usage,
        },
        Err(Failure { code, message }) => Event::RunError { message, code: Some(code), usage },
    };
    let success = outcome_of(Vec::new(), theirs.as_ref());
    let mut event =
        match theirs.filter(|theirs| discriminant(theirs.event()) == discriminant(&ours)) {
            Some(mut theirs) => {
                *theirs.change() = ours;
                theirs
            }
            None => ours.into(),
        };
    pause::conceal(&mut event, success);
    event
}

fn status_of(result: &Result<Outcome, Failure>) -> RunStatus {
    match result {
        Ok(Outcome::Success { .. }) => RunStatus::Finished,
        Ok(Outcome::Interrupt { .. }) => RunStatus::Interrupted,
        Ok(Outcome::Cancelled) => RunStatus::Cancelled,
        Err(_) => RunStatus::Failed,
    }
}
