//! One request to a remote agent, and its events into the run.

use futures_util::StreamExt;
use memchr::memmem::Finder;
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use reqwest::{
    Response, StatusCode,
    header::{CONTENT_TYPE, HeaderName},
};
use serde_json::{Value, json};
use tokio::time::{Instant, timeout, timeout_at};

use super::{Settings, terminal::TerminalFinder};
use crate::{
    outbound::{self, Connect, Endpoint},
    protocol::{Envelope, Repairs, sse},
    run::{Failure, Run},
    silence::Silence,
};

const USER_HEADER: HeaderName = HeaderName::from_static("x-agui-user");
const UNFIT_FOR_A_HEADER: &AsciiSet = &CONTROLS.add(b'%').add(b' ');

pub struct Upstream {
    server: Box<dyn Endpoint>,
    pub settings: Settings,
}

impl Upstream {
    pub fn new(settings: Settings, connect: Connect) -> reqwest::Result<Self> {
        Ok(Self { server: connect(settings.url.clone())?, settings })
    }

    /// Emits the agent's events up to its terminal one, which is returned. The agent knows the
    /// thread as `alias`. Nothing is retried, since the agent may have acted.
    pub async fn call(
        &self,
        run: &Run,
        mut request: Value,
        alias: &str,
    ) -> Result<Envelope, Failure> {
        request["threadId"] = alias.into();
        complete(&mut request);
        let mut terminal = TerminalFinder::new(request["runId"].as_str().unwrap_or_default());
        // Its headers are dropped, since they hold on to the buffer that they were read into.
        let mut body = Box::pin(self.send(run, request)).await?.bytes_stream();

        let mut reader = sse::Reader::new(self.settings.max_event_bytes);
        let [alias, thread_id] = [json!(alias), json!(run.thread_id)].map(|id| id.to_string());
        let finder = Finder::new(&alias);
        let map_back = |data: String| {
            if finder.find(data.as_bytes()).is_some() {
                data.replace(&alias, &thread_id)
            } else {
                data
            }
        };
        let mut silence = Silence::new(self.settings.silence);
        let fed = loop {
            let chunk = match terminal.deadline() {
                None => silence.within(body.next()).await.ok_or_else(|| self.silent())?,
                Some(deadline) if deadline <= Instant::now() => None,
                Some(deadline) => timeout_at(deadline, body.next()).await.unwrap_or_default(),
            };
            let (chunk, mut data) = (chunk.and_then(Result::ok), Vec::new());
            // Some servers leave out the blank line after their last event.
            let fed = reader.feed(chunk.as_deref().unwrap_or(b"\n\n"), &mut data);
            self.forward(run, data.into_iter().map(map_back), &mut terminal);
            if terminal.is_sure() || fed.is_err() || chunk.is_none() {
                break fed;
            }
        };
        if terminal.is_sure() {
            outbound::recycle(body);
        }
        if terminal.is_refusal() {
            run.note_refusal();
        }
        terminal.into_terminal().ok_or_else(|| match fed {
            Ok(()) => self.failure("upstream_closed", "closed its stream before the run ended"),
            Err(_) => {
                self.failure("event_too_large", "sent an event larger than limits.event_bytes")
            }
        })
    }

    async fn send(&self, run: &Run, request: Value) -> Result<Response, Failure> {
        run.dispatch(&self.settings.name).await?;
        let user = utf8_percent_encode(&run.user, UNFIT_FOR_A_HEADER).to_string();
        let mut headers = self.settings.headers.clone();
        headers.extend(user.parse().ok().map(|user| (USER_HEADER, user)));
        let response =
            timeout(self.settings.silence, self.server.post(headers, request.to_string().into()))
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
            // These two are a proxy's, which does not know what the agent did either.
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

    /// Events that arrived together are emitted together.
    fn forward(
        &self,
        run: &Run,
        data: impl ExactSizeIterator<Item = String>,
        terminal: &mut TerminalFinder,
    ) {
        let (mut events, mut repairs) = (Vec::with_capacity(data.len()), Repairs::new());
        for data in data.filter(|data| data.trim() != "[DONE]") {
            let envelope = Envelope::read(&data, self.settings.max_json_depth, &mut repairs);
            // Retired in 1.0, whose clients would read them by rules that the guard does not keep.
            let envelope = envelope.filter(|envelope| !envelope.kind().starts_with("THINKING_"));
            events.extend(envelope.and_then(|envelope| terminal.sift(envelope)));
            if terminal.is_sure() {
                break;
            }
        }
        run.add_repairs(repairs);
        run.emit(events);
    }

    fn silent(&self) -> Failure {
        self.failure("upstream_silent", "said nothing for longer than its silence_seconds")
    }

    fn failure(&self, code: &str, what: &str) -> Failure {
        Failure::new(code, format!("The agent {} {what}.", self.settings.name))
    }
}

/// Fills in the fields that servers from before 1.0 insist on, and leaves out an empty `resume`.
fn complete(request: &mut Value) {
    for (name, empty) in [
        ("messages", json!([])),
        ("tools", json!([])),
        ("context", json!([])),
        ("state", json!({})),
        ("forwardedProps", json!({})),
    ] {
        if request[name].is_null() {
            request[name] = empty;
        }
    }
    if let Some(fields) = request.as_object_mut() {
        fields.retain(|name, value| name != "resume" || *value != json!([]));
    }
}
