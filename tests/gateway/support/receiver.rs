//! A server that keeps what it is sent and gives a set answer: a key set, a webhook's receiver, a collector,
//! a transcription server.

use std::sync::Arc;

use axum::{
    Json, Router,
    body::Bytes,
    extract::{DefaultBodyLimit, State},
    http::{HeaderMap, StatusCode},
};
use parking_lot::Mutex;
use tokio::sync::watch;

use super::*;

#[derive(Clone)]
pub struct Receiver {
    pub url: String,
    answer: Arc<Mutex<(u16, Value)>>,
    received: Arc<Mutex<Vec<(HeaderMap, Bytes)>>>,
    held: watch::Sender<bool>,
    headers: Arc<Mutex<HeaderMap>>,
}

impl Receiver {
    pub async fn start(status: u16, body: Value) -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let receiver = Self {
            url,
            answer: Arc::new(Mutex::new((status, body))),
            received: Arc::default(),
            held: watch::Sender::new(false),
            headers: Arc::default(),
        };
        let receive = async |State(receiver): State<Self>, headers: HeaderMap, body: Bytes| {
            let (status, answer) = receiver.answer.lock().clone();
            receiver.received.lock().push((headers, body));
            receiver.held.subscribe().wait_for(|held| !held).await.unwrap();
            (StatusCode::from_u16(status).unwrap(), receiver.headers.lock().clone(), Json(answer))
        };
        tokio::spawn(
            axum::serve(
                listener,
                Router::new()
                    .fallback(receive)
                    .layer(DefaultBodyLimit::disable())
                    .with_state(receiver.clone()),
            )
            .into_future(),
        );
        receiver
    }

    pub fn answer(&self, status: u16, body: Value) {
        *self.answer.lock() = (status, body);
    }

    pub fn add_header(&self, name: &'static str, value: &str) {
        self.headers.lock().insert(name, value.parse().unwrap());
    }

    /// While it is held, it receives but does not answer.
    pub fn hold(&self, held: bool) {
        self.held.send_replace(held);
    }

    pub fn received(&self) -> Vec<(HeaderMap, Bytes)> {
        self.received.lock().clone()
    }

    pub async fn until(&self, count: usize) -> Vec<(HeaderMap, Bytes)> {
        eventually("a delivery", async || Some(self.received()).filter(|all| all.len() >= count))
            .await
    }
}
