//! Why a model gave nothing to act on, and what its operator can do about it.

use std::time::Duration;

/// A server that wants a longer wait than this is not tried again.
const LONGEST_WAIT: Duration = Duration::from_secs(20);

/// Its text is safe to show to a user: it holds no URL, key or reply. A `reason` is for the operator,
/// and holds no secret and none of the conversation.
#[derive(Debug, thiserror::Error)]
pub enum ModelError {
    #[error("the model could not be reached")]
    Unreachable { reason: String },
    #[error("the model went silent")]
    Silent,
    #[error("the model's server {denial} (HTTP {status})")]
    Denied { denial: Denial, status: u16, reason: String },
    #[error("the gateway could not sign in to the model's server")]
    SignIn { reason: String },
    #[error("the model's server answered with HTTP {status}")]
    Status { status: u16, retry_after: Option<Duration>, reason: String },
    #[error("the model's reply was broken off")]
    Cut { reason: String },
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

/// Why a server will not serve this caller.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Denial {
    #[error("says that the gateway's API key is wrong")]
    WrongKey,
    #[error("wants an API key, and the gateway has none")]
    NoKey,
    #[error("refuses the gateway's Entra ID identity")]
    WrongIdentity,
    #[error("denies the gateway access")]
    Forbidden,
    #[error("says that the account has no credit left")]
    NoCredit,
}

impl Denial {
    /// `table` is the one in the configuration that names the server.
    pub fn advice(self, table: &str) -> String {
        match self {
            Self::WrongKey | Self::NoKey => format!(
                "set {table}.key (AGUI_{}_KEY) to a key from the provider at {table}.url",
                table.to_uppercase()
            ),
            Self::WrongIdentity => format!(
                "give {table}.identity the role Cognitive Services OpenAI User on the resource, in its tenant"
            ),
            Self::Forbidden => {
                format!("let the account, and this machine's network, use {table}.name")
            }
            Self::NoCredit => "add credit with the provider, or raise the quota".to_owned(),
        }
    }
}

impl ModelError {
    pub(super) fn cut(reason: &str) -> Self {
        Self::Cut { reason: reason.to_owned() }
    }

    /// Whether the same request might work a moment later.
    pub(super) fn may_pass(&self) -> bool {
        match self {
            Self::Status { retry_after: Some(wait), .. } if *wait > LONGEST_WAIT => false,
            Self::Status { status, .. } => matches!(status, 408 | 409 | 429 | 500..),
            other => matches!(other, Self::Unreachable { .. } | Self::Silent | Self::Cut { .. }),
        }
    }

    /// `reason` is the server's, for an error that does not hold it.
    pub(super) fn logged(self, reason: Option<&str>) -> Self {
        tracing::warn!(reason = reason.or(self.reason()), advice = self.advice(), "{self}");
        self
    }

    pub fn reason(&self) -> Option<&str> {
        match self {
            Self::Unreachable { reason }
            | Self::Denied { reason, .. }
            | Self::SignIn { reason }
            | Self::Status { reason, .. }
            | Self::Cut { reason } => Some(reason),
            _ => None,
        }
    }

    /// What to change.
    pub fn advice(&self) -> String {
        let advice = match self {
            Self::Denied { denial, .. } => return denial.advice("model"),
            Self::Unreachable { .. } => "check model.url, and that the server is running",
            Self::Silent => "raise model.silence_seconds if the model is slow to load or to think",
            Self::SignIn { .. } => "check model.identity; \"developer\" needs `az login`",
            Self::Status { status: 300..400 | 405, .. } => "check model.url",
            Self::Status { status: 404, .. } => {
                "check model.name, and model.url, which often ends in /v1"
            }
            Self::Status { status: 429, .. } => "wait, or have the provider raise the rate limit",
            Self::Status { status: 408 | 500.., .. } => "wait, or look at the server's own log",
            Self::Status { .. } => {
                "check model.name, model.headers and model.parameters against the server's reason"
            }
            Self::Cut { .. } => "look at the server's own log, and check model.url",
            Self::Refused => "review the provider's content filter",
            Self::Unusable | Self::Endless(_) => "name a model that is good at calling tools",
            Self::OutOfTokens => "raise max_tokens in model.parameters, or the server's own limit",
            Self::TooLong => "set model.context_tokens to the context that the server has",
        };
        advice.to_owned()
    }
}
