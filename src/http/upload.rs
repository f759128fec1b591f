//! A multipart form with a recording in it, which goes to a temporary file as it comes.

use std::{
    sync::atomic::{AtomicUsize, Ordering},
    time::Duration,
};

use axum::{
    extract::{FromRequest, Request},
    http::{StatusCode, header},
};
use futures_util::stream;
use multer::{Field, Multipart};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};
use tokio::io::AsyncWriteExt;

use super::{
    ApiError, App,
    body::{identify, invalid, normalise, submission, typed},
    incoming::{Bounds, Incoming, too_large},
};
use crate::{
    admit::Submission,
    offload,
    speech::{self, AudioError, Clip},
};

/// The mobile app's name for the part, and CopilotKit's.
const AUDIO_PARTS: [&str; 2] = ["file", "audio"];
const LIMIT_KEY: &str = "audio_bytes";
const CUT_CODE: &str = "invalid_form";
/// For all that is not audio: fields, boundaries and the headers of parts.
const FRAMING_BYTES: usize = 64 * 1024;
/// The most that the form parser may buffer. It is well above one read from a connection.
const MAX_UNPARSED_BYTES: usize = 2 * 1024 * 1024;
/// A phone reads no response until it has sent all of its upload.
const LINGER: Duration = Duration::from_secs(60);

/// Audio that decodes and is within the limits, and the other fields of its form.
pub struct Recorded<T> {
    pub submission: Submission,
    pub audio: Audio,
    pub fields: T,
}

pub struct Audio {
    pub clip: Clip,
    pub length: Duration,
    pub bytes: usize,
    pub sha256: String,
    /// What the client called its type, which is not trusted.
    pub label: Option<String>,
}

impl<T: DeserializeOwned + Send> FromRequest<App> for Recorded<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, app: &App) -> Result<Self, ApiError> {
        let (mut parts, body) = request.into_parts();
        // This is made before any check, since dropping it drains the body. A client that is still
        // sending can then read the refusal.
        let incoming = Incoming::new(&parts, body, bounds(app));
        let mut submission = submission(&mut parts, app).await?;
        let content_type = parts.headers.get(header::CONTENT_TYPE);
        let boundary =
            content_type.and_then(|kind| multer::parse_boundary(kind.to_str().ok()?).ok());
        let boundary = boundary.ok_or_else(|| {
            let detail = "Send the recording as multipart/form-data, in a part named file.";
            ApiError::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, "unsupported_audio", detail)
        })?;

        let (spool, fields) = read_form(incoming, boundary, app.settings.max_audio_bytes).await?;
        let mut json = normalise(fields, app)?;
        let fields = typed(&json)?;
        let Spool { file, bytes, sha256, label } = spool;
        // However small the file, decoding it may take a second.
        let inspect = || speech::inspect(&file, app.settings.max_audio_time);
        let (format, length) = offload::run(&submission.user, usize::MAX, inspect).await?;

        json["file"] = json!(sha256);
        identify(&mut submission, parts.uri.path(), &json);
        let audio = Audio { clip: Clip { file, format }, length, bytes, sha256, label };
        Ok(Self { submission, audio, fields })
    }
}

fn bounds(app: &App) -> Bounds {
    Bounds {
        key: LIMIT_KEY,
        bytes: app.settings.max_audio_bytes,
        framing_bytes: FRAMING_BYTES,
        time: app.settings.body_time,
        earns_time: true,
        linger: LINGER,
        cut_code: CUT_CODE,
    }
}

/// A field that is left empty counts as absent.
async fn read_form(
    incoming: Incoming,
    boundary: String,
    limit: usize,
) -> Result<(Spool, Map<String, Value>), ApiError> {
    // The parser keeps whatever comes while it looks for a boundary, so it must find one soon.
    let unparsed = &AtomicUsize::new(0);
    let chunks = stream::try_unfold(incoming, move |mut incoming| async move {
        let Some(chunk) = incoming.next().await? else { return Ok(None) };
        match unparsed.fetch_add(chunk.len(), Ordering::Relaxed) {
            ..MAX_UNPARSED_BYTES => Ok(Some((chunk, incoming))),
            _ => Err(bad_form("it has too much besides its recording")),
        }
    });
    let mut form = Multipart::new(chunks, boundary);
    let (mut spool, mut fields) = (None, Map::new());
    while let Some(part) = form.next_field().await? {
        let name = part.name().unwrap_or_default().to_owned();
        if !AUDIO_PARTS.contains(&&*name) {
            let text = Some(part.text().await?).filter(|text| !text.is_empty());
            fields.extend(text.map(|text| (name, text.into())));
        } else if spool.replace(Spool::of(part, limit, unparsed).await?).is_some() {
            return Err(invalid("The form has two recordings. Send one at a time.".to_owned()));
        }
    }
    let missing = || invalid("The form has no recording. Put it in a part named file.".to_owned());
    Ok((spool.ok_or_else(missing)?, fields))
}

struct Spool {
    file: std::fs::File,
    bytes: usize,
    sha256: String,
    label: Option<String>,
}

impl Spool {
    async fn of(
        mut part: Field<'_>,
        limit: usize,
        unparsed: &AtomicUsize,
    ) -> Result<Self, ApiError> {
        let label = part.content_type().map(ToString::to_string);
        let mut file = tokio::fs::File::from_std(tempfile::tempfile().map_err(AudioError::Io)?);
        let (mut bytes, mut hasher) = (0, Sha256::new());
        while let Some(chunk) = part.chunk().await? {
            unparsed.fetch_sub(chunk.len(), Ordering::Relaxed);
            bytes += chunk.len();
            if bytes > limit {
                return Err(too_large("recording", LIMIT_KEY, limit));
            }
            hasher.update(&chunk);
            file.write_all(&chunk).await.map_err(AudioError::Io)?;
        }
        file.flush().await.map_err(AudioError::Io)?;
        let sha256 = hex::encode(hasher.finalize());
        Ok(Self { file: file.into_std().await, bytes, sha256, label })
    }
}

impl From<multer::Error> for ApiError {
    fn from(error: multer::Error) -> Self {
        use multer::Error::*;
        match error {
            StreamReadFailed(cause) => {
                cause.downcast::<Self>().map_or_else(|_| bad_form("it was broken off"), |own| *own)
            }
            IncompleteStream | IncompleteHeaders | IncompleteFieldData { .. } => {
                bad_form("it ends before its last boundary, so it was cut short")
            }
            _ => bad_form("the headers of a part are not valid"),
        }
    }
}

fn bad_form(cause: &str) -> ApiError {
    ApiError::bad_request(CUT_CODE, format!("The form cannot be read: {cause}. Nothing was kept."))
}
