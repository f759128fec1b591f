//! Brainstorming: sessions that grow an idea into documents, and the agent that talks in them.
//!
//! A session is a thread, with a document beside it for what a thread lacks: a topic, a status and
//! artifacts. Its messages and its events are views of that thread and of its runs' journals.

mod agent;
mod artifact;
mod builder;
pub(super) mod draft;
mod driver;
mod handing_off;
mod handoff;
mod joining;
mod messages;
pub(super) mod prompts;
pub(super) mod round;
mod session;
mod sessions;
mod subscriptions;
pub(super) mod tools;
mod updates;

pub use agent::BrainstormAgent;
pub use artifact::{Artifact, ArtifactKind, Content};
pub use handing_off::{HandedOff, HandoffRequest};
pub use handoff::Handoff;
pub use messages::{Part, SessionMessage};
pub use prompts::Prompts;
pub use session::{Session, SessionStatus};
pub use sessions::{Detail, Sessions};
pub use subscriptions::Subscriptions;

pub use updates::FeedItem;

use crate::run::{Failure, Refusal};

pub const AGENT: &str = "brainstorm";
pub const PANEL: &str = "panel";

#[derive(Clone)]
pub struct Settings {
    /// The remote agent that holds the conversations, in place of the model.
    pub driver: Option<String>,
    /// The remote agent that finished documents are handed to.
    pub handoff: Option<String>,
    /// How many replies with tool calls one turn may take.
    pub max_rounds: usize,
    pub max_text_bytes: usize,
    pub prompts: Prompts,
    /// How many of the panel's roles work at once.
    pub concurrency: usize,
    /// For one run of the panel.
    pub token_budget: u64,
}

impl Settings {
    fn check_length(&self, text: &str) -> Result<(), Refusal> {
        Refusal::if_too_long(text.len(), self.max_text_bytes)
    }
}

pub(super) fn model_not_configured() -> Failure {
    let message = "This agent needs a model. Set AGUI_MODEL_URL and AGUI_MODEL_NAME, or add [model] to the configuration.";
    Failure::new("model_not_configured", message)
}
