//! Admitting captures, which run side by side, and the answers to their questions.

mod capture;
mod effect;
mod intent;
mod runs;
mod spoken;

use std::{collections::HashSet, sync::Arc};

use async_trait::async_trait;

use super::{
    Settings,
    task::{Job, Task},
};
use crate::{
    admit::{Admission, Plan, Receipt, ReceiptKey, Receipts, Request, Ruled, Source},
    clock,
    ids::{RunId, UserId},
    inbox::{Inbox, Item, Status},
    protocol::{Dialect, json},
    question::{self, Question, Ruling, Target},
    run::{Engine, Objection, Refusal, RunSpec},
    store::{Batch, StoreError, Versioned},
};
use capture::Options;
use effect::{Effect, Reply, Words};
use intent::Intent;
use runs::new_run;

/// The mobile app puts this before an item's id when the user files from the inbox.
const RESOLVE: &str = "resolve-";

pub struct Captures {
    engine: Arc<Engine>,
    inbox: Inbox,
    settings: Settings,
}

#[async_trait]
impl Admission for Captures {
    async fn plan_repeat(
        &self,
        request: &Request<'_>,
        receipt: &Receipt,
    ) -> Result<Option<Plan>, Refusal> {
        let Receipt { run_id: Some(run_id), subject, .. } = receipt else { return Ok(None) };
        let Some(item_id) = subject else {
            return self.rejoin(request, run_id, None).await.map(Some);
        };
        match self.inbox.get(request.user, item_id).await? {
            None if self.engine.was_deleted(request.user, item_id, run_id).await? => {
                Err(Refusal::Gone)
            }
            None => Ok(None),
            Some(item) if matches!(request.submission.source, Source::Recorded(_)) => {
                self.plan_recording_again(request, run_id, item).await
            }
            // Its answer failed, so the table says whether it gets another try.
            Some(item)
                if matches!(item.status, Status::Pending | Status::Unresolved)
                    && item
                        .last_answer
                        .as_ref()
                        .is_some_and(|last| last.failed && last.run_id == *run_id) =>
            {
                Ok(None)
            }
            Some(item) => self.rejoin(request, run_id, Some(&item)).await.map(Some),
        }
    }

    /// The stream follows the capture, or else the last answer. Any other answer gets a run of its own.
    async fn plan_run(
        &self,
        request: &Request<'_>,
        receipts: &mut Receipts,
    ) -> Result<Plan, Refusal> {
        if let Source::Recorded(upload) = &request.submission.source {
            return Box::pin(self.plan_recording(request, upload, receipts)).await;
        }
        let Intent { mut replies, capture } = self.intent(request).await?;
        // One commit may write an item once, and a second answer would be too late anyway.
        let mut seen = HashSet::new();
        replies.retain(|reply| reply.item.as_ref().is_none_or(|item| seen.insert(item.id.clone())));
        let last = if capture.is_none() { replies.pop() } else { None };

        let (mut others, mut alongside) = (Vec::new(), Vec::new());
        for reply in &replies {
            alongside.extend(reply.item.iter().map(|item| item.id.clone()));
            others.extend(self.run_aside(request, reply).await?);
        }
        let run = match (capture, last) {
            (Some(capture), _) => {
                let options = Options::of(request)?;
                // Beside an answer that is new, the same text is no retry.
                match self.captured_before(request, &capture.text, &options, receipts).await? {
                    Some((run_id, item)) if others.is_empty() => {
                        return self.rejoin(request, &run_id, Some(&item)).await;
                    }
                    _ => self.run_for_capture(request, &capture, &options, alongside).await?,
                }
            }
            (None, Some(last)) => {
                self.run_for(request, &last, last.effect(&self.inbox.buckets)?, alongside).await?
            }
            (None, None) => return Err(empty_capture()),
        };
        Ok(Plan::Start { run, others, restate: false })
    }

