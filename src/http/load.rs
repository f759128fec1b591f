//! Limits on how much is asked at once, so that one user's flood does not stall another.

use std::{
    collections::HashMap,
    num::NonZeroU32,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
};

use axum::{
    body::{Body, HttpBody},
    extract::{Request, State},
    http::{StatusCode, header},
    middleware::Next,
    response::Response,
};
use futures_util::{StreamExt, TryStreamExt, stream};
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};
use parking_lot::Mutex;

use super::{ApiError, App};
use crate::{
    budget::{self, Budget, Hold},
    ids::UserId,
    telemetry::{GaugeGuard, METRICS},
};

/// How much of a response is handed to its connection at a time.
pub const PIECE_BYTES: usize = 64 * 1024;

/// How many seconds' worth of requests may come at once.
const BURST_SECONDS: NonZeroU32 = NonZeroU32::new(10).unwrap();
/// What a request counts for before its body.
const REQUEST_BYTES: usize = 4 * 1024;
/// Users whose allowance is full again are forgotten after this many requests.
const FORGET_EVERY: usize = 10_000;

pub struct Load {
    rate: Option<DefaultKeyedRateLimiter<UserId>>,
    requests: AtomicUsize,
    /// For the requests that have come and are not answered yet.
    waiting: Arc<Budget>,
    /// The most streams that one user may have open. Zero means no limit.
    max_streams: usize,
    streams: Mutex<HashMap<String, usize>>,
}

impl Load {
    pub fn new(requests_per_second: Option<NonZeroU32>, room: usize, max_streams: usize) -> Self {
        let quota = |rate| Quota::per_second(rate).allow_burst(BURST_SECONDS.saturating_mul(rate));
        let rate = requests_per_second.map(|rate| RateLimiter::keyed(quota(rate)));
        Self {
            rate,
            requests: AtomicUsize::new(0),
            waiting: Budget::waiting(room),
            max_streams,
            streams: Mutex::default(),
        }
    }

    pub fn check_rate(&self, user: &UserId) -> Result<(), ApiError> {
        let Some(rate) = &self.rate else { return Ok(()) };
        if self.requests.fetch_add(1, Ordering::Relaxed).is_multiple_of(FORGET_EVERY) {
            rate.retain_recent();
        }
        let detail = "You are sending requests faster than limits.requests_per_second.";
        rate.check_key(user)
            .map_err(|_| ApiError::new(StatusCode::TOO_MANY_REQUESTS, "rate_limited", detail))
    }
}

/// One request's part of the load, until its response begins.
pub struct Ticket {
    app: App,
    waiting: Hold,
    memory: Arc<Hold>,
}

pub async fn issue_ticket(State(app): State<App>, mut request: Request, next: Next) -> Response {
    let memory = Arc::new(app.services.engine.settings.memory.modest_hold());
    let ticket = Arc::new(Ticket { waiting: app.load.waiting.hold(), memory: memory.clone(), app });
    request.extensions_mut().insert(ticket.clone());
    let response = budget::charged_to(&memory, next.run(request)).await;
    counted_until_sent(response, memory)
}

/// A large body is handed to the connection a piece at a time, and counts until the last has gone.
fn counted_until_sent(response: Response, hold: Arc<Hold>) -> Response {
    let length = response.body().size_hint().exact().map(|length| length as usize);
    let Some(length) = length.filter(|length| *length > 4 * PIECE_BYTES) else { return response };
    hold.force(length);
    let (mut parts, body) = response.into_parts();
    parts.headers.insert(header::CONTENT_LENGTH, length.into());
    let pieces = body.into_data_stream().map_ok(move |whole| {
        let hold = hold.clone();
        stream::iter((0..whole.len()).step_by(PIECE_BYTES)).map(move |start| {
            let _counted = &hold;
            Ok::<_, axum::Error>(whole.slice(start..whole.len().min(start + PIECE_BYTES)))
        })
    });
    Response::from_parts(parts, Body::from_stream(pieces.try_flatten()))
}

impl Ticket {
    pub fn user(&self) -> Option<&str> {
        self.memory.user().map(|user| &**user)
    }

    pub fn admit(&self, user: &str) -> Result<(), ApiError> {
        let id = user.into();
        self.waiting.assign(&id);
        self.memory.assign(&id);
        self.app.load.check_rate(&id)?;
        let Load { max_streams, streams, .. } = &self.app.load;
        if *max_streams > 0 && streams.lock().get(user).is_some_and(|open| open >= max_streams) {
            let detail = format!(
                "You have {max_streams} streams open, which is the limit for limits.runs_per_user. Close some."
            );
            return Err(ApiError::new(StatusCode::TOO_MANY_REQUESTS, "rate_limited", detail));
        }
        self.hold(0)
    }

    /// Reserves room in `limits.waiting_bytes` for this request and a body of this size.
    pub fn hold(&self, body_bytes: usize) -> Result<(), ApiError> {
        Ok(self.waiting.set(REQUEST_BYTES + body_bytes)?)
    }
}

/// Counts a stream or a socket against its user for as long as it lives.
pub struct OpenStream {
    app: App,
    user: String,
    _counted: GaugeGuard,
}

impl OpenStream {
    pub fn new(app: &App, user: &str) -> Self {
        *app.load.streams.lock().entry(user.to_owned()).or_default() += 1;
        Self {
            app: app.clone(),
            user: user.to_owned(),
            _counted: GaugeGuard::new(&METRICS.open_streams),
        }
    }
}

impl Drop for OpenStream {
    fn drop(&mut self) {
        let mut streams = self.app.load.streams.lock();
        match streams.get_mut(&self.user) {
            Some(open) if *open > 1 => *open -= 1,
            _ => drop(streams.remove(&self.user)),
        }
    }
}
