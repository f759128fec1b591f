//! The panel: several roles analyse one topic, and their work is merged into feature specs.
//!
//! Code drives it, as a state machine that is stored after every step. The model only fills in forms.

mod analysis;
mod board;
mod command;
mod documents;
mod ending;
mod filler;
mod forms;
mod framework;
mod lines;
mod machine;
mod messages;
mod progress;
mod redo;
mod replies;
mod routing;
mod saving;
mod single;
mod synthesis;
mod upgrade;
mod wording;

use std::sync::Arc;

use async_trait::async_trait;
pub use progress::Progress;

use super::brainstorm::{PANEL, Session, Settings, model_not_configured};
use crate::{
    ids::UserId,
    model::Model,
    run::{Agent, Finalizer, Halt, NewRun, Objection, Refusal, Run, Verdict},
    store::{Store, StoreError},
};
use ending::Adjourned;
use machine::Machine;

pub struct Panel {
    pub store: Store,
    pub settings: Settings,
    pub model: Option<Arc<Model>>,
}

#[async_trait]
impl Agent for Panel {
    fn name(&self) -> &str {
        PANEL
    }

    fn description(&self) -> &str {
        "Has several roles analyse a topic at once, and merges their work into feature specs."
    }

    fn is_available(&self) -> bool {
        self.model.is_some()
    }

    fn takes_chat_as_answer(&self) -> bool {
        true
    }

    /// It makes no session yet, since a single role works in another thread's.
    async fn vet(&self, user: &UserId, run: &mut NewRun) -> Result<(), Refusal> {
        Session::vet(&self.store, user, run, &self.settings, false).await?;
        if self.is_available() {
            Ok(())
        } else {
            Err(Refusal::ByAgent(Objection::Unavailable, model_not_configured()))
        }
    }

    async fn work(&self, run: &Run) -> Result<Box<dyn Finalizer>, StoreError> {
        let verdict = match &self.model {
            Some(model) => Machine::load(self, model, run).await?.drive().await?,
            None => Verdict::Failed(model_not_configured()),
        };
        Ok(Box::new(Adjourned { store: self.store.clone(), verdict }))
    }

    /// After a shutdown another replica carries on from the last step that was stored.
    fn halted(&self, halt: Halt) -> Box<dyn Finalizer> {
        let verdict = if halt == Halt::Shutdown { Verdict::Postponed } else { halt.into() };
        Box::new(Adjourned { store: self.store.clone(), verdict })
    }

    async fn forget(&self, user: &UserId, subject: &str) -> Result<(), StoreError> {
        Session::forget(&self.store, user, subject).await?;
        self.store.purge::<Progress>(user, Progress::SUBJECT, subject).await
    }
}
