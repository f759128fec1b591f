//! PostgreSQL: one table, a pool that reconnects by itself, and hints by LISTEN and NOTIFY.

mod address;
mod change;
mod committer;
mod notifier;
mod pool;
mod schema;
#[cfg(test)]
mod tests;
mod tls;
mod transaction;

use std::{error::Error, sync::Arc};

use async_trait::async_trait;
use futures_util::TryStreamExt;
use tokio_postgres::{
    error::SqlState,
    types::{ToSql, Type},
};

pub use address::{Address, DEFAULT_CONNECTIONS};

use super::{
    Backend, Hints, Purpose, Query, StoreError,
    backend::{Commit, Record, Scan, ScanPage},
    sql::{self, Select},
};
use committer::Committer;
use notifier::{Listener, Notifier};
use pool::Pool;

pub struct Postgres {
    pool: Pool,
    is_outdated: bool,
    notifier: Arc<Notifier>,
    committer: Committer,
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
        let listener = Listener { config, tls, pool: pool.clone(), hints: hints.clone() };
        let notifier = Arc::new(Notifier::spawn(listener));
        let committer = Committer::spawn(pool.clone(), notifier.clone());
        Ok(Self { pool, is_outdated, notifier, committer, hints })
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

    async fn commit(&self, commit: &Arc<Commit>) -> Result<(), StoreError> {
        self.committer.commit(commit).await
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
            // Only the message is kept, since the detail may quote a row.
            (_, Some(refusal), _) => Self::Unavailable(refusal.message().to_owned()),
            (.., Some(cause)) => Self::Unavailable(format!("{error}: {cause}")),
            _ => Self::Unavailable(error.to_string()),
        }
    }
}
