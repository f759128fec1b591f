//! The one path from a request to the run that its client follows.

use std::{collections::BTreeMap, sync::Arc};

use serde::Deserialize;
use serde_json::Value;

use super::{
    Admission, Plan, Receipt, Receipts, Request, Response, Ruled, Submission, standalone::Asks,
    turns::Turns,
};
use crate::{
    clock,
    ids::{RunId, UserId},
    protocol::{RunInput, VERSION},
    question::{self, Answer, Question, Ruling},
    run::{Engine, Follow, NewRun, Refusal},
    store::{Batch, StoreError, new_id, retry_on_conflict},
    thread::{Parent, Threads},
};

pub struct Admitter {
    pub(super) engine: Arc<Engine>,
    threads: Threads,
    turns: Turns,
    /// By agent, for those that do not take turns.
    others: BTreeMap<String, Box<dyn Admission>>,
}

impl Admitter {
    pub fn new(engine: Arc<Engine>) -> Self {
        Self {
            threads: Threads::new(engine.clone()),
            turns: Turns::new(engine.clone()),
            others: BTreeMap::new(),
            engine,
        }
        .with(Question::NO_AGENT, Asks)
    }

    pub fn with(mut self, agent: &str, admission: impl Admission + 'static) -> Self {
        self.others.insert(agent.to_owned(), Box::new(admission));
        self
    }

    /// Admits a `RunAgentInput`. `body` is what it was read from.
    pub async fn run(
        &self,
        submission: &Submission,
        agent: &str,
        input: &RunInput,
        body: &Value,
    ) -> Result<Follow, Refusal> {
        retry_on_conflict(|| async {
            let run_id = &RunId::fresh();
            let request = Request {
                submission,
                user: &submission.user,
                agent,
                input,
                body,
                run_id,
                is_new: false,
            };
            self.admit(request, None).await
        })
        .await
    }

    /// Admits an answer to any agent's question. If it names none, `fallback` is the agent that
    /// may still make something of it.
    pub async fn respond(
        &self,
        submission: &Submission,
        response: &Response,
        fallback: &str,
    ) -> Result<Follow, Refusal> {
        retry_on_conflict(|| async {
            let (run_id, body) = (&RunId::fresh(), &Value::Null);
            let input = &RunInput { run_id: new_id(), ..RunInput::default() };
            let request = Request {
                submission,
                user: &submission.user,
                agent: fallback,
                input,
                body,
                run_id,
                is_new: false,
            };
            let follow = self.admit(request, Some(response)).await?;
            Ok(Follow { reveals_pauses: true, ..follow })
        })
        .await
    }

    /// Starts a thread that works for `parent` with the run `run_id`, in one commit with `writes`.
    pub async fn open(
        &self,
        submission: &Submission,
        agent: &str,
        mut body: Value,
        run_id: &RunId,
        parent: Parent,
        writes: Batch,
    ) -> Result<Follow, Refusal> {
        body["protocolVersion"] = VERSION.into();
        let mut input =
            RunInput::deserialize(&body).map_err(|error| StoreError::Invalid(error.to_string()))?;
        input.invent_missing_ids(new_id);
        let (user, input, body) = (&submission.user, &input, &body);
        let request = Request { submission, user, agent, input, body, run_id, is_new: true };
        let mut plan = self.turns.plan_child(&request, parent).await?;
        if let Plan::Start { run, .. } = &mut plan {
            run.writes.append(writes);
        }
        self.carry_out(&request, plan, &Receipts::default()).await
    }

    /// Has any request with this `Idempotency-Key` refused from now on, unless one was admitted
    /// first. Returns the receipt of that one.
    pub async fn withdraw(&self, user: &UserId, key: &str) -> Result<Option<Receipt>, StoreError> {
        Receipt::withdraw(&self.engine.store, user, key).await
    }

    pub(super) fn admission(&self, agent: &str) -> &dyn Admission {
        self.others.get(agent).map_or(&self.turns, |admission| &**admission)
    }

    async fn admit(
        &self,
        mut request: Request<'_>,
        response: Option<&Response>,
    ) -> Result<Follow, Refusal> {
        let mut receipts = Receipts::default();
        if let Some(follow) = self.recognise(&request, &mut receipts).await? {
            return Ok(follow);
        }
        request.is_new = receipts.are_all_new();
        let admitted = match response {
            Some(response) => Box::pin(self.answer(request, response, &receipts)).await,
            None => match self.admission(request.agent).plan_run(&request, &mut receipts).await {
                Ok(plan) => self.carry_out(&request, plan, &receipts).await,
                Err(refusal) => Err(refusal),
            },
        };
        // The refusal may be due to a copy of this request, admitted since the receipts were read.
        if matches!(
            admitted,
            Err(Refusal::ThreadBusy | Refusal::AlreadyAnswered(_) | Refusal::AmbiguousQuestion)
        ) && let Some(follow) = self.recognise(&request, &mut Receipts::default()).await?
        {
            return Ok(follow);
        }
        admitted
    }

