//! Playing an item's recordings back.

use std::ops::Range;

use axum::{
    body::Body,
    extract::State,
    http::{HeaderMap, StatusCode, header},
    response::{AppendHeaders, IntoResponse, Response},
};
use futures_util::{StreamExt, TryStreamExt, stream};
use serde::Deserialize;
use utoipa::IntoParams;

use crate::http::{
    ApiError, App,
    auth::Caller,
    load::OpenStream,
    params::{Id, Params},
};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct AudioParams {
    /// A place in `spokenAnswers`, from 0. Without it, the capture's own recording.
    answer: Option<usize>,
}

/// Read a recording exactly as it was sent, or the `Range` of it that is asked for.
#[utoipa::path(
    get, path = "/api/inbox/{id}/audio", tag = "voice", params(("id" = String, Path), AudioParams),
    responses(
        (status = 200, description = "The recording", content_type = "audio/*"),
        (status = 206, description = "A part of it", content_type = "audio/*")
    )
)]
pub async fn get_audio(
    State(app): State<App>,
    Caller(user): Caller,
    Id(id): Id,
    Params(AudioParams { answer }): Params<AudioParams>,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    let item = app.services.inbox.get(&user, &id).await?;
    let recording = item.as_ref().and_then(|item| match answer {
        Some(place) => item.spoken_answers.get(place),
        None => item.voice.as_ref().map(|voice| &voice.recording),
    });
    let recording = recording.ok_or_else(|| ApiError::not_found("recording"))?;
    let size = recording.bytes;
    let (status, range) = match asked_range(&headers, size) {
        None => (StatusCode::OK, 0..size),
        Some(range) if !range.is_empty() => (StatusCode::PARTIAL_CONTENT, range),
        Some(_) => {
            let detail = format!("The range is outside the recording, which has {size} bytes.");
            let error = ApiError::new(StatusCode::RANGE_NOT_SATISFIABLE, "bad_range", detail);
            return Ok(
                ([(header::CONTENT_RANGE, format!("bytes */{size}"))], error).into_response()
            );
        }
    };
    let placed = (status == StatusCode::PARTIAL_CONTENT).then(|| {
        (header::CONTENT_RANGE, format!("bytes {}-{}/{size}", range.start, range.end - 1))
    });
    let described = [
        (header::CONTENT_TYPE, recording.format.content_type()),
        (header::CONTENT_LENGTH, &(range.end - range.start).to_string()),
        (header::ACCEPT_RANGES, "bytes"),
        (header::CACHE_CONTROL, "no-store"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];

    // The first part is read now, while a failure can still be given as an error.
    let mut parts = Box::pin(recording.read(&app.services.engine.store, &user, range));
    let first = parts.try_next().await?;
    let counted = OpenStream::new(&app, &user);
    let body = stream::iter(first.map(Ok)).chain(parts).inspect(move |_| _ = &counted);
    Ok((status, described, AppendHeaders(placed), Body::from_stream(body)).into_response())
}

/// Empty if it is outside the recording. A header that is not one range of bytes is ignored, as HTTP allows.
fn asked_range(headers: &HeaderMap, size: u64) -> Option<Range<u64>> {
    let asked = headers.get(header::RANGE)?.to_str().ok()?;
    let (first, last) = asked.strip_prefix("bytes=")?.trim().split_once('-')?;
    Some(match (first, last) {
        ("", length) => size.saturating_sub(length.parse().ok()?)..size,
        (first, "") => first.parse().ok()?..size,
        (first, last) => first.parse().ok()?..size.min(last.parse::<u64>().ok()?.saturating_add(1)),
    })
}
