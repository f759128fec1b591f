//! One request for a turn, with its thread as it was read.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::{
    answers::{Sorted, last_said},
    stale,
    words::words,
};
use crate::{
    admit::{Plan, Request},
    protocol::{Event, Message, ResumeEntry, Role, RunInput, Transcript, json::to_raw},
    question::{Answer, Changes, Question, Ruling},
    run::{Engine, NewRun, Refusal, RunRecord, RunSpec, RunStatus},
    store::{Batch, StoreError, Versioned, new_id},
    thread::{History, Memory, Thread},
};

pub struct Turn<'a> {
    engine: &'a Engine,
    request: Request<'a>,
    stored: Option<Versioned<Thread>>,
    thread: Thread,
    last_run: Option<Versioned<RunRecord>>,
    pub history: Option<Versioned<History>>,
    pub transcript: Transcript,
    pub questions: Vec<Versioned<Question>>,
}

impl<'a> Turn<'a> {
    /// The thread is read first, and written with the run. Any run admitted since makes that fail.
    pub async fn read(
        engine: &'a Engine,
        request: Request<'a>,
        may_answer: bool,
    ) -> Result<Self, StoreError> {
        let (Request { user, agent, input, .. }, store) = (request, &engine.store);
        let stored = Thread::get(store, user, agent, &input.thread()).await?;
        let thread =
            stored.as_deref().cloned().unwrap_or_else(|| Thread::new(agent, &input.thread()));
        let last_run = engine.find(user, thread.last_run.as_ref()).await?;
        let history = store.get::<History>(user, &thread.subject).await?;
        let transcript =
            Transcript::new(history.iter().flat_map(|history| history.messages.clone()), None);
        let mut questions = if may_answer {
            Question::about(store, user, &thread.subject).await?
        } else {
            Vec::new()
        };
        // An agent's snapshot can drop a message, and then no client could show that it has seen it.
        for question in &mut questions {
            question.last_message.take_if(|id| !transcript.holds(id));
        }
        let turn =
            Self { engine, request, stored, thread, last_run, history, transcript, questions };
        turn.upgrade_questions().await?;
        Ok(turn)
    }

    /// Brings the questions that version 0.1.0 wrote up to date. If there was anything to do, what
    /// was read is stale, which is reported as a conflict so that the request is planned afresh.
    async fn upgrade_questions(&self) -> Result<(), StoreError> {
        let (store, user) = (&self.engine.store, self.request.user);
        let is_busy = self.last_run.as_ref().is_some_and(|run| run.is_live());
        if is_busy || !self.questions.iter().any(|question| question.is_from_first_release()) {
            return Ok(());
        }
        let failed_runs = RunRecord::failed_in_a_row(store, user, &self.thread.subject).await?;
        let changes = Changes::after_first_release(&self.questions, &failed_runs);
        if changes.is_empty() {
            return Ok(());
        }
        let mut batch = Batch::default();
        changes.write(&mut batch);
        // Writing the thread back makes sure that only one of several requests does this.
        self.stored.iter().for_each(|thread| _ = batch.update(thread));
        store.commit(user, batch).await?;
        Err(StoreError::Conflict)
    }