    /// The run to follow, if this very request has been seen before.
    async fn recognise(
        &self,
        request: &Request<'_>,
        receipts: &mut Receipts,
    ) -> Result<Option<Follow>, Refusal> {
        for key in request.submission.keys() {
            let Some(receipt) = receipts.check(&self.engine.store, request.user, key).await? else {
                continue;
            };
            // An answer that comes on its own names no agent or thread, so they are taken from a
            // question about the receipt's subject.
            let subject = receipt.subject.as_deref().filter(|_| request.input.thread_id.is_empty());
            let asked = match subject {
                Some(subject) => Question::about(&self.engine.store, request.user, subject).await?,
                None => Vec::new(),
            };
            let addressed = asked
                .first()
                .map(|question| (&*question.agent, on_thread(request.input, question)));
            let (agent, input) = addressed
                .as_ref()
                .map_or((request.agent, request.input), |(agent, input)| (agent, input));
            let request = Request { agent, input, ..*request };
            match self.admission(agent).plan_repeat(&request, &receipt).await? {
                Some(plan) => {
                    return Box::pin(self.carry_out(&request, plan, receipts)).await.map(Some);
                }
                None => receipts.disregard_last(),
            }
        }
        Ok(None)
    }

    async fn answer(
        &self,
        request: Request<'_>,
        response: &Response,
        receipts: &Receipts,
    ) -> Result<Follow, Refusal> {
        let Response { address, status, payload, via, .. } = response;
        let questions = &address.questions(&self.engine.store, request.user).await?;
        let answer = &Answer {
            target: address.target(),
            status: *status,
            payload: payload.clone(),
            via: *via,
            is_new_request: request.is_new,
            names_no_thread: address.is_interrupt_id_alone(),
            ..Answer::default()
        };
        let ruling = question::rule(questions, answer, clock::now());
        if let Ruling::Ambiguous = ruling {
            return Err(Refusal::AmbiguousQuestion);
        }
        let request = match ruling.question() {
            Some(question) => Request {
                agent: &question.agent,
                input: &on_thread(request.input, question),
                ..request
            },
            None => request,
        };
        let ruled = Ruled { response, answer, questions, ruling };
        let plan = self.admission(request.agent).plan_response(&request, ruled).await?;
        self.carry_out(&request, plan, receipts).await
    }

    /// Whatever the plan, the request's receipts then lead to the run that it got.
    async fn carry_out(
        &self,
        request: &Request<'_>,
        plan: Plan,
        receipts: &Receipts,
    ) -> Result<Follow, Refusal> {
        let Request { submission, user, agent, input, run_id, .. } = *request;
        let (engine, dialect) = (&self.engine, input.dialect());
        let retention = engine.settings.retention;
        let (follow, subject) = match plan {
            Plan::Start { mut run, others, restate } => {
                let start = |mut run: NewRun| {
                    run.spec.headers = Some(submission.headers.clone());
                    engine.start(user, run)
                };
                let mut receipts = receipts.clone();
                for mut other in others {
                    receipts.record_begun(&mut other, retention);
                    Box::pin(start(other)).await?;
                    receipts.reread(&engine.store, user).await?;
                }
                receipts.record(&mut run.writes, Some(run_id), run.subject.as_deref(), retention);
                let NewRun { reveals_pauses, .. } = run;
                Box::pin(start(run)).await?;
                return Ok(Follow {
                    restate,
                    reveals_pauses,
                    ..Follow::from_start(run_id, dialect)
                });
            }
            Plan::Follow { run_id, subject, restate } => {
                let after = submission.last_event_id.clone();
                // Pauses are revealed only to a client that answers by `resume`. One that answers
                // in an older way may be repeating another client's answer.
                let reveals_pauses = !input.resume.is_empty()
                    && engine.find(user, &run_id).await?.is_some_and(|run| run.reveals_pauses);
                let follow = Follow::from_start(&run_id, dialect);
                (Follow { after, restate, reveals_pauses, ..follow }, subject)
            }
            Plan::Restate { subject } => {
                (Box::pin(self.threads.connect(user, agent, input)).await?, subject)
            }
        };
        let mut batch = Batch::default();
        receipts.record(&mut batch, Some(&follow.run_id), subject.as_deref(), retention);
        engine.store.commit(user, batch).await?;
        Ok(follow)
    }
}

fn on_thread(input: &RunInput, question: &Question) -> RunInput {
    RunInput { thread_id: question.thread_id.to_string(), ..input.clone() }
}
