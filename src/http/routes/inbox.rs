//! The inbox.

use axum::{Json, extract::State, http::StatusCode};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};

use super::{Listing, item::InboxItem};
use crate::{
    http::{
        ApiError, App,
        auth::Caller,
        body::Body,
        params::{Id, PageParams, Params},
    },
    inbox::{Filter, Status},
    store::Paging,
};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct FilterParams {
    status: Option<Status>,
    /// Only items that are filed in this bucket.
    bucket: Option<String>,
    /// Text that the capture or its title holds, ignoring case.
    q: Option<String>,
}

/// List items, newest first.
#[utoipa::path(
    get, path = "/api/inbox", tag = "inbox", params(PageParams, FilterParams),
    responses((status = 200, description = "A page of items", body = Listing<InboxItem>))
)]
pub async fn list_items(
    State(app): State<App>,
    Caller(user): Caller,
    paging: Paging,
    Params(FilterParams { status, bucket, q }): Params<FilterParams>,
) -> Result<Json<Listing<InboxItem>>, ApiError> {
    let filter = Filter { status, bucket, text: q };
    Ok(Json(filter.page(&app.services.engine.store, &user, paging).await?.into()))
}

/// Read an item, with the questions and answers that it went through.
#[utoipa::path(
    get, path = "/api/inbox/{id}", tag = "inbox", params(("id" = String, Path)),
    responses((status = 200, description = "The item", body = InboxItem))
)]
pub async fn get_item(
    State(app): State<App>,
    Caller(user): Caller,
    Id(id): Id,
) -> Result<Json<InboxItem>, ApiError> {
    let item = app.services.inbox.get(&user, &id).await?.ok_or_else(not_found)?;
    Ok(Json(item.into_inner().into()))
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Recategorize {
    new_bucket: String,
}

/// File an item in a bucket, and close any question about it.
#[utoipa::path(
    patch, path = "/api/inbox/{id}/recategorize", tag = "inbox", params(("id" = String, Path)), request_body = Recategorize,
    responses((status = 200, description = "The item, now classified", body = InboxItem))
)]
pub async fn recategorize(
    State(app): State<App>,
    Caller(user): Caller,
    Id(id): Id,
    Body(body): Body<Recategorize>,
) -> Result<Json<InboxItem>, ApiError> {
    let inbox = &app.services.inbox;
    let item = inbox.recategorize(&user, &id, inbox.buckets.require(&body.new_bucket)?).await?;
    Ok(Json(item.ok_or_else(not_found)?.into()))
}

/// Make the parts of a split capture one item again, filed as this part is.
#[utoipa::path(
    post, path = "/api/inbox/{id}/unsplit", tag = "inbox", params(("id" = String, Path)),
    responses((status = 200, description = "The whole item, with its first part's id", body = InboxItem))
)]
pub async fn unsplit(
    State(app): State<App>,
    Caller(user): Caller,
    Id(id): Id,
) -> Result<Json<InboxItem>, ApiError> {
    Ok(Json(app.services.inbox.unsplit(&user, &id).await?.ok_or_else(not_found)?.into()))
}

/// Delete an item, with its questions, journals and recordings.
#[utoipa::path(
    delete, path = "/api/inbox/{id}", tag = "inbox", params(("id" = String, Path)),
    responses((status = 204, description = "It is deleted"))
)]
pub async fn delete_item(
    State(app): State<App>,
    Caller(user): Caller,
    Id(id): Id,
) -> Result<StatusCode, ApiError> {
    app.services
        .inbox
        .delete(&user, &id)
        .await?
        .then_some(StatusCode::NO_CONTENT)
        .ok_or_else(not_found)
}

fn not_found() -> ApiError {
    ApiError::not_found("item")
}
