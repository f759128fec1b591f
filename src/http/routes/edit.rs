//! Changing and deleting an item.

use axum::{
    extract::{FromRequestParts, State},
    http::{StatusCode, header, request::Parts},
};
use serde::Deserialize;
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};

use super::{inbox::not_found, item::InboxItem, me::read_zone};
use crate::{
    due::BadDue,
    http::{
        ApiError, App,
        auth::Caller,
        body::{Body, Patch, invalid, present},
        params::Id,
    },
    inbox::{Condition, DueEdit, Edit, EditError},
};

#[derive(IntoParams)]
#[into_params(parameter_in = Header, rename_all = "kebab-case")]
#[expect(dead_code, reason = "it describes the header that `Condition` reads")]
struct ConditionHeader {
    /// The item's `etag` as it was read. If it has changed since, nothing is done, and the status is 412.
    #[param(nullable = false)]
    if_match: Option<String>,
}

impl FromRequestParts<App> for Condition {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> Result<Self, ApiError> {
        let lines = parts.headers.get_all(header::IF_MATCH).iter();
        let tags = lines.flat_map(|line| line.to_str().unwrap_or_default().split(','));
        // A proxy that compresses a reply weakens its tag.
        let tags: Vec<_> = tags
            .map(|tag| tag.trim().trim_start_matches("W/").trim_matches('"').to_owned())
            .collect();
        Ok(Self(Some(tags).filter(|tags| !tags.is_empty() && tags != &["*"])))
    }
}

/// What is left out stays as it is.
#[derive(Default, Deserialize, PartialEq, ToSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct ItemEdit {
    /// Null or empty goes back to a title that is made from the text.
    #[serde(deserialize_with = "present")]
    title: Option<Option<String>>,
    #[serde(alias = "rawText", alias = "raw_text")]
    text: Option<String>,
    bucket: Option<String>,
    /// A date, an instant, words such as "Friday at 3", an item's `due`, or null for none.
    #[serde(deserialize_with = "present")]
    due: Option<Value>,
    done: Option<bool>,
    /// For reading a date, in place of the user's own zone.
    time_zone: Option<String>,
}

/// Edit an item, tick it off, or bring it back.
#[utoipa::path(
    patch, path = "/api/inbox/{id}", tag = "inbox", params(("id" = String, Path), ConditionHeader), request_body = ItemEdit,
    responses((status = 200, description = "The item", body = InboxItem))
)]
pub async fn edit_item(
    State(app): State<App>,
    Caller(user): Caller,
    Id(id): Id,
    condition: Condition,
    Body(Patch(body)): Body<Patch<ItemEdit>>,
) -> Result<InboxItem, ApiError> {
    let inbox = &app.services.inbox;
    if body == (ItemEdit { time_zone: body.time_zone.clone(), ..ItemEdit::default() }) {
        return Err(invalid(
            "Nothing is to be changed. Give title, text, bucket, due or done.".into(),
        ));
    }
    let ItemEdit { title, text, bucket, due, done, time_zone } = body;
    let edit = Edit {
        title,
        text,
        bucket: bucket.map(|name| inbox.buckets.require(&name).map(str::to_owned)).transpose()?,
        due: due.map(read_due).transpose().map_err(EditError::Due)?,
        is_done: done,
        zone: read_zone(time_zone)?,
        condition,
    };
    Ok(inbox.edit(&user, &id, &edit).await?.ok_or_else(not_found)?.into())
}

fn read_due(due: Value) -> Result<DueEdit, BadDue> {
    match due {
        Value::Null => Ok(DueEdit::Clear),
        Value::String(text) if text.trim().is_empty() => Ok(DueEdit::Clear),
        Value::String(text) => Ok(DueEdit::Parse(text)),
        Value::Object(_) => serde_json::from_value(due).map(DueEdit::Set).map_err(|_| BadDue),
        _ => Err(BadDue),
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Recategorize {
    new_bucket: String,
}

/// File an item in a bucket, and close any question about it.
#[utoipa::path(
    patch, path = "/api/inbox/{id}/recategorize", tag = "inbox", params(("id" = String, Path), ConditionHeader), request_body = Recategorize,
    responses((status = 200, description = "The item, now classified", body = InboxItem))
)]
pub async fn recategorize(
    app: State<App>,
    caller: Caller,
    id: Id,
    condition: Condition,
    Body(body): Body<Recategorize>,
) -> Result<InboxItem, ApiError> {
    let edit = ItemEdit { bucket: Some(body.new_bucket), ..ItemEdit::default() };
    edit_item(app, caller, id, condition, Body(Patch(edit))).await
}

/// Delete an item, with its questions, journals and recordings.
#[utoipa::path(
    delete, path = "/api/inbox/{id}", tag = "inbox", params(("id" = String, Path), ConditionHeader),
    responses((status = 204, description = "It is deleted"))
)]
pub async fn delete_item(
    State(app): State<App>,
    Caller(user): Caller,
    Id(id): Id,
    condition: Condition,
) -> Result<StatusCode, ApiError> {
    let was_there = app.services.inbox.delete(&user, &id, condition).await?;
    was_there.then_some(StatusCode::NO_CONTENT).ok_or_else(not_found)
}
