//! Finding the item that an answer is for.

use super::{Captures, Target};
use crate::{
    agents::capture::AGENT,
    inbox::Item,
    question::Question,
    store::{StoreError, Versioned},
};

impl Captures {
    pub(super) async fn locate(
        &self,
        user: &str,
        target: &Target,
    ) -> Result<Option<Versioned<Item>>, StoreError> {
        // An id that is given and unknown does not fall through: the thread may be another item's.
        let item_id = if !target.interrupt_id.is_empty() {
            let question = self.engine.store.get::<Question>(user, &target.interrupt_id).await?;
            question.and_then(|question| question.into_inner().subject)
        } else if !target.item_id.is_empty() {
            Some(target.item_id.clone())
        } else {
            let newest = self.questions_on(user, &target.thread_id).await?.into_iter().next();
            let as_item_id = || target.resolves().unwrap_or(&target.thread_id).to_owned();
            Some(newest.and_then(|question| question.subject).unwrap_or_else(as_item_id))
        };
        self.inbox.get(user, &item_id.unwrap_or_default()).await
    }

    /// The questions that captures have asked on a thread, newest first.
    pub(super) async fn questions_on(
        &self,
        user: &str,
        thread_id: &str,
    ) -> Result<Vec<Question>, StoreError> {
        let questions = Question::on_thread(&self.engine.store, user, thread_id).await?;
        Ok(questions
            .into_iter()
            .map(Versioned::into_inner)
            .filter(|question| question.agent == AGENT)
            .collect())
    }
}
