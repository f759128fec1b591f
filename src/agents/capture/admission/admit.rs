//! One try at admitting a request: follow an earlier run, or commit a new one with its facts.

use std::collections::HashSet;

use super::{
    CaptureError, Captures, Channel,
    answer::{Response, Ruling, rule},
    intent::{Capture, Intent},
};
use crate::{
    admit::{Receipts, Submission},
    agents::capture::{
        AGENT,
        task::{Job, Task},
        wording,
    },
    classify::{CLASSIFIER, title::title},
    inbox::{Answer, Item, Status},
    protocol::{Message, ResumeEntry, Role, RunInput, json},
    run::{Follow, NewRun, Refusal, RunSpec},
    store::{Batch, Versioned, new_id},
    thread::Memory,
};

pub struct Attempt<'a> {
    captures: &'a Captures,
    submission: &'a Submission,
    input: &'a RunInput,
    user: &'a str,
    receipts: Receipts,
    /// The id that a new run will have.
    run_id: String,
}

impl<'a> Attempt<'a> {
    pub fn new(captures: &'a Captures, submission: &'a Submission, input: &'a RunInput) -> Self {
        Self {
            captures,
            submission,
            input,
            user: &submission.user,
            receipts: Receipts::default(),
            run_id: new_id(),
        }
    }

    /// The run to follow, if this very request has been seen before.
    pub async fn recognise(&mut self) -> Result<Option<Follow>, CaptureError> {
        for claim in self.submission.claims() {
            let Some(receipt) =
                self.receipts.check(&self.captures.engine.store, self.user, claim).await?
            else {
                continue;
            };
            let item = self
                .captures
                .inbox
                .get(self.user, receipt.subject.as_deref().unwrap_or_default())
                .await?;
            let has_failed = |answer: &Answer| answer.failed && answer.run_id == receipt.run_id;
            let deserves_new_run = match &item {
                Some(item) => {
                    item.status == Status::Unresolved
                        && item.last_answer.as_ref().is_some_and(has_failed)
                }
                None if receipt.subject.is_none() => false,
                None if self
                    .captures
                    .engine
                    .was_deleted(
                        self.user,
                        receipt.subject.as_deref().unwrap_or_default(),
                        &receipt.run_id,
                    )
                    .await? =>
                {
                    return Err(Refusal::Gone.into());
                }
                None => true,
            };
            if deserves_new_run {
                self.receipts.disregard_last();
                continue;
            }
            return self.rejoin(&receipt.run_id, item.as_deref()).await.map(Some);
        }
        Ok(None)
    }

    /// The stream follows the capture, or else the last answer. Any other answer gets a run of its own.
    pub async fn carry_out(
        self,
        Intent { mut answers, capture }: Intent,
    ) -> Result<Follow, CaptureError> {
        // Each answer is a commit of its own, so a bad one must be found before any is made.
        for response in answers.iter().skip(1) {
            if let Some(item) = self.captures.locate(self.user, &response.target).await? {
                rule(&item, response, &self.captures.inbox.buckets)?;
            }
        }
        let last = if capture.is_none() { answers.pop() } else { None };
        let mut alongside = Vec::new();
        let quiet_input = RunInput { run_id: self.input.run_id.clone(), ..RunInput::default() };
        for response in &answers {
            if self.captures.locate(self.user, &response.target).await?.is_some() {
                alongside.extend(
                    Attempt::new(self.captures, self.submission, &quiet_input)
                        .answer(response, Vec::new())
                        .await?
                        .1,
                );
            }
        }
        match (capture, last) {
            (Some(capture), _) => self.capture(&capture, alongside).await,
            (None, Some(last)) => Ok(self.answer(&last, alongside).await?.0),
            (None, None) => Err(CaptureError::EmptyCapture),
        }
    }

    async fn capture(
        mut self,
        capture: &Capture,
        alongside: Vec<String>,
    ) -> Result<Follow, CaptureError> {
        if let Some(claim) =
            self.captures.same_text(self.submission, self.input.dialect(), &capture.text)
            && let Some(receipt) =
                self.receipts.check(&self.captures.engine.store, self.user, claim).await?
        {
            match self.captures.inbox.get(self.user, &receipt.subject.unwrap_or_default()).await? {
                Some(item) => return self.rejoin(&receipt.run_id, Some(&item)).await,
                None => self.receipts.disregard_last(),
            }
        }
        let mut item =
            Item::captured(&capture.text, &self.input.thread_id, &capture.message_id, &self.run_id);
        item.title = Some(title(&capture.text));
        let mut writes = Batch::default();
        writes.insert(&item);
        self.start(Job::Classify, Some(&item), alongside, writes).await
    }

    /// Returns the run to follow, and the id of the item if there is one.
    pub async fn answer(
        self,
        response: &Response,
        mut alongside: Vec<String>,
    ) -> Result<(Follow, Option<String>), CaptureError> {
        let item = self.captures.locate(self.user, &response.target).await?;
        let item_id = item.as_ref().map(|item| item.id.clone());
        alongside.retain(|other| Some(other) != item_id.as_ref());
        let ruling = item.as_ref().map_or(Ok(Ruling::NoQuestion), |item| {
            rule(item, response, &self.captures.inbox.buckets)
        })?;
        let follow = match (&item, ruling, response.channel) {
            (_, Ruling::NoQuestion, Channel::Respond | Channel::FollowUp) => {
                return Err(Refusal::QuestionNotFound.into());
            }
            (Some(item), Ruling::TooLate, Channel::Respond | Channel::FollowUp) => {
                return Err(Refusal::AlreadyAnswered(wording::state_of(item)).into());
            }
            // The first run's stream is replayed only while it still tells what is stored. It never is
            // to a client with a transcript, whose open interrupts may have changed since.
            (Some(item), Ruling::Repeat { run_id }, Channel::Respond | Channel::FollowUp)
                if item.run_id.as_deref() == Some(run_id) =>
            {
                self.rejoin(run_id, Some(item)).await?
            }
            (
                Some(item),
                ruling @ (Ruling::File { .. } | Ruling::Reconsider { .. } | Ruling::Withdraw),
                _,
            ) => self.accept(item.clone(), response, ruling, alongside).await?,
            _ => self.start(Job::Report, item.as_deref(), alongside, Batch::default()).await?,
        };
        Ok((follow, item_id))
    }

