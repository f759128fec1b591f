//! One batch's writes. Every condition is checked before any is made, so a batch that fails leaves
//! nothing to undo in the transaction that it shares.

use rusqlite::{Connection, OptionalExtension, Row, ToSql, params_from_iter};

use crate::store::{
    LogEntry, StoreError,
    backend::{Commit, Expect, Record, Write},
};

const KEYS: [&str; 6] = ["sort", "tag0", "tag1", "tag2", "sweep", "search"];
const FIND: &str =
    "SELECT sort, tag0, tag1, tag2, sweep, search, revision, rowid FROM agui_documents
    WHERE partition = ?1 AND kind = ?2 AND id = ?3";
const LAST_ID: &str = "SELECT max(id) FROM agui_documents WHERE partition = ?1 AND kind = ?2";
const INSERT: &str = "INSERT OR ROLLBACK INTO agui_documents (sort, tag0, tag1, tag2, sweep, search, revision, body, partition, kind, id)
    VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";

/// The row that a write is about.
struct Found {
    rowid: i64,
    is_as_expected: bool,
    /// For each of [`KEYS`].
    changes: [bool; 6],
}

pub fn apply(connection: &Connection, commit: &Commit) -> rusqlite::Result<Result<(), StoreError>> {
    let mut find = connection.prepare_cached(FIND)?;
    let mut rows = Vec::with_capacity(commit.writes.len());
    for write in &commit.writes {
        let (kind, id) = write.key();
        let found =
            find.query_row([&commit.partition, kind, id], |row| compare(row, write)).optional()?;
        if !found.as_ref().map_or(expected_version(write).is_none(), |found| found.is_as_expected) {
            return Ok(Err(StoreError::Conflict));
        }
        rows.push(found);
    }
    for (write, found) in commit.writes.iter().zip(rows) {
        match (write, found) {
            (Write::Put { record, .. }, None) => insert(connection, record)?,
            (Write::Put { record, .. }, Some(found)) => update(connection, record, &found)?,
            (Write::Delete { .. }, Some(found)) => connection
                .prepare_cached("DELETE FROM agui_documents WHERE rowid = ?")?
                .execute([found.rowid])?,
            (Write::Delete { .. }, None) => 0,
        };
    }
    if let Some(entry) = &commit.entry {
        let last: Option<String> = connection
            .prepare_cached(LAST_ID)?
            .query_row([&entry.partition, &entry.kind], |row| row.get(0))?;
        insert(connection, &LogEntry::numbered(entry, last.as_deref()))?;
    }
    Ok(Ok(()))
}

fn insert(connection: &Connection, record: &Record) -> rusqlite::Result<usize> {
    let Record { version, body, partition, kind, id, .. } = record;
    let rest = [version, body, partition, kind, id].map(|value| Some(&**value));
    connection
        .prepare_cached(INSERT)?
        .execute(params_from_iter(keys(record).into_iter().chain(rest)))
}

fn keys(Record { index, .. }: &Record) -> [Option<&str>; 6] {
    let [tag0, tag1, tag2] = &index.tags;
    [&index.sort, tag0, tag1, tag2, &index.sweep, &index.search].map(Option::as_deref)
}

fn expected_version(write: &Write) -> Option<&str> {
    match write {
        Write::Put { expect: Expect::Version(version), .. }
        | Write::Delete { version: Some(version), .. } => Some(version),
        _ => None,
    }
}

fn compare(row: &Row, write: &Write) -> rusqlite::Result<Found> {
    let text = |column: usize| {
        Ok::<_, rusqlite::Error>(row.get_ref(column)?.as_str_or_null().unwrap_or_default())
    };
    let mut changes = [false; 6];
    if let Write::Put { record, .. } = write {
        for (column, key) in keys(record).into_iter().enumerate() {
            changes[column] = text(column)? != key;
        }
    }
    let version = text(6)?;
    let is_as_expected = !matches!(write, Write::Put { expect: Expect::Absent, .. })
        && expected_version(write).is_none_or(|expected| Some(expected) == version);
    Ok(Found { rowid: row.get(7)?, is_as_expected, changes })
}

/// Names only the keys that change, since SQLite rewrites the index of every column that is named.
fn update(connection: &Connection, record: &Record, found: &Found) -> rusqlite::Result<usize> {
    let changed = || (0..KEYS.len()).filter(|column| found.changes[*column]);
    let assignments: String = changed().flat_map(|column| [KEYS[column], " = ?, "]).collect();
    let mut statement = connection.prepare_cached(&format!(
        "UPDATE OR ROLLBACK agui_documents SET {assignments}revision = ?, body = ? WHERE rowid = ?"
    ))?;
    let keys = keys(record);
    let rest: [&dyn ToSql; 3] = [&record.version, &record.body, &found.rowid];
    statement.execute(params_from_iter(changed().map(|column| &keys[column] as _).chain(rest)))
}
