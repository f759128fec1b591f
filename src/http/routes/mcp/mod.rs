//! The MCP server. It keeps no sessions, so any replica can take any request.

mod tools;

use std::sync::Arc;

use axum::{
    body::Body,
    extract::{Request, State},
    http::StatusCode,
    response::{IntoResponse, Response},
};
use rmcp::transport::streamable_http_server::{
    StreamableHttpServerConfig, StreamableHttpService, session::never::NeverSessionManager,
};
use serde_json::Value;

use crate::http::{
    ApiError, App,
    auth::{Caller, has_foreign_origin},
    body,
};
use tools::Tools;

pub async fn serve(
    State(app): State<App>,
    Caller(user): Caller,
    request: Request,
) -> Result<Response, ApiError> {
    if has_foreign_origin(request.headers(), &app.settings) {
        let detail = "The request comes from an Origin that is not in cors.origins.";
        return Err(ApiError::new(StatusCode::FORBIDDEN, "forbidden", detail));
    }
    let (parts, body) = request.into_parts();
    let bytes = body::read_bytes::<Value>(Request::from_parts(parts.clone(), body), &app).await?;
    body::charge(&bytes).await?;
    // The library's own host check is off, since `Caller` makes it when there are no keys.
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(app.settings.max_body_bytes)
        .disable_allowed_hosts();
    let tools = move || Ok(Tools { app: app.clone(), user: user.clone() });
    let service =
        StreamableHttpService::new(tools, Arc::new(NeverSessionManager::default()), config);
    Ok(service.handle(Request::from_parts(parts, Body::from(bytes))).await.into_response())
}
