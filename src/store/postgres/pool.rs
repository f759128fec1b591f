//! The connections: no more than the setting, and no more than the server will give.

use std::{
    ops::{Deref, DerefMut},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use deadpool_postgres::{Manager, Object, PoolError};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_postgres::{Client, Config, Statement, error::SqlState};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::store::StoreError;

/// How long to do without a connection that the server refused.
const GO_WITHOUT: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub struct Pool {
    connections: deadpool_postgres::Pool,
    slots: Arc<Semaphore>,
    has_sessions: Arc<AtomicBool>,
}

pub struct Connection {
    // It must be back in the pool before its slot is free, so it is the first to be dropped.
    client: Object,
    _slot: OwnedSemaphorePermit,
    is_session: bool,
}

impl Pool {
    pub fn new(config: Config, tls: MakeRustlsConnect, size: usize) -> Result<Self, StoreError> {
        let connections =
            deadpool_postgres::Pool::builder(Manager::new(config, tls)).max_size(size);
        Ok(Self {
            connections: connections
                .build()
                .map_err(|error| StoreError::Invalid(error.to_string()))?,
            slots: Arc::new(Semaphore::new(size)),
            has_sessions: Arc::default(),
        })
    }

    /// Whether a connection is known to reach the same session of the server's each time.
    pub fn set_has_sessions(&self, has_sessions: bool) {
        self.has_sessions.store(has_sessions, Ordering::Relaxed);
    }

    pub fn close_idle(&self) {
        self.connections.retain(|_, _| false);
    }

    /// If the server has no more connections to give, this waits for one of those that it has given.
    pub async fn get(&self) -> Result<Connection, StoreError> {
        loop {
            let slot = self.slots.clone().acquire_owned().await;
            let slot = slot.map_err(|error| StoreError::Unavailable(error.to_string()))?;
            match self.connections.get().await {
                Ok(client) => {
                    let is_session = self.has_sessions.load(Ordering::Relaxed);
                    return Ok(Connection { client, _slot: slot, is_session });
                }
                Err(PoolError::Backend(error))
                    if is_full(&error) && self.connections.status().size > 0 =>
                {
                    tracing::warn!(
                        advice = "lower postgres.connections",
                        "PostgreSQL has no more connections to give, so fewer are used for a while"
                    );
                    tokio::spawn(async move {
                        tokio::time::sleep(GO_WITHOUT).await;
                        drop(slot);
                    });
                }
                Err(PoolError::Backend(error)) => return Err(error.into()),
                Err(other) => return Err(StoreError::Unavailable(other.to_string())),
            }
        }
    }
}

impl Connection {
    /// Nothing where a pooler may be in between. The next transaction would have another session,
    /// in which the statement's name is unknown or is another client's.
    pub async fn prepared(&self, text: &str) -> Result<Option<Statement>, StoreError> {
        Ok(if self.is_session { Some(self.client.prepare_cached(text).await?) } else { None })
    }
}

/// Whether the server is out of connections. Poolers say so only in the error's message.
fn is_full(error: &tokio_postgres::Error) -> bool {
    error.as_db_error().is_some_and(|refusal| {
        let words = refusal.message().to_lowercase();
        *refusal.code() == SqlState::TOO_MANY_CONNECTIONS
            || ["max client", "no more connections"].iter().any(|phrase| words.contains(phrase))
    })
}

impl Deref for Connection {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl DerefMut for Connection {
    fn deref_mut(&mut self) -> &mut Client {
        &mut self.client
    }
}
