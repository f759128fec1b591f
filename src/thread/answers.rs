//! The questions behind the messages that the gateway wrote in for answers.

use std::collections::HashSet;

use super::{Threads, threads::ThreadContents};
use crate::{
    budget,
    ids::UserId,
    protocol::Message,
    question::{Question, words},
    store::{StoreError, Versioned},
};

impl Threads {
    /// The id of each such message, in order, with the question that it answered.
    pub async fn answers(
        &self,
        user: &UserId,
        contents: &ThreadContents,
    ) -> Result<Vec<(String, Question)>, StoreError> {
        let history = contents.conversation.as_ref().filter(|history| !history.answers.is_empty());
        let Some(history) = history else { return Ok(Vec::new()) };
        budget::charge(contents.snapshot.weight()).await?;
        let mut messages = contents.snapshot.messages.parse();
        messages.retain(|message| history.answers.contains(&message.id));

        let store = &self.engine.store;
        let mut questions = Question::about(store, user, &history.thread_subject).await?;
        let mut known: HashSet<_> = questions.iter().map(|question| &*question.id).collect();
        let named = messages.iter().filter_map(|message| Question::answered_by(&message.id));
        let older = named.filter(|id| known.insert(id)).map(str::to_owned).collect();
        questions.extend(store.get_all(user, older).await?);
        Ok(pair(&messages, &questions))
    }
}

/// Version 0.1.0 did not name the question in the message's id, so there the words must tell.
fn pair(messages: &[Message], questions: &[Versioned<Question>]) -> Vec<(String, Question)> {
    let mut unpaired: Vec<_> = questions.iter().collect();
    let mut pairs = Vec::new();
    for message in messages.iter().rev() {
        let question = match Question::answered_by(&message.id) {
            Some(id) => questions.iter().find(|question| question.id == id),
            None => unpaired.iter().copied().find(|question| {
                let payload = question.answer.as_ref().and_then(|given| given.payload.as_ref());
                words(payload).contains(&message.text())
            }),
        };
        if let Some(question) = question {
            unpaired.retain(|other| other.id != question.id);
            pairs.push((message.id.clone(), Question::clone(question)));
        }
    }
    pairs.reverse();
    pairs
}
