//! Where a capture went, if another agent took it.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::protocol::{Interrupt, Message, ResumeEntry};

/// While that agent is paused, this also holds what it needs to go on.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Delegation {
    pub agent: String,
    pub messages: Vec<Message>,
    pub state: Option<Value>,
    pub asked: Vec<Interrupt>,
    /// The answers so far, in the order of `asked`.
    pub answers: Vec<ResumeEntry>,
}

impl Delegation {
    pub fn to(agent: &str) -> Self {
        Self { agent: agent.to_owned(), ..Self::default() }
    }

    /// The interrupt that is next to be put to the user.
    pub fn unanswered(&self) -> Option<&Interrupt> {
        self.asked.get(self.answers.len())
    }
}
