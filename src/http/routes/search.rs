//! Search.

use axum::{Json, extract::State};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::item::InboxItem;
use crate::{
    http::{
        ApiError, App,
        auth::Caller,
        params::{DEFAULT_PAGE, LARGEST_PAGE, PageParams, Params, invalid_query},
    },
    inbox::search::Request,
};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct SearchParams {
    /// Words in any order, or other words for the same thing.
    q: Option<String>,
    /// How an item's id begins or ends. It may stand in for `q`.
    id: Option<String>,
    /// 20 unless given. More than 100 counts as 100.
    #[param(minimum = 1)]
    limit: Option<u64>,
    /// Only items that are filed in this bucket.
    bucket: Option<String>,
    done: Option<bool>,
}

#[derive(Serialize, ToSchema)]
pub struct Results {
    pub items: Vec<InboxItem>,
    count: usize,
    /// The user's oldest items were not searched, since `limits.search_bytes` has no room for them.
    partial: bool,
}

/// Find items by their words and their meaning, best first.
#[utoipa::path(
    get, path = "/api/search", tag = "inbox", params(SearchParams),
    responses((status = 200, description = "The best items", body = Results))
)]
pub async fn search(
    State(app): State<App>,
    Caller(user): Caller,
    Params(SearchParams { q, id, limit, bucket, done }): Params<SearchParams>,
) -> Result<Json<Results>, ApiError> {
    let text = q.as_deref().unwrap_or_default().trim().to_owned();
    if text.is_empty() && id.is_none() {
        return Err(invalid_query("Give the words to search for in q."));
    }
    let paging =
        PageParams { limit, offset: None, cursor: None }.paging(DEFAULT_PAGE, LARGEST_PAGE)?;
    let request =
        Request { text, id_part: id, bucket, is_done: done, limit: paging.limit as usize };
    let found = app.services.search.find(&user, request).await?;
    let items: Vec<_> = found.items.into_iter().map(Into::into).collect();
    Ok(Json(Results { count: items.len(), items, partial: found.is_partial }))
}
