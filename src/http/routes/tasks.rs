//! The mobile app's task list.

use axum::{Json, extract::State, http::StatusCode};
use serde::Serialize;
use utoipa::ToSchema;

use super::Time;
use crate::{
    http::{ApiError, App, auth::Caller, params::Id},
    inbox::Item,
};

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Tasks {
    /// The newest 1,000 at most.
    tasks: Vec<Task>,
    total_count: usize,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Task {
    /// Its item's.
    id: String,
    name: String,
    created_at: Time,
}

impl From<Item> for Task {
    fn from(Item { id, title, raw_text, created_at, .. }: Item) -> Self {
        Self { id, name: title.unwrap_or(raw_text), created_at: Time(created_at) }
    }
}

/// List the items in Admin that are not done, newest first.
#[utoipa::path(
    get, path = "/api/tasks", tag = "inbox",
    responses((status = 200, description = "The open tasks", body = Tasks))
)]
pub async fn list_tasks(
    State(app): State<App>,
    Caller(user): Caller,
) -> Result<Json<Tasks>, ApiError> {
    let (items, total_count) = app.services.inbox.open_tasks(&user).await?;
    Ok(Json(Tasks { tasks: items.into_iter().map(Into::into).collect(), total_count }))
}

/// Mark a task done. Its item stays in the inbox, with a `completedAt`.
#[utoipa::path(
    delete, path = "/api/tasks/{id}", tag = "inbox", params(("id" = String, Path)),
    responses((status = 204, description = "It is done"))
)]
pub async fn complete_task(
    State(app): State<App>,
    Caller(user): Caller,
    Id(id): Id,
) -> Result<StatusCode, ApiError> {
    let is_task = app.services.inbox.complete_task(&user, &id).await?;
    is_task.then_some(StatusCode::NO_CONTENT).ok_or_else(|| ApiError::not_found("task"))
}
