//! Captures, and answers to their questions.

use axum::{extract::State, response::Response};
use serde::Deserialize;
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};

use crate::{
    agents::capture::{self, Channel, Target},
    http::{
        ApiError, App,
        body::{Input, Submitted},
        stream::{Streamed, stream},
    },
    protocol::{Message, RunInput, json::id_or_empty},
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

/// Capture the last user message, or answer questions with `resume`.
#[utoipa::path(post, path = "/api/ag-ui", tag = "capture", params(RepeatHeaders), request_body = RunInput, responses(Streamed))]
pub async fn run_capture(
    State(app): State<App>,
    Submitted(submission, Input(input, body)): Submitted<Input>,
) -> Result<Response, ApiError> {
    let follow = app.services.switchboard.run(&submission, capture::AGENT, &input, &body).await?;
    Ok(stream(&app, &submission.user, follow))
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
}

/// Capture a text. A shorthand for `/api/ag-ui`.
#[utoipa::path(post, path = "/api/capture", tag = "capture", params(RepeatHeaders), request_body = TextCapture, responses(Streamed))]
pub async fn capture_text(
    app: State<App>,
    Submitted(submission, body): Submitted<TextCapture>,
) -> Result<Response, ApiError> {
    let TextCapture { text, thread_id, run_id, protocol_version } = body;
    let messages = vec![Message::user(String::new(), &text)];
    let mut input =
        RunInput { thread_id, run_id, protocol_version, messages, ..RunInput::default() };
    input.invent_missing_ids(new_id);
    run_capture(app, Submitted(submission, Input(input, Value::Null))).await
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Respond {
    /// A bucket's name, or other text. For a remote agent's question, any JSON.
    response: Value,
    /// The question's thread, its item's id, or `resolve-` and that id.
    #[serde(default, deserialize_with = "id_or_empty")]
    thread_id: String,
    #[serde(default)]
    inbox_item_id: String,
    #[serde(default)]
    interrupt_id: String,
}

/// Answer a question, and stream what follows as a new run.
#[utoipa::path(post, path = "/api/ag-ui/respond", tag = "capture", params(RepeatHeaders), request_body = Respond, responses(Streamed))]
pub async fn respond(
    State(app): State<App>,
    Submitted(submission, body): Submitted<Respond>,
) -> Result<Response, ApiError> {
    let target = Target {
        interrupt_id: body.interrupt_id,
        item_id: body.inbox_item_id,
        thread_id: body.thread_id,
    };
    let follow = app
        .services
        .switchboard
        .respond(&submission, Channel::Respond, target, body.response)
        .await?;
    Ok(stream(&app, &submission.user, follow))
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct FollowUp {
    inbox_item_id: String,
    #[schema(min_length = 1)]
    follow_up_text: String,
}

/// Answer a question in typed words. Any further question comes as `MISUNDERSTOOD`.
#[utoipa::path(post, path = "/api/ag-ui/follow-up", tag = "capture", params(RepeatHeaders), request_body = FollowUp, responses(Streamed))]
pub async fn follow_up(
    State(app): State<App>,
    Submitted(submission, body): Submitted<FollowUp>,
) -> Result<Response, ApiError> {
    let target = Target { item_id: body.inbox_item_id, ..Target::default() };
    let follow = app
        .services
        .switchboard
        .respond(&submission, Channel::FollowUp, target, body.follow_up_text.into())
        .await?;
    Ok(stream(&app, &submission.user, follow))
}
