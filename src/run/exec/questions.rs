//! What a run's ending does to questions.

use std::collections::HashSet;

use crate::{
    protocol::{Interrupt, Message, Role, Transcript},
    question::{Changes, Question},
    run::{Run, RunRecord, Verdict},
    store::{Batch, Store, StoreError, Versioned},
};

pub async fn changes(
    store: &Store,
    run: &Run,
    verdict: &Verdict,
    transcript: &Transcript,
    mut asks: Vec<Question>,
    answers_stand: bool,
) -> Result<Changes, StoreError> {
    // An agent whose runs do not take turns sees to its own questions.
    let Some(subject) = run.subject.as_deref().filter(|_| run.spec.is_turn()) else {
        return Ok(Changes { asked: asks, ..Changes::default() });
    };
    let carried = || Question::carried_by(store, &run.user, subject, &run.id);
    match verdict.failure() {
        Some(_) if answers_stand => return Ok(Changes::default()),
        Some(error) => {
            let carried = carried().await?;
            if !carried.is_empty() {
                return Ok(Changes::after_failure(carried, &error, run.is_in_doubt()));
            }
            let questions = Question::about(store, &run.user, subject).await?;
            let failed_runs = RunRecord::failed_in_a_row(store, &run.user, subject).await?;
            let mut changes = Changes::after_another_failure(&questions, &failed_runs, &error);
            if run.dispatched_to().is_some() && !run.is_in_doubt() {
                let runs: Vec<_> = failed_runs.iter().map(|run| &run.id).chain([&run.id]).collect();
                changes.restore_edited_out(&questions, &runs, &error);
            }
            return Ok(changes);
        }
        None => {}
    }
    let last_message = transcript
        .messages
        .iter()
        .rfind(|message| message.role == Role::Assistant)
        .map(|last| last.id.clone());
    let state = transcript.state.as_ref();
    let is_announced = asks.iter().any(|question| question.announcement().is_some());
    let state_hash = state.filter(|_| is_announced).and_then(Question::hash_of_state);
    for question in &mut asks {
        (question.last_message, question.state_hash) = (last_message.clone(), state_hash.clone());
        // Only a remote agent has calls approved. A built-in agent's call is the question itself.
        if run.dispatched_to().is_some() {
            question.keep_context(&question.interrupt.clone(), &transcript.messages);
        }
    }
    let waiting = Question::waiting(store, &run.user, subject).await?;
    let carried = if waiting.is_empty() { Vec::new() } else { carried().await? };
    let mut changes = Changes::after_turn(&waiting, &carried, asks);
    if waiting.iter().any(|question| question.interrupt.awaited_call().is_some()) {
        let before = run.history();
        let mut given_up = newly_answered(&before, &transcript.messages);
        if before.last().is_some_and(|last| last.role == Role::User) {
            let forgotten = waiting.iter().filter(|asked| asked.interrupt.is_adk_confirmation());
            given_up.extend(forgotten.filter_map(|asked| asked.interrupt.awaited_call()));
        }
        changes.supersede_calls(&waiting, &given_up);
    }
    Ok(changes)
}

/// The calls that had no result `before`, and have one `after`.
fn newly_answered<'a>(before: &[Message], after: &'a [Message]) -> HashSet<&'a str> {
    let known: HashSet<_> = before.iter().filter_map(Message::answered_call).collect();
    after.iter().filter_map(Message::answered_call).filter(|id| !known.contains(id)).collect()
}

/// Takes the results that the agent failed on off the end of the thread. A call with no result is
/// how a client that connects learns that the question is open again.
pub fn withdraw_results(changes: &Changes, transcript: &mut Transcript) {
    let again = changes.asked.iter().filter(|question| question.previous.is_some());
    let mut calls: HashSet<_> =
        again.filter_map(|question| question.interrupt.awaited_call()).collect();
    let Transcript { messages, removed, .. } = transcript;
    for at in (0..messages.len()).rev() {
        let Some(id) = messages[at].answered_call() else { break };
        if calls.remove(id) {
            removed.push(messages.remove(at));
        }
    }
}

/// Adds the changes to the run's last commit, with word of them for whoever is to hear.
pub async fn write(
    store: &Store,
    run: &Run,
    mut changes: Changes,
    batch: &mut Batch,
) -> Result<(), StoreError> {
    run.settings.notify.note_pause(store, &run.user, &run.id, &mut changes.asked, batch).await?;
    changes.write(batch);
    Ok(())
}

/// The thread's questions that stay open, besides those `raised`. A run must not end in success
/// while its client holds one that it left uncovered.
pub async fn left_open(
    store: &Store,
    run: &Run,
    raised: &[Interrupt],
    changes: &Changes,
) -> Result<Vec<Question>, StoreError> {
    if !run.spec.tracks_interrupts {
        return Ok(Vec::new());
    }
    let mut ids: HashSet<_> = raised.iter().map(|interrupt| interrupt.id.clone()).collect();
    let mut open = Question::open_on(store, &run.user, &run.agent, &run.thread_id).await?;
    open.retain(|open| {
        changes.updated.iter().all(|closed| closed.id != open.id)
            && ids.insert(open.interrupt.id.clone())
    });
    Ok(open.into_iter().map(Versioned::into_inner).collect())
}
