//! The connections: no more than the setting, and no more than the server will give.

use std::{
    ops::{Deref, DerefMut},
    sync::Arc,
    time::Duration,
};

use deadpool_postgres::{Manager, Object, PoolError};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_postgres::{Client, Config, error::SqlState};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::store::StoreError;

/// How long to do without a connection that the server refused.
const GO_WITHOUT: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub struct Pool {
    connections: deadpool_postgres::Pool,
    slots: Arc<Semaphore>,
}

pub struct Connection {
    // It must be back in the pool before its slot is free, so it is the first to be dropped.
    client: Object,
    _slot: OwnedSemaphorePermit,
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
        })
    }

    /// If the server has no more connections to give, this waits for one of those that it has given.
    pub async fn get(&self) -> Result<Connection, StoreError> {
        loop {
            let slot = self.slots.clone().acquire_owned().await;
            let slot = slot.map_err(|error| StoreError::Unavailable(error.to_string()))?;
            match self.connections.get().await {
                Ok(client) => return Ok(Connection { client, _slot: slot }),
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

/// Poolers have no code for it, only their words.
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
