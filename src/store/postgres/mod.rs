//! PostgreSQL: one table, a pool that reconnects by itself, and hints by LISTEN and NOTIFY.

mod address;
mod change;
mod notifier;
mod pool;
mod schema;
#[cfg(test)]
mod tests;
mod tls;

use std::error::Error;

use async_trait::async_trait;
use futures_util::{TryStreamExt, future::try_join_all};
use tokio_postgres::{
    IsolationLevel,
    error::SqlState,
    types::{ToSql, Type},
};

pub use address::{Address, DEFAULT_CONNECTIONS};

use super::{
    Backend, Hints, Purpose, Query, StoreError,
    backend::{Commit, Record, Scan, ScanPage},
    sql::{self, Select},
};
use change::Change;
use notifier::{Listener, Notifier};
use pool::Pool;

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
        let config = address.config.clone();
        // One connection is the notifier's.
        let pool = Pool::new(config.clone(), tls.clone(), address.connections - 1)?;
        let is_outdated = schema::prepare(&mut *pool.get().await?, purpose).await?;
        let hints = Hints::default();
        let notifier =
            Notifier::spawn(Listener { config, tls, pool: pool.clone(), hints: hints.clone() });
        Ok(Self { pool, is_outdated, notifier, hints })
    }

    async fn select(&self, select: Select) -> Result<Vec<Record>, StoreError> {
        let (select, client) = (select.fitted(self.is_outdated), self.pool.get().await?);
        let statement = if select.is_common { client.prepared(&select.text).await? } else { None };
        let rows = match statement {
            Some(statement) => {
                client.query_raw(&statement, &select.parameters).await?.try_collect().await?
            }
            None => client.query_typed(&select.text, &as_text(&select.parameters)).await?,
        };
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
        let mut changes = Vec::new();
        let own = writes.into_iter().map(|write| Change::of(&commit.partition, write));
        let all: Vec<_> = own.chain(commit.entry.iter().flat_map(Change::appending)).collect();
        for change in all {
            changes.push((client.prepared(change.text).await?, change));
        }

        let transaction = client
            .build_transaction()
            .isolation_level(IsolationLevel::ReadCommitted)
            .start()
            .await?;
        // Joined futures are pipelined, so the whole batch takes one round trip.
        let executions = changes.iter().map(async |(statement, change)| match statement {
            Some(statement) => transaction.execute_raw(statement, &change.parameters).await,
            None => transaction.execute_typed(change.text, &as_text(&change.parameters)).await,
        });
        let ((), counts) =
            tokio::try_join!(transaction.batch_execute(BOUND_LOCKS), try_join_all(executions))?;
        if changes
            .iter()
            .zip(counts)
            .any(|((_, change), count)| change.is_conditional && count == 0)
        {
            return Err(StoreError::Conflict);
        }
        let hints = self.notifier.owe(&commit.topics);
        transaction.commit().await?;
        hints.pay();
        Ok(())
    }

    async fn page(
        &self,
        partition: &str,
        kind: &str,
        query: &Query,
    ) -> Result<Vec<Record>, StoreError> {
        self.select(Select::page(partition, kind, query, sql::Dialect::Postgres)).await
    }

    async fn scan(&self, scan: &Scan) -> Result<ScanPage, StoreError> {
        Ok(scan.page_of(self.select(Select::scan(scan)).await?))
    }

    fn is_outdated(&self) -> bool {
        self.is_outdated
    }

    async fn advice(&self) -> Result<Option<&'static str>, StoreError> {
        schema::advice(&*self.pool.get().await?).await
    }

    fn hints(&self) -> &Hints {
        &self.hints
    }

    async fn close(&self) {
        self.notifier.close(&self.pool).await;
    }
}

fn as_text<T: ToSql + Sync>(parameters: &[T]) -> Vec<(&(dyn ToSql + Sync), Type)> {
    parameters.iter().map(|parameter| (parameter as _, Type::TEXT)).collect()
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
