//! Plain HTTP/1.1, driven by the task that reads the response.
//!
//! reqwest gives each connection a task, a channel and two buffers. Here a stream that is silent
//! holds only its socket, and an event wakes only its reader. `ureq-proto` knows the protocol.

#[cfg(test)]
mod tests;

use std::{
    future::poll_fn,
    mem::MaybeUninit,
    pin::Pin,
    task::{Context, Poll, ready},
    time::Duration,
};

use anyhow::{Context as _, Result, bail, ensure};
use async_trait::async_trait;
use bytes::{Buf, Bytes, buf::Chain};
use futures_util::Stream;
use hyper::{Request, Uri};
use hyper_util::client::{legacy::connect::HttpConnector, proxy::matcher::Matcher};
use reqwest::{
    Body, Response,
    header::{self, HeaderMap, HeaderValue},
};
use tokio::{
    io::{AsyncRead, ReadBuf},
    net::TcpStream,
    time::timeout,
};
use tokio_util::io::poll_write_buf;
use tower::ServiceExt;
use ureq_proto::{
    BodyMode,
    client::{
        Call, RecvBodyResult, RecvResponseResult, SendRequestResult,
        state::{RecvBody, RecvResponse},
    },
};
use url::Url;

use super::{
    CONNECT_TIMEOUT, Endpoint, NoReply, USER_AGENT, for_a_stream, idle::Idle, is_local, root_cause,
};

const READ_BYTES: usize = 32 * 1024;
/// Bounds a response's head, and the framing of its chunks.
const MAX_UNREAD_BYTES: usize = 400 * 1024;
/// More than a request's line and the headers that `ureq-proto` adds, besides what the URL gives them.
const HEAD_ROOM: usize = 256;
/// Probes find a server that has vanished, and keep a firewall from forgetting a silent stream.
const PROBE_INTERVAL: Duration = Duration::from_secs(15);
const PROBES: u32 = 3;
const CUT_SHORT: &str = "the connection was closed before the response had ended";

pub struct PlainEndpoint {
    uri: Uri,
    connector: HttpConnector,
    idle: Idle,
}

impl PlainEndpoint {
    /// Nothing if `url` calls for TLS, or the environment names a proxy for it.
    pub fn new(url: &Url) -> Option<Self> {
        let uri: Uri = url.as_str().parse().ok().filter(|_| url.scheme() == "http")?;
        if !is_local(url) && Matcher::from_system().intercept(&uri).is_some() {
            return None;
        }
        let mut connector = HttpConnector::new();
        connector.set_nodelay(true);
        connector.set_connect_timeout(Some(CONNECT_TIMEOUT));
        connector.set_keepalive(Some(PROBE_INTERVAL));
        connector.set_keepalive_interval(Some(PROBE_INTERVAL));
        connector.set_keepalive_retries(Some(PROBES));
        #[cfg(target_os = "linux")]
        connector.set_tcp_user_timeout(Some(2 * PROBE_INTERVAL));
        Some(Self { uri, connector, idle: Idle::default() })
    }

    /// Returns the call, as it stands once the request is sent, and the request's head.
    fn prepare(
        &self,
        mut headers: HeaderMap,
        body_bytes: usize,
    ) -> Result<(Call<RecvResponse>, Bytes)> {
        headers.entry(header::USER_AGENT).or_insert(HeaderValue::from_static(USER_AGENT));
        headers.insert(header::CONTENT_LENGTH, body_bytes.into());
        headers.remove(header::EXPECT);
        let lines = headers.iter().map(|(name, value)| name.as_str().len() + value.len() + 4);
        let mut head = vec![0; lines.sum::<usize>() + 2 * self.uri.to_string().len() + HEAD_ROOM];
        let mut request = Request::post(self.uri.clone()).body(())?;
        *request.headers_mut() = headers;

        let mut call = Call::new(request)?.proceed();
        let written = call.write(&mut head)?;
        head.truncate(written);
        let call = match call.proceed()? {
            Some(SendRequestResult::SendBody(mut call)) => {
                call.consume_direct_write(body_bytes)?;
                call.proceed()
            }
            _ => None,
        };
        Ok((call.context("the request cannot be written")?, head.into()))
    }

