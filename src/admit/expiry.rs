//! Closing the questions whose time is up.

use std::sync::Arc;

use async_trait::async_trait;

use super::{Admitter, Response, Submission};
use crate::{
    ids::UserId,
    jobs::Job,
    notify::Topic,
    protocol::ResumeStatus,
    question::{Address, Question, Via},
    run::Refusal,
    store::{Batch, StoreError, Versioned},
};

pub struct QuestionExpiry(pub Arc<Admitter>);

#[async_trait]
impl Job for QuestionExpiry {
    type Entry = Question;

    const IS_PUNCTUAL: bool = true;

    async fn run(
        &self,
        user: &UserId,
        mut question: Versioned<Question>,
    ) -> Result<(), StoreError> {
        let (admitter, store) = (&self.0, &self.0.engine.store);
        let mut batch = Batch::default();
        if question.owes_notice() {
            question.is_watched = false;
            let rules = &admitter.engine.settings.notify;
            rules.note(Topic::QuestionExpired, &question.id, batch.update(&question));
            return store.commit(user, batch).await.map(drop);
        }
        let mut pause = question.relatives(store, user).await?;
        pause.retain(|other| other.shares_pause_with(&question));
        // Held answers of the same pause can go to the agent only with a cancel of this question.
        let holds_up_answers =
            pause.iter().any(|other| other.is_held()) && !pause.iter().any(|other| other.is_open());
        if question.deadline.is_some()
            || holds_up_answers
            || admitter.admission(&question.agent).cancels_expired()
        {
            let deadline = question.deadline.clone().filter(|_| question.is_open());
            let payload = deadline.and_then(|deadline| deadline.timeout.payload);
            let response = Response {
                address: Address { question_id: Some(question.id.clone()), ..Address::default() },
                status: if payload.is_some() {
                    ResumeStatus::Resolved
                } else {
                    ResumeStatus::Cancelled
                },
                payload,
                via: Via::Deadline,
            };
            match admitter
                .respond(&Submission::on_behalf_of(user), &response, &question.agent)
                .await
            {
                Err(Refusal::Store(error)) => return Err(error),
                Err(
                    passing @ (Refusal::ThreadBusy
                    | Refusal::TooManyRuns(_)
                    | Refusal::Overloaded
                    | Refusal::ShuttingDown),
                ) => {
                    return Err(StoreError::Unavailable(passing.to_string()));
                }
                // If that has closed the question, the write below loses its race.
                _ => {}
            }
        }
        question.expire();
        Question::save(&question, &mut batch);
        store.commit(user, batch).await.map(drop)
    }
}
