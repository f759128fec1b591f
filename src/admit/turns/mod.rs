//! Admitting a turn of a conversation: one run at a time on a thread.
//!
//! The run's task is the request, as a `RunAgentInput`, and its subject is the thread's.

mod answers;
mod stale;
mod turn;
mod words;

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::{Value, json};

use super::{Admission, Plan, Receipt, Receipts, Request, Ruled};
use crate::{
    protocol::{Role, VERSION},
    run::{Engine, Refusal},
    thread::Thread,
};
use turn::Turn;

pub struct Turns {
    engine: Arc<Engine>,
}

impl Turns {
    pub fn new(engine: Arc<Engine>) -> Self {
        Self { engine }
    }
}

#[async_trait]
impl Admission for Turns {
    /// Follows the first run or, if its journal has expired, restates the thread.
    async fn plan_repeat(
        &self,
        request: &Request<'_>,
        receipt: &Receipt,
    ) -> Result<Option<Plan>, Refusal> {
        let Receipt { run_id, subject, .. } = receipt.clone();
        if self.engine.find(request.user, &run_id).await?.is_some() {
            return Ok(Some(Plan::Follow { run_id, subject, restate: false }));
        }
        match Thread::get(&self.engine.store, request.user, request.agent, &request.input.thread())
            .await?
        {
            Some(thread) if Some(&thread.subject) == subject.as_ref() => {
                Ok(Some(Plan::Restate { subject }))
            }
            _ => Err(Refusal::Gone),
        }
    }

    async fn plan_run(&self, request: &Request<'_>, _: &mut Receipts) -> Result<Plan, Refusal> {
        let input = request.input;
        let chats = input.resume.is_empty()
            && self.engine.agent(request.agent).is_some_and(|agent| agent.takes_chat_as_answer());
        let may_answer =
            chats || !input.resume.is_empty() || answers::trailing_results(input).next().is_some();
        let turn = Turn::read(&self.engine, *request, may_answer).await?;
        let answers = if chats {
            answers::by_chat(input, &turn.transcript, &turn.questions)
        } else {
            request.resumed()
        };
        turn.plan(&answers, request.body.clone(), false).await
    }

    /// Answers as the question's client would have: with the history, the state and the same tools.
    async fn plan_response(
        &self,
        request: &Request<'_>,
        ruled: Ruled<'_>,
    ) -> Result<Plan, Refusal> {
        // The table rules again, on what is read after the thread, and so is no older than it.
        let turn = Turn::read(&self.engine, *request, true).await?;
        let history = turn.history.as_deref().ok_or(Refusal::QuestionNotFound)?;
        let mut body = history
            .continuation
            .clone()
            .filter(Value::is_object)
            .unwrap_or_else(|| json!({"protocolVersion": VERSION}));
        let messages: Vec<_> =
            history.messages.iter().filter(|message| message.role != Role::Activity).collect();
        (body["messages"], body["state"]) = (json!(messages), json!(history.state));
        turn.plan(std::slice::from_ref(ruled.answer), body, true).await
    }
}
