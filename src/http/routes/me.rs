//! The caller's own account.

use axum::{Json, extract::State, http::StatusCode};
use jiff::civil::Time;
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
    notify::ntfy,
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
    ntfy_topic: Option<String>,
    /// The server to subscribe to that topic on. Null if the gateway has none.
    ntfy_url: Option<String>,
    digest_at: Option<String>,
}

impl Me {
    fn of(app: &App, user: UserId, profile: Profile) -> Json<Self> {
        let Profile { time_zone, date_order, ntfy_topic, digest_at, .. } = profile;
        let on_the_clock =
            |time: Time| time.strftime(if time.second() == 0 { "%R" } else { "%T" }).to_string();
        Json(Self {
            user: user.into(),
            time_zone: time_zone.map(|zone| zone.to_string()),
            default_time_zone: app.services.inbox.profiles.usual_zone.to_string(),
            date_order,
            ntfy_topic,
            ntfy_url: app.services.reach.ntfy_url.clone(),
            digest_at: digest_at.map(on_the_clock),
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
#[derive(Default, Deserialize, PartialEq, ToSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct MeEdit {
    /// A zone's name, such as `Europe/Lisbon`, or an offset.
    #[serde(deserialize_with = "present")]
    time_zone: Option<Option<String>>,
    /// With none, a date such as 3/4 is not read.
    #[serde(deserialize_with = "present")]
    date_order: Option<Option<DateOrder>>,
    /// Whoever can read the topic can answer, so make it long and random.
    #[serde(deserialize_with = "present")]
    ntfy_topic: Option<Option<String>>,
    /// When the daily digest comes, in the user's zone, such as `07:30`.
    #[serde(deserialize_with = "present")]
    digest_at: Option<Option<String>>,
}

/// Change the caller's settings.
#[utoipa::path(patch, path = "/api/me", tag = "service", request_body = MeEdit, responses((status = 200, description = "The caller", body = Me)))]
pub async fn edit_me(
    State(app): State<App>,
    Caller(user): Caller,
    Body(Patch(body)): Body<Patch<MeEdit>>,
) -> Result<Json<Me>, ApiError> {
    if body == MeEdit::default() {
        let detail = "Nothing is to be changed. Give timeZone, dateOrder, ntfyTopic or digestAt.";
        return Err(invalid(detail.into()));
    }
    let time_zone = body.time_zone.map(|zone| read_zone(given(zone))).transpose()?;
    let ntfy_topic =
        body.ntfy_topic.map(|topic| given(topic).map(read_topic).transpose()).transpose()?;
    let digest_at =
        body.digest_at.map(|time| given(time).map(read_time).transpose()).transpose()?;
    let edit = |profile: &mut Profile| {
        profile.time_zone = time_zone.clone().unwrap_or(profile.time_zone.take());
        profile.date_order = body.date_order.unwrap_or(profile.date_order);
        profile.ntfy_topic = ntfy_topic.clone().unwrap_or(profile.ntfy_topic.take());
        profile.digest_at = digest_at.unwrap_or(profile.digest_at);
    };
    let inbox = &app.services.inbox;
    let profile = inbox.profiles.edit(&user, edit).await?;
    if time_zone.is_some() {
        inbox.move_reminders(&user, inbox.profiles.zone_of(&profile)).await?;
    }
    Ok(Me::of(&app, user, profile))
}

/// A field that a form left empty clears its setting.
fn given(text: Option<String>) -> Option<String> {
    text.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty())
}

fn read_topic(topic: String) -> Result<String, ApiError> {
    ntfy::check_topic(&topic)
        .map(|()| topic)
        .map_err(|problem| invalid(format!("ntfyTopic {problem}.")))
}

fn read_time(text: String) -> Result<Time, ApiError> {
    let forms = ["%H:%M", "%H:%M:%S", "%H.%M", "%I:%M %p", "%I %p"];
    let time = forms.iter().find_map(|form| Time::strptime(form, &text).ok());
    time.ok_or_else(|| invalid("digestAt must be a time of day, such as 07:30.".into()))
}

pub fn read_zone(name: Option<String>) -> Result<Option<ZoneName>, ApiError> {
    name.map(|name| name.parse()).transpose().map_err(|error| invalid(format!("timeZone {error}.")))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct EraseParams {
    /// The caller's user name, from `GET /api/me`.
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
