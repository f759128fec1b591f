//! Works out what a request means, and admits it exactly once.

mod admit;
mod answer;
mod intent;
mod locate;

use std::sync::Arc;

use serde_json::Value;

pub use answer::{Channel, Target};

use super::Settings;
use crate::{
    admit::{ReceiptKey, Submission},
    inbox::{Inbox, UnknownBucket},
    protocol::{Dialect, ResumeStatus, RunInput},
    run::{Engine, Follow, Refusal},
    store::{MayConflict, StoreError, new_id, retry_on_conflict},
};
use admit::Attempt;
use answer::Words;

pub struct Captures {
    engine: Arc<Engine>,
    inbox: Inbox,
    settings: Settings,
}

#[derive(Debug, thiserror::Error)]
pub enum CaptureError {
    #[error(
        "There is no text to capture. Send it as a user message's content, or as `text` to /api/capture."
    )]
    EmptyCapture,
    #[error("The answer is empty. Send a bucket's name or some text.")]
    EmptyAnswer,
    #[error("A request may hold at most {0} resume entries.")]
    TooManyAnswers(usize),
    #[error(transparent)]
    UnknownBucket(#[from] UnknownBucket),
    #[error(transparent)]
    Refused(#[from] Refusal),
}

impl From<StoreError> for CaptureError {
    fn from(error: StoreError) -> Self {
        Self::Refused(error.into())
    }
}

impl MayConflict for CaptureError {
    fn is_conflict(&self) -> bool {
        matches!(self, Self::Refused(refusal) if refusal.is_conflict())
    }
}

impl Captures {
    pub fn new(engine: Arc<Engine>, inbox: Inbox, settings: Settings) -> Self {
        Self { engine, inbox, settings }
    }

    /// Handles a `RunAgentInput`, which holds a capture, answers, or both.
    pub async fn run(
        &self,
        submission: &Submission,
        input: &RunInput,
    ) -> Result<Follow, CaptureError> {
        retry_on_conflict(|| async {
            let mut admission = Attempt::new(self, submission, input);
            if let Some(follow) = admission.recognise().await? {
                return Ok(follow);
            }
            let intent = self.intent(&submission.user, input).await?;
            admission.carry_out(intent).await
        })
        .await
    }

    /// Handles an answer that comes on its own, as the mobile app sends it.
    pub async fn respond(
        &self,
        submission: &Submission,
        channel: Channel,
        target: Target,
        payload: Value,
    ) -> Result<Follow, CaptureError> {
        let response = self.response(target, channel, ResumeStatus::Resolved, Some(payload))?;
        if matches!(&response.words, Words::Text(text) if text.trim().is_empty()) {
            return Err(CaptureError::EmptyAnswer);
        }
        let input = RunInput { run_id: new_id(), ..RunInput::default() };
        retry_on_conflict(|| async {
            let mut admission = Attempt::new(self, submission, &input);
            if let Some(follow) = admission.recognise().await? {
                return Ok(follow);
            }
            admission.answer(&response, Vec::new()).await.map(|(follow, _)| follow)
        })
        .await
    }

    fn check_text(&self, text: &str) -> Result<(), CaptureError> {
        match self.settings.max_text_bytes {
            limit if text.len() > limit => Err(Refusal::TextTooLong(limit).into()),
            _ if text.trim().is_empty() => Err(CaptureError::EmptyCapture),
            _ => Ok(()),
        }
    }

    /// The mobile app retries with new ids, so only its text shows that a request is a retry.
    fn same_text(
        &self,
        submission: &Submission,
        dialect: Dialect,
        text: &str,
    ) -> Option<ReceiptKey> {
        let window = self.settings.retry_window;
        let applies =
            dialect == Dialect::Legacy && submission.idempotency_key.is_none() && !window.is_zero();
        applies.then(|| ReceiptKey::same_text(text, window))
    }
}
