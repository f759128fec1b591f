//! Hints between replicas, on one connection of their own.
//!
//! They are sent after the commit, since a NOTIFY inside it takes a lock that would make all
//! commits queue. A hint that is lost costs a follower one poll.

use std::{pin::pin, time::Duration};

use futures_util::{TryStreamExt, stream::poll_fn};
use tokio::{
    sync::{Notify, mpsc},
    time::{sleep, timeout},
};
use tokio_postgres::{AsyncMessage, Config, types::Type};
use tokio_postgres_rustls::MakeRustlsConnect;
use tokio_util::task::AbortOnDropHandle;

use super::pool::Pool;
use crate::store::{Hints, StoreError};

const CHANNEL: &str = "agui_hints";
const QUEUE: usize = 4096;
/// Topics in one payload, which may hold 8,000 bytes.
const TOPICS_AT_ONCE: usize = 100;
const RECONNECT_DELAY: Duration = Duration::from_secs(1);
const PROBE_WAIT: Duration = Duration::from_secs(3);
/// A probe may also have gone unheard because the server was busy.
const PROBE_AGAIN: Duration = Duration::from_secs(3600);

pub struct Notifier {
    outbox: mpsc::Sender<String>,
    _task: AbortOnDropHandle<()>,
}

pub struct Listener {
    pub config: Config,
    pub tls: MakeRustlsConnect,
    pub pool: Pool,
    pub hints: Hints,
}

impl Notifier {
    pub fn spawn(listener: Listener) -> Self {
        let (outbox, mut topics) = mpsc::channel(QUEUE);
        let task = tokio::spawn(async move {
            loop {
                match listener.relay(&mut topics).await {
                    Ok(()) => {
                        tracing::info!(
                            "LISTEN hears nothing, as behind a pooler, so replicas poll"
                        );
                        sleep(PROBE_AGAIN).await;
                    }
                    Err(error) => {
                        tracing::debug!(%error, "lost the connection for hints");
                        sleep(RECONNECT_DELAY).await;
                    }
                }
            }
        });
        Self { outbox, _task: AbortOnDropHandle::new(task) }
    }

    pub fn send(&self, topics: &[String]) {
        topics.iter().for_each(|topic| drop(self.outbox.try_send(topic.clone())));
    }
}

impl Listener {
    /// Goes on until the connection fails, unless it turns out that nothing can be heard on it.
    async fn relay(&self, outbox: &mut mpsc::Receiver<String>) -> Result<(), StoreError> {
        let (client, mut connection) = self.config.connect(self.tls.clone()).await?;
        let probe = format!("agui_probe_{}", uuid::Uuid::new_v4().simple());
        let heard = Notify::new();
        let receive = async {
            let mut messages = pin!(poll_fn(|context| connection.poll_message(context)));
            while let Some(message) = messages.try_next().await? {
                match message {
                    AsyncMessage::Notification(note) if note.channel() == probe => {
                        heard.notify_one()
                    }
                    AsyncMessage::Notification(note) => {
                        note.payload().split(' ').for_each(|topic| self.hints.notify(topic))
                    }
                    _ => {}
                }
            }
            Err(StoreError::Unavailable("the connection was closed".into()))
        };
        let send = async {
            // A pooler would leave a LISTEN on a connection that it lends to others, so the real
            // channel is joined only once a trial on an unused one has come through.
            client.batch_execute(&format!("LISTEN {probe}")).await?;
            self.pool.get().await?.batch_execute(&format!("NOTIFY {probe}")).await?;
            if timeout(PROBE_WAIT, heard.notified()).await.is_err() {
                return Ok(());
            }
            client.batch_execute(&format!("LISTEN {CHANNEL}")).await?;
            let mut topics = Vec::new();
            while outbox.recv_many(&mut topics, TOPICS_AT_ONCE).await > 0 {
                let payload = std::mem::take(&mut topics).join(" ");
                let parameters = [(&CHANNEL as _, Type::TEXT), (&payload as _, Type::TEXT)];
                client.execute_typed("SELECT pg_notify($1, $2)", &parameters).await?;
            }
            Ok(())
        };
        tokio::select! {
            result = receive => result,
            result = send => result,
        }
    }
}
