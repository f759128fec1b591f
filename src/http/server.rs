//! Accepting connections, and closing them in good order.

use std::{convert::Infallible, time::Duration};

use axum::{extract::Request, response::Response};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::TcpListener;
use tokio_io_timeout::TimeoutWriter;
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use tower::{Service, ServiceExt};

/// Bounds a request's headers, and what waits in memory for a client that has stopped reading.
const BUFFER_BYTES: usize = 64 * 1024;
/// The pause after a failed accept, such as when file descriptors have run out.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// How long a connection may keep the server waiting before it is closed.
#[derive(Clone, Copy)]
pub struct Timeouts {
    /// For a request's headers, which also ends an idle connection.
    pub headers: Duration,
    /// For its client to read any more of a response.
    pub write: Duration,
}

/// Serves until `closing`, and then until the responses under way have ended.
pub async fn serve<S>(
    listener: TcpListener,
    service: S,
    timeouts: Timeouts,
    closing: CancellationToken,
) where
    S: Service<Request<Incoming>, Response = Response, Error = Infallible, Future: Send>
        + Clone
        + Send
        + 'static,
{
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(timeouts.headers).max_buf_size(BUFFER_BYTES);
    let connections = TaskTracker::new();
    while let Some(accepted) = closing.run_until_cancelled(listener.accept()).await {
        let socket = match accepted {
            Ok((socket, _)) => socket,
            Err(error) => {
                tracing::warn!(%error, "could not accept a connection");
                tokio::time::sleep(ACCEPT_PAUSE).await;
                continue;
            }
        };
        // An event is sent when it is ready, not when a packet is full.
        let _ = socket.set_nodelay(true);
        let mut socket = TimeoutWriter::new(socket);
        socket.set_timeout(Some(timeouts.write));
        let (service, closing) = (service.clone(), closing.child_token());
        let service = service_fn(move |request| Box::pin(service.clone().oneshot(request)));
        let mut connection = Box::pin(
            http.serve_connection(TokioIo::new(Box::pin(socket)), service).with_upgrades(),
        );
        connections.spawn(async move {
            if closing.run_until_cancelled(&mut connection).await.is_none() {
                connection.as_mut().graceful_shutdown();
                let _ = connection.await;
            }
        });
    }
    drop(listener);
    connections.close();
    connections.wait().await;
}
