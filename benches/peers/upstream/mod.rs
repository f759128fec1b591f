//! What every server under measurement calls: a model and an AG-UI agent, both scripted.

pub mod agent;
pub mod model;
pub mod work;

use std::{
    fmt::Display,
    net::{Ipv4Addr, SocketAddr},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
};

use anyhow::Result;
use axum::{
    Router,
    body::{Body, Bytes},
    extract::DefaultBodyLimit,
    http::header::CONTENT_TYPE,
    response::{IntoResponse, Response},
    routing::post,
    serve::ListenerExt,
};
use parking_lot::Mutex;
use tokio::{net::TcpSocket, sync::Notify};

#[derive(Clone)]
pub struct Upstream {
    pub address: SocketAddr,
    model_calls: Arc<AtomicUsize>,
    release: Arc<Notify>,
    canned: Arc<Mutex<Bytes>>,
}

impl Upstream {
    pub async fn start() -> Result<Self> {
        let socket = TcpSocket::new_v4()?;
        socket.bind((Ipv4Addr::LOCALHOST, 0).into())?;
        let address = socket.local_addr()?;
        // Hundreds connect at once, and one that overflows the queue waits a second to try again.
        let listener = socket.listen(4096)?.tap_io(|socket| drop(socket.set_nodelay(true)));
        let upstream = Self {
            address,
            model_calls: Arc::default(),
            release: Arc::default(),
            canned: Arc::default(),
        };
        let routes = Router::new()
            .route("/v1/chat/completions", post(model::reply))
            .route(agent::PATH, post(agent::run))
            .layer(DefaultBodyLimit::disable())
            .with_state(upstream.clone());
        tokio::spawn(axum::serve(listener, routes).into_future());
        Ok(upstream)
    }

    pub fn model_url(&self) -> String {
        format!("http://{}/v1", self.address)
    }

    pub fn agent_url(&self) -> String {
        format!("http://{}{}", self.address, agent::PATH)
    }

    /// Since it was last asked.
    pub fn take_model_calls(&self) -> usize {
        self.model_calls.swap(0, Ordering::Relaxed)
    }

    /// Sets the events that the agent sends, between its start and its finish, for a canned script.
    pub fn can(&self, events: impl IntoIterator<Item = impl Display>) {
        *self.canned.lock() = events.into_iter().map(frame).collect::<String>().into();
    }

    /// Lets the agent's held runs finish.
    pub fn release(&self) {
        self.release.notify_waiters();
    }
}

fn frame(event: impl Display) -> String {
    format!("data: {event}\n\n")
}

fn event_stream(body: Body) -> Response {
    ([(CONTENT_TYPE, "text/event-stream")], body).into_response()
}
