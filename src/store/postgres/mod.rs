//! PostgreSQL: one table, a pool that reconnects by itself, and hints by LISTEN and NOTIFY.

mod address;
mod change;
mod notifier;
mod schema;
#[cfg(test)]
mod tests;
mod tls;

use std::error::Error;

use async_trait::async_trait;
use deadpool_postgres::{Manager, Pool, PoolError};
use futures_util::future::try_join_all;
use tokio_postgres::error::SqlState;

pub use address::Address;

use super::{
    Backend, Hints, Purpose, Query, StoreError,
    backend::{Commit, Record, Scan, ScanPage},
    sql::{self, Select},
};
use change::Change;
use notifier::Notifier;

const CONNECTIONS: usize = 16;
/// A replica that freezes inside a transaction must not keep its row locks from its successor.
const BOUND_LOCKS: &str = "SET LOCAL idle_in_transaction_session_timeout = '5s'";

pub struct Postgres {
    pool: Pool,
    is_outdated: bool,
    notifier: Notifier,
    hints: Hints,
}

impl Postgres {
    pub async fn open(address: &Address, purpose: Purpose) -> Result<Self, StoreError> {
        let tls = tls::connector(&address.trust)
            .map_err(|error| StoreError::Invalid(format!("TLS cannot be set up: {error}")))?;
        let pool = Pool::builder(Manager::new(address.config.clone(), tls.clone()))
            .max_size(CONNECTIONS)
            .build();
        let pool = pool.map_err(|error| StoreError::Invalid(error.to_string()))?;
        let is_outdated = schema::prepare(&mut pool.get().await?, purpose).await?;
        let hints = Hints::default();
        Ok(Self {
            pool,
            is_outdated,
            notifier: Notifier::spawn(address.config.clone(), tls, hints.clone()),
            hints,
        })
    }

    async fn select(&self, select: Select) -> Result<Vec<Record>, StoreError> {
        let (select, client) = (select.fitted(self.is_outdated), self.pool.get().await?);
        let statement = if select.is_common {
            client.prepare_cached(&select.text).await?
        } else {
            client.prepare(&select.text).await?
        };
        let parameters: Vec<_> = select.parameters.iter().map(|parameter| parameter as _).collect();
        let rows = client.query(&statement, &parameters).await?;
        Ok(rows
            .iter()
            .map(|row| sql::record(|column| row.try_get(column)))
            .collect::<Result<_, _>>()?)
    }
}

#[async_trait]
impl Backend for Postgres {
    async fn get(
        &self,
        partition: &str,
        kind: &str,
        id: &str,
    ) -> Result<Option<Record>, StoreError> {
        Ok(self.select(Select::get(partition, kind, id)).await?.pop())
    }

    async fn commit(&self, commit: &Commit) -> Result<(), StoreError> {
        // Rows are always locked in one order, so two batches cannot deadlock.
        let mut writes: Vec<_> = commit.writes.iter().collect();
        writes.sort_by_key(|write| write.key());
        let mut client = self.pool.get().await?;
        let mut changes = Vec::with_capacity(writes.len());
        for write in writes {
            let change = Change::of(&commit.partition, write);
            changes.push((client.prepare_cached(change.text).await?, change));
        }

        let transaction = client.transaction().await?;
        // Joined futures are pipelined, so the whole batch takes one round trip.
        let executions = changes
            .iter()
            .map(|(statement, change)| transaction.execute_raw(statement, &change.parameters));
        let ((), counts) =
            tokio::try_join!(transaction.batch_execute(BOUND_LOCKS), try_join_all(executions))?;
        if changes
            .iter()
            .zip(counts)
            .any(|((_, change), count)| change.is_conditional && count == 0)
        {
            return Err(StoreError::Conflict);
        }
        transaction.commit().await?;
        self.notifier.send(&commit.topics);
        Ok(())
    }

    async fn page(
        &self,
        partition: &str,
        kind: &str,
        query: &Query,
    ) -> Result<Vec<Record>, StoreError> {
        self.select(Select::page(partition, kind, query, "strpos")).await
    }

    async fn scan(&self, scan: &Scan) -> Result<ScanPage, StoreError> {
        Ok(scan.page_of(self.select(Select::scan(scan)).await?))
    }

    fn is_outdated(&self) -> bool {
        self.is_outdated
    }

    fn hints(&self) -> &Hints {
        &self.hints
    }
}

impl From<tokio_postgres::Error> for StoreError {
    fn from(error: tokio_postgres::Error) -> Self {
        match (error.code(), error.as_db_error(), error.source()) {
            (Some(&SqlState::T_R_DEADLOCK_DETECTED | &SqlState::T_R_SERIALIZATION_FAILURE), ..) => {
                Self::Conflict
            }
            // The message alone: the detail may quote a row.
            (_, Some(refusal), _) => Self::Unavailable(refusal.message().to_owned()),
            (.., Some(cause)) => Self::Unavailable(format!("{error}: {cause}")),
            _ => Self::Unavailable(error.to_string()),
        }
    }
}

impl From<PoolError> for StoreError {
    fn from(error: PoolError) -> Self {
        match error {
            PoolError::Backend(error) => error.into(),
            other => Self::Unavailable(other.to_string()),
        }
    }
}