    async fn connect(&self) -> Result<TcpStream> {
        if let Some(socket) = self.idle.take() {
            return Ok(socket);
        }
        // The connector's own limit leaves out the lookup of the name.
        let connecting = timeout(CONNECT_TIMEOUT, self.connector.clone().oneshot(self.uri.clone()));
        Ok(connecting.await.ok().context("the connection timed out")??.into_inner())
    }

    async fn response(
        &self,
        mut call: Call<RecvResponse>,
        mut exchange: Exchange,
    ) -> Result<Response> {
        let head = loop {
            let (used, head) = call.try_response(&exchange.unread, false)?;
            exchange.consume(used);
            match head {
                Some(head) => break head,
                None if used > 0 => {}
                None => ensure!(exchange.receive().await?, CUT_SHORT),
            }
        };
        let body = match call.proceed() {
            Some(RecvResponseResult::RecvBody(call)) => {
                Body::wrap_stream(body(call, exchange, self.idle.clone()))
            }
            _ => Bytes::new().into(),
        };
        Ok(head.map(|()| body).into())
    }
}

#[async_trait]
impl Endpoint for PlainEndpoint {
    async fn post(&self, headers: HeaderMap, json: Bytes) -> Result<Response, NoReply> {
        let no_reply = |may_have_arrived| {
            move |error: anyhow::Error| NoReply { cause: root_cause(&*error), may_have_arrived }
        };
        let (call, head) =
            self.prepare(for_a_stream(headers), json.len()).map_err(no_reply(false))?;
        let socket = self.connect().await.map_err(no_reply(false))?;
        let exchange = Exchange { socket, unsent: Some(head.chain(json)), unread: Vec::new() };
        self.response(call, exchange).await.map_err(no_reply(true))
    }
}

fn body(
    mut call: Call<RecvBody>,
    mut exchange: Exchange,
    idle: Idle,
) -> impl Stream<Item = Result<Vec<u8>>> {
    let ends_at_close = matches!(call.body_mode(), BodyMode::CloseDelimited);
    async_stream::try_stream! {
        loop {
            let mut data = vec![0; exchange.unread.len()];
            let (used, decoded) = call.read(&exchange.unread, &mut data)?;
            exchange.consume(used);
            data.truncate(decoded);
            if !ends_at_close && call.can_proceed() {
                // The socket is put back before the last data is yielded, since its reader may then
                // stop polling.
                if is_kept_alive(call) && exchange.unsent.is_none() && exchange.unread.is_empty() {
                    idle.put(exchange.socket);
                }
                yield data;
                break;
            }
            if !data.is_empty() {
                yield data;
            }
            if !exchange.receive().await? {
                ends_at_close.then_some(()).context(CUT_SHORT)?;
                break;
            }
        }
    }
}

fn is_kept_alive(call: Call<RecvBody>) -> bool {
    matches!(call.proceed(), Some(RecvBodyResult::Cleanup(end)) if !end.must_close_connection())
}

/// A request on its way out and its response on its way in. A server may answer before it has read.
struct Exchange {
    socket: TcpStream,
    unsent: Option<Chain<Bytes, Bytes>>,
    unread: Vec<u8>,
}

impl Exchange {
    /// Adds to what is unread. False once the server has closed the connection.
    async fn receive(&mut self) -> Result<bool> {
        if self.unread.len() > MAX_UNREAD_BYTES {
            bail!("the response has a head or a line that is too long");
        }
        Ok(poll_fn(|context| self.poll_receive(context)).await?)
    }

    fn poll_receive(&mut self, context: &mut Context) -> Poll<std::io::Result<bool>> {
        // If a write fails, the read tells why, or finds the refusal that the server sent first.
        while let Some(unsent) = &mut self.unsent
            && let Poll::Ready(Ok(1..)) =
                poll_write_buf(Pin::new(&mut self.socket), context, unsent)
        {
            self.unsent.take_if(|unsent| !unsent.has_remaining());
        }
        let mut buffer = [MaybeUninit::uninit(); READ_BYTES];
        let mut buffer = ReadBuf::uninit(&mut buffer);
        ready!(Pin::new(&mut self.socket).poll_read(context, &mut buffer))?;
        self.unread.extend_from_slice(buffer.filled());
        Poll::Ready(Ok(!buffer.filled().is_empty()))
    }

    /// The rest is copied, so that no memory is held while nothing is unread.
    fn consume(&mut self, bytes: usize) {
        if bytes > 0 {
            self.unread = self.unread[bytes..].to_vec();
        }
    }
}
