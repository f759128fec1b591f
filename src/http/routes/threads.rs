//! An agent's threads.

use axum::{Json, extract::State, http::StatusCode};
use futures_util::future::try_join_all;
use serde::Serialize;
use utoipa::ToSchema;

use super::{Listing, Time};
use crate::{
    http::{
        ApiError, App,
        params::{AgentPath, PageParams},
    },
    ids::UserId,
    run::{Failure, RunRecord, RunStatus},
    store::{Page, Paging},
    thread::Summary,
};

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ThreadSummary {
    thread_id: String,
    agent: String,
    /// From its first message, until it is renamed.
    name: Option<String>,
    archived: bool,
    created_at: Time,
    updated_at: Time,
    /// What a remote agent calls it.
    agent_thread_id: Option<String>,
    /// Null once that run is past `runs.retention_seconds`.
    last_run: Option<LastRun>,
}

#[derive(Serialize, ToSchema)]
struct LastRun {
    id: String,
    status: RunStatus,
    error: Option<Failure>,
}

impl ThreadSummary {
    pub async fn of(app: &App, user: &UserId, summary: Summary) -> Result<Self, ApiError> {
        let Summary { thread, name, agent_thread_id } = summary;
        let last_run = app.services.threads.last_run(user, &thread).await?;
        let run_at = last_run.as_ref().map(|run| run.finished_at.unwrap_or(run.created_at));
        Ok(Self {
            updated_at: Time(thread.updated_at().max(run_at.unwrap_or_default())),
            thread_id: thread.id.into(),
            agent: thread.agent,
            name,
            archived: thread.archived,
            created_at: Time(thread.created_at),
            agent_thread_id,
            last_run: last_run.map(|RunRecord { id, status, error, .. }| LastRun {
                id: id.into(),
                status,
                error,
            }),
        })
    }
}

/// List an agent's threads, newest first.
#[utoipa::path(
    get, path = "/api/agent/{name}/threads", tag = "agents", params(("name" = String, Path), PageParams),
    responses((status = 200, description = "A page of threads", body = Listing<ThreadSummary>))
)]
pub async fn list_threads(
    State(app): State<App>,
    path: AgentPath,
    paging: Paging,
) -> Result<Json<Listing<ThreadSummary>>, ApiError> {
    let page = app.services.threads.list(&path.user, &path.name, paging).await?;
    let items = page.items.into_iter().map(|summary| ThreadSummary::of(&app, &path.user, summary));
    let items = try_join_all(items).await?;
    Ok(Json(Page { items, next: page.next }.into()))
}

/// Delete a thread, with its runs and questions. A thread of captures loses only its messages.
#[utoipa::path(
    delete, path = "/api/agent/{name}/threads/{threadId}", tag = "agents", params(("name" = String, Path), ("threadId" = String, Path)),
    responses((status = 204, description = "It is deleted"))
)]
pub async fn delete_thread(
    State(app): State<App>,
    path: AgentPath,
) -> Result<StatusCode, ApiError> {
    let deleted = app.services.threads.delete(&path.user, &path.name, &path.thread_id).await?;
    deleted.then_some(StatusCode::NO_CONTENT).ok_or_else(not_found)
}

pub fn not_found() -> ApiError {
    ApiError::not_found("thread")
}
