//! Subscribing a browser to Web Push, and trying a user's channels.

use axum::{Json, extract::State, http::StatusCode};
use serde::{Deserialize, Serialize};
use url::Url;
use utoipa::{IntoParams, ToSchema};

use super::{Listing, Time};
use crate::{
    http::{
        ApiError, App,
        auth::Caller,
        body::{Body, invalid},
        params::Params,
    },
    notify::{
        Cause,
        push::{Subscription, VapidKey},
    },
    profile::Profile,
    store::{Batch, Page},
};

const MAX_ENDPOINT_BYTES: usize = 2048;

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct PushKey {
    /// The `applicationServerKey` for `pushManager.subscribe`.
    public_key: String,
}

/// Get the caller's VAPID key, which is made the first time.
#[utoipa::path(post, path = "/api/push/key", tag = "notifications", responses((status = 200, description = "Its public half", body = PushKey)))]
pub async fn push_key(
    State(app): State<App>,
    Caller(user): Caller,
) -> Result<Json<PushKey>, ApiError> {
    let make = |profile: &mut Profile| {
        profile.devices.key = profile.devices.key.take().or_else(VapidKey::generate);
    };
    let key = app.services.inbox.profiles.edit(&user, make).await?.devices.key;
    let failed = || {
        ApiError::new(StatusCode::INTERNAL_SERVER_ERROR, "internal_error", "No key could be made.")
    };
    Ok(Json(PushKey { public_key: key.ok_or_else(failed)?.public }))
}

/// As a browser's `PushSubscription.toJSON()` gives it.
#[derive(Deserialize, ToSchema)]
pub struct PushSubscription {
    #[schema(value_type = String, format = "uri")]
    endpoint: Url,
    #[schema(inline)]
    keys: Keys,
}

#[derive(Deserialize, ToSchema)]
struct Keys {
    p256dh: String,
    auth: String,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Device {
    id: String,
    /// The host of its push service.
    service: String,
    created_at: Time,
}

impl From<Subscription> for Device {
    fn from(subscription: Subscription) -> Self {
        let service = subscription.endpoint.host_str().unwrap_or_default().to_owned();
        Self { id: subscription.id(), service, created_at: Time(subscription.created_at) }
    }
}

/// Have a browser notified. The same endpoint again replaces itself, and an eleventh the oldest.
#[utoipa::path(
    post, path = "/api/push/subscriptions", tag = "notifications", request_body = PushSubscription,
    responses((status = 201, description = "The subscription", body = Device))
)]
pub async fn subscribe(
    State(app): State<App>,
    Caller(user): Caller,
    Body(PushSubscription { endpoint, keys }): Body<PushSubscription>,
) -> Result<(StatusCode, Json<Device>), ApiError> {
    if endpoint.as_str().len() > MAX_ENDPOINT_BYTES || !app.services.reach.push.allows(&endpoint) {
        let detail =
            "The endpoint is not at a known push service, nor at one in notify.push_origins.";
        return Err(ApiError::new(
            StatusCode::UNPROCESSABLE_ENTITY,
            "unknown_push_service",
            detail,
        ));
    }
    let subscription = Subscription::new(endpoint, keys.p256dh, keys.auth).ok_or_else(|| {
        invalid("keys must hold a P-256 key as p256dh and 16 bytes as auth, in base64url.".into())
    })?;
    let profiles = &app.services.inbox.profiles;
    if profiles.get(&user).await?.devices.key.is_none() {
        return Err(invalid("Subscribe with the key that POST /api/push/key gives.".into()));
    }
    profiles.edit(&user, |profile| profile.devices.subscribe(subscription.clone())).await?;
    Ok((StatusCode::CREATED, Json(subscription.into())))
}

/// List the caller's subscribed browsers.
#[utoipa::path(
    get, path = "/api/push/subscriptions", tag = "notifications",
    responses((status = 200, description = "All of them", body = Listing<Device>))
)]
pub async fn list_subscriptions(
    State(app): State<App>,
    Caller(user): Caller,
) -> Result<Json<Listing<Device>>, ApiError> {
    let items = app.services.inbox.profiles.get(&user).await?.devices.subscriptions;
    Ok(Json(Page { items, next: None }.into()))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct DeviceParams {
    id: String,
}

/// Stop notifying a browser.
#[utoipa::path(
    delete, path = "/api/push/subscriptions", tag = "notifications", params(DeviceParams),
    responses((status = 204, description = "It is not subscribed"))
)]
pub async fn unsubscribe(
    State(app): State<App>,
    Caller(user): Caller,
    Params(DeviceParams { id }): Params<DeviceParams>,
) -> Result<StatusCode, ApiError> {
    app.services.inbox.profiles.edit(&user, |profile| profile.devices.unsubscribe(&id)).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Send a test message to each of the caller's channels.
#[utoipa::path(post, path = "/api/notifications/test", tag = "notifications", responses((status = 202, description = "It is on its way")))]
pub async fn send_test(
    State(app): State<App>,
    Caller(user): Caller,
) -> Result<StatusCode, ApiError> {
    let (engine, mut batch) = (&app.services.engine, Batch::default());
    let profile = app.services.inbox.profiles.get(&user).await?;
    engine.settings.notify.notify(&profile, &[Cause::Test], &mut batch);
    if batch.is_empty() {
        let detail = "There is nowhere to send it. Subscribe a browser, or set ntfyTopic in /api/me \
                      on a gateway that has notify.ntfy_url.";
        return Err(ApiError::new(StatusCode::CONFLICT, "no_channel", detail));
    }
    engine.store.commit(&user, batch).await?;
    Ok(StatusCode::ACCEPTED)
}
