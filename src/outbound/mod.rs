//! The HTTP client for every call that the gateway makes.

mod idle;
mod plain;

use std::{error::Error, time::Duration};

use async_trait::async_trait;
use bytes::Bytes;
use futures_util::{FutureExt, Stream, StreamExt};
use jiff::fmt::rfc2822::DateTimeParser;
use reqwest::{
    Client, ClientBuilder, Response,
    header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderValue},
    redirect::Policy,
};
use url::{Host, Url};

use crate::{clock, telemetry};
use plain::PlainEndpoint;

const USER_AGENT: &str = concat!("agui-gateway/", env!("CARGO_PKG_VERSION"));
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

const RECYCLE_TIMEOUT: Duration = Duration::from_millis(200);
/// How many idle connections are kept for each host. More would only hold memory after a burst.
const IDLE_CONNECTIONS: usize = 128;
/// Under the five seconds after which uvicorn and Node close theirs, since a request that meets
/// the close cannot be sent again.
const IDLE_TIME: Duration = Duration::from_secs(4);

/// A server that takes JSON: a model or a remote agent, which answer with an event stream, or ntfy.
#[async_trait]
pub trait Endpoint: Send + Sync {
    async fn post(&self, headers: HeaderMap, json: Bytes) -> Result<Response, NoReply>;
}

pub struct NoReply {
    pub cause: String,
    /// False if there was never a connection, so the server cannot have acted.
    pub may_have_arrived: bool,
}

/// How endpoints are reached: by [`over_http`], or in a simulation with no socket.
pub type Connect<'a> = &'a dyn Fn(Url) -> reqwest::Result<Box<dyn Endpoint>>;

pub fn over_http(url: Url) -> reqwest::Result<Box<dyn Endpoint>> {
    Ok(match PlainEndpoint::new(&url) {
        Some(plain) => Box::new(plain),
        None => Box::new(HttpEndpoint { client: client_for(&url).build()?, url }),
    })
}

/// One that is reached by TLS, or through a proxy.
struct HttpEndpoint {
    client: Client,
    url: Url,
}

#[async_trait]
impl Endpoint for HttpEndpoint {
    async fn post(&self, headers: HeaderMap, json: Bytes) -> Result<Response, NoReply> {
        let request = self.client.post(self.url.clone()).headers(for_a_stream(headers)).body(json);
        request
            .send()
            .await
            .map_err(|error| NoReply { may_have_arrived: !error.is_connect(), cause: cause(error) })
    }
}

fn for_a_stream(mut headers: HeaderMap) -> HeaderMap {
    headers.extend(telemetry::trace_headers());
    headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    // The stream is asked for by name, since some servers answer `*/*` with protobuf.
    headers.insert(ACCEPT, HeaderValue::from_static("text/event-stream"));
    headers
}

/// Follows no redirect, since that could carry a key to an address that nobody configured.
pub fn client_for(url: &Url) -> ClientBuilder {
    let builder = Client::builder()
        .user_agent(USER_AGENT)
        .redirect(Policy::none())
        .connect_timeout(CONNECT_TIMEOUT)
        .pool_max_idle_per_host(IDLE_CONNECTIONS)
        .pool_idle_timeout(IDLE_TIME);
    if is_local(url) { builder.no_proxy() } else { builder }
}

pub fn is_local(url: &Url) -> bool {
    url.host().is_some_and(|host| is_loopback(&host))
}

/// Reads the end of a response whose last event has come, so that its connection can be used again.
pub fn recycle(mut body: impl Stream + Send + Unpin + 'static) {
    if body.next().now_or_never().is_none() {
        tokio::spawn(tokio::time::timeout(RECYCLE_TIMEOUT, async move { drop(body.next().await) }));
    }
}

/// Adds a response's body to `body`, and returns whether all of it fit in `limit` bytes. What has
/// come is kept if the read fails or is dropped.
pub async fn read_body(
    response: &mut Response,
    limit: usize,
    body: &mut Vec<u8>,
) -> reqwest::Result<bool> {
    while body.len() <= limit
        && let Some(chunk) = response.chunk().await?
    {
        body.extend_from_slice(&chunk);
    }
    Ok(body.len() <= limit)
}

/// How long a server asks to be left alone: in seconds, until a date, or in Azure's milliseconds.
pub fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let header = |name| Some(headers.get(name)?.to_str().ok()?.trim());
    let counted = |name, unit: f64| {
        Duration::try_from_secs_f64(header(name)?.parse::<f64>().ok()? * unit).ok()
    };
    let dated = || DateTimeParser::new().parse_timestamp(header("retry-after")?).ok();
    counted("retry-after-ms", 0.001).or(counted("retry-after", 1.0)).or(dated().map(clock::until))
}

pub fn is_loopback(host: &Host<impl AsRef<str>>) -> bool {
    match host {
        Host::Domain(name) => name.as_ref() == "localhost",
        Host::Ipv4(address) => address.is_loopback(),
        Host::Ipv6(address) => address.is_loopback(),
    }
}

/// The root cause of a failed request. Never the URL, whose query may hold a key.
pub fn cause(error: reqwest::Error) -> String {
    root_cause(&error.without_url())
}

fn root_cause(error: &dyn Error) -> String {
    let causes = std::iter::successors(Some(error), |&error| error.source());
    causes.last().map(ToString::to_string).unwrap_or_default()
}
