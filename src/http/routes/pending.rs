//! The questions that wait for the user.

use axum::{Json, extract::State};
use serde::Serialize;

use utoipa::ToSchema;

use super::{Listing, Time};
use crate::{
    http::{ApiError, App, auth::Caller, params::PageParams},
    protocol::Interrupt,
    question::Question,
    store::Paging,
};

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct PendingQuestion {
    interrupt_id: String,
    agent: String,
    thread_id: String,
    /// The run that asked.
    run_id: Option<String>,
    inbox_item_id: Option<String>,
    question_text: Option<String>,
    created_at: Time,
    interrupt: Interrupt,
}

impl From<Question> for PendingQuestion {
    fn from(question: Question) -> Self {
        let inbox_item_id = question.item_id().map(str::to_owned);
        let Question { interrupt, agent, thread_id, run_id, asked_at, .. } = question;

        Self {
            interrupt_id: interrupt.id.clone(),
            agent,
            thread_id,
            run_id,
            inbox_item_id,
            question_text: interrupt.message.clone(),
            created_at: Time(asked_at),
            interrupt,
        }
    }
}

/// List open questions, newest first.
#[utoipa::path(
    get, path = "/api/pending", tag = "capture", params(PageParams),
    responses((status = 200, description = "A page of questions", body = Listing<PendingQuestion>))
)]
pub async fn list_pending(
    State(app): State<App>,
    Caller(user): Caller,
    paging: Paging,
) -> Result<Json<Listing<PendingQuestion>>, ApiError> {
    Ok(Json(Question::open(&app.services.engine.store, &user, paging).await?.into()))
}
