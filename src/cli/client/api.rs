//! Calls to a gateway.

use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use backon::{BackoffBuilder, ExponentialBuilder, Retryable};
use bytes::Bytes;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::{
    Client, Method, RequestBuilder, Response, StatusCode,
    multipart::{Form, Part},
};
use serde_json::Value;
use url::Url;

use super::inert;
use crate::{
    due::ZoneName,
    outbound,
    protocol::{VERSION, sse},
    store::new_id,
};

const MAX_EVENT_BYTES: usize = 64 * 1024 * 1024;
/// A stream has a heartbeat well within this.
const SILENCE: Duration = Duration::from_secs(90);
const PAUSES: ExponentialBuilder =
    ExponentialBuilder::new().with_min_delay(Duration::from_millis(250)).with_max_times(4);

pub struct Api {
    http: Client,
    url: Url,
    key: Option<String>,
}

/// What starts a run.
pub enum Payload {
    Json(Value),
    /// Audio, and the time zone that it was spoken in.
    Recording(Bytes, Option<String>),
}

/// A transient failure: the request may work if it is sent again.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Passing(String);

impl Api {
    /// `address` is a URL, or a host and a port.
    pub fn new(address: &str) -> anyhow::Result<Self> {
        let address = address.trim().trim_end_matches('/');
        let scheme = if address.contains("://") { "" } else { "http://" };
        let url: Url = format!("{scheme}{address}/")
            .parse()
            .context("--url must be a URL, such as http://127.0.0.1:8003")?;
        let key = std::env::var("AGUI_API_KEY").ok().map(|key| key.trim().to_owned());
        Ok(Self { http: outbound::client_for(&url).read_timeout(SILENCE).build()?, url, key })
    }

    pub async fn get(&self, path: &str, query: &[(&str, &str)]) -> anyhow::Result<Value> {
        let mut url = self.url.join(path)?;
        url.query_pairs_mut().extend_pairs(query);
        read_json(self.send(self.http.get(url)).await?).await
    }

    /// A request that is cut off is sent again, and known by its key.
    pub async fn post(&self, path: &str, body: &Value) -> anyhow::Result<Value> {
        let (url, key) = (self.url.join(path)?, new_id());
        let send =
            || self.send(self.http.post(url.clone()).header("idempotency-key", &key).json(body));
        read_json(send.retry(PAUSES).when(anyhow::Error::is::<Passing>).await?).await
    }

    /// This machine's time zone, unless the user has set their own. UTC is not sent, since it is
    /// more likely a server's default than where the user is.
    pub async fn zone(&self) -> Option<String> {
        let own = Some(ZoneName::of_this_machine()).filter(|zone| !zone.is_utc())?;
        self.get("api/me", &[]).await.ok()?["timeZone"].is_null().then(|| own.to_string())
    }

    /// Reads, changes or deletes one item. A deletion gives null.
    pub async fn item(
        &self,
        method: Method,
        id: &str,
        body: Option<&Value>,
    ) -> anyhow::Result<Value> {
        let url =
            self.url.join(&format!("api/inbox/{}", utf8_percent_encode(id, NON_ALPHANUMERIC)))?;
        let response = self
            .send(body.into_iter().fold(self.http.request(method, url), RequestBuilder::json))
            .await?;
        if response.status() == StatusCode::NO_CONTENT {
            Ok(Value::Null)
        } else {
            read_json(response).await
        }
    }

    /// Streams a run to `show`, each event once, and returns the last. A request that is cut off
    /// is sent again, and known by its key or its recording, so it is neither lost nor doubled.
    pub async fn run(
        &self,
        path: &str,
        payload: &Payload,
        mut show: impl FnMut(&Value),
    ) -> anyhow::Result<Value> {
        let (url, key) = (self.url.join(path)?, new_id());
        let mut pauses = PAUSES.build();
        let mut last_id = String::new();
        loop {
            let request = self.http.post(url.clone()).header("last-event-id", &last_id);
            let request = match payload {
                Payload::Json(body) => request.header("idempotency-key", &key).json(body),
                Payload::Recording(bytes, zone) => {
                    let file = Part::stream(bytes.clone()).file_name("recording");
                    request.multipart(
                        Form::new()
                            .text("protocolVersion", VERSION)
                            .text("timeZone", zone.clone().unwrap_or_default())
                            .part("file", file),
                    )
                }
            };
            let followed = async {
                let (mut response, mut reader) =
                    (self.send(request).await?, sse::Reader::new(MAX_EVENT_BYTES));
                while let Ok(Some(chunk)) = response.chunk().await {
                    let mut events = Vec::new();
                    reader.feed(&chunk, &mut events)?;

                    for data in events {
                        reader.last_id().clone_into(&mut last_id);
                        let event: Value = data.parse().context("an event is not JSON")?;
                        if ["store_unavailable", "shutting_down", "run_moved"]
                            .iter()
                            .any(|code| event["code"] == *code)
                        {
                            bail!(Passing(inert(event["message"].as_str().unwrap_or_default())));
                        }
                        show(&event);
                        if event["type"] == "RUN_FINISHED" || event["type"] == "RUN_ERROR" {
                            return Ok(event);
                        }
                    }
                }
                bail!(Passing("the stream was cut off".to_owned()))
            };
            match (followed.await, pauses.next()) {
                (Err(error), Some(pause)) if error.is::<Passing>() => {
                    tokio::time::sleep(pause).await
                }
                (Err(error), _) if !last_id.is_empty() => {
                    return Err(error.context(
                        "it is saved, so do not send it again, but its result did not come",
                    ));
                }
                (result, _) => return result,
            }
        }
    }

    async fn send(&self, request: RequestBuilder) -> anyhow::Result<Response> {
        let request = self.key.iter().fold(request, RequestBuilder::bearer_auth);
        let response = request.send().await.map_err(|error| {
            let origin = self.url.origin().ascii_serialization();
            Passing(format!(
                "cannot reach a gateway at {origin} ({}); start one, or give --url",
                outbound::cause(error)
            ))
        })?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let body: Value = response.json().await.unwrap_or_default();
        let detail = body["detail"].as_str().map_or_else(|| format!("HTTP {status}"), inert);
        match status {
            StatusCode::UNAUTHORIZED => {
                bail!("{detail} This command sends the one in AGUI_API_KEY.")
            }
            _ if status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS => {
                bail!(Passing(detail))
            }
            _ => bail!(detail),
        }
    }
}

async fn read_json(response: Response) -> anyhow::Result<Value> {
    response.json().await.map_err(|_| anyhow!("the answer is not JSON; is --url a gateway?"))
}
