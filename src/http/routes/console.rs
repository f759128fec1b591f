//! The console's files, and the one service that exists for its sake.

use axum::{
    Json, Router,
    http::{HeaderMap, HeaderName, StatusCode, Uri, header},
    response::{AppendHeaders, IntoResponse, Response},
    routing::get,
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    budget, console,
    http::{ApiError, App, auth::Caller, body::Body},
    markdown,
};

pub fn pages() -> Router<App> {
    Router::new()
        .route("/", get(file))
        .route("/docs", get(file))
        .route("/console/{*path}", get(file))
}

async fn file(uri: Uri, request: HeaderMap) -> Result<Response, ApiError> {
    let path = match uri.path() {
        "/" => "index.html",
        "/docs" => "docs.html",
        other => other.trim_start_matches("/console/"),
    };
    let file = console::file(path).ok_or_else(|| ApiError::not_found("file"))?;
    let tag = format!("\"{}\"", file.hash);
    let headers = [
        (header::CONTENT_TYPE, &*file.media_type),
        (header::CONTENT_SECURITY_POLICY, file.policy),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "no-referrer"),
        (header::CACHE_CONTROL, "no-cache"),
        (header::ETAG, &tag),
        (HeaderName::from_static("service-worker-allowed"), "/"),
    ];
    let encoding = AppendHeaders(file.is_gzipped.then_some((header::CONTENT_ENCODING, "gzip")));
    Ok(match request.get(header::IF_NONE_MATCH) {
        Some(known) if *known == tag => (StatusCode::NOT_MODIFIED, headers).into_response(),
        _ => (headers, encoding, file.content).into_response(),
    })
}

#[derive(Deserialize, ToSchema)]
pub struct Markdown {
    texts: Vec<String>,
}

#[derive(Serialize, ToSchema)]
pub struct Rendered {
    /// One for each text.
    html: Vec<String>,
}

/// Turn Markdown into HTML that is safe to show: with no markup of its own, no script and no image.
#[utoipa::path(post, path = "/api/markdown", tag = "service", request_body = Markdown, responses((status = 200, description = "The HTML", body = Rendered)))]
pub async fn render(_: Caller, Body(body): Body<Markdown>) -> Result<Json<Rendered>, ApiError> {
    budget::charge(body.texts.iter().map(|text| markdown::weight(text)).max().unwrap_or(0)).await?;
    let mut html = Vec::new();
    for text in &body.texts {
        // A few links that are used many times make HTML far longer than its text.
        let rendered = markdown::to_html(text);
        budget::charge(3 * rendered.len()).await?;
        html.push(rendered);
    }
    Ok(Json(Rendered { html }))
}
