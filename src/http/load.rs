//! Limits on how much is asked at once, so that one user's flood does not stall another.

use std::{
    collections::HashMap,
    num::NonZeroU32,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicUsize, Ordering},
    },
};

use axum::{
    extract::{Request, State},
    http::StatusCode,
    middleware::Next,
    response::Response,
};
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};
use parking_lot::Mutex;

use super::{ApiError, App};
use crate::{
    ids::UserId,
    telemetry::{METRICS, Occupied},
};

/// How many seconds' worth of requests may come at once.
const BURST_SECONDS: NonZeroU32 = NonZeroU32::new(10).unwrap();
/// What a request counts for before its body.
const REQUEST_BYTES: usize = 4 * 1024;
/// One user may hold this fraction of the room.
const SHARES: usize = 4;
/// Users whose allowance is full again are forgotten after this many requests.
const FORGET_EVERY: usize = 10_000;

pub struct Load {
    rate: Option<DefaultKeyedRateLimiter<UserId>>,
    requests: AtomicUsize,
    /// For the requests that have come and are not answered yet.
    room: usize,
    held: Mutex<Held>,
    /// For each user. Zero means any number.
    max_streams: usize,
    streams: Mutex<HashMap<String, usize>>,
}

#[derive(Default)]
struct Held {
    total: usize,
    by_user: HashMap<String, usize>,
}

impl Load {
    pub fn new(requests_per_second: Option<NonZeroU32>, room: usize, max_streams: usize) -> Self {
        let quota = |rate| Quota::per_second(rate).allow_burst(BURST_SECONDS.saturating_mul(rate));
        let rate = requests_per_second.map(|rate| RateLimiter::keyed(quota(rate)));
        Self {
            rate,
            requests: AtomicUsize::new(0),
            room,
            held: Mutex::default(),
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
    user: OnceLock<UserId>,
    bytes: AtomicUsize,
}

pub async fn issue_ticket(State(app): State<App>, mut request: Request, next: Next) -> Response {
    let ticket = Arc::new(Ticket { app, user: OnceLock::new(), bytes: AtomicUsize::new(0) });
    request.extensions_mut().insert(ticket.clone());
    next.run(request).await
}

impl Ticket {
    pub fn user(&self) -> Option<&str> {
        self.user.get().map(|user| &**user)
    }

    pub fn admit(&self, user: &str) -> Result<(), ApiError> {
        self.app.load.check_rate(self.user.get_or_init(|| user.into()))?;
        let Load { max_streams, streams, .. } = &self.app.load;
        if *max_streams > 0 && streams.lock().get(user).is_some_and(|open| open >= max_streams) {
            let detail = format!(
                "You have {max_streams} streams open, which is the limit for limits.runs_per_user. Close some."
            );
            return Err(ApiError::new(StatusCode::TOO_MANY_REQUESTS, "rate_limited", detail));
        }
        self.hold(REQUEST_BYTES)
    }

    pub fn hold(&self, bytes: usize) -> Result<(), ApiError> {
        let Load { room, held, .. } = &self.app.load;
        let held = &mut *held.lock();
        let own = held.by_user.entry(self.user().unwrap_or_default().to_owned()).or_default();
        if *own + bytes > room / SHARES {
            let detail = "Your requests under way fill your share of limits.waiting_bytes. Wait for one to end.";
            return Err(ApiError::new(StatusCode::TOO_MANY_REQUESTS, "rate_limited", detail));
        }
        if held.total + bytes > *room {
            let detail =
                "The requests under way fill limits.waiting_bytes. Send this one again shortly.";
            return Err(ApiError::new(StatusCode::SERVICE_UNAVAILABLE, "overloaded", detail));
        }
        (*own, held.total) = (*own + bytes, held.total + bytes);
        self.bytes.fetch_add(bytes, Ordering::Relaxed);
        Ok(())
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let (bytes, user) = (*self.bytes.get_mut(), self.user().unwrap_or_default());
        let held = &mut *self.app.load.held.lock();
        held.total -= bytes;
        release(&mut held.by_user, user, bytes);
    }
}

/// Counts a stream or a socket against its user for as long as it lives.
pub struct OpenStream {
    app: App,
    user: String,
    _counted: Occupied,
}

impl OpenStream {
    pub fn new(app: &App, user: &str) -> Self {
        *app.load.streams.lock().entry(user.to_owned()).or_default() += 1;
        Self {
            app: app.clone(),
            user: user.to_owned(),
            _counted: Occupied::new(&METRICS.open_streams),
        }
    }
}

impl Drop for OpenStream {
    fn drop(&mut self) {
        release(&mut self.app.load.streams.lock(), &self.user, 1);
    }
}

fn release(by_user: &mut HashMap<String, usize>, user: &str, amount: usize) {
    match by_user.get_mut(user) {
        Some(own) if *own > amount => *own -= amount,
        _ => drop(by_user.remove(user)),
    }
}
