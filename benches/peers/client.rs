//! Requests to a server, and the event streams that answer them.

use std::{
    net::SocketAddr,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};
use reqwest::{
    Method, RequestBuilder, Response,
    header::{ACCEPT, CONTENT_TYPE, LOCATION},
    multipart::Form,
};
use serde_json::{Value, json};

/// Every server is sent it, and only the gateway checks it.
pub const KEY: &str = "a-key-for-the-benchmark";
const PATIENCE: Duration = Duration::from_secs(600);

pub struct Client {
    /// The server's.
    pub name: &'static str,
    pub address: SocketAddr,
    http: reqwest::Client,
}

impl Client {
    pub fn new(name: &'static str, address: SocketAddr) -> Result<Self> {
        Ok(Self {
            name,
            address,
            http: reqwest::Client::builder().no_proxy().timeout(PATIENCE).build()?,
        })
    }

    pub async fn is_answered(&self) -> bool {
        self.request(Method::GET, "/health").send().await.is_ok()
    }

    pub async fn get(&self, path: &str) -> Result<Value> {
        Ok(self.send(self.request(Method::GET, path)).await?.json().await?)
    }

    pub async fn delete(&self, path: &str) -> Result<()> {
        self.send(self.request(Method::DELETE, path)).await.map(drop)
    }

    pub async fn post(&self, path: &str, body: &impl ToString) -> Result<Events> {
        let body = body.to_string();
        let request = self.request(Method::POST, path).header(CONTENT_TYPE, "application/json");
        self.stream(body.len(), request.body(body)).await
    }

    pub async fn upload(&self, path: &str, form: Form) -> Result<Events> {
        self.stream(0, self.request(Method::POST, path).multipart(form)).await
    }

    /// Drops a stream's connection, and asks for the whole of it again.
    pub async fn rejoin(&self, events: Events) -> Result<Events> {
        let location = events.response.headers().get(LOCATION).context("it has no Location")?;
        let request = self.request(Method::GET, location.to_str()?);
        drop(events);
        self.stream(0, request).await
    }

    async fn stream(&self, bytes: usize, request: RequestBuilder) -> Result<Events> {
        let response = self.send(request.header(ACCEPT, "text/event-stream")).await?;
        Ok(Events {
            bytes,
            arrived: Instant::now(),
            server: self.name,
            response,
            buffer: Vec::new(),
            position: 0,
            stage: Stage::Opened,
        })
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("http://{}{path}", self.address)).bearer_auth(KEY)
    }

    pub async fn send(&self, request: RequestBuilder) -> Result<Response> {
        let response = request.send().await.context(self.name)?;
        let status = response.status();
        if !status.is_success() {
            bail!("{} answered {status}: {}", self.name, response.text().await?);
        }
        Ok(response)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Opened,
    Started,
    Finished,
}

/// One run's stream, which must start, finish and hold no error.
pub struct Events {
    /// Sent and received so far.
    pub bytes: usize,
    /// When the latest event came off the connection.
    pub arrived: Instant,
    pub server: &'static str,
    response: Response,
    buffer: Vec<u8>,
    position: usize,
    stage: Stage,
}

impl Events {
    pub async fn next(&mut self) -> Result<Option<Value>> {
        let Some(event) = self.read().await.context(self.server)? else {
            ensure!(self.stage == Stage::Finished, "{} cut a stream short", self.server);
            return Ok(None);
        };
        self.stage = match (self.stage, event["type"].as_str()) {
            (Stage::Opened, Some("RUN_STARTED")) => Stage::Started,
            (Stage::Started, Some("RUN_FINISHED")) => Stage::Finished,
            (Stage::Started, Some(kind)) if !kind.starts_with("RUN_") => Stage::Started,
            _ => bail!("{} sent {event}", self.server),
        };
        Ok(Some(event))
    }

    pub async fn rest(mut self) -> Result<Vec<Value>> {
        let mut events = Vec::new();
        while let Some(event) = self.next().await? {
            events.push(event);
        }
        Ok(events)
    }

    /// Every server here puts an event on one line.
    async fn read(&mut self) -> Result<Option<Value>> {
        loop {
            let unread = &self.buffer[self.position..];
            if let Some(end) = memchr::memchr(b'\n', unread) {
                self.position += end + 1;
                if let Some(data) = unread[..end].strip_prefix(b"data:") {
                    return Ok(Some(serde_json::from_slice(data)?));
                }
            } else {
                let Some(chunk) = self.response.chunk().await? else { return Ok(None) };
                self.arrived = Instant::now();
                self.bytes += chunk.len();
                self.buffer.drain(..std::mem::take(&mut self.position));
                self.buffer.extend_from_slice(&chunk);
            }
        }
    }
}

pub fn new_id() -> String {
    format!("{:032x}", fastrand::u128(..))
}

pub fn message(role: &str, content: &str) -> Value {
    json!({"id": new_id(), "role": role, "content": content})
}

pub fn run_input(thread_id: &str, messages: &[Value]) -> Value {
    json!({
        "threadId": thread_id, "runId": new_id(), "messages": messages,
        "state": {}, "tools": [], "context": [], "forwardedProps": {},
    })
}
