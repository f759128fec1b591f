//! Files as responses. Users and models wrote them, so a browser must never run one as this origin.

use axum::{
    body::Body,
    http::header,
    response::{IntoResponse, Response},
};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

pub fn attachment(name: &str, media_type: &str, content: Body) -> Response {
    const UNFIT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');
    let disposition = format!("attachment; filename*=UTF-8''{}", utf8_percent_encode(name, UNFIT));
    let headers = [
        (header::CONTENT_TYPE, media_type),
        (header::CONTENT_DISPOSITION, &disposition),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CONTENT_SECURITY_POLICY, "sandbox; default-src 'none'"),
    ];
    (headers, content).into_response()
}
