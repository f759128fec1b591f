//! SQLite: one writer thread that commits waiting batches together, and a few readers.

mod change;
mod schema;
mod writer;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant},
};

use async_trait::async_trait;
use parking_lot::Mutex;
use rusqlite::{Connection, params_from_iter};
use tokio::sync::Semaphore;

use super::{
    Backend, Hints, Purpose, Query, StoreError,
    backend::{Commit, Record, Scan, ScanPage},
    sql::{self, Select},
};
use writer::Writer;

const READERS: usize = 8;
/// A read of a few cached pages costs a tenth of handing it to another thread, so it is made in
/// place. One that takes this long has met the disk, so for a while all reads are handed over.
const SLOW: Duration = Duration::from_millis(5);
const WARINESS: Duration = Duration::from_secs(1);

pub struct Sqlite {
    readers: Arc<Readers>,
    reader_slots: Arc<Semaphore>,
    last_slow_read: Mutex<Option<Instant>>,
    writer: Writer,
    is_outdated: bool,
    hints: Hints,
}

struct Readers {
    path: PathBuf,
    idle: Mutex<Vec<Connection>>,
}

impl Sqlite {
    pub async fn open(path: &Path, purpose: Purpose) -> Result<Self, StoreError> {
        let readers = Arc::new(Readers { path: path.to_owned(), idle: Mutex::default() });
        let path = path.to_owned();
        let is_outdated = purpose == Purpose::Reading
            && path.is_file()
            && schema::is_outdated(&schema::connect(&path)?)?;
        let writer = match is_outdated {
            true => Writer::stopped(),
            false => Writer::spawn(
                off_thread(move || schema::prepare(&path)).await?,
                readers.path.clone(),
            )?,
        };
        Ok(Self {
            readers,
            reader_slots: Arc::new(Semaphore::new(READERS)),
            last_slow_read: Mutex::default(),
            writer,
            is_outdated,
            hints: Hints::default(),
        })
    }

    async fn select(&self, select: Select) -> Result<Vec<Record>, StoreError> {
        let (select, began) = (select.fitted(self.is_outdated), Instant::now());
        if select.is_quick && self.last_slow_read.lock().is_none_or(|slow| began > slow + WARINESS)
        {
            let records = self.readers.select(&select);
            if began.elapsed() > SLOW {
                *self.last_slow_read.lock() = Some(Instant::now());
            }
            return Ok(records?);
        }
        let slot = self.reader_slots.clone().acquire_owned().await;
        let readers = self.readers.clone();
        off_thread(move || {
            let _slot = slot;
            Ok(readers.select(&select)?)
        })
        .await
    }
}

impl Readers {
    /// A connection that fails is dropped, so the next read starts afresh.
    fn select(&self, select: &Select) -> rusqlite::Result<Vec<Record>> {
        let idle = self.idle.lock().pop();
        let connection = idle.map_or_else(|| schema::connect(&self.path), Ok)?;
        let records = connection
            .prepare_cached(&select.text)?
            .query_map(params_from_iter(&select.parameters), |row| {
                sql::record(|column| row.get(column))
            })?
            .collect::<Result<_, _>>()?;
        self.idle.lock().push(connection);
        Ok(records)
    }
}

#[async_trait]
impl Backend for Sqlite {
    async fn get(
        &self,
        partition: &str,
        kind: &str,
        id: &str,
    ) -> Result<Option<Record>, StoreError> {
        Ok(self.select(Select::get(partition, kind, id)).await?.pop())
    }

    async fn commit(&self, commit: &Arc<Commit>) -> Result<(), StoreError> {
        self.writer.commit(commit.clone()).await
    }

    async fn page(
        &self,
        partition: &str,
        kind: &str,
        query: &Query,
    ) -> Result<Vec<Record>, StoreError> {
        self.select(Select::page(partition, kind, query, sql::Dialect::Sqlite)).await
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

    async fn close(&self) {
        self.readers.idle.lock().clear();
        self.writer.close().await;
    }
}

/// Copies the store at `path`, as it is at one instant and in whatever format it has, into the
/// empty file `copy`. A gateway that is using it goes on.
pub async fn back_up(path: &Path, copy: &Path) -> Result<(), StoreError> {
    let (path, copy) = (path.to_owned(), copy.to_string_lossy().into_owned());
    off_thread(move || {
        let connection = schema::connect(&path)?;
        schema::check_ours(&connection)?;
        Ok(connection.execute("VACUUM INTO ?", [copy]).map(drop)?)
    })
    .await
}

/// The format of the store in `file`, if it holds one.
pub fn format_of(file: &Path) -> Option<i32> {
    let connection = schema::connect(file.is_file().then_some(file)?).ok()?;
    schema::check_ours(&connection).ok()?;
    schema::format(&connection).ok()
}

async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, StoreError> + Send + 'static,
) -> Result<T, StoreError> {
    tokio::task::spawn_blocking(work)
        .await
        .map_err(|error| StoreError::Unavailable(error.to_string()))?
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        Self::Unavailable(error.to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    crate::store::contract::suite!([] async {
        let folder = tempfile::tempdir().unwrap();
        let backend = Sqlite::open(&folder.path().join("new/store.db"), Purpose::Writing).await.unwrap();
        (Arc::new(backend), folder)
    });

    async fn refusal_after(setup: &str, opened_before: bool) -> String {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("store.db");
        if opened_before {
            Sqlite::open(&path, Purpose::Writing).await.unwrap();
        }
        Connection::open(&path).unwrap().execute_batch(setup).unwrap();
        Sqlite::open(&path, Purpose::Writing).await.err().unwrap().to_string()
    }

    #[cfg(unix)]
    #[tokio::test]
    async fn nothing_is_acknowledged_while_the_file_is_gone() {
        use crate::store::{Batch, Store, contract::Note};

        let folder = tempfile::tempdir().unwrap();
        let [path, away] = ["store.db", "away.db"].map(|name| folder.path().join(name));
        let store = Store::new(Arc::new(Sqlite::open(&path, Purpose::Writing).await.unwrap()));
        let write = || store.commit("ana", Batch::of(|batch| batch.overwrite(&Note::named("a"))));
        write().await.unwrap();
        std::fs::rename(&path, &away).unwrap();
        assert!(matches!(write().await, Err(StoreError::Unavailable(_))));
        std::fs::rename(&away, &path).unwrap();
        write().await.unwrap();
    }

    #[tokio::test]
    async fn a_newer_format_is_refused() {
        assert!(refusal_after("PRAGMA user_version = 99", true).await.contains("format 99"));
    }

    #[tokio::test]
    async fn another_programs_database_is_refused() {
        assert!(
            refusal_after("CREATE TABLE recipes (name)", false).await.contains("another program")
        );
    }
}
