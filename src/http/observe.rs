//! Gives each request an id, a span, a count and a line in the log.

use axum::{
    extract::{MatchedPath, Request},
    http::HeaderValue,
    middleware::Next,
    response::Response,
};
use tokio::time::Instant;
use tracing::{Instrument, field::Empty};

use crate::{
    store::new_id,
    telemetry::{self, METRICS},
};

pub const REQUEST_ID: &str = "x-request-id";
/// These routes would flood the log: they are polled, or fetched many at once.
const NOT_LOGGED: [&str; 4] = ["/health", "/ready", "/metrics", "/console/{*path}"];

tokio::task_local! {
    /// When the request that is being handled came.
    pub static ARRIVAL: Instant;
}

pub async fn observe(request: Request, next: Next) -> Response {
    let arrival = Instant::now();
    let is_plain = |id: &&str| {
        (1..=128).contains(&id.len())
            && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
    };
    let given = request.headers().get(REQUEST_ID).and_then(|id| id.to_str().ok()).filter(is_plain);
    let id = given.map_or_else(new_id, str::to_owned);
    // The label is the route's pattern, since a path holds ids that a user chose.
    let route =
        request.extensions().get::<MatchedPath>().map_or("unknown", MatchedPath::as_str).to_owned();
    let is_logged = !NOT_LOGGED.contains(&&*route);
    let method = request.method().clone();
    // The span is at error level, so that it labels a warning whatever RUST_LOG leaves out.
    let span = if is_logged {
        tracing::error_span!("request", request_id = id, route, user = Empty)
    } else {
        tracing::Span::none()
    };
    telemetry::continue_trace(&span, request.headers());

    let mut response = ARRIVAL.scope(arrival, next.run(request)).instrument(span.clone()).await;
    let status = response.status().as_u16();
    if is_logged {
        let _labelled = span.enter();
        tracing::info!(
            method = method.as_str(),
            status,
            ms = arrival.elapsed().as_millis() as u64,
            "answered"
        );
    }
    METRICS.requests.get_or_create(&[("route", route), ("status", status.to_string())]).inc();
    response.headers_mut().extend(
        HeaderValue::try_from(id)
            .ok()
            .map(|id| (axum::http::HeaderName::from_static(REQUEST_ID), id)),
    );
    response
}