    /// The answer is stored, and its question claimed, in the commit that admits its run.
    async fn accept(
        &self,
        mut item: Versioned<Item>,
        response: &Response,
        ruling: Ruling<'_>,
        alongside: Vec<String>,
    ) -> Result<Follow, CaptureError> {
        let mut writes = Batch::default();
        self.captures.inbox.close_question(self.user, &item, &mut writes).await?;
        if let Some(text) = response.words.text() {
            item.note_answer(text, response.message_id.as_deref());
        }
        let (job, text) = match ruling {
            Ruling::File { bucket } => {
                item.file_by_user(bucket, &mut writes);
                (Job::Report, Some(bucket))
            }
            Ruling::Reconsider { text } => {
                if let Some(delegation) = &mut item.delegation
                    && let Some(interrupt) = delegation.unanswered()
                {
                    let payload = response.payload.clone().unwrap_or_default();
                    delegation.answers.push(ResumeEntry::answering(interrupt, payload));
                }
                item.set_status(Status::Processing);
                (Job::Reconsider { typed: response.channel == Channel::FollowUp }, Some(text))
            }
            _ => {
                item.set_status(Status::Unresolved);
                (Job::Report, None)
            }
        };
        if let Some(text) = text {
            item.last_answer =
                Some(Answer { text: text.to_owned(), run_id: self.run_id.clone(), failed: false });
        }
        item.run_id = Some(self.run_id.clone());
        writes.update(&item);
        self.start(job, Some(&item), alongside, writes).await
    }

    /// Follows an earlier run or, if its journal has expired, a new one that reports the item.
    async fn rejoin(&self, run_id: &str, item: Option<&Item>) -> Result<Follow, CaptureError> {
        let engine = &self.captures.engine;
        if engine.find(self.user, run_id).await?.is_none() {
            return self.start(Job::Report, item, Vec::new(), Batch::default()).await;
        }
        let mut batch = Batch::default();
        self.receipts.record(
            &mut batch,
            run_id,
            item.map(|item| &*item.id),
            engine.settings.retention,
        );
        engine.store.commit(self.user, batch).await?;
        Ok(Follow {
            after: self.submission.last_event_id.clone(),
            ..Follow::from_start(run_id, self.input.dialect())
        })
    }

    async fn start(
        &self,
        job: Job,
        item: Option<&Item>,
        alongside: Vec<String>,
        mut writes: Batch,
    ) -> Result<Follow, CaptureError> {
        let (engine, input) = (&self.captures.engine, self.input);
        let item_id = item.map(|item| item.id.clone());
        self.receipts.record(
            &mut writes,
            &self.run_id,
            item_id.as_deref(),
            engine.settings.retention,
        );
        let own = item.map(messages_of).unwrap_or_default();
        let spec = RunSpec {
            run_id: self.run_id.clone(),
            history: merged(&input.messages, &own),
            state: input.state.clone(),
            tracks_interrupts: input.tracks_interrupts(),
            // A run that only repeats what is stored adds nothing to the thread.
            memory: if item.is_some_and(|item| item.run_id.as_ref() == Some(&self.run_id)) {
                Memory::Own(own.iter().map(|message| message.id.clone()).collect())
            } else {
                Memory::Nothing
            },
            task: json::to_raw(&Task { job, item_id: item_id.clone(), alongside }),
            ..RunSpec::default()
        };
        let thread_id = item
            .filter(|_| input.thread_id.is_empty())
            .map_or(&input.thread_id, |item| &item.thread_id);
        let run = NewRun {
            agent: AGENT.to_owned(),
            thread_id: thread_id.clone(),
            client_run_id: input.run_id.clone(),
            subject: item_id,
            dialect: input.dialect(),
            spec,
            writes,
        };
        engine.start(self.user, run).await?;
        Ok(Follow::from_start(&self.run_id, input.dialect()))
    }
}

/// The capture, and each question that has its answer.
fn messages_of(item: &Item) -> Vec<Message> {
    let mut own = vec![Message::user(item.message_id.clone(), &item.raw_text)];
    for exchange in &item.exchanges {
        if let (Some(answer), Some(answer_id)) = (&exchange.answer, &exchange.answer_message_id) {
            let question = Message::user(exchange.question_message_id.clone(), &exchange.question);
            own.push(Message {
                role: Role::Assistant,
                name: Some(CLASSIFIER.to_owned()),
                ..question
            });
            own.push(Message::user(answer_id.clone(), answer));
        }
    }
    own
}

/// The client's messages and the item's own, each once. Clients resend all of a transcript or none.
fn merged(sent: &[Message], own: &[Message]) -> Vec<Message> {
    let holds_capture =
        own.first().is_some_and(|capture| sent.iter().any(|message| message.id == capture.id));
    let (first, then) = if holds_capture { (sent, own) } else { (own, sent) };
    let known: HashSet<_> = first.iter().map(|message| &message.id).collect();
    first
        .iter()
        .chain(then.iter().filter(|message| !known.contains(&message.id)))
        .cloned()
        .collect()
}
