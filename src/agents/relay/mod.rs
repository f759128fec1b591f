//! A remote AG-UI agent as one more agent on the engine.

mod agent;
mod diagnosis;
mod forwarding;
mod intake;
mod request;
mod terminal;
mod upstream;

use std::time::Duration;

use reqwest::header::{HeaderMap, HeaderName};
use url::Url;

pub use agent::RemoteAgent;
pub use diagnosis::diagnose;
pub use forwarding::check_forwardable;

use crate::{
    protocol::Unwanted,
    question::{Approval, Timeout},
};

#[derive(Clone)]
pub struct Settings {
    pub name: String,
    pub description: String,
    pub url: Url,
    /// Sent with every request.
    pub headers: HeaderMap,
    /// The client's headers that are passed on. No others are.
    pub forward_headers: Vec<HeaderName>,
    /// The tools whose calls are questions for a person.
    pub ask_tools: Vec<String>,
    pub keep_thread_ids: bool,
    pub question_timeout: Option<Timeout>,
    pub approval: Option<Approval>,
    pub unwanted: Unwanted,
    /// Whether it takes the answers to one pause as they come.
    pub partial_resume: bool,
    /// How long it may say nothing.
    pub silence: Duration,
    pub max_event_bytes: usize,
    pub max_json_depth: usize,
}
