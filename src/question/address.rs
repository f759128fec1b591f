//! How an answer that comes on its own names its question.

use super::{Question, Target, lookup::merge};
use crate::{
    ids::{ThreadId, UserId},
    store::{Store, StoreError, Versioned},
};

/// The first of these that is given decides. One that is unknown does not fall through to the
/// next, which may be another question's.
#[derive(Clone, Debug, Default)]
pub struct Address {
    pub question_id: Option<String>,
    /// On `thread_id`, if that is given too.
    pub interrupt_id: Option<String>,
    pub subject: Option<String>,
    pub thread_id: Option<ThreadId>,
}

impl Address {
    pub fn target(&self) -> Target {
        match (&self.question_id, &self.interrupt_id) {
            (Some(id), _) => Target::Question(id.clone()),
            (_, Some(id)) => Target::Interrupt(id.clone()),
            _ => Target::Newest,
        }
    }

    pub fn is_interrupt_id_alone(&self) -> bool {
        self.interrupt_id.is_some() && self.question_id.is_none() && self.thread_id.is_none()
    }

    /// The questions that the table needs to rule on an answer to this address.
    pub async fn questions(
        &self,
        store: &Store,
        user: &UserId,
    ) -> Result<Vec<Versioned<Question>>, StoreError> {
        match self {
            Self { question_id: Some(id), .. } => {
                Ok(around_question(store, user, id).await?.unwrap_or_default())
            }
            Self { interrupt_id: Some(id), .. } => self.around_interrupt(store, user, id).await,
            Self { subject: Some(subject), .. } => Question::about(store, user, subject).await,
            Self { thread_id: Some(id), .. } => Question::on_thread(store, user, id).await,
            _ => Ok(Vec::new()),
        }
    }

    async fn around_interrupt(
        &self,
        store: &Store,
        user: &UserId,
        id: &str,
    ) -> Result<Vec<Versioned<Question>>, StoreError> {
        // An interrupt that the gateway made has its first question's id, and needs no thread.
        if let Some(questions) = around_question(store, user, id).await? {
            return Ok(questions);
        }
        if let Some(thread_id) = &self.thread_id {
            return Question::on_thread(store, user, thread_id).await;
        }
        let mut questions = Question::with_interrupt_id(store, user, id).await?;
        if let Some(thread_id) =
            questions.iter().find(|question| question.is_open()).map(|open| open.thread_id.clone())
        {
            merge(&mut questions, Question::on_thread(store, user, &thread_id).await?);
        }
        Ok(questions)
    }
}

/// The questions of this one's subject, with this one however old it is.
async fn around_question(
    store: &Store,
    user: &UserId,
    id: &str,
) -> Result<Option<Vec<Versioned<Question>>>, StoreError> {
    let Some(question) = store.get::<Question>(user, id).await? else { return Ok(None) };
    let mut questions = question.relatives(store, user).await?;
    merge(&mut questions, vec![question]);
    Ok(Some(questions))
}
