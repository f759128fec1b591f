//! What a request says in its path, query and headers.

use std::{collections::HashMap, error::Error};

use axum::{
    extract::{FromRequestParts, Path, Query},
    http::{HeaderMap, StatusCode, request::Parts},
};
use serde::{Deserialize, de::DeserializeOwned};
use utoipa::IntoParams;

use super::{ApiError, App, auth::Caller};
use crate::{
    ids::{ThreadId, UserId},
    run::{EventId, Failure},
    store::{Cursor, Paging},
};

pub const DEFAULT_PAGE: u32 = 20;
pub const LARGEST_PAGE: u32 = 100;

/// The `{id}` of a path.
pub struct Id<T = String>(pub T);

impl<T: DeserializeOwned + Send> FromRequestParts<App> for Id<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, ApiError> {
        let Path(id) =
            Path::from_request_parts(parts, app).await.map_err(|_| ApiError::not_found("id"))?;
        Ok(Self(id))
    }
}

/// A path under `/api/agent/{name}`, for an agent that exists, with its caller.
pub struct AgentPath {
    pub user: UserId,
    pub name: String,
    /// Empty if the path has none.
    pub thread_id: ThreadId,
}

impl FromRequestParts<App> for AgentPath {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, ApiError> {
        let Caller(user) = Caller::from_request_parts(parts, app).await?;
        let path = Path::<HashMap<String, String>>::from_request_parts(parts, app).await;
        let Path(mut path) = path.map_err(|_| ApiError::not_found("thread"))?;
        let name = check_agent(app, path.remove("name").unwrap_or_default())?;
        Ok(Self { user, name, thread_id: path.remove("threadId").unwrap_or_default().into() })
    }
}

pub fn check_agent(app: &App, name: String) -> Result<String, ApiError> {
    let Failure { code, message } = Failure::unknown_agent();
    let agent = app.services.engine.agent(&name);
    agent.map(|_| name).ok_or_else(|| ApiError::new(StatusCode::NOT_FOUND, &code, message))
}

/// Query parameters. One that is left empty, as a form sends it, counts as absent.
pub struct Params<T>(pub T);

impl<T: DeserializeOwned> FromRequestParts<App> for Params<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> Result<Self, ApiError> {
        let given: Vec<_> = parts
            .uri
            .query()
            .unwrap_or_default()
            .split('&')
            .filter(|pair| pair.split_once('=').is_some_and(|(_, value)| !value.is_empty()))
            .collect();
        let uri = format!("/?{}", given.join("&")).parse().unwrap_or_default();
        let Query(params) = Query::try_from_uri(&uri).map_err(|error| {
            let cause = error.source().map_or(error.body_text(), ToString::to_string);
            invalid_query(format!("The query is not valid: {cause}."))
        })?;
        Ok(Self(params))
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct PageParams {
    /// 20 unless given. More than 100 counts as 100.
    #[param(minimum = 1)]
    pub limit: Option<u64>,
    /// How many to skip. Prefer `cursor`, which is unmoved by inserts and deletes.
    pub offset: Option<u64>,
    /// The `nextCursor` of the page before.
    pub cursor: Option<String>,
}

impl FromRequestParts<App> for Paging {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, ApiError> {
        let Params(params) = Params::<PageParams>::from_request_parts(parts, app).await?;
        params.paging(DEFAULT_PAGE, LARGEST_PAGE)
    }
}

impl PageParams {
    pub fn paging(self, usual: u32, largest: u32) -> Result<Paging, ApiError> {
        let after = read_cursor(self.cursor)?;
        let clamp = |number: u64| u32::try_from(number).unwrap_or(u32::MAX);
        match (self.limit.map_or(usual, clamp), self.offset.map_or(0, clamp)) {
            (0, _) => Err(invalid_query("limit must be at least 1.")),
            (_, 1..) if after.is_some() => Err(invalid_query("Give offset or cursor, not both.")),
            (limit, offset) => Ok(Paging { after, offset, limit: limit.min(largest) }),
        }
    }
}

/// The header wins, since a browser that reconnects sends it along with the first URL.
pub fn last_event_id(
    headers: &HeaderMap,
    after: Option<&str>,
) -> Result<Option<EventId>, ApiError> {
    let header = headers
        .get("last-event-id")
        .filter(|id| !id.is_empty())
        .map(|id| id.to_str().unwrap_or_default());
    header
        .or(after)
        .map(str::parse)
        .transpose()
        .map_err(|error| ApiError::bad_request("bad_cursor", error))
}

pub fn read_cursor(cursor: Option<String>) -> Result<Option<Cursor>, ApiError> {
    Ok(cursor.map(|cursor| cursor.parse()).transpose()?)
}

pub fn invalid_query(detail: impl ToString) -> ApiError {
    ApiError::bad_request("invalid_query", detail)
}
