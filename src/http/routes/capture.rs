//! Captures.

use axum::{extract::State, response::Response};
use serde::Deserialize;
use serde_json::json;
use utoipa::{IntoParams, ToSchema};

use crate::{
    agents::capture,
    http::{
        ApiError, App,
        body::{Input, Submitted},
        stream::Streamed,
    },
    protocol::{Dialect, Message, RunInput, json::id_or_empty},
    question::Cue,
    store::new_id,
};

#[derive(IntoParams)]
#[into_params(parameter_in = Header, rename_all = "kebab-case")]
#[expect(dead_code, reason = "it describes the headers that `Submitted` reads")]
pub struct RepeatHeaders {
    /// The same key again follows the first run. With another body it is refused.
    #[param(nullable = false)]
    idempotency_key: Option<String>,
    /// For a repeat: send only what follows this event.
    #[param(nullable = false, pattern = r"^\d+-\d+(\..*)?$")]
    last_event_id: Option<String>,
}

#[derive(IntoParams)]
#[into_params(parameter_in = Header, rename_all = "kebab-case")]
#[expect(dead_code, reason = "it describes a header that `Submitted` reads")]
struct SourceHeader {
    /// `voice` for a text that was dictated. It becomes the item's `source`.
    #[param(nullable = false)]
    x_capture_source: Option<String>,
}

/// Capture the last user message, or answer questions with `resume`.
///
/// `forwardedProps` may hold `bucket` and `split`, as for `/api/capture`.
#[utoipa::path(post, path = "/api/ag-ui", tag = "capture", params(RepeatHeaders, SourceHeader), request_body = RunInput, responses(Streamed))]
pub async fn run_capture(
    State(app): State<App>,
    Submitted(submission, input): Submitted<Input>,
) -> Result<Response, ApiError> {
    super::agents::run(&app, &submission, capture::AGENT, input).await
}

#[derive(Default, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct TextCapture {
    #[schema(required, min_length = 1)]
    text: String,
    #[serde(deserialize_with = "id_or_empty")]
    thread_id: String,
    #[serde(deserialize_with = "id_or_empty")]
    run_id: String,
    protocol_version: Option<String>,
    /// File it there, with no classifier.
    bucket: Option<String>,
    /// Whether it may become several items. The default is `capture.split`, or true if it was dictated.
    split: Option<bool>,
}

/// Capture a text. A shorthand for `/api/ag-ui`.
///
/// With no `protocolVersion`, a question comes as both `HITL_REQUIRED` and `MISUNDERSTOOD`.
#[utoipa::path(post, path = "/api/capture", tag = "capture", params(RepeatHeaders, SourceHeader), request_body = TextCapture, responses(Streamed))]
pub async fn capture_text(
    app: State<App>,
    Submitted(mut submission, body): Submitted<TextCapture>,
) -> Result<Response, ApiError> {
    let TextCapture { text, thread_id, run_id, protocol_version, bucket, split } = body;
    let messages = vec![Message::user(String::new(), &text)];
    let mut input =
        RunInput { thread_id, run_id, protocol_version, messages, ..RunInput::default() };
    input.invent_missing_ids(new_id);
    if input.dialect() == Dialect::Legacy {
        submission.cue = Cue::Both;
    }
    let body = json!({"forwardedProps": {"bucket": bucket, "split": split}});
    run_capture(app, Submitted(submission, Input(input, body))).await
}
