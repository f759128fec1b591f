//! The caller's own account.

use axum::{extract::State, http::StatusCode};
use serde::Deserialize;
use utoipa::IntoParams;

use crate::http::{
    ApiError, App,
    auth::Caller,
    params::{Params, invalid_query},
};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct EraseParams {
    /// The caller's user name.
    #[param(required = true, nullable = false)]
    confirm: Option<String>,
}

/// Remove all of the caller's data, for good. Their key or token goes on working.
#[utoipa::path(delete, path = "/api/me", tag = "service", params(EraseParams), responses((status = 204, description = "Nothing of theirs is left")))]
pub async fn erase_me(
    State(app): State<App>,
    Caller(user): Caller,
    Params(EraseParams { confirm }): Params<EraseParams>,
) -> Result<StatusCode, ApiError> {
    if confirm.as_deref() != Some(&user) {
        let detail = format!(
            "Nothing was erased. To go ahead, set confirm to your user name, which is {user}."
        );
        return Err(invalid_query(detail));
    }
    app.services.engine.erase_user(&user).await?;
    Ok(StatusCode::NO_CONTENT)
}
