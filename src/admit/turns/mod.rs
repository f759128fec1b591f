//! Admitting a turn of a conversation: one run at a time on a thread, and each answer once.
//!
//! The run's task is the request, as a `RunAgentInput`, and its subject is the thread's.

mod answers;

use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Receipts, Submission};
use crate::{
    protocol::{Event, Message, ResumeEntry, Role, RunInput, Transcript, VERSION, json::to_raw},
    question::Question,
    run::{Engine, Follow, NewRun, Refusal, RunSpec, RunStatus},
    store::{Batch, StoreError, Versioned, new_id, retry_on_conflict},
    thread::{History, Memory, Thread, Threads},
};
use answers::{Answers, Stale};

#[derive(Clone)]
pub struct Turns {
    engine: Arc<Engine>,
    threads: Threads,
}

/// One request, as it is understood and as it is to be sent on.
struct Request<'a> {
    submission: &'a Submission,
    agent: &'a str,
    input: &'a RunInput,
    body: &'a Value,
    /// It came through `/respond`, where a stale answer is an error and not a run.
    is_strict: bool,
}

impl Turns {
    pub fn new(engine: Arc<Engine>) -> Self {
        Self { threads: Threads::new(engine.clone()), engine }
    }

    /// `body` is the request that `input` was read from, with everything that `input` leaves out.
    pub async fn run(
        &self,
        submission: &Submission,
        agent: &str,
        input: &RunInput,
        body: &Value,
    ) -> Result<Follow, Refusal> {
        retry_on_conflict(|| async {
            let answering = self.with_chat_as_answer(&submission.user, agent, input).await?;
            let request = Request {
                submission,
                agent,
                input: answering.as_ref().unwrap_or(input),
                body,
                is_strict: false,
            };
            self.admit(&request, new_id(), Batch::default()).await
        })
        .await
    }

    /// Starts a thread of the gateway's own making with the run `run_id`, in one commit with `writes`.
    pub async fn open(
        &self,
        user: &str,
        agent: &str,
        mut body: Value,
        run_id: String,
        writes: Batch,
    ) -> Result<Follow, Refusal> {
        body["protocolVersion"] = VERSION.into();
        let mut input =
            RunInput::deserialize(&body).map_err(|error| StoreError::Invalid(error.to_string()))?;
        input.invent_missing_ids(new_id);
        let submission = &Submission { user: user.to_owned(), ..Submission::default() };
        self.admit(
            &Request { submission, agent, input: &input, body: &body, is_strict: true },
            run_id,
            writes,
        )
        .await
    }

    /// The input with a `resume` entry for each open question, if its last message answers them.
    async fn with_chat_as_answer(
        &self,
        user: &str,
        agent: &str,
        input: &RunInput,
    ) -> Result<Option<RunInput>, StoreError> {
        let applies = input.resume.is_empty()
            && self.engine.agent(agent).is_some_and(|agent| agent.takes_chat_as_answer());
        let Some(said) = answers::last_said(input).filter(|_| applies) else { return Ok(None) };
        let thread = self.threads.read(user, agent, &input.thread_id).await?;
        let is_known = |last: &Message| thread.messages.iter().any(|message| message.id == last.id);
        if input.messages.last().is_some_and(is_known) {
            return Ok(None);
        }
        let resume =
            thread.interrupts.iter().map(|open| ResumeEntry::answering(open, said.as_str().into()));
        Ok(Some(RunInput { resume: resume.collect(), ..input.clone() }))
    }

    /// Answers a question as its client would have: with the history, the state and the same tools.
    pub async fn respond(
        &self,
        submission: &Submission,
        question: Question,
        payload: Value,
    ) -> Result<Follow, Refusal> {
        let history = self
            .engine
            .store
            .get::<History>(&submission.user, question.subject.as_deref().unwrap_or_default())
            .await?;
        let History { mut messages, state, continuation, .. } =
            history.ok_or(Refusal::QuestionNotFound)?.into_inner();
        messages.retain(|message| message.role != Role::Activity);
        let resume = vec![ResumeEntry::answering(&question.interrupt, payload)];

        let mut body = continuation
            .filter(Value::is_object)
            .unwrap_or_else(|| json!({"protocolVersion": VERSION}));
        (body["messages"], body["state"], body["resume"]) =
            (json!(messages), json!(state), json!(resume));
        let input = RunInput {
            thread_id: question.thread_id,
            run_id: new_id(),
            resume,
            ..RunInput::default()
        };
        let request = Request {
            submission,
            agent: &question.agent,
            input: &input,
            body: &body,
            is_strict: true,
        };
        retry_on_conflict(|| self.admit(&request, new_id(), Batch::default())).await
    }

