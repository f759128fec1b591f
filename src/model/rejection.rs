//! What a server means by an error, whether it comes as a status or in a stream.
//!
//! Servers agree on no shape and few codes, so most of it is read from their words.

use std::time::Duration;

use reqwest::Response;
use serde_json::Value;
use tokio::time::timeout;

use super::MAX_DEPTH;
use super::{Credentials, Denial, ModelError, redact::Redactor};
use crate::{outbound, protocol::json};

const BODY_WAIT: Duration = Duration::from_secs(2);
const MAX_BODY_BYTES: usize = 256 * 1024;

/// It may quote the key or the conversation, so only [`reason`](Self::reason) is fit for a log.
#[derive(Clone, Default)]
pub struct Rejection {
    /// 200 for an error in a stream that names no status.
    pub status: u16,
    pub(super) retry_after: Option<Duration>,
    is_in_stream: bool,
    code: String,
    /// The field of the request that is at fault, by the server's account.
    pub(super) param: String,
    pub(super) message: String,
    /// What the model wrote, if the server rejected a call of its.
    pub(super) generated: String,
    /// The code, the field and the message, in the form that [`says`](Self::says) searches.
    words: String,
}

impl Rejection {
    pub async fn of_response(mut response: Response) -> Self {
        let mut body = Vec::new();
        let _ =
            timeout(BODY_WAIT, outbound::read_body(&mut response, MAX_BODY_BYTES, &mut body)).await;
        let body = json::parse(&body, MAX_DEPTH)
            .unwrap_or_else(|_| String::from_utf8_lossy(&body).into_owned().into());
        Self {
            retry_after: outbound::retry_after(response.headers()),
            ..Self::new(response.status().as_u16(), &body)
        }
    }

    pub(super) fn in_stream(error: &Value) -> Self {
        let named = [&error["code"], &error["status_code"]].into_iter().find_map(Value::as_u64);
        let status = named.filter(|status| (400..600).contains(status)).unwrap_or(200);
        Self { is_in_stream: true, ..Self::new(status as u16, error) }
    }

    pub(super) fn new(status: u16, body: &Value) -> Self {
        // Gemini wraps its error in an array.
        let body = body.get(0).unwrap_or(body);
        let error = body.get("error").filter(|error| !error.is_null()).unwrap_or(body);
        let first = |names: &[&str]| {
            names.iter().find_map(|name| error[name].as_str()).unwrap_or_default().to_owned()
        };
        let (code, param) = (first(&["code", "status", "type"]), first(&["param"]));
        // OpenRouter passes on what its own provider said as `raw`.
        let mut said =
            Vec::from([error, &body["message"], &error["metadata"]["raw"]].map(message_in));
        said.retain(|message| !message.is_empty());
        said.dedup();
        let message = said.join(": ");
        Self {
            status,
            words: plain(&format!("{code} {param} {message}")),
            generated: first(&["failed_generation"]),
            code,
            param,
            message,
            ..Self::default()
        }
    }

    /// Case does not count, and `_` is a space.
    pub(super) fn says(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.words.contains(phrase))
    }

    /// Whether it blames this field of the request.
    pub(super) fn names(&self, field: &str) -> bool {
        let is_boundary = |letter: char| !letter.is_alphanumeric() && letter != '_';
        match self.param.split(is_boundary).next().unwrap_or_default() {
            "" if field.contains('_') => self.says(&[&plain(field)]),
            "" => self.message.split(is_boundary).any(|word| word.eq_ignore_ascii_case(field)),
            blamed => blamed == field,
        }
    }

    /// Whether the server checked a call of the model's itself, and found it wrong.
    pub(super) fn is_bad_call(&self) -> bool {
        self.says(&[
            "tool use failed",
            "tool call validation failed",
            "error parsing tool call",
            "failed to parse input",
            "failed to parse tool call",
        ])
    }

    /// Whether it may be about the request's form, and not about the caller, the load or the content.
    pub(super) fn may_be_about_form(&self) -> bool {
        let is_about_content = self.is_filtered() || self.is_overflow();
        !(matches!(self.status, 401..=403 | 408 | 429 | 502..)
            || self.is_wrong_key()
            || is_about_content)
    }

    pub fn denial(&self, credentials: &Credentials) -> Option<Denial> {
        match self.status {
            _ if self.is_wrong_key() => Some(credentials.refused()),
            403 if credentials.refused() == Denial::WrongIdentity => Some(Denial::WrongIdentity),
            403 => Some(Denial::Forbidden),
            402 => Some(Denial::NoCredit),
            _ if self.says(&["insufficient quota", "credit balance"]) => Some(Denial::NoCredit),
            _ => None,
        }
    }

    /// The server's own words, without what `redactor` keeps out.
    pub fn reason(&self, redactor: &Redactor) -> String {
        let param = if self.param.is_empty() { "" } else { " about " };
        let label = redactor.redact(&format!("{}{param}{}", self.code, self.param));
        // A proxy's page of HTML says no more than its status.
        let message = if self.message.starts_with('<') { "" } else { &self.message };
        let status =
            (self.is_in_stream && self.status != 200).then(|| format!("HTTP {}", self.status));
        let parts = [status.unwrap_or_default(), label, redactor.redact(message)];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(": ")
    }

    pub(super) fn to_error(&self, credentials: &Credentials, reason: String) -> ModelError {
        match self.denial(credentials) {
            _ if self.is_filtered() => ModelError::Refused,
            Some(denial) => ModelError::Denied { denial, status: self.status, reason },
            None if self.is_overflow() => ModelError::TooLong,
            None if self.is_in_stream => ModelError::Cut { reason },
            None => {
                ModelError::Status { status: self.status, retry_after: self.retry_after, reason }
            }
        }
    }

    /// Gemini and xAI answer a wrong key with 400.
    fn is_wrong_key(&self) -> bool {
        let phrases =
            ["valid api key", "incorrect api key", "api key not valid", "api key expired"];
        self.status == 401 || (matches!(self.status, 400 | 403) && self.says(&phrases))
    }

    fn is_filtered(&self) -> bool {
        ["content_filter", "content_policy_violation"].contains(&&*self.code)
            || self.says(&["input was flagged"])
    }

    fn is_overflow(&self) -> bool {
        const SIZES: [&str; 9] = [
            "context length",
            "context window",
            "context size",
            "context limit",
            "token count",
            "token limit",
            "input tokens",
            "input length",
            "prompt length",
        ];
        const EXCESS: [&str; 7] = [
            "exceed",
            "maximum",
            "longer than",
            "greater than",
            "too large",
            "too long",
            "overflow",
        ];
        const PLAINLY: [&str; 8] = [
            "prompt is too long",
            "prompt too long",
            "input is too long",
            "input too long",
            "string too long",
            "too many tokens",
            "reduce the length",
            "exceeded model token limit",
        ];
        let says_so = self.says(&PLAINLY) || (self.says(&SIZES) && self.says(&EXCESS));
        self.status == 413 || (matches!(self.status, 200 | 400 | 422) && says_so)
    }
}

