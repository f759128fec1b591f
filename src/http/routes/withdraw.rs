//! Taking back a request whose reply may have been lost.

use axum::{Json, extract::State};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::http::{
    ApiError, App,
    auth::Caller,
    body::{Body, idempotency_key, invalid},
};

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Withdrawal {
    /// The request's `Idempotency-Key` header.
    #[serde(alias = "idempotency_key")]
    #[schema(min_length = 1)]
    idempotency_key: String,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Withdrawn {
    /// True if it was admitted first, in which case nothing has changed.
    arrived: bool,
    /// The run that it got.
    run_id: Option<String>,
    /// The item that it made or answered about, unless that has been deleted.
    inbox_item_id: Option<String>,
}

/// Take back a request whose reply may have been lost.
///
/// Unless it has been admitted, a request with this key is refused from now on, with 410 `deleted`.
#[utoipa::path(
    post, path = "/api/withdraw", tag = "runs", request_body = Withdrawal,
    responses((status = 200, description = "Whether it had arrived", body = Withdrawn))
)]
pub async fn withdraw(
    State(app): State<App>,
    Caller(user): Caller,
    Body(body): Body<Withdrawal>,
) -> Result<Json<Withdrawn>, ApiError> {
    let key = idempotency_key(body.idempotency_key.as_bytes())
        .ok_or_else(|| invalid("The field idempotencyKey is empty.".to_owned()))?;
    let Some(receipt) = app.services.admitter.withdraw(&user, &key).await? else {
        return Ok(Json(Withdrawn { arrived: false, run_id: None, inbox_item_id: None }));
    };
    let item = match &receipt.subject {
        Some(id) => app.services.inbox.get(&user, id).await?,
        None => None,
    };
    Ok(Json(Withdrawn {
        arrived: true,
        run_id: receipt.run_id.map(Into::into),
        inbox_item_id: item.map(|item| item.into_inner().id),
    }))
}
