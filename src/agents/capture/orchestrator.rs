//! The Orchestrator's step, which picks who handles a capture.

use std::sync::Arc;

use tokio::time::{Instant, timeout_at};

use super::ORCHESTRATOR;
use crate::{
    classify::CLASSIFIER,
    model::{Conversation, Decision, Manner, Model, Tool, ToolCall},
    protocol::Event,
    run::{Agent, Run},
};

const INSTRUCTIONS: &str = include_str!("prompts/orchestrator.md");
const TO_CLASSIFIER: &str = "handoff_to_classifier";

/// When the Orchestrator asks its model whom to hand over to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Routing {
    /// Only if the user has an agent besides the Classifier to go to.
    Auto,
    Model,
    Direct,
}

pub struct Orchestrator {
    /// Without one it hands over to the Classifier directly.
    pub model: Option<Arc<Model>>,
    pub routing: Routing,
    /// Whom it may pick besides the Classifier.
    pub others: Vec<Arc<dyn Agent>>,
}

impl Orchestrator {
    /// Returns the agent that was picked, unless it is the Classifier.
    pub(super) async fn hand_off(
        &self,
        run: &Run,
        text: &str,
        deadline: Instant,
    ) -> Option<&dyn Agent> {
        run.emit([Event::step_started(ORCHESTRATOR)]);
        let asked = timeout_at(deadline, self.ask(run, text)).await;
        let (call_id, picked) = asked.ok().flatten().unwrap_or_else(|| {
            let call_id = run.new_id();
            run.emit(Event::tool_call(&call_id, &run.new_id(), TO_CLASSIFIER, "{}"));
            (call_id, None)
        });
        let result = format!("Handed to {}.", picked.map_or(CLASSIFIER, Agent::name));
        run.emit([Event::tool_result(&call_id, &result), Event::step_finished(ORCHESTRATOR)]);
        picked
    }

    pub(super) fn other(&self, run: &Run, name: &str) -> Option<&dyn Agent> {
        self.open_to(run).find(|agent| agent.name() == name)
    }

    fn open_to<'a>(&'a self, run: &Run) -> impl Iterator<Item = &'a dyn Agent> {
        self.others.iter().map(|agent| &**agent).filter(|agent| run.may_use(*agent))
    }

    /// The model's handoff call. Without one, for whatever reason, the Classifier goes next.
    async fn ask(&self, run: &Run, text: &str) -> Option<(String, Option<&dyn Agent>)> {
        let model = self.model.as_ref().filter(|_| match self.routing {
            Routing::Auto => self.open_to(run).next().is_some(),
            routing => routing == Routing::Model,
        })?;
        let to_classifier = Tool::without_parameters(
            TO_CLASSIFIER,
            "Hand the note to the Classifier, which files it.",
        );
        let to_others = self.open_to(run).map(|agent| {
            Tool::without_parameters(&format!("handoff_to_{}", agent.name()), agent.description())
        });
        let tools: Vec<_> = [to_classifier].into_iter().chain(to_others).collect();
        let mut conversation =
            Conversation::new(ORCHESTRATOR, Manner::TextAside, INSTRUCTIONS, &tools);
        conversation.prompt.user(text);
        let validate = |call: &ToolCall| match call
            .name
            .strip_prefix("handoff_to_")
            .and_then(|name| self.other(run, name))
        {
            None if call.name != TO_CLASSIFIER => Err("There is no such tool.".to_owned()),
            picked => Ok(picked.map(|agent| agent.name().to_owned())),
        };
        match conversation.decide(model, run, 1, &validate).await {
            Ok(Decision::Call { call_id, value }) => {
                Some((call_id, value.and_then(|name| self.other(run, &name))))
            }
            Ok(Decision::Prose(_)) => None,
            Err(error) => {
                tracing::warn!(run = %run.id, %error, "the Orchestrator picked nobody");
                None
            }
        }
    }
}
