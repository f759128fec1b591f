//! A run as a response: a follower, written out as server-sent events.

use std::{convert::Infallible, pin::pin};

use axum::{
    body::Body,
    http::header,
    response::{IntoResponse, Response},
};
use futures_util::{Stream, StreamExt};
use utoipa::{
    IntoResponses, ToSchema,
    openapi::{ObjectBuilder, Ref, Type},
};

use super::{
    App,
    load::{OpenStream, PIECE_BYTES},
    observe::ARRIVAL,
};
use crate::{
    ids::UserId,
    protocol::sse,
    run::{Entry, Follow},
    silence::Silence,
    telemetry::METRICS,
};

const USUAL_EVENT_BYTES: usize = 160;

/// Describes a stream in the OpenAPI file.
#[derive(IntoResponses)]
#[expect(dead_code, reason = "it is never built, only described")]
pub enum Streamed {
    /// AG-UI events, each an `id:` line and a `data:` line, ending in `RUN_FINISHED` or `RUN_ERROR`.
    #[response(
        status = 200,
        content_type = "text/event-stream",
        headers(("Location" = String, description = "Where to rejoin the run"))
    )]
    Events(Frame),
}

/// One server-sent event.
#[derive(ToSchema)]
#[expect(dead_code, reason = "it is never built, only described")]
pub struct Frame {
    id: String,
    #[schema(schema_with = event_as_json)]
    data: String,
}

fn event_as_json() -> ObjectBuilder {
    let event = Ref::from_schema_name("Event");
    ObjectBuilder::new()
        .schema_type(Type::String)
        .content_media_type("application/json")
        .content_schema(Some(event))
}

pub fn stream(app: &App, user: &UserId, follow: Follow) -> Response {
    let location = format!("/api/runs/{}/events", follow.run_id);
    let groups = app.services.engine.follow(user, follow);
    ([(header::LOCATION, location)], events(app, user, groups)).into_response()
}

pub fn events(
    app: &App,
    user: &UserId,
    groups: impl Stream<Item = Vec<Entry>> + Send + 'static,
) -> Response {
    let heartbeat = app.settings.heartbeat;
    let (mut arrival, counted) = (ARRIVAL.try_get().ok(), OpenStream::new(app, user));
    let body = async_stream::stream! {
        let _counted = counted;
        let (mut groups, mut silence) = (pin!(groups), Silence::new(heartbeat));
        loop {
            let mut text = String::new();
            match silence.within(groups.next()).await {
                Some(Some(entries)) => {
                    text.reserve(PIECE_BYTES.min(entries.len() * USUAL_EVENT_BYTES));
                    for entry in &entries {
                        sse::begin(&mut text, &entry.id);
                        for mut rest in entry.pieces() {
                            // A client that reads slowly must not cost a copy of a large event.
                            while text.len() + rest.len() > PIECE_BYTES {
                                let room = rest.ceil_char_boundary(PIECE_BYTES.saturating_sub(text.len()));
                                text.push_str(&rest[..room]);
                                rest = &rest[room..];
                                yield Ok(std::mem::take(&mut text));
                            }
                            text.push_str(rest);
                        }
                        text.push_str(sse::END);
                    }
                }
                Some(None) => break,
                None => text.push_str(sse::HEARTBEAT),
            }
            if let Some(arrival) = arrival.take() {
                METRICS.first_event.observe(arrival.elapsed().as_secs_f64());
            }
            yield Ok::<_, Infallible>(text);
        }
    };
    event_stream(body)
}

pub fn event_stream(
    body: impl Stream<Item = Result<String, Infallible>> + Send + 'static,
) -> Response {
    let headers = [
        (header::CONTENT_TYPE, "text/event-stream"),
        (header::CACHE_CONTROL, "no-cache"),
        (header::HeaderName::from_static("x-accel-buffering"), "no"),
    ];
    (headers, Body::from_stream(body)).into_response()
}
