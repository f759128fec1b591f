//! How the gateway itself is doing.

use axum::{
    Json,
    extract::State,
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use serde::Serialize;
use utoipa::ToSchema;

use crate::{
    classify::Features,
    http::{ApiError, App, auth::Caller},
    telemetry::METRICS,
};

#[derive(Serialize, ToSchema)]

pub struct Health {
    status: &'static str,

    /// Only for the embedded classifier.
    #[serde(skip_serializing_if = "Option::is_none")]
    classifier: Option<Features>,
}

/// Check that the gateway is up.
#[utoipa::path(get, path = "/health", tag = "service", security(()), responses((status = 200, description = "It is up", body = Health)))]
pub async fn health(State(app): State<App>) -> impl IntoResponse {
    // The challenge tells a client that it needs a key, before any request is refused.
    let challenge =
        (!app.settings.auth.is_open()).then_some([(header::WWW_AUTHENTICATE, "Bearer")]);
    (challenge, Json(Health { status: "ok", classifier: app.services.classifier.features() }))
}

/// Check that the gateway can take work: its store answers, and it is not shutting down.
#[utoipa::path(get, path = "/ready", tag = "service", security(()), responses((status = 200, description = "It is ready", body = Health)))]
pub async fn ready(State(app): State<App>) -> Result<Json<Health>, ApiError> {
    app.services.engine.check_ready().await?;
    Ok(Json(Health { status: "ok", classifier: None }))
}

/// Read the metrics, for Prometheus.
#[utoipa::path(
    get, path = "/metrics", tag = "service",
    responses((status = 200, description = "The metrics", content_type = "application/openmetrics-text", body = String))
)]
pub async fn metrics(State(app): State<App>, Caller(user): Caller) -> Result<Response, ApiError> {
    if !app.settings.metrics_users.iter().any(|reader| **reader == *user) {
        return Err(ApiError::new(
            StatusCode::FORBIDDEN,
            "forbidden",
            "You are not among metrics.users.",
        ));
    }
    Ok(open_metrics().await)
}

pub async fn open_metrics() -> Response {
    let media_type = "application/openmetrics-text; version=1.0.0; charset=utf-8";
    ([(header::CONTENT_TYPE, media_type)], METRICS.render()).into_response()
}
