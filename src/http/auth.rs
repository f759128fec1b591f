//! Who is calling.

use std::sync::Arc;

use axum::{
    extract::FromRequestParts,
    http::{HeaderMap, HeaderName, StatusCode, header, request::Parts},
};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use url::Url;

use super::{ApiError, App, Settings, load::Ticket};
use crate::{auth::DEFAULT_USER, ids::UserId, outbound::is_local};

/// The user that a request acts for, within their limits.
pub struct Caller(pub UserId);

impl FromRequestParts<App> for Caller {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, ApiError> {
        let ticket = parts.extensions.get::<Arc<Ticket>>();
        // A second extractor on the same request must not count against the limits again.
        if let Some(known) = ticket.and_then(|ticket| ticket.user()) {
            return Ok(Self(known.to_owned().into()));
        }
        let user = if app.settings.auth.is_open() {
            check_local(&parts.headers, &app.settings)?;
            DEFAULT_USER.to_owned()
        } else {
            app.settings.auth.user_of(&credential(&parts.headers)?).await?
        };
        tracing::Span::current().record("user", &user);
        ticket.map_or(Ok(()), |ticket| ticket.admit(&user))?;
        Ok(Self(user.into()))
    }
}

fn text(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

/// A browser cannot set a header on a WebSocket, so there it comes as a subprotocol, which unlike
/// a URL is not logged on the way.
pub fn credential(headers: &HeaderMap) -> Result<String, ApiError> {
    let given = text(headers, header::AUTHORIZATION).and_then(|value| value.split_once(' '));
    let bearer = given
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        .map(|(_, credential)| credential.trim().to_owned());
    let offered = || {
        let mut protocols = text(headers, header::SEC_WEBSOCKET_PROTOCOL)?.split(',');
        let encoded = protocols.find_map(|protocol| protocol.trim().strip_prefix("bearer."))?;
        String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(encoded).ok()?).ok()
    };
    let detail = "Send an API key or a token in the header Authorization: Bearer KEY.";
    bearer
        .or_else(offered)
        .ok_or_else(|| ApiError::new(StatusCode::UNAUTHORIZED, "unauthorized", detail))
}

/// For a socket or a feed, which has no end of its own and must not outlive its token.
pub async fn is_still_signed_in(app: &App, credential: Option<&str>) -> bool {
    let auth = &app.settings.auth;
    auth.is_open() || auth.user_of(credential.unwrap_or_default()).await.is_ok()
}

/// Whether the request comes from a web page that is neither ours nor listed in `cors.origins`.
pub fn has_foreign_origin(headers: &HeaderMap, settings: &Settings) -> bool {
    text(headers, header::ORIGIN).is_some_and(|origin| {
        let hosts = origin.split_once("://").map(|(_, host)| host).zip(text(headers, header::HOST));
        !hosts.is_some_and(|(theirs, ours)| theirs.eq_ignore_ascii_case(ours))
            && !settings.origins.iter().any(|allowed| allowed == origin || allowed == "*")
    })
}

/// With no keys, only a program on this machine is served: not a web page, which can reach
/// loopback too, and not whoever is behind a proxy.
fn check_local(headers: &HeaderMap, settings: &Settings) -> Result<(), ApiError> {
    let own = Url::parse(&format!("http://{}", text(headers, header::HOST).unwrap_or("localhost")));
    let cause = if !own.is_ok_and(|url| is_local(&url)) {
        "names a foreign Host"
    } else if has_foreign_origin(headers, settings) {
        "comes from a foreign Origin"
    } else if headers
        .keys()
        .any(|name| name == header::FORWARDED || name.as_str().starts_with("x-forwarded-"))
    {
        "came through a proxy"
    } else {
        return Ok(());
    };
    let detail =
        format!("The request {cause}, and this gateway has no keys. Set AGUI_API_KEY to serve it.");
    Err(ApiError::new(StatusCode::FORBIDDEN, "forbidden", detail))
}
