//! What a run's ending does to questions.

use crate::{
    notify::Notice,
    protocol::{Interrupt, Message, Role},
    question::{Changes, Question},
    run::{Run, RunRecord, Verdict},
    store::{Batch, Store, StoreError},
};

pub async fn changes(
    store: &Store,
    run: &Run,
    verdict: &Verdict,
    messages: &[Message],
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
            return Ok(Changes::after_another_failure(&questions, &failed_runs, &error));
        }
        None => {}
    }
    let last_message = messages
        .iter()
        .rfind(|message| message.role == Role::Assistant)
        .map(|last| last.id.clone());
    asks.iter_mut().for_each(|question| question.last_message.clone_from(&last_message));
    let waiting = Question::waiting(store, &run.user, subject).await?;
    let carried = if waiting.is_empty() { Vec::new() } else { carried().await? };
    Ok(Changes::after_turn(&waiting, &carried, asks))
}

/// Adds the changes to the run's last commit, with a notice if one is wanted.
pub fn write(run: &Run, changes: &Changes, batch: &mut Batch) {
    changes.write(batch);
    if run.settings.notes_parks && !changes.asked.is_empty() {
        Notice::of_pause(&run.id, &changes.asked).add_to(batch);
    }
}

/// `raised`, and the thread's other interrupts that stay open. A run must not end in success while
/// its client holds one that it left uncovered.
pub async fn with_reminders(
    store: &Store,
    run: &Run,
    mut raised: Vec<Interrupt>,
    changes: &Changes,
) -> Result<Vec<Interrupt>, StoreError> {
    if run.spec.tracks_interrupts {
        for open in Question::open_on(store, &run.user, &run.agent, &run.thread_id).await? {
            let is_closing = changes.updated.iter().any(|closed| closed.id == open.id);
            if !is_closing && raised.iter().all(|interrupt| interrupt.id != open.interrupt.id) {
                raised.push(open.into_inner().interrupt);
            }
        }
    }
    Ok(raised)
}
