//! Opening a SQLite file, and giving a new one its table and an old one the current format.

use std::{fs, path::Path, time::Duration};

use backon::{BlockingRetryable, ConstantBuilder};
use rusqlite::{Connection, ErrorCode, TransactionBehavior};

use crate::store::{FORMAT_VERSION, PendingUpgrade, StoreError, sql};

/// "AGUI", which marks the file as ours.
const APPLICATION_ID: i32 = 0x4147_5549;
/// How long another process may hold the write lock before a request is told to come back.
pub const BUSY_TIMEOUT: Duration = Duration::from_secs(2);
/// How long another process may take to rewrite a file of format 1.
const REWRITE_TIMEOUT: Duration = Duration::from_secs(3600);

const TABLE: &str = "CREATE TABLE agui_documents (
    partition TEXT NOT NULL, kind TEXT NOT NULL, id TEXT NOT NULL, revision TEXT NOT NULL,
    sort TEXT, tag0 TEXT, tag1 TEXT, tag2 TEXT, sweep TEXT, search TEXT, body TEXT NOT NULL,
    UNIQUE (partition, kind, id)
) STRICT";
/// It holds the search text too, so that a search reads the table only for what it finds.
const BY_SORT: &str = "CREATE INDEX agui_documents_by_sort ON agui_documents (partition, kind, sort, search) WHERE sort IS NOT NULL";
/// The write-ahead log is checkpointed at this many pages, 16 MiB, so that a page which many
/// commits touch is copied only once.
const CHECKPOINT_PAGES: i32 = 2048;
/// For a new file. A reply and its journal are each over half of the usual page, and would waste the rest.
const PAGE_BYTES: i32 = 8192;

pub fn connect(path: &Path) -> rusqlite::Result<Connection> {
    let connection = Connection::open(path)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    connection.set_prepared_statement_cache_capacity(64);
    Ok(connection)
}

/// Opens the writer's connection, making the file and its folder if need be.
pub fn prepare(path: &Path) -> Result<Connection, StoreError> {
    create_private(path).map_err(|error| StoreError::Invalid(error.to_string()))?;
    let mut connection = connect(path)?;
    // What is deleted is overwritten, and its pages can be given back.
    connection.pragma_update(None, "secure_delete", true)?;
    if !can_shrink(&connection)? {
        connection.busy_timeout(REWRITE_TIMEOUT)?;
        connection.pragma_update(None, "page_size", PAGE_BYTES)?;
        connection.pragma_update(None, "auto_vacuum", "INCREMENTAL")?;
    }
    ensure_format(&mut connection)?;
    if !can_shrink(&connection)?
        && let Err(error) = connection.execute_batch("VACUUM")
    {
        tracing::warn!(%error, "could not rewrite the store's file, so it will not shrink until a later start has");
    }
    connection.busy_timeout(BUSY_TIMEOUT)?;
    // Changing the journal mode does not wait for a process that is starting at the same moment.
    (|| connection.pragma_update(None, "journal_mode", "WAL"))
        .retry(ConstantBuilder::new().with_delay(Duration::from_millis(20)).with_max_times(100))
        .when(|error| error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy))
        .call()?;
    connection.pragma_update(None, "synchronous", "FULL")?;
    connection.pragma_update(None, "wal_autocheckpoint", CHECKPOINT_PAGES)?;
    connection.pragma_update(None, "temp_store", "MEMORY")?;
    Ok(connection)
}

/// A file of format 1 can give back free pages only after a `VACUUM`, which also drops what was
/// deleted from it.
fn can_shrink(connection: &Connection) -> rusqlite::Result<bool> {
    connection.pragma_query_value(None, "auto_vacuum", |row| row.get(0))
}

pub fn is_outdated(connection: &Connection) -> rusqlite::Result<bool> {
    Ok(format(connection)? == 1 && check_ours(connection).is_ok())
}

pub fn format(connection: &Connection) -> rusqlite::Result<i32> {
    connection.pragma_query_value(None, "user_version", |row| row.get(0))
}

pub fn check_ours(connection: &Connection) -> Result<(), StoreError> {
    match connection.pragma_query_value(None, "application_id", |row| row.get(0))? {
        APPLICATION_ID => Ok(()),
        _ => Err(StoreError::Invalid(
            "the file is another program's database; name a new file".into(),
        )),
    }
}

/// The file holds people's thoughts, so only its owner may read a new one.
fn create_private(path: &Path) -> std::io::Result<()> {
    // Opening and closing an existing file would drop this process's SQLite locks on it.
    if path.is_file() {
        return Ok(());
    }
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let mut options = fs::OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.create(true).append(true).open(path).map(drop)
}

fn ensure_format(connection: &mut Connection) -> Result<(), StoreError> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let number = |query| transaction.query_row(query, [], |row| row.get::<_, i32>(0));
    if number("SELECT count(*) FROM sqlite_schema")? == 0 {
        transaction.execute_batch(&format!("{TABLE}; {BY_SORT}; {}", sql::INDEXES))?;
        transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
        transaction.pragma_update(None, "user_version", FORMAT_VERSION)?;
    }
    check_ours(&transaction)?;
    match number("PRAGMA user_version")? {
        found if found > FORMAT_VERSION => Err(StoreError::newer_format(found)),
        1 => {
            transaction.execute_batch(&PendingUpgrade::statements())?;
            transaction.pragma_update(None, "user_version", FORMAT_VERSION)?;
            Ok(transaction.commit()?)
        }
        _ => Ok(transaction.commit()?),
    }
}
