//! An agent's threads.

use std::sync::Arc;

use axum::{Json, extract::State, http::StatusCode};
use futures_util::future::try_join_all;
use serde::Serialize;
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::{Listing, Time};
use crate::{
    http::{
        ApiError, App,
        params::{AgentPath, PageParams},
    },
    ids::UserId,
    protocol::{Interrupt, Message},
    run::{Failure, RunRecord, RunStatus},
    store::{Page, Paging},
    thread::{Summary, Thread},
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

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = Thread)]
pub struct ThreadView {
    #[serde(flatten)]
    summary: ThreadSummary,
    /// Up to the start of the live run, if there is one.
    #[schema(value_type = Vec<Message>)]
    messages: Vec<Arc<RawValue>>,
    /// What an edit, a regenerated reply or an agent's snapshot has taken out, oldest first.
    #[schema(value_type = Vec<Message>)]
    replaced: Vec<Arc<RawValue>>,
    #[schema(value_type = Option<Value>)]
    state: Option<Arc<RawValue>>,
    /// The open ones.
    interrupts: Vec<Interrupt>,
    live_run_id: Option<String>,
}

/// Read a thread's messages, state and open interrupts.
#[utoipa::path(
    get, path = "/api/agent/{name}/threads/{threadId}", tag = "agents", params(("name" = String, Path), ("threadId" = String, Path)),
    responses((status = 200, description = "The thread", body = ThreadView))
)]
pub async fn get_thread(
    State(app): State<App>,
    AgentPath { user, name, thread_id }: AgentPath,
) -> Result<Json<ThreadView>, ApiError> {
    let contents = Some(app.services.threads.read(&user, &name, &thread_id).await?)
        .filter(|contents| contents.exists())
        .ok_or_else(not_found)?;
    let thread = contents.thread.clone().unwrap_or_else(|| Thread::new(&name, &thread_id));
    let summary = app.services.threads.summary(&user, thread).await?;
    let replaced = app.services.threads.replaced(&user, &contents).await?;
    Ok(Json(ThreadView {
        summary: ThreadSummary::of(&app, &user, summary).await?,
        messages: contents.snapshot.messages.to_vec(),
        replaced: replaced.to_vec(),
        state: contents.snapshot.state,
        interrupts: contents.interrupts,
        live_run_id: contents.live_run.map(Into::into),
    }))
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