    async fn plan_response(
        &self,
        request: &Request<'_>,
        ruled: Ruled<'_>,
    ) -> Result<Plan, Refusal> {
        let Ruled { response, answer, mut questions, mut ruling } = ruled;
        let words = self.words(answer)?;
        if matches!(&words, Words::Text(text) if text.trim().is_empty()) {
            return Err(effect::empty_answer());
        }
        // In place of a thread, the mobile app may send an item's id.
        let address = &response.address;
        let resolved = address.thread_id.as_deref().and_then(|id| id.strip_prefix(RESOLVE));
        let named = address.subject.as_deref().or(resolved).or(address.thread_id.as_deref());
        let named = named.filter(|_| answer.target == Target::Newest);
        let about_item;
        if let (Ruling::Unknown, None, Some(item_id)) = (ruling, &address.subject, named) {
            about_item = Question::about(&self.engine.store, request.user, item_id).await?;
            (questions, ruling) = (&about_item, question::rule(&about_item, answer, clock::now()));
        }
        let item_id = ruling.question().and_then(|question| question.subject.as_deref()).or(named);
        let reply = Reply {
            item: self.item(request.user, item_id).await?,
            questions: questions.to_vec(),
            answer: answer.clone(),
            words,
            refiles: resolved.is_some(),
            message_id: None,
        };
        match (reply.effect(&self.inbox.buckets)?, reply.item.as_deref()) {
            (Effect::Refuse(refusal), _) => Err(refusal),
            // The first run's stream is replayed only while it still tells what is stored.
            // `plan_run` never replays it, since the open interrupts in a transcript may have
            // changed since.
            (Effect::Repeat(Some(run_id)), Some(item)) if item.run_id.as_ref() == Some(run_id) => {
                self.rejoin(request, run_id, Some(item)).await
            }
            (effect, _) => Ok(self.run_for(request, &reply, effect, Vec::new()).await?.into()),
        }
    }

    /// An expired question is cancelled, so that its item does not stay `pending`.
    fn cancels_expired(&self) -> bool {
        true
    }
}

impl Captures {
    pub fn new(engine: Arc<Engine>, inbox: Inbox, settings: Settings) -> Self {
        Self { engine, inbox, settings }
    }

    /// The mobile app retries with new ids, so only its text shows that a request is a retry.
    /// Returns the first run and its item.
    async fn captured_before(
        &self,
        request: &Request<'_>,
        text: &str,
        options: &Options,
        receipts: &mut Receipts,
    ) -> Result<Option<(RunId, Item)>, Refusal> {
        let (Request { submission, user, input, .. }, window) =
            (request, self.settings.retry_window);
        if input.dialect() != Dialect::Legacy
            || submission.idempotency_key.is_some()
            || window.is_zero()
        {
            return Ok(None);
        }
        // The same words for another bucket are no retry.
        let key = match &options.bucket {
            Some(bucket) => ReceiptKey::same_text(&format!("{text}\0{bucket}"), window),
            None => ReceiptKey::same_text(text, window),
        };
        let Some(receipt) = receipts.check(&self.engine.store, user, key).await? else {
            return Ok(None);
        };
        let item = self.item(user, receipt.subject.as_deref()).await?;
        if item.is_none() {
            receipts.disregard_last();
        }
        Ok(receipt.run_id.zip(item.map(Versioned::into_inner)))
    }

    /// Follows an earlier run. A new run reports the item instead if the earlier one has expired,
    /// or if it asked its question by an event that this client does not handle.
    async fn rejoin(
        &self,
        request: &Request<'_>,
        run_id: &RunId,
        item: Option<&Item>,
    ) -> Result<Plan, Refusal> {
        let (engine, user) = (&self.engine, request.user);
        let mut earlier = engine.find(user, run_id).await?;
        if item.is_some_and(|item| item.open_question().is_some()) {
            let spec = RunSpec::read(&engine.store, user, run_id).await?;
            let task = spec.and_then(|spec| json::parse_own::<Task>(spec.task.get()));
            earlier.take_if(|_| task.is_some_and(|task| !task.cue.serves(request.submission.cue)));
        }
        Ok(match earlier {
            Some(_) => Plan::Follow {
                run_id: run_id.to_owned(),
                subject: item.map(|item| item.id.clone()),
                restate: false,
            },
            None => new_run(request, Job::Report, item, Vec::new(), Batch::default()).into(),
        })
    }

    async fn item(
        &self,
        user: &UserId,
        id: Option<&str>,
    ) -> Result<Option<Versioned<Item>>, StoreError> {
        match id {
            Some(id) => self.inbox.get(user, id).await,
            None => Ok(None),
        }
    }

    fn check_length(&self, text: &str) -> Result<(), Refusal> {
        Refusal::if_too_long(text.len(), self.settings.max_text_bytes)
    }
}

fn empty_capture() -> Refusal {
    let message = "There is no text to capture. Send it as a user message's content, or as `text` to /api/capture.";
    Objection::Invalid.because("empty_capture", message)
}