    /// `body` is what the agent is to be sent. `is_alone` if the answer came on its own, in which
    /// case one that is stale is an error and not a run.
    pub async fn plan(
        &self,
        answers: &[Answer<'_>],
        body: Value,
        is_alone: bool,
    ) -> Result<Plan, Refusal> {
        let (request, input) = (&self.request, self.request.input);
        let sorted = Sorted::of(request, answers, &self.transcript, &self.questions);
        let only_answers = (sorted.accepts_any() || !sorted.stale.is_empty())
            && !self.has_news(answers, &sorted.stale).await?;
        if only_answers && !sorted.accepts_any() {
            return self.turn_away(&sorted.stale, is_alone).await;
        }
        // Its client would take a success to mean that its own answer was the one sent.
        if let Some(overruled) = sorted.contradicts_held().filter(|_| only_answers) {
            return self.turn_away(&[overruled], is_alone).await;
        }
        if self.last_run.as_ref().is_some_and(|run| run.status == RunStatus::Running) {
            return Err(Refusal::ThreadBusy);
        }
        let mut transcript = self.transcript.clone();
        transcript.merge(input.messages.iter().cloned());
        let wants_all =
            !self.engine.agent(request.agent).is_some_and(|agent| agent.takes_partial_resume());
        let must_wait = wants_all && !sorted.is_complete(&self.questions);
        if !must_wait {
            transcript.merge(sorted.messages(&self.questions, &transcript));
        }
        if serde_json::to_vec(transcript.messages()).map_or(0, |bytes| bytes.len())
            > self.engine.settings.max_run_bytes
        {
            return Err(Refusal::ThreadFull);
        }

        let mut writes = Batch::default();
        let mut resume = Vec::new();
        if must_wait {
            sorted.hold(&self.questions, only_answers, &mut writes);
            if only_answers {
                return self.keep_waiting(transcript, writes);
            }
        } else {
            resume = sorted.send(request, &self.questions, wants_all, &mut writes);
        }
        let tracks_interrupts = input.tracks_interrupts() || !answers.is_empty();
        Ok(self.start(transcript, outgoing(input, body, &resume), tracks_interrupts, writes).into())
    }

    fn start(
        &self,
        transcript: Transcript,
        task: Value,
        tracks_interrupts: bool,
        mut writes: Batch,
    ) -> NewRun {
        let Request { agent, input, run_id, .. } = self.request;
        writes.save(
            self.stored.clone(),
            Thread { last_run: Some(run_id.to_owned()), ..self.thread.clone() },
        );
        let history = self.history.as_deref();
        let spec = RunSpec {
            history: transcript.into_messages(),
            state: input.state.clone().or_else(|| history?.state.clone()),
            muted_messages: history
                .map(|history| history.muted_messages.clone())
                .unwrap_or_default(),
            tracks_interrupts,
            memory: Memory::Everything,
            task: to_raw(&task),
            ..RunSpec::new(run_id)
        };
        NewRun {
            agent: agent.to_owned(),
            thread_id: self.thread.id.clone(),
            client_run_id: input.run_id.clone(),
            subject: Some(self.thread.subject.clone()),
            dialect: input.dialect(),
            spec,
            writes,
        }
    }

    /// Keeps what came with held answers, and ends on the questions that are still open. It does
    /// not take the thread's turn, so the next answer need not wait for it.
    fn keep_waiting(&self, transcript: Transcript, mut writes: Batch) -> Result<Plan, Refusal> {
        let mut history = self.history.clone().ok_or(Refusal::QuestionNotFound)?;
        history.messages =
            transcript.into_messages().into_iter().filter_map(Message::well_formed).collect();
        history.state = self.request.input.state.clone().or(history.state.take());
        writes.update(&history);
        self.stored.iter().for_each(|thread| _ = writes.update(thread));
        Ok(Plan::Say { subject: self.subject(), events: Vec::new(), writes })
    }

    /// For a request that has nothing new for the agent.
    async fn turn_away(&self, stale: &[Ruling<'_>], is_alone: bool) -> Result<Plan, Refusal> {
        let (Request { user, agent, input, .. }, subject) = (self.request, self.subject());
        match (stale, is_alone) {
            ([Ruling::Repeat(question, run_id), ..], _) => {
                let run = self.engine.find(user, *run_id).await?;
                // A client that tracks interrupts gets an old stream only while it is the latest,
                // since later runs may have changed what is open.
                let is_latest = Thread::get(&self.engine.store, user, agent, &input.thread())
                    .await?
                    .is_some_and(|thread| thread.last_run.as_ref() == *run_id);
                match run.filter(|_| is_alone || is_latest) {
                    None => return Ok(Plan::Restate { subject }),
                    // Replaying that error would leave the client holding its interrupt for ever.
                    Some(run) if question.took_a_cancel() && run.has_failed() => {}
                    Some(run) => {
                        let restate = !input.messages.is_empty();
                        return Ok(Plan::Follow { run_id: run.into_inner().id, subject, restate });
                    }
                }
            }
            ([ruling, ..], true) => return Err(stale::refusal(*ruling)),
            _ => {}
        }
        let text = stale.iter().map(stale::explain).collect::<Vec<_>>().join("\n");
        // A client that is behind must catch up, or its next turn would show the agent a call with
        // no result, and its next answer would be as stale as this one.
        let held: HashSet<_> = input.messages.iter().map(|message| &message.id).collect();
        let is_missed =
            |message: &Message| message.role != Role::User && !held.contains(&message.id);
        let is_behind = !held.is_empty() && self.transcript.messages().iter().any(is_missed);
        let snapshot = is_behind
            .then(|| Event::MessagesSnapshot { messages: self.transcript.messages().to_vec() });
        let events = snapshot.into_iter().chain(Event::text(&new_id(), agent, &text)).collect();
        Ok(Plan::Say { subject, events, writes: Batch::default() })
    }

    /// Whether the request ends in a message that is no answer, and that the agent has not had.
    async fn has_news(
        &self,
        answers: &[Answer<'_>],
        stale: &[Ruling<'_>],
    ) -> Result<bool, StoreError> {
        let Request { user, input, .. } = self.request;
        let (Some(last), Some(said)) = (input.messages.last(), last_said(input)) else {
            return Ok(false);
        };
        let mut answered = answers.iter().flat_map(|answer| words(answer.payload.as_ref()));
        if self.transcript.holds(&last.id) || answered.any(|text| text == said) {
            return Ok(false);
        }
        // The history does not have it while the run that took it is under way.
        for ruling in stale {
            if let Ruling::Repeat(_, Some(run_id)) = ruling
                && let Some(spec) = self.engine.store.get::<RunSpec>(user, run_id).await?
                && spec.history.iter().any(|message| message.id == last.id)
            {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn subject(&self) -> Option<String> {
        self.stored.as_ref().map(|thread| thread.subject.clone())
    }
}

/// The client's request whole, with the ids that it lacked and only the answers that are to be sent.
fn outgoing(input: &RunInput, mut body: Value, resume: &[ResumeEntry]) -> Value {
    let sent = body.get_mut("messages").and_then(Value::as_array_mut).into_iter().flatten();
    for (sent, understood) in sent.zip(&input.messages) {
        if let Some(fields) = sent.as_object_mut() {
            fields.insert("id".to_owned(), json!(understood.id));
        }
    }
    (body["runId"], body["resume"]) = (json!(input.run_id), json!(resume));
    body
}
