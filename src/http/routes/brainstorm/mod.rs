//! Brainstorm sessions, in snake_case: a second view of the `brainstorm` and `panel` threads.

pub mod files;
pub mod socket;
mod views;

use axum::{
    Json,
    extract::State,
    http::{HeaderMap, StatusCode, header},
    response::{AppendHeaders, IntoResponse},
};
use serde::{Deserialize, Serialize};
use url::form_urlencoded::Serializer;
use utoipa::{IntoParams, ToSchema};

use crate::{
    admit::Submission,
    agents::brainstorm::{HandedOff, HandoffRequest, SessionStatus},
    http::{
        ApiError, App,
        auth::Caller,
        body::{Body, Submitted, forwarded},
        params::{Id, Params, invalid_query, read_cursor},
    },
    ids::ThreadId,
    run::RunStatus,
    store::Paging,
};
use views::{DetailView, SessionView};

#[derive(Deserialize, ToSchema)]
pub struct NewSession {
    /// Any name, by which sessions can be listed.
    #[serde(rename(deserialize = "profileId"))]
    profile_id: String,
    topic: Option<String>,
    /// An item whose text is the topic, unless one is given.
    #[serde(rename(deserialize = "inboxItemId"))]
    inbox_item_id: Option<String>,
}

/// Start a session.
#[utoipa::path(
    post, path = "/api/brainstorm/sessions", tag = "brainstorm", request_body = NewSession,
    responses((status = 201, description = "The session", body = SessionView))
)]
pub async fn create_session(
    State(app): State<App>,
    Caller(user): Caller,
    Body(new): Body<NewSession>,
) -> Result<(StatusCode, Json<SessionView>), ApiError> {
    let sessions = &app.services.sessions;
    let session = sessions.create(&user, new.profile_id, new.topic, new.inbox_item_id).await?;
    Ok((StatusCode::CREATED, Json(SessionView::of(session, sessions))))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct SessionFilter {
    #[serde(alias = "profileId")]
    profile_id: Option<String>,
    status: Option<SessionStatus>,
    /// Only sessions that were started from this item.
    #[serde(alias = "inboxItemId")]
    inbox_item_id: Option<String>,
    /// 50 unless given.
    #[param(minimum = 1, maximum = 100)]
    limit: Option<u32>,
    /// From the `Link` header of the page before.
    cursor: Option<String>,
}

/// List sessions, last updated first.
#[utoipa::path(
    get, path = "/api/brainstorm/sessions", tag = "brainstorm", params(SessionFilter),
    responses((status = 200, description = "A page of sessions", body = Vec<SessionView>, headers(("Link" = Option<String>, description = "The next page, if there is one"))))
)]
pub async fn list_sessions(
    State(app): State<App>,
    Caller(user): Caller,
    Params(filter): Params<SessionFilter>,
) -> Result<impl IntoResponse, ApiError> {
    let (sessions, SessionFilter { profile_id, status, inbox_item_id, limit, cursor }) =
        (&app.services.sessions, filter);
    let limit = Some(limit.unwrap_or(50))
        .filter(|limit| (1..=100).contains(limit))
        .ok_or_else(|| invalid_query("limit must be from 1 to 100."))?;
    let page = sessions
        .list(
            &user,
            profile_id.as_deref(),
            status,
            inbox_item_id.as_deref(),
            Paging { after: read_cursor(cursor)?, offset: 0, limit },
        )
        .await?;
    let link = page.next.map(|cursor| {
        let mut query = Serializer::new(format!("limit={limit}&cursor={cursor}"));
        query.extend_pairs(profile_id.map(|profile| ("profile_id", profile)));
        query.extend_pairs(status.map(|status| ("status", <&str>::from(status))));
        query.extend_pairs(inbox_item_id.map(|id| ("inbox_item_id", id)));
        (header::LINK, format!("</api/brainstorm/sessions?{}>; rel=\"next\"", query.finish()))
    });
    let views: Vec<_> =
        page.items.into_iter().map(|session| SessionView::of(session, sessions)).collect();
    Ok((AppendHeaders(link), Json(views)))
}

/// Read a session, with its messages, artifacts and open questions.
#[utoipa::path(
    get, path = "/api/brainstorm/sessions/{id}", tag = "brainstorm", params(("id" = String, Path)),
    responses((status = 200, description = "The session", body = DetailView))
)]
pub async fn get_session(
    State(app): State<App>,
    Caller(user): Caller,
    Id(id): Id<ThreadId>,
) -> Result<Json<DetailView>, ApiError> {
    let sessions = &app.services.sessions;
    Ok(Json(DetailView::of(sessions.detail(&user, &id).await?, sessions)))
}

/// Delete a session, with its messages, artifacts and questions.
#[utoipa::path(
    delete, path = "/api/brainstorm/sessions/{id}", tag = "brainstorm", params(("id" = String, Path)),
    responses((status = 204, description = "It is deleted"))
)]
pub async fn delete_session(
    State(app): State<App>,
    Caller(user): Caller,
    Id(id): Id<ThreadId>,
) -> Result<StatusCode, ApiError> {
    app.services.sessions.delete(&user, &id).await?;
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Deserialize, ToSchema)]
pub struct NewMessage {
    content: String,
}

#[derive(Serialize, ToSchema)]
pub struct Accepted {
    /// The id that the reply will have, which is also its run's.
    message_id: String,
}

/// Send a message, which answers the open question if there is one.
#[utoipa::path(
    post, path = "/api/brainstorm/sessions/{id}/message", tag = "brainstorm", params(("id" = String, Path)), request_body = NewMessage,
    responses((status = 202, description = "It is stored, and the reply is under way", body = Accepted))
)]
pub async fn send_message(
    State(app): State<App>,
    _: Caller,
    Id(id): Id<ThreadId>,
    Submitted(submission, message): Submitted<NewMessage>,
) -> Result<(StatusCode, Json<Accepted>), ApiError> {
    let message_id = app.services.sessions.say(&submission, &id, &message.content).await?;
    Ok((StatusCode::ACCEPTED, Json(Accepted { message_id: message_id.into() })))
}

#[derive(Serialize, ToSchema)]
#[schema(as = HandedOff)]
pub struct HandedOffView {
    /// The id of the run that was started.
    workflow_id: String,
    /// `created` while it runs and once it has finished. Otherwise `interrupted`, `cancelled` or `failed`.
    status: &'static str,
}

impl From<HandedOff> for HandedOffView {
    fn from(HandedOff { workflow_id, status }: HandedOff) -> Self {
        let status = match status {
            None | Some(RunStatus::Running | RunStatus::Finished) => "created",
            Some(status) => status.into(),
        };
        Self { workflow_id: workflow_id.into(), status }
    }
}

/// Hand a document to the agent that builds it, and complete the session.
#[utoipa::path(
    post, path = "/api/brainstorm/sessions/{id}/handoff", tag = "brainstorm", params(("id" = String, Path)), request_body = HandoffRequest,
    responses((status = 200, description = "The run. A repeat gets the same, unless that failed before its agent could act", body = HandedOffView))
)]
pub async fn hand_off(
    State(app): State<App>,
    Caller(user): Caller,
    Id(id): Id<ThreadId>,
    headers: HeaderMap,
    Body(handoff): Body<HandoffRequest>,
) -> Result<Json<HandedOffView>, ApiError> {
    let submission =
        Submission { headers: forwarded(&headers, &app), ..Submission::on_behalf_of(&user) };
    Ok(Json(app.services.sessions.hand_off(&submission, &id, &handoff).await?.into()))
}
