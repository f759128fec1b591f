//! A request's body as it arrives, bounded in size and in time.

use std::{sync::Arc, time::Duration};

use axum::{
    body::{Body, BodyDataStream},
    http::{StatusCode, header, request::Parts},
};
use bytes::Bytes;
use futures_util::StreamExt;
use tokio::time::{Instant, timeout, timeout_at};

use super::{ApiError, load::Ticket};

const MIB: usize = 1024 * 1024;

#[derive(Clone, Copy)]
pub struct Bounds {
    /// The key of the limit on its size.
    pub key: &'static str,
    pub bytes: usize,
    /// Bytes that are allowed beyond `bytes`, for a form's boundaries and fields.
    pub framing_bytes: usize,
    pub time: Duration,
    /// Whether each MiB that arrives extends the deadline by `time`.
    pub earns_time: bool,
    /// How long the rest of a refused body is read and dropped. A client that is still sending
    /// would otherwise see a reset and not the refusal.
    pub linger: Duration,
    /// The code of the error if it is broken off.
    pub cut_code: &'static str,
}

pub struct Incoming {
    /// Absent once nothing more is to be read.
    chunks: Option<BodyDataStream>,
    bounds: Bounds,
    began: Instant,
    declared: usize,
    received: usize,
    awaits_consent: bool,
    ticket: Option<Arc<Ticket>>,
}

impl Incoming {
    pub fn new(parts: &Parts, body: Body, bounds: Bounds) -> Self {
        let length = parts.headers.get(header::CONTENT_LENGTH);
        Self {
            chunks: Some(body.into_data_stream()),
            bounds,
            began: Instant::now(),
            declared: length.and_then(|length| length.to_str().ok()?.parse().ok()).unwrap_or(0),
            received: 0,
            awaits_consent: parts.headers.contains_key(header::EXPECT),
            ticket: parts.extensions.get().cloned(),
        }
    }

    pub async fn next(&mut self) -> Result<Option<Bytes>, ApiError> {
        let Bounds { key, bytes, framing_bytes, time, earns_time, cut_code, .. } = self.bounds;
        // A declared length counts at once, so that of several large bodies the first gets through.
        let known = self.declared.max(self.received);
        if known > bytes + framing_bytes {
            return Err(too_large("body", key, bytes));
        }
        self.ticket.as_ref().map_or(Ok(()), |ticket| ticket.hold(known))?;
        let Some(chunks) = &mut self.chunks else { return Ok(None) };
        let earned = if earns_time { self.received as f64 / MIB as f64 } else { 0.0 };
        let ending = match timeout_at(self.began + time.mul_f64(1.0 + earned), chunks.next()).await
        {
            Ok(Some(Ok(chunk))) => {
                self.received += chunk.len();
                return Ok(Some(chunk));
            }
            Ok(None) => Ok(None),
            Ok(Some(Err(_))) => Err(ApiError::bad_request(cut_code, "The body was broken off.")),
            Err(_) => {
                let detail = "The body took longer than limits.body_seconds to arrive.";
                Err(ApiError::new(StatusCode::REQUEST_TIMEOUT, "body_timeout", detail))
            }
        };
        self.chunks = None;
        ending
    }
}

impl Drop for Incoming {
    fn drop(&mut self) {
        let is_sending = !self.awaits_consent || self.received > 0;
        if let Some(mut chunks) = self.chunks.take().filter(|_| is_sending) {
            let rest = async move { while let Some(Ok(_)) = chunks.next().await {} };
            tokio::spawn(timeout(self.bounds.linger, rest));
        }
    }
}

pub fn too_large(what: &str, key: &str, limit: usize) -> ApiError {
    let detail = format!("The {what} is larger than limits.{key}, which is {limit} bytes.");
    ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, "body_too_large", detail)
}
