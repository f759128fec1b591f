pub mod agent;
mod client;
#[cfg(feature = "cosmos")]
pub mod cosmos;
pub mod forms;
mod gateway;
pub mod model;
#[cfg(feature = "postgres")]
pub mod postgres;
mod receiver;
pub mod responses;
pub mod sessions;
pub mod stores;
mod stream;
mod validity;

use std::time::Duration;

pub use client::{Client, Reply};
pub use gateway::{Gateway, Setup};
pub use model::{MockModel, Script};
pub use receiver::Receiver;
pub use serde_json::{Value, json};
pub use stream::{Live, Stream};

pub const RESPOND: &str = "/api/ag-ui/respond";

/// Only there so that a broken build fails and does not hang.
pub const PATIENCE: Duration = Duration::from_secs(90);

/// Polls until `check` gives something.
pub async fn eventually<T>(what: &str, mut check: impl AsyncFnMut() -> Option<T>) -> T {
    let polling = async {
        loop {
            match check().await {
                Some(found) => return found,
                None => tokio::time::sleep(Duration::from_millis(25)).await,
            }
        }
    };
    tokio::time::timeout(PATIENCE, polling)
        .await
        .unwrap_or_else(|_| panic!("gave up waiting for {what}"))
}

/// With nobody but the Classifier to hand over to, it would not call the model.
pub const ASKING_ORCHESTRATOR: &str = "capture.orchestrator = 'model'";

/// A gateway on SQLite in front of a scripted model.
pub async fn start(config: &str) -> (Gateway, MockModel) {
    let model = MockModel::start().await;
    (Setup::new(config).with_model(&model).start().await, model)
}

/// An address that refuses connections. The socket is bound and does not listen, which keeps the
/// port from others.
pub fn closed_port() -> (tokio::net::TcpSocket, String) {
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let url = format!("http://{}", socket.local_addr().unwrap());
    (socket, url)
}

pub fn unique() -> String {
    uuid::Uuid::new_v4().to_string()
}

/// What an AG-UI 1.0 client sends.
pub fn input(thread: &str, text: &str) -> Value {
    let message = json!({"id": format!("m-{text:.40}"), "role": "user", "content": text});
    json!({"threadId": thread, "runId": unique(), "protocolVersion": "1.0", "messages": [message]})
}

/// What the mobile app sends.
pub fn mobile(clock: u32, text: &str) -> Value {
    let message = json!({"id": format!("msg-{clock}"), "role": "user", "content": text});
    json!({"thread_id": format!("thread-{clock}"), "run_id": format!("run-{clock}"), "messages": [message]})
}

pub fn resume(parked: &Stream, payload: Value) -> Value {
    let entry =
        json!({"interruptId": parked.interrupt_id(), "status": "resolved", "payload": payload});
    json!({"threadId": parked.events[0]["threadId"], "runId": unique(), "protocolVersion": "1.0", "messages": [], "resume": [entry]})
}
