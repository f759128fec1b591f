//! The inbox.

use axum::{Json, extract::State};
use jiff::civil::Date;
use serde::Deserialize;
use utoipa::IntoParams;

use super::{Listing, item::InboxItem};
use crate::{
    http::{
        ApiError, App,
        auth::Caller,
        params::{Id, PageParams, Params, invalid_query},
    },
    inbox::{Filter, Status},
    store::{BadCursor, Page, Paging},
};

#[derive(Deserialize, IntoParams)]
#[serde(rename_all = "camelCase")]
#[into_params(parameter_in = Query)]
pub struct FilterParams {
    status: Option<Status>,
    /// Only items that are filed in this bucket.
    bucket: Option<String>,
    /// Text that the capture or its title holds, ignoring case.
    q: Option<String>,
    done: Option<bool>,
    /// Only items that are due on an earlier day than this, soonest first.
    #[serde(alias = "due_before")]
    #[param(format = Date)]
    due_before: Option<String>,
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
    Params(FilterParams { status, bucket, q, done, due_before }): Params<FilterParams>,
) -> Result<Json<Listing<InboxItem>>, ApiError> {
    let read =
        |text: String| Date::strptime("%F", text.trim()).ok().filter(|date| date.year() >= 1000);
    let not_a_date = || invalid_query("dueBefore must be a date, such as 2027-03-04.");
    let due_before = due_before.map(|text| read(text).ok_or_else(not_a_date)).transpose()?;
    let filter = Filter { status, bucket, text: q, is_done: done, due_before };
    if paging.after.as_ref().is_some_and(|cursor| !filter.takes(cursor)) {
        return Err(BadCursor.into());
    }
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
) -> Result<InboxItem, ApiError> {
    let item = app.services.inbox.get(&user, &id).await?.ok_or_else(not_found)?;
    Ok(item.into_inner().into())
}

/// List the parts that remain of an item's capture, in order. One that was not split is its only part.
#[utoipa::path(
    get, path = "/api/inbox/{id}/parts", tag = "inbox", params(("id" = String, Path)),
    responses((status = 200, description = "All of them, as one page", body = Listing<InboxItem>))
)]
pub async fn list_parts(
    State(app): State<App>,
    Caller(user): Caller,
    Id(id): Id,
) -> Result<Json<Listing<InboxItem>>, ApiError> {
    let item = app.services.inbox.get(&user, &id).await?.ok_or_else(not_found)?;
    let items = item.into_inner().into_capture(&app.services.engine.store, &user).await?;
    Ok(Json(Page { items, next: None }.into()))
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
) -> Result<InboxItem, ApiError> {
    Ok(app.services.inbox.unsplit(&user, &id).await?.ok_or_else(not_found)?.into())
}

pub fn not_found() -> ApiError {
    ApiError::not_found("item")
}
