//! Captures and answers that come as a recording, which an item claims as their run is admitted.

use super::effect::already_answered;
use super::{Captures, capture::Options, runs::run_of};
use crate::{
    admit::{Plan, ReceiptKey, Receipts, Request},
    agents::capture::task::{Job, Speech, Task},
    ids::RunId,
    inbox::{Item, Status, Voice},
    protocol::Dialect,
    question::Question,
    recording::Upload,
    run::{Objection, Refusal},
    store::{Batch, Versioned, new_id},
};

/// An item's recordings are all deleted in one batch, so they are limited, understood or not.
const MAX_SPOKEN_ANSWERS: usize = 20;

impl Captures {
    pub(super) async fn plan_recording(
        &self,
        request: &Request<'_>,
        upload: &Upload,
        receipts: &mut Receipts,
    ) -> Result<Plan, Refusal> {
        match answered_item(request) {
            Some(item_id) => self.plan_spoken_answer(request, upload, item_id).await,
            None => self.plan_spoken_capture(request, upload, receipts).await,
        }
    }

    /// Plans a repeated upload. Returns `None` if it is an answer that failed, so that it is tried
    /// again.
    pub(super) async fn plan_recording_again(
        &self,
        request: &Request<'_>,
        run_id: &RunId,
        item: Versioned<Item>,
    ) -> Result<Option<Plan>, Refusal> {
        if answered_item(request).is_none() {
            return self.plan_capture_again(request, item).await.map(Some);
        }
        let has_failed = item.last_answer.as_ref().is_some_and(|answer| answer.failed)
            || self.engine.find(request.user, run_id).await?.is_some_and(|run| run.error.is_some());
        match has_failed {
            true => Ok(None),
            false => self.rejoin(request, run_id, Some(&item)).await.map(Some),
        }
    }

    async fn plan_spoken_capture(
        &self,
        request: &Request<'_>,
        upload: &Upload,
        receipts: &mut Receipts,
    ) -> Result<Plan, Refusal> {
        let Request { submission, user, input, run_id, .. } = *request;
        let options = Options::of(request)?;
        let key = ReceiptKey::same_audio(
            &upload.recording.sha256,
            options.bucket.as_deref().unwrap_or_default(),
        );
        if let Some(receipt) = receipts.check(&self.engine.store, user, key).await? {
            let is_declared_new = submission.idempotency_key.is_some()
                || (submission.names_its_run && input.dialect() == Dialect::Current)
                || self.settings.retry_window.is_zero();
            match self.item(user, receipt.subject.as_deref()).await? {
                Some(item) if !is_declared_new => {
                    return self.plan_capture_again(request, item).await;
                }
                _ => receipts.disregard_last(),
            }
        }
        let mut item = Item::captured("", &input.thread(), &new_id(), run_id);
        item.said = Some(self.said(request, &options).await?);
        let mut writes = Batch::default();
        item.await_transcript(upload.claim(&mut writes), run_id);
        writes.insert(&item);
        self.plan_transcription(request, &item, writes)
    }

    /// If the first upload could not be transcribed, its item gets another try.
    async fn plan_capture_again(
        &self,
        request: &Request<'_>,
        mut item: Versioned<Item>,
    ) -> Result<Plan, Refusal> {
        let Some(Voice { recording, run_id, .. }) = item.voice.clone() else {
            return Err(Refusal::Gone);
        };
        let earlier = self.engine.find(request.user, &run_id).await?;
        if item.untranscribed().is_none() || earlier.is_some_and(|run| run.is_live()) {
            return self.rejoin(request, &run_id, Some(&item)).await;
        }
        item.await_transcript(recording, request.run_id);
        let mut writes = Batch::default();
        writes.update(&item);
        self.plan_transcription(request, &item, writes)
    }

    fn plan_transcription(
        &self,
        request: &Request<'_>,
        item: &Item,
        writes: Batch,
    ) -> Result<Plan, Refusal> {
        let options = Options::of(request)?;
        let bucket = options.bucket.as_deref().map(|name| self.inbox.buckets.require(name));
        let task = Task {
            may_split: self.may_split(request, &options),
            speech: Some(Speech::Capture { bucket: bucket.transpose()?.map(str::to_owned) }),
            ..Task::new(Job::Classify, Some(item.id.clone()), Vec::new())
        };
        Ok(run_of(request, task, Some(item), writes).into())
    }

    /// The question stays open until there are words for the table to rule on.
    async fn plan_spoken_answer(
        &self,
        request: &Request<'_>,
        upload: &Upload,
        item_id: &str,
    ) -> Result<Plan, Refusal> {
        let user = request.user;
        let mut item = self.inbox.get(user, item_id).await?.ok_or(Refusal::QuestionNotFound)?;
        if matches!(item.status, Status::Processing | Status::Classified | Status::Delegated) {
            return Err(already_answered(&item));
        }
        let mut writes = Batch::default();
        let kept = item.spoken_answers.iter().find(|kept| kept.sha256 == upload.recording.sha256);
        let recording = match kept.cloned() {
            Some(kept) => kept,
            None if item.spoken_answers.len() >= MAX_SPOKEN_ANSWERS => {
                let message = format!(
                    "This item holds {MAX_SPOKEN_ANSWERS} spoken answers, which is the limit. Type the next."
                );
                return Err(Objection::TooLarge.because("too_large", message));
            }
            None => {
                item.spoken_answers.push(upload.claim(&mut writes));
                upload.recording.clone()
            }
        };
        writes.update(&item);
        let waiting = Question::waiting(&self.engine.store, user, item_id).await?;
        let question_id = waiting.iter().find(|asked| asked.is_open()).map(|open| open.id.clone());
        let task = Task {
            speech: Some(Speech::Answer { recording, question_id }),
            ..Task::new(Job::Report, Some(item.id.clone()), Vec::new())
        };
        Ok(run_of(request, task, Some(&item), writes).into())
    }
}

fn answered_item<'a>(request: &Request<'a>) -> Option<&'a str> {
    request.body["inboxItemId"].as_str()
}
