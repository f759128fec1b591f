//! Admitting a turn of a conversation: one run at a time on a thread.
//!
//! The run's task is the request, as a `RunAgentInput`, and its subject is the thread's.

mod adoption;
mod answers;
mod command;
mod known;
pub(super) mod outgoing;
mod results;
mod stale;
mod turn;

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::{Value, json};

use super::{Admission, Plan, Receipt, Receipts, Request, Ruled};
use crate::{
    budget,
    protocol::{VERSION, json},
    run::{Engine, Refusal},
    store::StoreError,
    thread::{Parent, Thread},
};
pub(super) use stale::refusal;
use turn::Turn;

/// Bounds the work of ruling on a request's answers. A real pause has far fewer questions.
const MAX_ANSWERS: usize = 1000;

pub struct Turns {
    engine: Arc<Engine>,
}

impl Turns {
    pub fn new(engine: Arc<Engine>) -> Self {
        Self { engine }
    }

    /// For the first turn of a thread that works for `parent`.
    pub async fn plan_child(&self, request: &Request<'_>, parent: Parent) -> Result<Plan, Refusal> {
        let mut turn = Turn::read(&self.engine, *request, false).await?;
        turn.thread.parent = Some(parent);
        turn.plan(&[], request.body, false).await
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
        let Receipt { run_id: Some(run_id), subject, .. } = receipt.clone() else {
            return Ok(None);
        };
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
        request.limit_answers(MAX_ANSWERS)?;
        let chats = input.resume.is_empty()
            && self.engine.agent(request.agent).is_some_and(|agent| agent.takes_chat_as_answer());
        let command = command::sent_in(request);
        let may_answer = chats || command.is_some() || !input.resume.is_empty();
        let turn = Turn::read(&self.engine, *request, may_answer).await?;
        let adopted = turn.adopted();
        if !adopted.is_empty() {
            return turn.plan_adoption(&adopted).await;
        }
        let answers = match command {
            Some(command) => command::answers(command, request, &turn.questions),
            None if chats => answers::by_chat(input, &turn.transcript, &turn.questions),
            None => request.resumed(),
        };
        turn.plan(&answers, request.body, false).await
    }

    /// Answers as the question's client would have: with the history, the state and the same tools.
    async fn plan_response(
        &self,
        request: &Request<'_>,
        ruled: Ruled<'_>,
    ) -> Result<Plan, Refusal> {
        // The answer is ruled on again, since the questions must be read after the thread to be no
        // older than it.
        let turn = Turn::read(&self.engine, *request, true).await?;
        if !turn.conversation.is_stored() {
            return Err(Refusal::QuestionNotFound);
        }
        let continuation = turn.conversation.history.continuation.as_ref();
        budget::charge(
            turn.stored.weight() + continuation.map_or(0, |text| json::weight(text.get())),
        )
        .await
        .map_err(StoreError::Full)?;
        let mut body = continuation
            .and_then(|text| json::parse_own(text.get()))
            .filter(Value::is_object)
            .unwrap_or_else(|| json!({"protocolVersion": VERSION}));
        // The stored command was for the run that paused, and must not be carried out again.
        if let Some(Value::Object(props)) = body.get_mut("forwardedProps") {
            props.shift_remove("command");
        }
        let messages = outgoing::transcript(turn.transcript.messages.iter().cloned(), &body);
        // Any value will do for the state, since the run's own is sent in its place.
        (body["messages"], body["state"]) = (messages, json!({}));
        turn.plan(std::slice::from_ref(ruled.answer), &body, true).await
    }
}