    async fn admit(
        &self,
        request: &Request<'_>,
        run_id: String,
        mut writes: Batch,
    ) -> Result<Follow, Refusal> {
        let (Request { submission, agent, input, .. }, store) = (request, &self.engine.store);
        let user = &*submission.user;
        // The thread is read first, and written with the run. Any run admitted since makes that fail.
        let stored = Thread::get(store, user, agent, &input.thread_id).await?;
        let mut thread =
            stored.as_deref().cloned().unwrap_or_else(|| Thread::new(agent, &input.thread_id));
        let last_run =
            self.engine.find(user, thread.last_run.as_deref().unwrap_or_default()).await?;

        let mut receipts = Receipts::default();
        for claim in submission.claims() {
            if let Some(receipt) = receipts.check(store, user, claim).await? {
                return self.rejoin(request, &receipt.run_id, receipt.subject.as_deref()).await;
            }
        }
        let history = store
            .get::<History>(user, &thread.subject)
            .await?
            .map(Versioned::into_inner)
            .unwrap_or_default();
        let mut transcript = Transcript::new(history.messages, None);
        let answers =
            answers::sort(&self.engine, user, &thread, input, &run_id, &mut writes).await?;

        if answers.fresh.is_empty()
            && !answers.stale.is_empty()
            && !answers::has_news(&self.engine, user, &transcript, input, &answers.stale).await?
        {
            return self.turn_away(request, stored.as_deref(), &answers.stale).await;
        }
        if last_run.is_some_and(|run| run.status == RunStatus::Running) {
            return Err(Refusal::ThreadBusy);
        }

        let Answers { fresh, messages, .. } = answers;
        transcript.merge(input.messages.iter().cloned().chain(messages));
        if serde_json::to_vec(transcript.messages()).map_or(0, |bytes| bytes.len())
            > self.engine.settings.max_run_bytes
        {
            return Err(Refusal::ThreadFull);
        }
        thread.last_run = Some(run_id.clone());
        receipts.record(
            &mut writes,
            &run_id,
            Some(&thread.subject),
            self.engine.settings.retention,
        );
        let spec = RunSpec {
            run_id: run_id.clone(),
            history: transcript.into_messages(),
            state: input.state.clone().or(history.state),
            muted_messages: history.muted_messages,
            tracks_interrupts: input.tracks_interrupts(),
            memory: Memory::Everything,
            task: to_raw(&outgoing(request, &fresh)),
            ..RunSpec::default()
        };
        let (thread_id, subject) = (thread.id.clone(), Some(thread.subject.clone()));
        writes.save(stored, thread);
        let run = NewRun {
            agent: (*agent).to_owned(),
            thread_id,
            client_run_id: input.run_id.clone(),
            subject,
            dialect: input.dialect(),
            spec,
            writes,
        };
        self.engine.start(user, run).await?;
        Ok(Follow::from_start(&run_id, input.dialect()))
    }

    /// For a request that has nothing new for the agent.
    async fn turn_away(
        &self,
        request: &Request<'_>,
        thread: Option<&Thread>,
        stale: &[Stale],
    ) -> Result<Follow, Refusal> {
        let Request { submission, agent, input, is_strict, .. } = request;
        match (stale, is_strict) {
            // Its stream is replayed only while it is the latest. Later runs may have changed what is open.
            ([Stale::Repeat(run_id), ..], _) => {
                let is_latest =
                    Thread::get(&self.engine.store, &submission.user, agent, &input.thread_id)
                        .await?
                        .is_some_and(|thread| thread.last_run.as_ref() == Some(run_id));
                if !is_latest {
                    return self.threads.connect(&submission.user, agent, input).await;
                }
                let follow =
                    self.rejoin(request, run_id, thread.map(|thread| &*thread.subject)).await?;
                Ok(Follow { restate: !is_strict && !input.messages.is_empty(), ..follow })
            }
            ([Stale::Different(decision), ..], true) => {
                Err(Refusal::AlreadyAnswered(decision.clone()))
            }
            ([Stale::Expired, ..], true) => Err(Refusal::QuestionExpired),
            (_, true) => Err(Refusal::QuestionNotFound),
            (_, false) => {
                let text = stale.iter().map(Stale::explain).collect::<Vec<_>>().join("\n");
                self.engine
                    .narrate(
                        &submission.user,
                        agent,
                        thread,
                        input,
                        Event::text(&new_id(), agent, &text).into(),
                    )
                    .await
            }
        }
    }

    /// Follows an earlier run or, if its journal has expired, restates the thread.
    async fn rejoin(
        &self,
        request: &Request<'_>,
        run_id: &str,
        subject: Option<&str>,
    ) -> Result<Follow, Refusal> {
        let Request { submission, agent, input, .. } = request;
        if self.engine.find(&submission.user, run_id).await?.is_some() {
            return Ok(Follow {
                after: submission.last_event_id.clone(),
                ..Follow::from_start(run_id, input.dialect())
            });
        }
        match Thread::get(&self.engine.store, &submission.user, agent, &input.thread_id).await? {
            Some(thread) if Some(&*thread.subject) == subject => {
                self.threads.connect(&submission.user, agent, input).await
            }
            _ => Err(Refusal::Gone),
        }
    }
}

/// The client's request whole, with the ids that it lacked and without its stale answers.
fn outgoing(Request { input, body, .. }: &Request<'_>, fresh: &[usize]) -> Value {
    let mut outgoing = Value::clone(body);
    outgoing["runId"] = json!(input.run_id);
    for (sent, understood) in outgoing
        .get_mut("messages")
        .and_then(Value::as_array_mut)
        .into_iter()
        .flatten()
        .zip(&input.messages)
    {
        if let Some(fields) = sent.as_object_mut() {
            fields.insert("id".to_owned(), json!(understood.id));
        }
    }
    outgoing["resume"] =
        json!(fresh.iter().map(|position| &input.resume[*position]).collect::<Vec<_>>());
    outgoing
}
