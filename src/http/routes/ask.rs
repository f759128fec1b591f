//! Asking the user something, from a script or an assistant.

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
    admit::{Ask, Submission},
    http::{ApiError, App, body::Submitted},
    question::Question,
    run::Refusal,
};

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
    pub async fn put(self, app: &App, submission: &Submission) -> Result<Question, Refusal> {
        let Self { message, options, response_schema, timeout_seconds } = self;
        let ask =
            Ask { message, options, schema: response_schema.map(Value::from), timeout_seconds };
        app.services.admitter.ask(submission, &ask, app.services.inbox.max_text_bytes).await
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
    let question = body.put(&app, &submission).await?;
    let location = [(header::LOCATION, format!("/api/questions/{}", question.id))];
    Ok((StatusCode::CREATED, location, Json(QuestionView::of(&app, &submission.user, question))))
}
