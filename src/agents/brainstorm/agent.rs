//! The agent that talks an idea through, by the model or by a remote driver.

use std::sync::Arc;

use async_trait::async_trait;

use super::{
    AGENT, Session, Settings,
    driver::{self, Driven},
    model_not_configured,
    round::Round,
    tools::{self, Tools},
};
use crate::{
    ids::{ThreadId, UserId},
    inbox::search::Search,
    model::{Conversation, Decision, Manner, Model, ModelError},
    protocol::{Event, ResumeStatus, RunInput},
    run::{Agent, ChildReport, Failure, Finalizer, Halt, NewRun, Objection, Refusal, Run, Verdict},
    store::{Batch, Store, StoreError},
    text::shorten,
};

const SPEAKER: &str = "Brainstorm";
/// The instructions are never cut to fit, so a longer topic is sent as a message, which can be.
const TOPIC_CHARS: usize = 400;
const ASKED: &str = "The question is put to the user, whose next message answers it.";

pub struct BrainstormAgent {
    pub store: Store,
    pub search: Arc<Search>,
    pub settings: Settings,
    pub model: Option<Arc<Model>>,
    pub driver: Option<Arc<dyn Agent>>,
}

#[async_trait]
impl Agent for BrainstormAgent {
    fn name(&self) -> &str {
        AGENT
    }

    fn description(&self) -> &str {
        "Talks an idea through, one question at a time, and writes it up as a design."
    }

    fn is_available(&self) -> bool {
        self.model.is_some() || self.driver.is_some()
    }

    fn takes_chat_as_answer(&self) -> bool {
        true
    }

    fn takes_partial_resume(&self) -> bool {
        self.driver.as_ref().is_some_and(|driver| driver.takes_partial_resume())
    }

    async fn vet(&self, user: &UserId, run: &mut NewRun) -> Result<(), Refusal> {
        Session::vet(&self.store, user, run, &self.settings, true).await?;
        if self.is_available() {
            Ok(())
        } else {
            Err(Refusal::ByAgent(Objection::Unavailable, model_not_configured()))
        }
    }

    async fn work(&self, run: &Run) -> Result<Box<dyn Finalizer>, StoreError> {
        let input: RunInput = run.task()?;
        if !input.resume.is_empty() {
            run.restate_history();
        }
        let Some(session) = Session::get(&self.store, &run.user, &run.thread_id).await? else {
            return Ok(Box::new(Verdict::Failed(Failure::deleted())));
        };
        let verdict = match (&self.driver, &self.model) {
            (Some(agent), _) => driver::drive(&**agent, run, &session, input).await,
            (None, Some(model)) => self.converse(model, run, &session, &input).await?,
            (None, None) => Verdict::Failed(model_not_configured()),
        };
        Ok(Box::new(Driven { store: self.store.clone(), verdict }))
    }

    /// The user has spoken and is owed a reply, so after a shutdown another replica gives it.
    fn halted(&self, halt: Halt) -> Box<dyn Finalizer> {
        let verdict = if halt == Halt::Shutdown && self.driver.is_none() {
            Verdict::Postponed
        } else {
            halt.into()
        };
        Box::new(Driven { store: self.store.clone(), verdict })
    }

    async fn forget(&self, user: &UserId, subject: &str) -> Result<(), StoreError> {
        Session::forget(&self.store, user, subject).await
    }

    async fn note_child(
        &self,
        user: &UserId,
        parent: &ThreadId,
        report: ChildReport<'_>,
        batch: &mut Batch,
    ) -> Result<(), StoreError> {
        Session::note_builder(&self.store, user, parent, report, batch).await
    }
}

impl BrainstormAgent {
    async fn converse(
        &self,
        model: &Model,
        run: &Run,
        session: &Session,
        input: &RunInput,
    ) -> Result<Verdict, StoreError> {
        // The user's words go in as JSON, so that they read as a quotation.
        let whole_topic = session.topic.as_deref().unwrap_or_default();
        let (topic, paths) =
            (serde_json::json!(shorten(whole_topic, TOPIC_CHARS)), session.paths());
        let instructions = format!(
            "{}\n\nThe topic: {topic}\nThe session's files: {paths}",
            self.settings.prompts.text(AGENT)
        );
        let described = tools::all();
        let mut conversation = Conversation::new(SPEAKER, Manner::Aloud, &instructions, &described);
        if whole_topic.chars().count() >= TOPIC_CHARS {
            conversation.prompt.user(whole_topic);
        }
        conversation.prompt.transcript(&run.history(), model.name(), model.context_bytes());
        if !conversation.prompt.awaits_reply() {
            let is_dismissed =
                input.resume.iter().any(|entry| entry.status == ResumeStatus::Cancelled);
            conversation.prompt.user(if is_dismissed {
                "I would rather not answer that."
            } else {
                "Go on."
            });
        }
        let tools = Tools { store: &self.store, search: &self.search, run };
        Ok(match conversation.decide(model, run, self.settings.max_rounds, &tools).await {
            Ok(Decision::Prose(_)) => Verdict::Done,
            Ok(Decision::Call { call_id, value: poll }) => {
                let round = Round::new(vec![poll?]);
                run.emit([Event::tool_result(&call_id, ASKED)]);
                run.emit(Event::text(&run.new_id(), SPEAKER, &round.text()));
                Verdict::Paused(vec![round.interrupt()])
            }
            Err(error) => {
                let code = if matches!(error, ModelError::Endless(_)) {
                    "tool_limit"
                } else {
                    "model_unavailable"
                };
                Verdict::Failed(Failure::new(
                    code,
                    format!("Your message is saved, but {error}. Send another to go on."),
                ))
            }
        })
    }
}
