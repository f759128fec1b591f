//! Answer links. The token is the only credential, and is good for one question or one reminder.
//!
//! `GET` only shows, since previewers fetch every address that they see. `POST` takes JSON from a
//! button or a program and replies in JSON, or takes the page's form and replies with the page.

mod page;
mod question;
mod reminder;

use std::sync::Arc;

use axum::{
    Extension, Json,
    extract::{Request, State},
    http::{StatusCode, Uri, header},
    response::{IntoResponse, Response},
};
use maud::Markup;
use serde::Deserialize;
use serde_json::Value;

use crate::{
    http::{ApiError, App, body, load::Ticket},
    notify::link::{BadLink, Link},
    protocol::ResumeStatus,
};

/// What was posted to a link.
enum Sent {
    Response(Value),
    Cancel,
    Form(Vec<(String, String)>),
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct SentJson {
    response: Option<Value>,
    status: ResumeStatus,
}

pub async fn show(
    State(app): State<App>,
    Extension(ticket): Extension<Arc<Ticket>>,
    uri: Uri,
) -> Response {
    let shown = async { content(&app, &open(&app, &ticket, &uri)?, None).await };
    page::render(StatusCode::OK, shown.await)
}

pub async fn answer(
    State(app): State<App>,
    Extension(ticket): Extension<Arc<Ticket>>,
    request: Request,
) -> Response {
    let accepted = request.headers().get(header::ACCEPT).and_then(|types| types.to_str().ok());
    let is_browser = accepted.is_some_and(|types| types.contains("text/html"));
    let opened = async {
        let link = open(&app, &ticket, request.uri())?;
        Ok((link, body::read_bytes::<SentJson>(request, &app).await?))
    };
    let (link, bytes) = match opened.await {
        Ok(opened) => opened,
        Err(error) if is_browser => return page::render(StatusCode::OK, Err(error)),
        Err(error) => return reply(Err(error)),
    };
    // The body's bytes decide between JSON and a form, since curl labels JSON as a form and ntfy
    // labels it as text.
    if bytes.contains(&b'{') || !bytes.contains(&b'=') {
        return reply(async { act(&app, &link, read_json(&app, bytes).await?).await }.await);
    }
    let fields: Vec<_> = url::form_urlencoded::parse(&bytes).into_owned().collect();
    let is_cancel = fields.iter().any(|(name, value)| name == "status" && value == "cancelled");
    let sent = if is_cancel { Sent::Cancel } else { Sent::Form(fields.clone()) };
    let refusal = act(&app, &link, sent).await.err();
    let status = refusal.as_ref().map_or(StatusCode::OK, |error| error.status);
    let refused = refusal.as_ref().map(|error| page::Refused { error, fields: &fields });
    page::render(status, content(&app, &link, refused).await)
}

fn open(app: &App, ticket: &Ticket, uri: &Uri) -> Result<Link, ApiError> {
    let token = uri.path().trim_start_matches("/answer/");
    let link = app.services.reach.links.open(token).map_err(|bad| match bad {
        BadLink::Altered => ApiError::new(
            StatusCode::NOT_FOUND,
            "not_found",
            "This link is not valid. It may have been cut short or changed.",
        ),
        BadLink::Expired => ApiError::new(
            StatusCode::GONE,
            "expired",
            "This link has expired. Open the app to see what still waits for you.",
        ),
    })?;
    tracing::Span::current().record("user", &*link.user);
    ticket.admit(&link.user).map(|()| link)
}

async fn read_json(app: &App, bytes: Vec<u8>) -> Result<Sent, ApiError> {
    match body::typed(&body::parse::<SentJson>(bytes, app).await?)? {
        SentJson { status: ResumeStatus::Cancelled, .. } => Ok(Sent::Cancel),
        SentJson { response: Some(response), .. } => Ok(Sent::Response(response)),
        _ => Err(super::answers::no_response()),
    }
}

async fn act(app: &App, link: &Link, sent: Sent) -> Result<Value, ApiError> {
    match link.reminder {
        Some(time) => reminder::act(app, link, time, sent).await,
        None => question::answer(app, link, sent).await,
    }
}

async fn content(
    app: &App,
    link: &Link,
    refused: Option<page::Refused<'_>>,
) -> Result<Markup, ApiError> {
    match link.reminder {
        Some(time) => reminder::show(app, link, time, refused).await,
        None => question::show(app, link, refused).await,
    }
}

/// Any origin may read the reply, as ntfy's web app must. That is safe, since the route takes no
/// cookie and the caller already has the token.
fn reply(result: Result<Value, ApiError>) -> Response {
    let headers = [(header::ACCESS_CONTROL_ALLOW_ORIGIN, "*"), (header::CACHE_CONTROL, "no-store")];
    (headers, result.map(Json)).into_response()
}

fn deleted(what: &str) -> ApiError {
    ApiError::new(
        StatusCode::GONE,
        "deleted",
        format!("This {what} has been deleted, so there is nothing to answer."),
    )
}
