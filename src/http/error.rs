//! The one place where failures become HTTP.

use axum::{
    Json,
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use serde::Serialize;
use utoipa::ToSchema;

use crate::{
    auth::AuthError,
    budget::Full,
    inbox::{EditError, UnknownBucket},
    run::{Failure, Objection, Refusal},
    speech::{AudioError, TranscriptionError},
    store::{BadCursor, StoreError},
};

#[derive(Debug, Serialize, ToSchema, thiserror::Error)]
#[error("{detail}")]
#[schema(as = Error)]
pub struct ApiError {
    #[serde(skip)]
    pub(super) status: StatusCode,
    /// A sentence that names the cause.
    detail: String,
    /// A stable name for it, which `RUN_ERROR` uses too.
    code: String,
}

impl ApiError {
    pub fn new(status: StatusCode, code: &str, detail: impl ToString) -> Self {
        Self { status, detail: detail.to_string(), code: code.to_owned() }
    }

    pub fn bad_request(code: &str, detail: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, code, detail)
    }

    pub fn no_archive(cause: impl std::fmt::Display) -> Self {
        Self::new(
            StatusCode::INTERNAL_SERVER_ERROR,
            "internal_error",
            format!("The archive could not be made: {cause}."),
        )
    }

    /// Also for what belongs to another user, so that ids cannot be probed.
    pub fn not_found(what: &str) -> Self {
        Self::new(StatusCode::NOT_FOUND, "not_found", format!("The {what} was not found."))
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let advice = match self.status {
            StatusCode::UNAUTHORIZED => Some((header::WWW_AUTHENTICATE, "Bearer")),
            StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => {
                Some((header::RETRY_AFTER, "1"))
            }
            _ => None,
        };
        let mut response = (self.status, Json(self)).into_response();
        response
            .headers_mut()
            .extend(advice.map(|(name, value)| (name, HeaderValue::from_static(value))));
        response
    }
}

impl From<StoreError> for ApiError {
    fn from(error: StoreError) -> Self {
        let status = match error {
            StoreError::Full(Full::TooLarge(_)) => StatusCode::PAYLOAD_TOO_LARGE,
            StoreError::Full(Full::Share(_)) => StatusCode::TOO_MANY_REQUESTS,
            StoreError::Full(Full::Room(_)) => StatusCode::SERVICE_UNAVAILABLE,
            StoreError::Invalid(_) => StatusCode::INTERNAL_SERVER_ERROR,
            StoreError::Conflict | StoreError::Unavailable(_) => StatusCode::SERVICE_UNAVAILABLE,
        };
        let Failure { code, message } = error.into();
        Self::new(status, &code, message)
    }
}

impl From<BadCursor> for ApiError {
    fn from(error: BadCursor) -> Self {
        Self::bad_request("bad_cursor", error)
    }
}

impl From<Full> for ApiError {
    fn from(full: Full) -> Self {
        StoreError::Full(full).into()
    }
}

impl From<Refusal> for ApiError {
    fn from(refusal: Refusal) -> Self {
        let (status, code) = match refusal {
            Refusal::ShuttingDown => (StatusCode::SERVICE_UNAVAILABLE, "shutting_down"),
            Refusal::TooManyRuns(_) => (StatusCode::TOO_MANY_REQUESTS, "too_many_runs"),
            Refusal::Overloaded => (StatusCode::SERVICE_UNAVAILABLE, "overloaded"),
            Refusal::NotAllowed => (StatusCode::FORBIDDEN, "forbidden"),
            Refusal::TextTooLong(_) => (StatusCode::PAYLOAD_TOO_LARGE, "text_too_long"),
            Refusal::ThreadBusy => (StatusCode::CONFLICT, "thread_busy"),
            Refusal::ThreadFull => (StatusCode::PAYLOAD_TOO_LARGE, "thread_full"),
            Refusal::QuestionNotFound => (StatusCode::NOT_FOUND, "not_found"),
            Refusal::AlreadyAnswered(_) => (StatusCode::CONFLICT, "already_answered"),
            Refusal::AmbiguousQuestion => (StatusCode::CONFLICT, "ambiguous_question"),
            Refusal::QuestionExpired => (StatusCode::GONE, "expired"),
            Refusal::Gone | Refusal::Withdrawn => (StatusCode::GONE, "deleted"),
            Refusal::KeyReused => (StatusCode::UNPROCESSABLE_ENTITY, "idempotency_key_reused"),
            Refusal::ByAgent(objection, Failure { code, message }) => {
                return Self::new(status_of(objection), &code, message);
            }
            Refusal::Store(error) => return error.into(),
        };
        Self::new(status, code, refusal)
    }
}

fn status_of(objection: Objection) -> StatusCode {
    match objection {
        Objection::Invalid => StatusCode::UNPROCESSABLE_ENTITY,
        Objection::Unknown => StatusCode::BAD_REQUEST,
        Objection::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
        Objection::Missing => StatusCode::NOT_FOUND,
        Objection::Conflict => StatusCode::CONFLICT,
        Objection::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
    }
}

impl From<AuthError> for ApiError {
    fn from(error: AuthError) -> Self {
        match error {
            AuthError::Unavailable => {
                Self::new(StatusCode::SERVICE_UNAVAILABLE, "auth_unavailable", error)
            }
            _ => Self::new(StatusCode::UNAUTHORIZED, "unauthorized", error),
        }
    }
}

impl From<UnknownBucket> for ApiError {
    fn from(error: UnknownBucket) -> Self {
        Refusal::from(error).into()
    }
}

impl From<EditError> for ApiError {
    fn from(error: EditError) -> Self {
        match error {
            EditError::Stale => Self::new(StatusCode::PRECONDITION_FAILED, "stale", error),
            EditError::Busy => Self::new(StatusCode::CONFLICT, "item_busy", error),
            EditError::NoText | EditError::LongTitle | EditError::Due(_) => {
                Self::new(StatusCode::UNPROCESSABLE_ENTITY, "invalid_request", error)
            }
            EditError::Refused(refusal) => refusal.into(),
            EditError::Store(error) => error.into(),
        }
    }
}

impl From<AudioError> for ApiError {
    fn from(error: AudioError) -> Self {
        let (status, code) = match error {
            AudioError::Unsupported(_) => (StatusCode::UNSUPPORTED_MEDIA_TYPE, "unsupported_audio"),
            AudioError::TooLong(_) => (StatusCode::PAYLOAD_TOO_LARGE, "audio_too_long"),
            AudioError::Io(_) => (StatusCode::INTERNAL_SERVER_ERROR, "internal_error"),
        };
        Self::new(status, code, error)
    }
}

impl From<TranscriptionError> for ApiError {
    fn from(error: TranscriptionError) -> Self {
        let detail = format!("The recording is not transcribed: {error}.");
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "transcription_failed", detail)
    }
}
