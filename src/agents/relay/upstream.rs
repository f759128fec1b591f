//! One request to a remote agent, and its events into the run.

use bytes::Bytes;
use futures_util::StreamExt;
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use reqwest::{
    Response, StatusCode,
    header::{CONTENT_TYPE, HeaderMap},
};
use tokio::time::{timeout, timeout_at};

use super::forwarding::USER_HEADER;
use super::{Settings, forwarding, intake::Intake, request::Request};
use crate::{
    outbound::{Connect, Endpoint},
    protocol::{Envelope, pause::PauseFinder, sse},
    run::{Failure, Halt, Run},
    silence::Silence,
};

const UNFIT_FOR_A_HEADER: &AsciiSet = &CONTROLS.add(b'%').add(b' ');

pub struct Upstream {
    server: Box<dyn Endpoint>,
    pub settings: Settings,
}

impl Upstream {
    pub fn new(settings: Settings, connect: Connect) -> reqwest::Result<Self> {
        Ok(Self { server: connect(settings.url.clone())?, settings })
    }

    /// Emits the agent's events up to its terminal one, which is returned with what else they said
    /// of a pause. Nothing is retried, since the agent may have acted. It takes the request's body.
    pub async fn call(
        &self,
        run: &Run,
        request: &mut Request,
    ) -> Result<(Envelope, PauseFinder), Failure> {
        let forwarded = forwarding::headers_of(run, &self.settings.forward_headers)?;
        let mut intake =
            Box::new(Intake::new(run, request, &forwarded, self.settings.max_json_depth));
        // Only the response's body is kept, since its headers would pin the buffer that they were
        // read into.
        let mut body = Box::pin(self.send(run, forwarded, std::mem::take(&mut request.body)))
            .await?
            .bytes_stream();

        let mut reader = sse::Reader::new(self.settings.max_event_bytes);
        let unfinished = run.settings.memory.hold().of(&run.user);
        let too_large = |limit| {
            self.failure("event_too_large", &format!("sent an event too large for {limit}"))
        };
        let mut silence = Silence::new(self.settings.silence);
        let fault = loop {
            run.until_stored().await;
            let chunk = match intake.terminal.deadline() {
                None => silence.within(body.next()).await.ok_or_else(|| self.silent())?,
                Some(deadline) => {
                    Box::pin(timeout_at(deadline, body.next())).await.unwrap_or_default()
                }
            };
            let (chunk, mut data) = (chunk.and_then(Result::ok), Vec::new());
            // Some servers leave out the blank line after their last event.
            let fed = reader.feed(chunk.as_deref().unwrap_or(b"\n\n"), &mut data);
            if intake.take(data).await.is_err() {
                break too_large("limits.memory_bytes");
            } else if fed.is_err() {
                break too_large("limits.agent_event_bytes, or event_bytes if only that is set");
            } else if unfinished.set(reader.bytes()).is_err() {
                break Halt::OutOfMemory.into();
            } else if chunk.is_none() || intake.terminal.is_overdue() {
                break self.failure("upstream_closed", "closed its stream before the run ended");
            }
        };
        if intake.terminal.is_refusal() {
            run.note_refusal();
        }
        Ok((intake.terminal.into_terminal().ok_or(fault)?, intake.pause))
    }

    async fn send(
        &self,
        run: &Run,
        forwarded: HeaderMap,
        body: Bytes,
    ) -> Result<Response, Failure> {
        run.dispatch(&self.settings.name).await?;
        let user = utf8_percent_encode(&run.user, UNFIT_FOR_A_HEADER).to_string();
        let mut headers = self.settings.headers.clone();
        headers.extend(forwarded);
        headers.extend(user.parse().ok().map(|user| (USER_HEADER, user)));
        let response = timeout(self.settings.silence, self.server.post(headers, body))
            .await
            .map_err(|_| self.silent())?
            .map_err(|error| {
                tracing::warn!(
                    agent = self.settings.name,
                    cause = error.cause,
                    "could not reach an agent"
                );
                if !error.may_have_arrived {
                    run.note_refusal();
                }
                self.failure("upstream_unreachable", "could not be reached")
            })?;
        if !response.status().is_success() {
            // A 502 or 504 comes from a proxy, so the agent may have acted. Any other is a refusal.
            if ![StatusCode::BAD_GATEWAY, StatusCode::GATEWAY_TIMEOUT].contains(&response.status())
            {
                run.note_refusal();
            }
            return Err(self.failure(
                "upstream_error",
                &format!("answered with HTTP {}", response.status().as_u16()),
            ));
        }
        let is_stream = |kind: &str| kind.to_ascii_lowercase().starts_with("text/event-stream");
        if !response
            .headers()
            .get(CONTENT_TYPE)
            .is_none_or(|kind| kind.to_str().is_ok_and(is_stream))
        {
            return Err(self.failure("upstream_invalid", "did not answer with an event stream"));
        }
        Ok(response)
    }

    fn silent(&self) -> Failure {
        self.failure("upstream_silent", "said nothing for longer than its silence_seconds")
    }

    pub fn failure(&self, code: &str, what: &str) -> Failure {
        Failure::new(code, format!("The agent {} {what}.", self.settings.name))
    }
}
