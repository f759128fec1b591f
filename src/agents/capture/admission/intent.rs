//! Reading a `RunAgentInput`: which of it is an answer, and which a new capture.

use serde_json::Value;

use super::{
    Captures,
    capture::Capture,
    effect::{Reply, Words},
    empty_capture,
};
use crate::{
    admit::Request,
    agents::capture::AGENT,
    ids::UserId,
    inbox::Item,
    protocol::{Dialect, Message, ResumeStatus, Role},
    question::{Answer, Question, Target},
    run::Refusal,
};

/// Each answer is looked up, and may start a run of its own.
const MAX_ANSWERS: usize = 100;

pub struct Intent<'a> {
    pub replies: Vec<Reply<'a>>,
    pub capture: Option<Capture>,
}

impl Captures {
    pub(super) async fn intent<'a>(&self, request: &Request<'a>) -> Result<Intent<'a>, Refusal> {
        let messages = &request.input.messages;
        if !request.input.resume.is_empty() {
            return self.resume_intent(request).await;
        }
        let position = messages.iter().rposition(is_users).ok_or_else(empty_capture)?;
        let last = Capture::of(&messages[position]);
        self.check_length(&last.text)?;
        if last.text.trim().is_empty() {
            return Err(empty_capture());
        }
        Ok(match self.chat_reply(request, &messages[..position], &last).await? {
            Some(reply) => Intent { replies: vec![reply], capture: None },
            None => Intent { replies: Vec::new(), capture: Some(last) },
        })
    }

    async fn resume_intent<'a>(&self, request: &Request<'a>) -> Result<Intent<'a>, Refusal> {
        request.limit_answers(MAX_ANSWERS)?;
        let mut replies = Vec::new();
        for answer in request.resumed() {
            // A capture's interrupt has the id of its first question.
            let Target::Interrupt(id) = &answer.target else { continue };
            let first = self.engine.store.get::<Question>(request.user, id).await?;
            let item_id = first.as_ref().and_then(|question| question.subject.as_deref());
            // Plain words are fitted to what a remote agent asked for, as by every other way.
            let answer = Answer { is_verbatim: false, ..answer };
            replies.push(self.reply(request.user, item_id, answer).await?);
        }
        let trailing =
            request.input.messages.last().filter(|message| is_users(message)).map(Capture::of);
        let Some(last) = trailing.filter(|last| !last.text.trim().is_empty()) else {
            return Ok(Intent { replies, capture: None });
        };
        // A client may show its answer as a message too. Any other new message is a new thought.
        let says_the_same = |reply: &&mut Reply| {
            reply
                .words
                .text()
                .is_some_and(|text| text.trim().eq_ignore_ascii_case(last.text.trim()))
        };
        if let Some(reply) = replies.iter_mut().find(says_the_same) {
            reply.message_id = Some(last.message_id);
            return Ok(Intent { replies, capture: None });
        }
        self.check_length(&last.text)?;
        let is_new = self.is_new(request, &replies, &last).await?;
        Ok(Intent { replies, capture: is_new.then_some(last) })
    }

    /// Whether the message that ends a resumed transcript is more than the transcript resent.
    async fn is_new(
        &self,
        Request { user, input, .. }: &Request<'_>,
        replies: &[Reply<'_>],
        last: &Capture,
    ) -> Result<bool, Refusal> {
        let explains_it = |reply: &Reply| match &reply.item {
            Some(item) => item.is_or_was(&last.text) || was_answered_by(item, last),
            // The only message is the answer, or the capture that has since been deleted.
            None => input.messages.len() == 1 && !matches!(reply.words, Words::Cancel),
        };
        Ok(!replies.iter().any(explains_it)
            && !self
                .inbox
                .holds_message(user, &input.thread(), &last.message_id, &last.text)
                .await?)
    }

    async fn reply<'a>(
        &self,
        user: &UserId,
        item_id: Option<&str>,
        answer: Answer<'a>,
    ) -> Result<Reply<'a>, Refusal> {
        Ok(Reply {
            words: self.words(&answer)?,
            questions: match item_id {
                Some(id) => Question::about(&self.engine.store, user, id).await?,
                None => Vec::new(),
            },
            item: self.item(user, item_id).await?,
            answer,
            refiles: false,
            message_id: None,
        })
    }

    pub(super) fn words(&self, answer: &Answer) -> Result<Words, Refusal> {
        let given = answer.payload.as_ref().unwrap_or(&Value::Null);
        let words = match (
            answer.status,
            given["bucket"].as_str(),
            given.as_str().or(given["text"].as_str()),
        ) {
            (ResumeStatus::Cancelled, ..) => Words::Cancel,
            (_, Some(bucket), _) => Words::Bucket(bucket.to_owned()),
            (_, _, Some(text)) => Words::Text(text.to_owned()),
            _ => Words::Data(given.to_string()),
        };
        self.check_length(words.text().unwrap_or_default()).map(|()| words)
    }

    /// The last message as an answer, if the transcript before it repeats a parked capture.
    async fn chat_reply<'a>(
        &self,
        request: &Request<'a>,
        earlier: &[Message],
        last: &Capture,
    ) -> Result<Option<Reply<'a>>, Refusal> {
        let Request { user, input, .. } = *request;
        // A 1.0 client answers by `resume`, so unless it names a bucket its message is a new thought.
        let names_bucket = self.inbox.buckets.named(&last.text).is_some();
        let could_answer = input.dialect() == Dialect::Legacy || names_bucket;
        if !could_answer || !earlier.iter().any(is_users) {
            return Ok(None);
        }
        let questions = Question::on_thread(&self.engine.store, user, &input.thread()).await?;
        // A closed question can only be the thread's newest, and only be tried again.
        for (rank, question) in
            questions.iter().filter(|question| question.agent == AGENT).enumerate()
        {
            let Some(item_id) =
                question.subject.as_ref().filter(|_| question.is_open() || rank == 0)
            else {
                continue;
            };
            let Some(item) = self.inbox.get(user, item_id).await? else { continue };
            let repeats_capture = earlier
                .iter()
                .any(|message| message.id == item.message_id && item.is_or_was(&message.text()));
            let repeats_failed = item
                .last_answer
                .as_ref()
                .is_some_and(|answer| answer.failed && answer.text.trim() == last.text.trim());
            let is_retry = was_answered_by(&item, last)
                || (!question.is_open() && (names_bucket || repeats_failed));
            if repeats_capture && (question.is_open() || is_retry) {
                let answer = Answer {
                    target: if is_retry {
                        Target::Newest
                    } else {
                        Target::Question(question.id.clone())
                    },
                    payload: Some(last.text.as_str().into()),
                    is_new_request: request.is_new,
                    ..Answer::default()
                };
                let reply = self.reply(user, Some(item_id), answer).await?;
                return Ok(Some(Reply { message_id: Some(last.message_id.clone()), ..reply }));
            }
        }
        Ok(None)
    }
}

fn is_users(message: &Message) -> bool {
    message.role == Role::User
}

fn was_answered_by(item: &Item, message: &Capture) -> bool {
    item.exchanges.iter().any(|exchange| {
        exchange.answer_message_id.as_ref() == Some(&message.message_id)
            && exchange.answer.as_ref() == Some(&message.text)
    })
}
