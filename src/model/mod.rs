//! Chat models on any server that has one of OpenAI's two APIs.

mod adaptation;
mod body;
mod chat;
mod client;
mod conversation;
mod credentials;
mod endpoint;
mod error;
mod output;
mod profile;
mod prompt;
mod reasoning;
mod receive;
mod redact;
mod rejection;
mod reply;
mod request;
mod responses;
mod tool;
mod voice;

use std::time::Duration;

use serde_json::{Map, Value};
use url::Url;

pub use client::Model;
pub use conversation::{Conversation, Decision, Manner};
pub use credentials::Credentials;
#[cfg(feature = "entra")]
pub use credentials::TokenSource;
pub use endpoint::{KeyHeader, operation_url};
pub use error::{Denial, ModelError};
pub use output::{Discard, Output};
pub use redact::Redactor;
pub use rejection::Rejection;
pub use tool::{Handled, Tool, ToolCall, Toolbox};

/// How deeply any JSON from a model's server may nest.
const MAX_DEPTH: usize = 64;

#[derive(Clone)]
pub struct Settings {
    pub url: Url,
    pub name: String,
    pub credentials: Credentials,
    /// Absent to find out from the server.
    pub api: Option<Api>,
    /// Added to every request, such as `temperature`.
    pub parameters: Map<String, Value>,
    pub retries: usize,
    /// How much of a conversation it is sent.
    pub context_bytes: usize,
    /// How long the server may say nothing.
    pub silence: Duration,
    pub max_event_bytes: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(ascii_case_insensitive)]
pub enum Api {
    #[strum(serialize = "chat", to_string = "Chat Completions")]
    Chat,
    #[strum(serialize = "responses", to_string = "the Responses API")]
    Responses,
}

/// How much text fits in a context. Three bytes a token is cautious for most languages, and a
/// quarter is left for the reply.
pub fn context_bytes(tokens: usize) -> usize {
    tokens * 9 / 4
}
