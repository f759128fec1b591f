//! One chat completion, streamed, with time-outs and bounded retries.

use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use parking_lot::Mutex;
use reqwest::{Response, header::HeaderMap};
use serde::Serialize;
use serde_json::{Map, Value, json};
use tokio::time::timeout;

use super::{
    KeyHeader, ModelError, Settings, Tool, endpoint, rejection, reply::Reply, voice::Voice,
};
use crate::{
    outbound::{self, Connect, Endpoint},
    protocol::sse,
};

/// A server that wants a longer wait than this is not tried again.
const LONGEST_WAIT: Duration = Duration::from_secs(20);
/// How long to wait for the token counts once the reply itself is whole.
const USAGE_WAIT: Duration = Duration::from_secs(1);

pub struct Model {
    server: Box<dyn Endpoint>,
    headers: HeaderMap,
    /// What every request holds.
    fields: Map<String, Value>,
    pub(super) settings: Settings,
}

#[derive(Serialize)]
struct Request<'a> {
    #[serde(flatten)]
    rest: &'a Map<String, Value>,
    messages: &'a [Value],
    tools: &'a [Tool],
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_choice: Option<&'a str>,
}

impl Model {
    pub fn new(settings: Settings, connect: Connect) -> anyhow::Result<Self> {
        let url = endpoint::operation_url(&settings.url, "/chat/completions");
        let key_header = settings.key_header.unwrap_or_else(|| KeyHeader::usual_for(&url));
        let headers = key_header.with(settings.key.as_ref())?;
        let usual = [
            ("model", json!(settings.name)),
            ("stream", json!(true)),
            ("stream_options", json!({"include_usage": true})),
        ];
        let mut fields: Map<_, _> = usual
            .map(|(name, value)| (name.to_owned(), value))
            .into_iter()
            .chain(settings.parameters.clone())
            .collect();
        // TOML has no null, and some servers refuse the field.
        fields.retain(|name, value| name != "stream_options" || *value != false);
        Ok(Self { server: connect(url)?, headers, fields, settings })
    }

    /// How much text one request may hold.
    pub fn context_bytes(&self) -> usize {
        self.settings.context_bytes
    }

    #[tracing::instrument(name = "model", skip_all)]
    pub(super) async fn complete(
        &self,
        messages: &[Value],
        tools: &[Tool],
        must_call: bool,
        voice: Option<&mut Voice<'_>>,
    ) -> Result<Reply, ModelError> {
        let request = Request {
            messages,
            tools,
            tool_choice: must_call
                .then_some("required")
                .filter(|_| !self.fields.contains_key("tool_choice")),
            rest: &self.fields,
        };
        let body =
            bytes::Bytes::from(serde_json::to_vec(&request).map_err(|_| ModelError::Unusable)?);
        let backoff =
            ExponentialBuilder::new().with_min_delay(Duration::from_millis(200)).with_jitter();
        let voice = Mutex::new(voice);
        let overhear =
            |reply: &Reply| voice.lock().iter_mut().for_each(|voice| voice.keep_up_with(reply));
        (|| async { self.read(self.send(body.clone()).await?, &overhear).await })
            .retry(backoff.with_max_times(self.settings.retries))
            .when(|error| {
                may_pass(error) && !voice.lock().as_ref().is_some_and(|voice| voice.has_spoken())
            })
            .adjust(|error, usual| match error {
                ModelError::Status { retry_after: Some(wait), .. } => usual.map(|_| *wait),
                _ => usual,
            })
            .await
    }

    async fn send(&self, body: bytes::Bytes) -> Result<Response, ModelError> {
        let sent = timeout(self.settings.silence, self.server.post(self.headers.clone(), body));
        let response = sent.await.map_err(|_| ModelError::Silent)?.map_err(|error| {
            tracing::warn!(cause = error.cause, "could not reach the model");
            ModelError::Unreachable
        })?;
        if response.status().is_success() {
            Ok(response)
        } else {
            Err(rejection::of_response(response).await)
        }
    }

    async fn read(
        &self,
        mut response: Response,
        overhear: &impl Fn(&Reply),
    ) -> Result<Reply, ModelError> {
        let mut reader = sse::Reader::new(self.settings.max_event_bytes);
        let mut reply = Reply::default();
        let mut events = Vec::new();
        loop {
            let patience = if reply.finish.is_some() { USAGE_WAIT } else { self.settings.silence };
            let bytes = match timeout(patience, response.chunk()).await {
                Ok(Ok(Some(bytes))) => bytes,
                _ if reply.finish.is_some() => return Ok(reply),
                Ok(_) => return Err(ModelError::Cut),
                Err(_) => return Err(ModelError::Silent),
            };
            reader.feed(&bytes, &mut events).map_err(|_| ModelError::Unusable)?;
            for data in events.drain(..) {
                let goes_on = reply.absorb(&data)?;
                overhear(&reply);
                if !goes_on {
                    if data.trim() == "[DONE]" {
                        outbound::recycle(response.bytes_stream());
                    }
                    return Ok(reply);
                }
            }
        }
    }
}

/// Whether the same request might work a moment later.
fn may_pass(error: &ModelError) -> bool {
    match error {
        ModelError::Status { retry_after: Some(wait), .. } if *wait > LONGEST_WAIT => false,
        ModelError::Status { status, .. } => matches!(status, 408 | 409 | 429 | 500..),
        ModelError::Unreachable | ModelError::Silent | ModelError::Cut => true,
        _ => false,
    }
}
