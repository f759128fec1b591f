//! The caller's own account.

use axum::{Json, extract::State, http::StatusCode};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{
    due::{DateOrder, ZoneName},
    http::{
        ApiError, App,
        auth::Caller,
        body::{Body, Patch, invalid, present},
        params::{Params, invalid_query},
    },
    ids::UserId,
    profile::Profile,
};

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Me {
    /// The user's name.
    user: String,
    time_zone: Option<String>,
    /// What counts while they have set none.
    default_time_zone: String,
    date_order: Option<DateOrder>,
}

impl Me {
    fn of(app: &App, user: UserId, Profile { time_zone, date_order }: Profile) -> Json<Self> {
        Json(Self {
            user: user.into(),
            time_zone: time_zone.map(|zone| zone.to_string()),
            default_time_zone: app.services.inbox.profiles.usual_zone.to_string(),
            date_order,
        })
    }
}

/// Read the caller's name and settings.
#[utoipa::path(get, path = "/api/me", tag = "service", responses((status = 200, description = "The caller", body = Me)))]
pub async fn get_me(State(app): State<App>, Caller(user): Caller) -> Result<Json<Me>, ApiError> {
    let profile = app.services.inbox.profiles.get(&user).await?;
    Ok(Me::of(&app, user, profile))
}

/// What is left out stays as it is, and null clears a setting.
#[derive(Default, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct MeEdit {
    /// A zone's name, such as `Europe/Lisbon`, or an offset.
    #[serde(deserialize_with = "present")]
    time_zone: Option<Option<String>>,
    /// With none, a date such as 3/4 is not read.
    #[serde(deserialize_with = "present")]
    date_order: Option<Option<DateOrder>>,
}

/// Change the caller's settings.
#[utoipa::path(patch, path = "/api/me", tag = "service", request_body = MeEdit, responses((status = 200, description = "The caller", body = Me)))]
pub async fn edit_me(
    State(app): State<App>,
    Caller(user): Caller,
    Body(Patch(MeEdit { time_zone, date_order })): Body<Patch<MeEdit>>,
) -> Result<Json<Me>, ApiError> {
    if time_zone.is_none() && date_order.is_none() {
        return Err(invalid("Nothing is to be changed. Give timeZone or dateOrder.".into()));
    }
    let time_zone = time_zone.map(read_zone).transpose()?;
    let edit = |profile: &mut Profile| {
        profile.time_zone = time_zone.clone().unwrap_or(profile.time_zone.take());
        profile.date_order = date_order.unwrap_or(profile.date_order);
    };
    let profile = app.services.inbox.profiles.edit(&user, edit).await?;
    Ok(Me::of(&app, user, profile))
}

pub fn read_zone(name: Option<String>) -> Result<Option<ZoneName>, ApiError> {
    name.map(|name| name.parse()).transpose().map_err(|error| invalid(format!("timeZone {error}.")))
}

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
    app.services.search.forget(&user);
    Ok(StatusCode::NO_CONTENT)
}
