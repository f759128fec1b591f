//! The inbox as files.

use axum::{body::Body, extract::State, http::header, response::Response};
use futures_util::StreamExt;
use tokio_util::io::ReaderStream;

use crate::{
    http::{
        ApiError, App,
        auth::Caller,
        download::attachment,
        load::{OpenStream, PIECE_BYTES},
    },
    inbox::markdown::ExportError,
};

/// Download every item as a Markdown file with front matter, in a folder for each bucket.
#[utoipa::path(
    get, path = "/api/inbox/export", tag = "inbox",
    responses((status = 200, description = "A zip archive", content_type = "application/zip"))
)]
pub async fn export_inbox(
    State(app): State<App>,
    Caller(user): Caller,
) -> Result<Response, ApiError> {
    let counted = OpenStream::new(&app, &user);
    let file = app.services.inbox.export(&user).await.map_err(|error| match error {
        ExportError::Store(error) => error.into(),
        ExportError::Io(error) => ApiError::no_archive(error),
    })?;
    let length = file.metadata().map_err(ApiError::no_archive)?.len();
    let pieces = ReaderStream::with_capacity(tokio::fs::File::from_std(file), PIECE_BYTES);
    let body = Body::from_stream(pieces.inspect(move |_| _ = &counted));
    let mut response = attachment("inbox.zip", "application/zip", body);
    response.headers_mut().insert(header::CONTENT_LENGTH, length.into());
    Ok(response)
}
