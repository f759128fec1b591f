//! A remote AG-UI agent as one more agent on the engine.

mod agent;
mod diagnosis;
mod intake;
mod request;
mod terminal;
mod upstream;

use std::time::Duration;

use reqwest::header::HeaderMap;
use url::Url;

pub use agent::RemoteAgent;
pub use diagnosis::diagnose;

use crate::protocol::Unwanted;

#[derive(Clone)]
pub struct Settings {
    pub name: String,
    pub description: String,
    pub url: Url,
    /// Sent with every request. The client's own headers never are.
    pub headers: HeaderMap,
    pub unwanted: Unwanted,
    /// Whether it takes the answers to one pause as they come.
    pub partial_resume: bool,
    /// How long it may say nothing.
    pub silence: Duration,
    pub max_event_bytes: usize,
    pub max_json_depth: usize,
}
