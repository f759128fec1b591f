//! Artifacts as downloads.

use std::io::Write;

use axum::{
    extract::{Path, State, rejection::PathRejection},
    response::Response,
};
use zip::{ZipWriter, result::ZipResult};

use crate::{
    agents::brainstorm::Artifact,
    archive::changed_at,
    http::{ApiError, App, auth::Caller, download::attachment, params::Id},
    ids::ThreadId,
};

/// The route as the router needs it: its last part may hold slashes, which OpenAPI cannot say.
pub const NESTED_ARTIFACT: &str = "/api/brainstorm/sessions/{id}/artifacts/{path}/{*rest}";

/// Download an artifact. Slashes in its path may be left as they are.
#[utoipa::path(
    get, path = "/api/brainstorm/sessions/{id}/artifacts/{path}", tag = "brainstorm", params(("id" = String, Path), ("path" = String, Path)),
    responses((status = 200, description = "Its content", content_type = "text/plain", body = String))
)]
pub async fn get_artifact(
    State(app): State<App>,
    Caller(user): Caller,
    path: Result<Path<Vec<String>>, PathRejection>,
) -> Result<Response, ApiError> {
    let Path(parts) = path.map_err(|_| ApiError::not_found("artifact"))?;
    let (id, path) = parts.split_first().ok_or_else(|| ApiError::not_found("artifact"))?;
    let (sessions, path) = (&app.services.sessions, path.join("/"));
    let content =
        sessions.read(&user, &*sessions.get(&user, &id.as_str().into()).await?, &path).await?;
    Ok(attachment(
        path.rsplit('/').next().unwrap_or_default(),
        "text/plain; charset=utf-8",
        content.into(),
    ))
}

/// Download every artifact, as a zip archive.
#[utoipa::path(
    get, path = "/api/brainstorm/sessions/{id}/export", tag = "brainstorm", params(("id" = String, Path)),
    responses((status = 200, description = "The archive", content_type = "application/zip"))
)]
pub async fn export_session(
    State(app): State<App>,
    Caller(user): Caller,
    Id(id): Id<ThreadId>,
) -> Result<Response, ApiError> {
    let sessions = &app.services.sessions;
    let session = sessions.get(&user, &id).await?;
    let mut files = Vec::new();
    for artifact in &session.artifacts {
        files.push((artifact, sessions.read(&user, &session, &artifact.path).await?));
    }
    let archive = zip(files).map_err(ApiError::no_archive)?;
    Ok(attachment("brainstorm.zip", "application/zip", archive.into()))
}

fn zip(files: Vec<(&Artifact, String)>) -> ZipResult<Vec<u8>> {
    let mut archive = ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (Artifact { path, created_at, rewritten_at, .. }, content) in files {
        archive.start_file(path, changed_at(rewritten_at.unwrap_or(*created_at)))?;
        archive.write_all(content.as_bytes())?;
    }
    Ok(archive.finish()?.into_inner())
}
