//! Hints between replicas, on one connection of their own, which also finds out whether there is a pooler.
//!
//! They are sent after the commit, since a NOTIFY inside it takes a lock that would make all
//! commits queue. A sender that may have lost some says so, and then every watcher reads again.

use std::{
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use futures_util::{TryStreamExt, stream::poll_fn};
use tokio::{
    runtime::Handle,
    sync::{Notify, mpsc},
    time::{sleep, timeout},
};
use tokio_postgres::{AsyncMessage, Client, Config, types::Type};
use tokio_postgres_rustls::MakeRustlsConnect;
use tokio_util::task::AbortOnDropHandle;

use super::pool::Pool;
use crate::store::{EVERY_TOPIC, Hints, StoreError};

const CHANNEL: &str = "agui_hints";
const QUEUE: usize = 4096;
/// Topics in one payload, which may hold 8,000 bytes.
const TOPICS_AT_ONCE: usize = 100;
/// After this many at once, more are surely coming. They are gathered for a while, since a NOTIFY is a
/// transaction for its sender and for every listener.
const CROWD: usize = 16;
const GATHERING: Duration = Duration::from_millis(100);
const RECONNECT_DELAY: Duration = Duration::from_secs(1);
const UNSURE_PAUSES: [Duration; 3] =
    [Duration::from_millis(100), Duration::from_secs(2), Duration::from_secs(30)];
const PROBE_WAIT: Duration = Duration::from_secs(3);
/// An unheard probe is repeated after this long, since the server may only have been busy.
const PROBE_AGAIN: Duration = Duration::from_secs(3600);

pub struct Notifier {
    outbox: Outbox,
    has_sent: AtomicBool,
    _task: AbortOnDropHandle<()>,
}

#[derive(Clone)]
struct Outbox {
    topics: mpsc::Sender<String>,
    has_overflowed: Arc<AtomicBool>,
}

/// A commit's hints, which `pay` sends once it has succeeded. If this is dropped instead, the
/// commit may still land, so they are sent several times over the next half minute.
pub struct Owed<'a> {
    outbox: &'a Outbox,
    topics: &'a [String],
}

impl Outbox {
    fn send(&self, topics: &[String]) {
        for topic in topics {
            if self.topics.try_send(topic.clone()).is_err() {
                self.has_overflowed.store(true, Ordering::SeqCst);
            }
        }
    }
}

impl Owed<'_> {
    pub fn pay(mut self) {
        self.outbox.send(std::mem::take(&mut self.topics));
    }
}

impl Drop for Owed<'_> {
    fn drop(&mut self) {
        if let (Ok(runtime), [_, ..]) = (Handle::try_current(), self.topics) {
            let (outbox, topics) = (self.outbox.clone(), self.topics.to_vec());
            runtime.spawn(async move {
                for pause in UNSURE_PAUSES {
                    sleep(pause).await;
                    outbox.send(&topics);
                }
            });
        }
    }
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
        let has_overflowed = Arc::new(AtomicBool::new(false));
        let has_lost = has_overflowed.clone();
        let task = tokio::spawn(async move {
            loop {
                let ended = listener.relay(&mut topics, &has_lost).await;
                listener.pool.set_has_sessions(false);
                listener.hints.set_complete(false);
                if let Err(error) = ended {
                    tracing::debug!(%error, "lost the connection for hints");
                    sleep(RECONNECT_DELAY).await;
                }
            }
        });
        Self {
            outbox: Outbox { topics: outbox, has_overflowed },
            has_sent: false.into(),
            _task: AbortOnDropHandle::new(task),
        }
    }

    /// For a commit that is about to be sent.
    pub fn owe<'a>(&'a self, topics: &'a [String]) -> Owed<'a> {
        self.has_sent.fetch_or(!topics.is_empty(), Ordering::Relaxed);
        Owed { outbox: &self.outbox, topics }
    }

    /// Wakes every watcher elsewhere, since queued hints are lost when the process ends.
    pub async fn close(&self, pool: &Pool) {
        if self.has_sent.load(Ordering::Relaxed) {
            let _ = timeout(PROBE_WAIT, async {
                notify(&*pool.get().await?, &[EVERY_TOPIC.to_owned()]).await
            })
            .await;
        }
    }
}

async fn notify(client: &Client, topics: &[String]) -> Result<(), StoreError> {
    let payloads: Vec<_> = topics.chunks(TOPICS_AT_ONCE).map(|some| some.join(" ")).collect();
    let parameters = [(&CHANNEL as _, Type::TEXT), (&payloads as _, Type::TEXT_ARRAY)];
    let statement = "SELECT pg_notify($1, payload) FROM unnest($2) AS payload";
    Ok(client.execute_typed(statement, &parameters).await.map(drop)?)
}

async fn forward(
    client: &Client,
    outbox: &mut mpsc::Receiver<String>,
    has_lost: &AtomicBool,
) -> Result<(), StoreError> {
    // An earlier connection, or the process that this one replaces, may have lost some.
    let mut topics = vec![EVERY_TOPIC.to_owned()];
    while !topics.is_empty() {
        notify(client, &topics).await?;
        if std::mem::take(&mut topics).len() >= CROWD {
            sleep(GATHERING).await;
        }
        match has_lost.swap(false, Ordering::SeqCst) {
            true => topics.push(EVERY_TOPIC.to_owned()),
            false => _ = outbox.recv_many(&mut topics, QUEUE).await,
        }
    }
    Ok(())
}

impl Listener {
    /// Goes on until the connection fails or, if nothing can be heard on it, until it is time to try again.
    async fn relay(
        &self,
        outbox: &mut mpsc::Receiver<String>,
        has_lost: &AtomicBool,
    ) -> Result<(), StoreError> {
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
            let has_sessions = self.are_two_sessions(&client).await?;
            // A pooler would leave a LISTEN on a connection that it lends to others, so the real
            // channel is joined only once a trial on an unused one has come through.
            client.batch_execute(&format!("LISTEN {probe}")).await?;
            self.pool.get().await?.batch_execute(&format!("NOTIFY {probe}")).await?;
            if timeout(PROBE_WAIT, heard.notified()).await.is_err() {
                tracing::info!("LISTEN hears nothing, as behind a pooler, so replicas poll");
                // Hints are still sent, since another replica may hear them and rely on them.
                return timeout(PROBE_AGAIN, forward(&client, outbox, has_lost))
                    .await
                    .unwrap_or(Ok(()));
            }
            client.batch_execute(&format!("LISTEN {CHANNEL}")).await?;
            self.pool.set_has_sessions(has_sessions);
            self.hints.set_complete(true);
            forward(&client, outbox, has_lost).await
        };
        tokio::select! {
            result = receive => result,
            result = send => result,
        }
    }

    /// Whether `ours` and a connection from the pool each keep to a process of their own. Being heard
    /// does not show that, since some poolers give a session to a client that listens and to no other.
    async fn are_two_sessions(&self, ours: &Client) -> Result<bool, StoreError> {
        let (pooled, mut ids) = (self.pool.get().await?, [0_i32; 5]);
        for (id, client) in ids.iter_mut().zip([ours, ours, &pooled, &pooled, ours]) {
            *id = client.query_typed_one("SELECT pg_backend_pid()", &[]).await?.try_get(0)?;
        }
        let [one, _, other, ..] = ids;
        Ok(one != other && ids == [one, one, other, other, one])
    }
}
