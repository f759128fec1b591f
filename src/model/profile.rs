//! The form in which one server takes requests.

use super::Api;

#[derive(Clone, Debug, PartialEq, Eq, strum::Display)]
pub enum Adaptation {
    #[strum(to_string = "leaving out {0}")]
    Omit(String),
    #[strum(to_string = "setting reasoning_effort to \"none\"")]
    ReasoningOff,
    #[strum(to_string = "sending max_tokens as max_completion_tokens")]
    RenameMaxTokens,
    #[strum(to_string = "leaving out the parameters of a tool that has none")]
    OmitEmptyParameters,
    #[strum(to_string = "giving each of the assistant's messages a reasoning_content")]
    FillReasoning,
    #[strum(to_string = "giving each unsigned call Gemini's stand-in for a signature")]
    SignCalls,
    #[strum(to_string = "not sending reasoning back")]
    OmitReasoning,
    /// It is about one thread, and so is never remembered.
    #[strum(to_string = "leaving out reasoning that the server no longer takes")]
    OmitStaleReasoning,
    #[strum(to_string = "joining messages, so that the user and the assistant take turns")]
    Alternate,
}

/// How one server is spoken to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Profile {
    pub api: Api,
    pub adaptations: Vec<Adaptation>,
}

impl Profile {
    pub fn new(api: Api) -> Self {
        Self { api, adaptations: Vec::new() }
    }

    pub fn has(&self, adaptation: &Adaptation) -> bool {
        self.adaptations.contains(adaptation)
    }

    pub fn omits(&self, field: &str) -> bool {
        self.adaptations
            .iter()
            .any(|known| matches!(known, Adaptation::Omit(name) if name == field))
    }

    /// Takes over what worked for a request that began with `start`, and says what is new.
    pub fn learn(&mut self, start: &Self, worked: &Self) -> Vec<String> {
        let mut news = Vec::new();
        if worked.api != start.api && worked.api != self.api {
            self.api = worked.api;
            news.push(format!("using {}", self.api));
        }
        for adaptation in &worked.adaptations {
            if !self.has(adaptation) && *adaptation != Adaptation::OmitStaleReasoning {
                self.adaptations.push(adaptation.clone());
                news.push(adaptation.to_string());
            }
        }
        news
    }
}
