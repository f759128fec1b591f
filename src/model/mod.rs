//! Chat models on any OpenAI-compatible server.

mod client;
mod completion;
mod conversation;
mod endpoint;
mod output;
mod prompt;
mod rejection;
mod reply;
mod tool;
mod voice;

use std::time::Duration;

use secrecy::SecretString;
use serde_json::{Map, Value};
use url::Url;

pub use client::Model;
pub use conversation::{Conversation, Decision, Manner};
pub use endpoint::{KeyHeader, operation_url};
pub use output::{Discard, Output};
pub use tool::{Handled, Tool, ToolCall, Toolbox};

#[derive(Clone)]
pub struct Settings {
    pub url: Url,
    pub name: String,
    pub key: Option<SecretString>,
    /// Absent to tell from the URL.
    pub key_header: Option<KeyHeader>,
    /// Added to every request, such as `temperature`.
    pub parameters: Map<String, Value>,
    pub retries: usize,
    /// How much of a conversation it is sent.
    pub context_bytes: usize,
    /// How long the server may say nothing.
    pub silence: Duration,
    pub max_event_bytes: usize,
}

/// Why a model gave nothing to act on. Its text is safe to show: it holds no URL, key or reply.
#[derive(Debug, thiserror::Error)]
pub enum ModelError {
    #[error("the model could not be reached")]
    Unreachable,
    #[error("the model went silent")]
    Silent,
    #[error("the model's server answered with HTTP {status}")]
    Status { status: u16, retry_after: Option<Duration> },
    #[error("the model's reply was broken off")]
    Cut,
    #[error("the model's content filter refused it")]
    Refused,
    #[error("the model gave no usable answer")]
    Unusable,
    #[error("the model's reply was cut off at its token limit")]
    OutOfTokens,
    #[error("the request does not fit the model's context (see model.context_tokens)")]
    TooLong,
    #[error("the model was still calling tools after {0} replies, so it was stopped")]
    Endless(usize),
}
