//! Looking at, rejoining and cancelling runs.

use std::collections::BTreeMap;

use axum::{
    Json,
    extract::State,
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Response},
};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{Listing, Time};
use crate::{
    http::{
        ApiError, App,
        auth::Caller,
        params::{Id, PageParams, Params, last_event_id},
        stream::{Streamed, stream},
    },
    ids::RunId,
    protocol::{Dialect, Outcome, Usage},
    run::{Failure, Follow, RestatementId, RunRecord, RunStatus},
    store::{Paging, Versioned},
};

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = Run)]
pub struct RunView {
    id: String,
    agent: String,
    thread_id: String,
    /// The `runId` that its events carry.
    client_run_id: String,
    /// From the last thing that its user had said. Null if that had no words yet, as a recording has not.
    title: Option<String>,
    status: RunStatus,
    /// Above 1 if it was taken over after a crash.
    attempt: u32,
    created_at: Time,
    finished_at: Option<Time>,
    usage: Vec<Usage>,
    outcome: Option<Outcome>,
    error: Option<Failure>,
    /// How often each kind of fault in a remote agent's stream was repaired.
    repairs: BTreeMap<String, u32>,
}

impl From<RunRecord> for RunView {
    fn from(record: RunRecord) -> Self {
        Self {
            id: record.id.into(),
            agent: record.agent,
            thread_id: record.thread_id.into(),
            client_run_id: record.client_run_id,
            title: record.title,
            status: record.status,
            attempt: record.attempt,
            created_at: Time(record.created_at),
            finished_at: record.finished_at.map(Time),
            usage: record.usage,
            outcome: record.outcome,
            error: record.error,
            repairs: record.repairs,
        }
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct RunParams {
    #[param(inline)]
    status: Option<RunStatus>,
    agent: Option<String>,
}

/// List runs, newest first.
#[utoipa::path(get, path = "/api/runs", tag = "runs", params(RunParams, PageParams), responses((status = 200, description = "A page of runs", body = Listing<RunView>)))]
pub async fn list_runs(
    State(app): State<App>,
    Caller(user): Caller,
    Params(RunParams { status, agent }): Params<RunParams>,
    paging: Paging,
) -> Result<Json<Listing<RunView>>, ApiError> {
    let matches = |run: &RunRecord| {
        status.is_none_or(|status| run.status == status)
            && agent.as_ref().is_none_or(|agent| run.agent == *agent)
    };
    Ok(Json(app.services.engine.runs(&user, paging, matches).await?.into()))
}

/// Read a run's status, times, usage and outcome.
#[utoipa::path(
    get, path = "/api/runs/{id}", tag = "runs", params(("id" = String, Path)),
    responses((status = 200, description = "The run", body = RunView))
)]
pub async fn get_run(
    State(app): State<App>,
    Caller(user): Caller,
    Id(id): Id<RunId>,
) -> Result<Json<RunView>, ApiError> {
    let record = match RestatementId::of(&id) {
        Some(id) => app.services.threads.restated(&user, &id).await?,
        None => app.services.engine.find(&user, &id).await?.map(Versioned::into_inner),
    };
    Ok(Json(record.ok_or_else(not_found)?.into()))
}

#[derive(Deserialize, IntoParams)]
#[serde(rename_all = "camelCase")]
#[into_params(parameter_in = Query)]
pub struct FollowParams {
    /// Send only what follows this event, as the header `Last-Event-ID` does.
    after: Option<String>,
    /// Asks for AG-UI 1.0 events, whichever client started the run.
    #[serde(alias = "protocol_version")]
    protocol_version: Option<String>,
}

/// Stream a run: what it has said, and then the rest as it comes.
#[utoipa::path(
    get, path = "/api/runs/{id}/events", tag = "runs",
    params(("id" = String, Path), ("last-event-id" = Option<String>, Header, nullable = false), FollowParams),
    responses(Streamed, (status = 204, description = "The event that was named is the run's last"))
)]
pub async fn follow_run(
    State(app): State<App>,
    Caller(user): Caller,
    Id(id): Id<RunId>,
    headers: HeaderMap,
    Params(params): Params<FollowParams>,
) -> Result<Response, ApiError> {
    let after = last_event_id(&headers, params.after.as_deref())?;
    let (follow, is_over) = match RestatementId::of(&id) {
        Some(id) => {
            let follow = app.services.threads.reconnect(&user, &id).await?.ok_or_else(not_found)?;
            let is_over = follow
                .restatement
                .as_ref()
                .zip(after.as_ref())
                .is_some_and(|(it, id)| it.ended_with(id));
            // If the thread has a live run by now, no id of the restatement is one of that run's.
            let after = after.filter(|_| follow.restatement.is_some());
            (Follow { after, ..follow }, is_over)
        }
        None => {
            let record = app.services.engine.find(&user, &id).await?.ok_or_else(not_found)?;
            let is_over = after.as_ref().is_some_and(|id| record.ended_with(id));
            let RunRecord { dialect, reveals_pauses, .. } = *record;
            (Follow { after, reveals_pauses, ..Follow::from_start(&id, dialect) }, is_over)
        }
    };
    // Only this stops a browser's `EventSource` from reconnecting for ever.
    if is_over {
        return Ok(StatusCode::NO_CONTENT.into_response());
    }
    let dialect = if params.protocol_version.is_some() { Dialect::Current } else { follow.dialect };
    Ok(stream(&app, &user, Follow { dialect, ..follow }))
}

/// Stop a run, keeping what it has said. A run that has ended is left as it is.
#[utoipa::path(
    post, path = "/api/runs/{id}/cancel", tag = "runs", params(("id" = String, Path)),
    responses(
        (status = 200, description = "The run has ended", body = RunView),
        (status = 202, description = "The cancel is stored, and the run will end as cancelled", body = RunView),
    )
)]
pub async fn cancel_run(
    State(app): State<App>,
    Caller(user): Caller,
    Id(id): Id<RunId>,
) -> Result<(StatusCode, Json<RunView>), ApiError> {
    let record = match RestatementId::of(&id) {
        Some(id) => app.services.threads.restated(&user, &id).await?,
        None => app.services.engine.cancel(&user, &id).await?,
    };
    let record = record.ok_or_else(not_found)?;
    let status =
        if record.status == RunStatus::Running { StatusCode::ACCEPTED } else { StatusCode::OK };
    Ok((status, Json(record.into())))
}

fn not_found() -> ApiError {
    ApiError::not_found("run")
}
