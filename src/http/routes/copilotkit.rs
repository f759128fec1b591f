//! Threads in the shapes of CopilotKit's `useThreads`.

use axum::{Json, extract::State, http::StatusCode};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{Time, threads::not_found};
use crate::{
    http::{
        ApiError, App,
        auth::Caller,
        body::{Body, invalid},
        params::{Id, PageParams, Params, check_agent},
    },
    ids::{ThreadId, UserId},
    thread::{Edit, Summary, Thread},
};

/// This is also the default, since a CopilotKit app that gives no limit expects every thread.
const LARGEST_PAGE: u32 = 1000;
const NAME_CHARS: usize = 200;

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct CopilotThread {
    id: String,
    agent_id: String,
    name: Option<String>,
    archived: bool,
    created_at: Time,
    updated_at: Time,
    /// Its `createdAt` if it has had no turn, since clients sort by this.
    last_run_at: Time,
}

impl From<Summary> for CopilotThread {
    fn from(Summary { thread, name, .. }: Summary) -> Self {
        Self {
            name,
            archived: thread.archived,
            created_at: Time(thread.created_at),
            updated_at: Time(thread.updated_at()),
            last_run_at: Time(thread.used_at()),
            id: thread.id.into(),
            agent_id: thread.agent,
        }
    }
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct CopilotThreads {
    threads: Vec<CopilotThread>,
    #[schema(required)]
    next_cursor: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[serde(rename_all = "camelCase")]
#[into_params(parameter_in = Query)]
pub struct ListParams {
    /// Every agent's unless given.
    #[serde(alias = "agent_id")]
    agent_id: Option<String>,
    #[serde(alias = "include_archived")]
    include_archived: Option<bool>,
    /// 1,000 unless given, and at most that.
    #[param(minimum = 1)]
    limit: Option<u64>,
    /// The `nextCursor` of the page before.
    cursor: Option<String>,
}

/// List threads, the last used first.
#[utoipa::path(get, path = "/api/threads", tag = "agents", params(ListParams), responses((status = 200, description = "A page of threads", body = CopilotThreads)))]
pub async fn list_threads_by_use(
    State(app): State<App>,
    Caller(user): Caller,
    Params(params): Params<ListParams>,
) -> Result<Json<CopilotThreads>, ApiError> {
    let page = PageParams { limit: params.limit, offset: None, cursor: params.cursor };
    let paging = page.paging(LARGEST_PAGE, LARGEST_PAGE)?;
    let agent = params.agent_id.map(|name| check_agent(&app, name)).transpose()?;
    let with_archived = params.include_archived.unwrap_or(false);
    let page =
        app.services.threads.list_by_use(&user, agent.as_deref(), with_archived, paging).await?;
    Ok(Json(CopilotThreads {
        threads: page.items.into_iter().map(Into::into).collect(),
        next_cursor: page.next.map(|cursor| cursor.to_string()),
    }))
}

#[derive(Default, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ThreadOwner {
    /// May be left out if only one agent has a thread with this id.
    #[serde(alias = "agent_id")]
    agent_id: Option<String>,
}

#[derive(Deserialize, ToSchema)]
pub struct ThreadPatch {
    #[serde(flatten)]
    owner: ThreadOwner,
    #[schema(min_length = 1, max_length = 200)]
    name: Option<String>,
    archived: Option<bool>,
}

/// Rename a thread, archive it or bring it back.
#[utoipa::path(
    patch, path = "/api/threads/{id}", tag = "agents", params(("id" = String, Path)), request_body = ThreadPatch,
    responses((status = 200, description = "The thread", body = CopilotThread))
)]
pub async fn edit_thread(
    State(app): State<App>,
    Caller(user): Caller,
    Id(id): Id<ThreadId>,
    Body(ThreadPatch { owner, name, archived }): Body<ThreadPatch>,
) -> Result<Json<CopilotThread>, ApiError> {
    let name = name.map(|name| name.trim().to_owned());
    if name.as_ref().is_some_and(|name| !(1..=NAME_CHARS).contains(&name.chars().count())) {
        return Err(invalid(format!(
            "The field name must have from 1 to {NAME_CHARS} characters."
        )));
    }
    edit(&app, &user, &id, owner, Edit { name, archived }).await
}

/// Take a thread out of the list. It can still be opened, and its questions stay open.
#[utoipa::path(
    post, path = "/api/threads/{id}/archive", tag = "agents", params(("id" = String, Path)), request_body = Option<ThreadOwner>,
    responses((status = 200, description = "The thread", body = CopilotThread))
)]
pub async fn archive_thread(
    State(app): State<App>,
    Caller(user): Caller,
    Id(id): Id<ThreadId>,
    owner: Option<Body<ThreadOwner>>,
) -> Result<Json<CopilotThread>, ApiError> {
    let owner = owner.map(|Body(owner)| owner).unwrap_or_default();
    edit(&app, &user, &id, owner, Edit { archived: Some(true), ..Edit::default() }).await
}

/// Delete a thread, as its agent's own route does.
#[utoipa::path(
    delete, path = "/api/threads/{id}", tag = "agents", params(("id" = String, Path)), request_body = Option<ThreadOwner>,
    responses((status = 204, description = "It is deleted"))
)]
pub async fn remove_thread(
    State(app): State<App>,
    Caller(user): Caller,
    Id(id): Id<ThreadId>,
    Params(in_query): Params<ThreadOwner>,
    owner: Option<Body<ThreadOwner>>,
) -> Result<StatusCode, ApiError> {
    let in_body = owner.map(|Body(owner)| owner).filter(|owner| owner.agent_id.is_some());
    let agent = agent_of(&app, &user, &id, in_body.unwrap_or(in_query)).await?;
    let deleted = app.services.threads.delete(&user, &agent, &id).await?;
    deleted.then_some(StatusCode::NO_CONTENT).ok_or_else(not_found)
}

async fn edit(
    app: &App,
    user: &UserId,
    id: &ThreadId,
    owner: ThreadOwner,
    edit: Edit,
) -> Result<Json<CopilotThread>, ApiError> {
    let agent = agent_of(app, user, id, owner).await?;
    let edited = app.services.threads.edit(user, &agent, id, &edit).await?;
    Ok(Json(edited.ok_or_else(not_found)?.into()))
}

async fn agent_of(
    app: &App,
    user: &UserId,
    id: &ThreadId,
    owner: ThreadOwner,
) -> Result<String, ApiError> {
    if let Some(name) = owner.agent_id {
        return check_agent(app, name);
    }
    let (engine, mut found) = (&app.services.engine, Vec::new());
    for agent in engine.agents() {
        found.extend(Thread::get(&engine.store, user, agent.name(), id).await?);
    }
    match &found[..] {
        [] => Err(not_found()),
        [thread] => Ok(thread.agent.clone()),
        _ => Err(invalid(
            "Several agents have a thread with this id. Name one in agentId.".to_owned(),
        )),
    }
}
