//! Asking the user something, from a script or an assistant.

use std::time::Duration;

use axum::{
    Json,
    extract::State,
    http::{StatusCode, header},
    response::IntoResponse,
};
use serde::Deserialize;
use serde_json::{Map, Value};
use utoipa::ToSchema;

use super::{capture::RepeatHeaders, questions::QuestionView};
use crate::{
    admit::Ask,
    http::{
        ApiError, App,
        body::{Submitted, invalid},
    },
    run::Refusal,
};

const MAX_OPTIONS: usize = 100;
const LONGEST_TIMEOUT_SECONDS: f64 = 3650.0 * 86_400.0;

#[derive(Default, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", default)]
#[schema(as = Ask)]
pub struct AskBody {
    #[schema(required, min_length = 1)]
    pub message: String,
    /// The only answers that it takes, the likeliest first.
    #[schema(max_items = 100)]
    pub options: Vec<String>,
    /// In place of `options`, a JSON Schema for the answer.
    #[schema(value_type = Option<Object>)]
    pub response_schema: Option<Map<String, Value>>,
    /// After this it expires. By default it waits for ever.
    #[schema(exclusive_minimum = 0)]
    pub timeout_seconds: Option<f64>,
}

impl AskBody {
    pub fn checked(self, app: &App) -> Result<Ask, ApiError> {
        let Self { message, options, response_schema, timeout_seconds } = self;
        let (schema, limit) = (response_schema.map(Value::from), app.services.inbox.max_text_bytes);
        let bytes = options.iter().chain([&message]).map(String::len).sum::<usize>()
            + schema.as_ref().map_or(0, |schema| schema.to_string().len());
        let is_a_timeout = |seconds: f64| seconds > 0.0 && seconds <= LONGEST_TIMEOUT_SECONDS;
        Refusal::if_too_long(bytes, limit)?;
        let problem = if message.trim().is_empty() {
            "Give the question in message."
        } else if options.len() > MAX_OPTIONS || options.iter().any(|it| it.trim().is_empty()) {
            "options must be at most 100 texts, none of them empty."
        } else if !options.is_empty() && schema.is_some() {
            "Give options or responseSchema, not both."
        } else if !timeout_seconds.is_none_or(is_a_timeout) {
            "timeoutSeconds must be more than 0, and at most ten years."
        } else {
            let timeout = timeout_seconds.map(Duration::from_secs_f64);
            return Ok(Ask { message, options, schema, timeout });
        };
        Err(invalid(problem.to_owned()))
    }
}

/// Put a question to the user that belongs to no run. Wait for it at `/api/questions/{id}`.
#[utoipa::path(
    post, path = "/api/ask", tag = "capture", params(RepeatHeaders), request_body = AskBody,
    responses((status = 201, description = "The question", body = QuestionView))
)]
pub async fn ask(
    State(app): State<App>,
    Submitted(submission, body): Submitted<AskBody>,
) -> Result<impl IntoResponse, ApiError> {
    let question = app.services.admitter.ask(&submission, &body.checked(&app)?).await?;
    let location = [(header::LOCATION, format!("/api/questions/{}", question.id))];
    Ok((StatusCode::CREATED, location, Json(QuestionView::of(&app, &submission.user, question))))
}
