//! Captures.

use axum::{extract::State, response::Response};
use serde::Deserialize;
use serde_json::json;
use utoipa::{IntoParams, ToSchema};

use super::outcome::{Answered, reply};
use crate::{
    agents::capture,
    http::{
        ApiError, App,
        body::{Input, Submitted},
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
/// `forwardedProps` may hold `bucket`, `split`, `capturedAt`, `timeZone` and `stream`, as for `/api/capture`.
#[utoipa::path(post, path = "/api/ag-ui", tag = "capture", params(RepeatHeaders, SourceHeader), request_body = RunInput, responses(Answered))]
pub async fn run_capture(
    State(app): State<App>,
    Submitted(submission, input): Submitted<Input>,
) -> Result<Response, ApiError> {
    if input.1["forwardedProps"]["stream"] != false {
        return super::agents::run(&app, &submission, capture::AGENT, input).await;
    }
    let follow = app.services.admitter.run(&submission, capture::AGENT, &input.0, &input.1).await?;
    reply(&app, &submission.user, follow, Some(false)).await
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
    /// When it was said, which "tomorrow" is counted from. The default is now.
    #[schema(format = DateTime)]
    captured_at: Option<String>,
    /// Where it was said. The default is the user's zone.
    time_zone: Option<String>,
    /// False waits for the run, and replies with its result as JSON.
    stream: Option<bool>,
}

/// Capture a text. A shorthand for `/api/ag-ui`.
///
/// With no `protocolVersion`, a question comes as both `HITL_REQUIRED` and `MISUNDERSTOOD`.
#[utoipa::path(post, path = "/api/capture", tag = "capture", params(RepeatHeaders, SourceHeader), request_body = TextCapture, responses(Answered))]
pub async fn capture_text(
    app: State<App>,
    Submitted(mut submission, body): Submitted<TextCapture>,
) -> Result<Response, ApiError> {
    let TextCapture {
        text,
        thread_id,
        run_id,
        protocol_version,
        bucket,
        split,
        captured_at,
        time_zone,
        stream,
    } = body;
    let messages = vec![Message::user(String::new(), &text)];
    let mut input =
        RunInput { thread_id, run_id, protocol_version, messages, ..RunInput::default() };
    input.invent_missing_ids(new_id);
    if input.dialect() == Dialect::Legacy {
        submission.cue = Cue::Both;
    }
    let props = json!({"bucket": bucket, "split": split, "capturedAt": captured_at, "timeZone": time_zone, "stream": stream});
    let body = json!({"forwardedProps": props});
    run_capture(app, Submitted(submission, Input(input, body))).await
}
