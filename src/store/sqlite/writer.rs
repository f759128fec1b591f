//! The writer thread. Batches that wait together share one transaction, and so one sync to disk.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use rusqlite::{Connection, TransactionBehavior};
use tokio::sync::{mpsc, oneshot};

use super::{change, schema::BUSY_TIMEOUT};
use crate::store::{
    StoreError,
    backend::{Commit, Write},
};

const QUEUE: usize = 1024;
const GROUP: usize = 256;
/// After a group of this many, more are surely coming. They touch mostly the same pages, so a short
/// wait for them saves more than it costs.
const CROWD: usize = 3;
const GATHERING: Duration = Duration::from_millis(1);

/// How soon what was deleted is gone from the disk.
const TIDY_INTERVAL: Duration = Duration::from_secs(1);
/// A tidy frees at most this many pages, 16 MiB, so that no commit waits long behind it.
const TIDY_PAGES: u32 = 2048;
/// How long commits may wait behind a tidy that waits for a reader, such as a backup.
const TIDY_PATIENCE: Duration = Duration::from_millis(20);

const MOVED: &str = "its file was deleted, moved or replaced; put it back, or restart the gateway";

type Reply = Result<(), StoreError>;

enum Request {
    Commit(Arc<Commit>, oneshot::Sender<Reply>),
    Tidy,
    Close(oneshot::Sender<()>),
}

pub struct Writer {
    requests: mpsc::Sender<Request>,
}

impl Writer {
    pub fn spawn(connection: Connection, path: PathBuf) -> Result<Self, StoreError> {
        let (requests, queue) = mpsc::channel(QUEUE);
        let opened = identity(&path);
        let (runtime, own) = (tokio::runtime::Handle::current(), requests.downgrade());
        let tidy_soon = move || {
            let own = own.clone();
            runtime.spawn(async move {
                tokio::time::sleep(TIDY_INTERVAL).await;
                own.upgrade()?.send(Request::Tidy).await.ok()
            });
        };
        std::thread::Builder::new()
            .name("sqlite-writer".into())
            .spawn(move || serve(connection, || identity(&path) == opened, queue, tidy_soon))
            .map_err(|error| StoreError::Unavailable(error.to_string()))?;
        Ok(Self { requests })
    }

    /// One that refuses every commit.
    pub fn stopped() -> Self {
        Self { requests: mpsc::channel(1).0 }
    }

    pub async fn commit(&self, commit: Arc<Commit>) -> Reply {
        let stopped = || StoreError::Unavailable("the writer has stopped".into());
        let (sender, reply) = oneshot::channel();
        self.requests.send(Request::Commit(commit, sender)).await.map_err(|_| stopped())?;
        reply.await.map_err(|_| stopped())?
    }

    /// Returns once all that was committed is in the file itself, and none of it in the log.
    pub async fn close(&self) {
        let (sender, closed) = oneshot::channel();
        if self.requests.send(Request::Close(sender)).await.is_ok() {
            let _ = closed.await;
        }
    }
}

fn serve(
    mut connection: Connection,
    is_in_place: impl Fn() -> bool,
    mut queue: mpsc::Receiver<Request>,
    tidy_soon: impl Fn(),
) {
    // The last process may have died before it could tidy.
    let (mut requests, mut is_tidy_due) = (Vec::new(), true);
    tidy_soon();
    while let size @ 1.. = queue.blocking_recv_many(&mut requests, GROUP) {
        let (mut group, mut tidies, mut closed) = (Vec::with_capacity(size), false, None);
        for request in requests.drain(..) {
            match request {
                Request::Commit(commit, reply) => group.push((commit, reply)),
                Request::Tidy => tidies = true,
                Request::Close(reply) => closed = Some(reply),
            }
        }
        let mut is_untidy = group
            .iter()
            .flat_map(|(commit, _)| &commit.writes)
            .any(|write| matches!(write, Write::Delete { .. }));
        let committed = match is_in_place() {
            true => commit_group(&mut connection, &group).map_err(StoreError::from),
            false => Err(StoreError::Unavailable(MOVED.into())),
        };
        let replies = committed.unwrap_or_else(|error| vec![Err(error); size]);
        for ((_, sender), reply) in group.into_iter().zip(replies) {
            let _ = sender.send(reply);
        }
        if let Some(closed) = closed {
            if !tidy(&connection, 0, BUSY_TIMEOUT).unwrap_or_default() {
                tracing::warn!(
                    "could not empty the store's log, so its file is whole only together with that"
                );
            }
            drop(connection);
            return drop(closed);
        }
        if tidies {
            is_tidy_due = false;
            is_untidy = !tidy(&connection, TIDY_PAGES, TIDY_PATIENCE).unwrap_or_default();
        }
        if is_untidy && !std::mem::replace(&mut is_tidy_due, true) {
            tidy_soon();
        }
        if size >= CROWD && queue.len() < GROUP / 8 {
            std::thread::sleep(GATHERING);
        }
    }
}

/// Which file `path` names. Unix lets an open one be deleted, and then loses all that is written to it.
#[cfg(unix)]
fn identity(path: &Path) -> Option<u64> {
    Some(std::os::unix::fs::MetadataExt::ino(&fs::metadata(path).ok()?))
}

#[cfg(not(unix))]
fn identity(path: &Path) -> bool {
    fs::metadata(path).is_ok()
}

fn commit_group<T>(
    connection: &mut Connection,
    group: &[(Arc<Commit>, T)],
) -> rusqlite::Result<Vec<Reply>> {
    if group.is_empty() {
        return Ok(Vec::new());
    }
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let replies = group
        .iter()
        .map(|(commit, _)| change::apply(&transaction, commit))
        .collect::<Result<_, _>>()?;
    transaction.commit()?;
    Ok(replies)
}

/// Gives back free pages, or with 0 all of them, and empties the log, which still holds what was
/// deleted. Returns whether nothing is left to do.
fn tidy(connection: &Connection, pages: u32, patience: Duration) -> rusqlite::Result<bool> {
    connection.busy_timeout(patience)?;
    let tidied = (|| {
        let mut vacuum = connection.prepare(&format!("PRAGMA incremental_vacuum({pages})"))?;
        let freed = vacuum.query_map([], |_| Ok(()))?.take_while(Result::is_ok).count();
        let is_blocked: bool =
            connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))?;
        Ok(!is_blocked && (pages == 0 || freed < pages as usize))
    })();
    connection.busy_timeout(BUSY_TIMEOUT)?;
    tidied
}