fn plain(text: &str) -> String {
    text.to_lowercase().replace('_', " ")
}

/// Servers written with FastAPI give a list of faults. Each quotes its input, which is left out.
fn message_in(error: &Value) -> String {
    match error {
        Value::String(text) => text.trim().to_owned(),
        Value::Array(faults) => faults.iter().map(message_in).collect::<Vec<_>>().join("; "),
        Value::Object(_) if error["msg"].is_string() => {
            format!("{} at {}", message_in(&error["msg"]), error["loc"])
        }
        Value::Object(fields) => {
            let inner = ["message", "detail"].iter().find_map(|name| fields.get(*name));
            inner.map(message_in).unwrap_or_default()
        }
        _ => String::new(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn error(status: u16, body: Value) -> ModelError {
        let credentials = Credentials { key: Some("k".into()), ..Credentials::default() };
        Rejection::new(status, &body).to_error(&credentials, String::new())
    }

    #[test]
    fn an_overflow_is_known_in_each_servers_words_and_in_no_others() {
        for body in [
            json!({"error": {"code": "context_length_exceeded"}}),
            json!({"error": {"message": "This model's maximum context length is 8192 tokens"}}),
            json!([{"error": {"message": "The input token count (9) exceeds the maximum (8)"}}]),
            json!({"error": {"message": "prompt is too long: 9 tokens > 8 maximum"}}),
            json!({"error": {"type": "exceed_context_size_error"}}),
            json!({"object": "error", "message": "Input is too long for requested model"}),
            json!({"error": {"message": "Provider failed", "metadata": {"raw": "too many tokens"}}}),
            json!("the request exceeds the context window"),
        ] {
            assert!(matches!(error(400, body.clone()), ModelError::TooLong), "{body}");
        }
        for message in [
            "Unknown parameter: 'context_length'",
            "reasoning.context is not supported",
            "context deadline exceeded",
            "The tool's name is too long",
        ] {
            let error = error(400, json!({"error": {"message": message}}));
            assert!(matches!(error, ModelError::Status { .. }), "{message}");
        }
    }

    #[test]
    fn a_denial_is_told_from_other_refusals() {
        let denial = |status, code: &str, message: &str| match error(
            status,
            json!({"error": {"code": code, "message": message}}),
        ) {
            ModelError::Denied { denial, .. } => Some(denial),
            _ => None,
        };
        assert_eq!(denial(401, "", ""), Some(Denial::WrongKey));
        assert_eq!(denial(400, "", "API key not valid."), Some(Denial::WrongKey));
        assert_eq!(denial(400, "", "Please pass a valid API key"), Some(Denial::WrongKey));
        assert_eq!(denial(403, "", "Not in your country"), Some(Denial::Forbidden));
        assert_eq!(denial(429, "insufficient_quota", ""), Some(Denial::NoCredit));
        assert_eq!(denial(429, "rate_limit_exceeded", "Slow down"), None);
        assert_eq!(denial(400, "invalid_request_error", "This API key needs a header"), None);
    }

    #[test]
    fn a_list_of_faults_is_read_without_the_input_that_it_quotes() {
        let fault = json!({"loc": ["body", "seed"], "msg": "Not permitted", "input": "private"});
        let rejection = Rejection::new(422, &json!({"message": {"detail": [fault]}}));
        assert_eq!(rejection.message, r#"Not permitted at ["body","seed"]"#);
        assert!(rejection.names("seed") && !rejection.names("see"));
    }
}
