//! Leads a request to the desk of the agent that it is for.

use std::sync::Arc;

use serde_json::Value;

use crate::{
    admit::{Submission, turns},
    agents::capture::{self, CaptureError, Channel, Target},
    protocol::{ResumeEntry, RunInput},
    question::Question,
    run::{Engine, Follow},
    store::{StoreError, Versioned},
};

pub struct Switchboard {
    engine: Arc<Engine>,
    capture: capture::Captures,
    turns: turns::Turns,
}

impl Switchboard {
    pub fn new(engine: Arc<Engine>, capture: capture::Captures) -> Self {
        Self { turns: turns::Turns::new(engine.clone()), engine, capture }
    }

    /// `body` is the request that `input` was read from.
    pub async fn run(
        &self,
        submission: &Submission,
        agent: &str,
        input: &RunInput,
        body: &Value,
    ) -> Result<Follow, CaptureError> {
        match agent {
            capture::AGENT => self.capture.run(submission, input).await,
            _ => Ok(self.turns.run(submission, agent, input, body).await?),
        }
    }

    /// Answers a question of any agent.
    pub async fn respond(
        &self,
        submission: &Submission,
        channel: Channel,
        target: Target,
        response: Value,
    ) -> Result<Follow, CaptureError> {
        match self.question_of_a_turn(&submission.user, &target, &response).await? {
            Some(question) => Ok(self.turns.respond(submission, question, response).await?),
            None => self.capture.respond(submission, channel, target, response).await,
        }
    }

    async fn question_of_a_turn(
        &self,
        user: &str,
        target: &Target,
        response: &Value,
    ) -> Result<Option<Question>, StoreError> {
        if target.interrupt_id.is_empty() && !target.item_id.is_empty() {
            return Ok(None);
        }
        let question =
            Question::find(&self.engine.store, user, &target.thread_id, &target.interrupt_id)
                .await?;
        let Some(newest) =
            question.map(Versioned::into_inner).filter(|question| question.agent != capture::AGENT)
        else {
            return Ok(None);
        };
        if !target.interrupt_id.is_empty()
            || self.engine.agent(&newest.agent).is_some_and(|agent| agent.takes_chat_as_answer())
        {
            return Ok(Some(newest));
        }
        // A retried "yes" must not approve what its own continuation went on to ask.
        let led_here = |earlier: &Question| {
            let repeated = ResumeEntry::answering(&earlier.interrupt, response.clone()).payload;
            earlier.answer.as_ref().is_some_and(|given| {
                Some(&given.run_id) == newest.run_id.as_ref() && given.payload == repeated
            })
        };
        let earlier = Question::on_thread(&self.engine.store, user, &target.thread_id).await?;
        Ok(earlier
            .into_iter()
            .map(Versioned::into_inner)
            .find(|earlier| newest.answer.is_none() && led_here(earlier))
            .or(Some(newest)))
    }
}
