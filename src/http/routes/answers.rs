//! Answers that come on their own.

use axum::{extract::State, response::Response};
use serde::Deserialize;
use serde_json::Value;
use utoipa::ToSchema;

use super::{
    capture::RepeatHeaders,
    outcome::{Answered, reply},
};
use crate::{
    admit::{self, Submission},
    agents::capture,
    http::{
        ApiError, App,
        body::{Submitted, invalid},
        stream::Streamed,
    },
    protocol::{ResumeStatus, json::id_or_empty},
    question::{Address, Cue},
};

/// Name the question by any one of four ids, which `GET /api/pending` lists with each question. Of
/// several, the first of these decides: `questionId`, `interruptId`, `inboxItemId`, `threadId`. If that
/// one is unknown it is a 404, and the others are not tried.
#[derive(Default, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Respond {
    /// A bucket's name, or other text. For a remote agent's question, any JSON. Only a cancel needs none.
    response: Option<Value>,
    /// `cancelled` dismisses the question.
    status: ResumeStatus,
    /// The gateway's id for one asking, so the answer can never reach a later question. Also in the webhook.
    question_id: String,
    /// The `threadId` of the request that was asked. It means that thread's newest question. The
    /// mobile app also sends an item's id here, bare or after `resolve-`.
    #[serde(deserialize_with = "id_or_empty")]
    thread_id: String,
    /// For a capture: its item's id, from `HITL_REQUIRED` or `GET /api/inbox`. It means that item's newest question.
    inbox_item_id: String,
    /// The agent's id for it, from `outcome.interrupts` in `RUN_FINISHED`. An agent may use one again, so
    /// with `threadId` only that thread is searched. Without, one that fits two threads is `ambiguous_question`.
    interrupt_id: String,
    /// False waits for the run, and replies with its result as JSON.
    stream: Option<bool>,
}

/// Answer a question, and stream what follows as a new run.
#[utoipa::path(post, path = "/api/ag-ui/respond", tag = "capture", params(RepeatHeaders), request_body = Respond, responses(Answered))]
pub async fn respond(
    State(app): State<App>,
    Submitted(submission, body): Submitted<Respond>,
) -> Result<Response, ApiError> {
    let payload = match (body.status, body.response) {
        (ResumeStatus::Cancelled, _) => None,
        (_, None) => return Err(no_response()),
        (_, payload) => payload,
    };
    let [question_id, interrupt_id, subject, thread_id] =
        [body.question_id, body.interrupt_id, body.inbox_item_id, body.thread_id]
            .map(|id| Some(id).filter(|id| !id.is_empty()));
    let address =
        Address { question_id, interrupt_id, subject, thread_id: thread_id.map(Into::into) };
    answer(
        &app,
        &submission,
        admit::Response { address, status: body.status, payload, ..Default::default() },
        body.stream,
    )
    .await
}

pub fn no_response() -> ApiError {
    invalid("The body is not valid: missing field `response`, or it is null.".to_owned())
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
    let response = admit::Response {
        address: Address { subject: Some(body.inbox_item_id), ..Address::default() },
        payload: Some(body.follow_up_text.into()),
        ..Default::default()
    };
    answer(&app, &Submission { cue: Cue::Words, ..submission }, response, None).await
}

/// The same as `/api/ag-ui/follow-up`, where the mobile app's latest build sends it.
#[utoipa::path(post, path = "/api/capture/follow-up", tag = "capture", params(RepeatHeaders), request_body = FollowUp, responses(Streamed))]
pub async fn follow_up_capture(
    app: State<App>,
    submitted: Submitted<FollowUp>,
) -> Result<Response, ApiError> {
    follow_up(app, submitted).await
}

/// An answer that matches no question goes to the capture agent, since a bucket's name can file an
/// item that has no question.
async fn answer(
    app: &App,
    submission: &Submission,
    response: admit::Response,
    wants_stream: Option<bool>,
) -> Result<Response, ApiError> {
    let follow = app.services.admitter.respond(submission, &response, capture::AGENT).await?;
    reply(app, &submission.user, follow, wants_stream).await
}
