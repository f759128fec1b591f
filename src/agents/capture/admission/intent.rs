//! Reading a `RunAgentInput`: which of it is an answer, and which a new capture.

use serde_json::Value;

use super::{
    CaptureError, Captures, Channel, Target,
    answer::{Response, Words},
};
use crate::{
    inbox::Item,
    protocol::{Dialect, Message, ResumeEntry, ResumeStatus, Role, RunInput},
    run::Refusal,
};

const MAX_ANSWERS: usize = 100;

pub struct Intent {
    pub answers: Vec<Response>,
    pub capture: Option<Capture>,
}

pub struct Capture {
    pub message_id: String,
    pub text: String,
}

impl Captures {
    pub(super) async fn intent(
        &self,
        user: &str,
        input: &RunInput,
    ) -> Result<Intent, CaptureError> {
        if !input.resume.is_empty() {
            return self.resume_intent(user, input).await;
        }
        let position =
            input.messages.iter().rposition(is_users).ok_or(CaptureError::EmptyCapture)?;
        let last = Capture::of(&input.messages[position]);
        self.check_text(&last.text)?;
        Ok(match self.chat_answer(user, input, &input.messages[..position], &last).await? {
            Some(answer) => Intent { answers: vec![answer], capture: None },
            None => Intent { answers: Vec::new(), capture: Some(last) },
        })
    }

    async fn resume_intent(&self, user: &str, input: &RunInput) -> Result<Intent, CaptureError> {
        if input.resume.len() > MAX_ANSWERS {
            return Err(CaptureError::TooManyAnswers(MAX_ANSWERS));
        }
        let mut answers = input
            .resume
            .iter()
            .map(|entry| self.resume_answer(entry))
            .collect::<Result<Vec<_>, _>>()?;
        let trailing = input.messages.last().filter(|message| is_users(message)).map(Capture::of);
        let Some(last) = trailing.filter(|last| !last.text.trim().is_empty()) else {
            return Ok(Intent { answers, capture: None });
        };
        // A client may show its answer as a message too. Any other new message is a new thought.
        let says_the_same = |answer: &&mut Response| {
            answer
                .words
                .text()
                .is_some_and(|text| text.trim().eq_ignore_ascii_case(last.text.trim()))
        };
        if let Some(answer) = answers.iter_mut().find(says_the_same) {
            answer.message_id = Some(last.message_id);
            return Ok(Intent { answers, capture: None });
        }
        self.check_text(&last.text)?;
        let is_new = self.is_new(user, input, &answers, &last).await?;
        Ok(Intent { answers, capture: is_new.then_some(last) })
    }

    /// Whether the message that ends a resumed transcript is more than the transcript resent.
    async fn is_new(
        &self,
        user: &str,
        input: &RunInput,
        answers: &[Response],
        last: &Capture,
    ) -> Result<bool, CaptureError> {
        for answer in answers {
            match self.locate(user, &answer.target).await? {
                Some(item) if item.raw_text == last.text || was_answered_by(&item, last) => {
                    return Ok(false);
                }
                // The only message is the answer, or the capture that has since been deleted.
                None if input.messages.len() == 1 && !matches!(answer.words, Words::Cancel) => {
                    return Ok(false);
                }
                _ => {}
            }
        }
        Ok(!self.inbox.holds_message(user, &input.thread_id, &last.message_id, &last.text).await?)
    }

    fn resume_answer(&self, entry: &ResumeEntry) -> Result<Response, CaptureError> {
        let target = Target { interrupt_id: entry.interrupt_id.clone(), ..Target::default() };
        self.response(target, Channel::Run, entry.status, entry.payload.clone())
    }

    pub(super) fn response(
        &self,
        target: Target,
        channel: Channel,
        status: ResumeStatus,
        payload: Option<Value>,
    ) -> Result<Response, CaptureError> {
        let given = payload.as_ref().unwrap_or(&Value::Null);
        let words =
            match (status, given["bucket"].as_str(), given.as_str().or(given["text"].as_str())) {
                (ResumeStatus::Cancelled, ..) => Words::Cancel,
                (_, Some(bucket), _) => Words::Bucket(bucket.to_owned()),
                (_, _, Some(text)) => Words::Text(text.to_owned()),
                _ => Words::Data(given.to_string()),
            };
        if words.text().is_some_and(|text| text.len() > self.settings.max_text_bytes) {
            return Err(Refusal::TextTooLong(self.settings.max_text_bytes).into());
        }
        Ok(Response { target, words, channel, message_id: None, payload })
    }

    /// The last message as an answer, if the transcript before it repeats a parked capture.
    async fn chat_answer(
        &self,
        user: &str,
        input: &RunInput,
        earlier: &[Message],
        last: &Capture,
    ) -> Result<Option<Response>, CaptureError> {
        // A 1.0 client answers by `resume`, so unless it names a bucket its message is a new thought.
        let names_bucket = self.inbox.buckets.named(&last.text).is_some();
        let could_answer = input.dialect() == Dialect::Legacy || names_bucket;
        if !could_answer || !earlier.iter().any(is_users) {
            return Ok(None);
        }
        // A settled question can only be the thread's newest, and only be tried again.
        for (rank, question) in
            self.questions_on(user, &input.thread_id).await?.into_iter().enumerate()
        {
            let Some(item_id) =
                question.subject.as_ref().filter(|_| question.is_open() || rank == 0)
            else {
                continue;
            };
            let Some(item) = self.inbox.get(user, item_id).await? else { continue };
            let repeats_capture = earlier
                .iter()
                .any(|message| message.id == item.message_id && message.text() == item.raw_text);
            let repeats_failed = item
                .last_answer
                .as_ref()
                .is_some_and(|answer| answer.failed && answer.text.trim() == last.text.trim());
            let is_retry = was_answered_by(&item, last)
                || (!question.is_open() && (names_bucket || repeats_failed));
            if repeats_capture && (question.is_open() || is_retry) {
                let interrupt_id = if is_retry { String::new() } else { question.interrupt.id };
                return Ok(Some(Response {
                    target: Target { interrupt_id, item_id: item.id.clone(), ..Target::default() },
                    words: Words::Text(last.text.clone()),
                    channel: Channel::Run,
                    payload: Some(last.text.as_str().into()),
                    message_id: Some(last.message_id.clone()),
                }));
            }
        }
        Ok(None)
    }
}

impl Capture {
    fn of(message: &Message) -> Self {
        Self { message_id: message.id.clone(), text: message.text() }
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
