//! Commits that wait together share one transaction, and so its round trips and its sync to disk.
//!
//! A group is tried whole. If a condition fails, nothing of it is stored: the commits that may be at
//! fault are then tried alone, so each gets the answer that it would have had by itself.

use std::{sync::Arc, time::Duration};

use futures_util::future::join_all;
use tokio::{
    sync::{mpsc, oneshot},
    time::timeout,
};

use super::{
    notifier::Notifier,
    pool::Pool,
    transaction::{Failure, apply},
};
use crate::store::{StoreError, backend::Commit};

const QUEUE: usize = 1024;
const GROUP: usize = 256;
/// A larger commit gains nothing from company, and would hold it up.
const GROUPED_BYTES: usize = 64 * 1024;
/// How long commits wait behind a group, which may be waiting for a lock or a distant server.
const PATIENCE: Duration = Duration::from_millis(10);

struct Request {
    commit: Arc<Commit>,
    reply: oneshot::Sender<Result<(), StoreError>>,
}

pub struct Committer {
    server: Server,
    requests: mpsc::Sender<Request>,
}

#[derive(Clone)]
struct Server {
    pool: Pool,
    notifier: Arc<Notifier>,
}

impl Committer {
    pub fn spawn(pool: Pool, notifier: Arc<Notifier>) -> Self {
        let (server, (requests, mut queue)) = (Server { pool, notifier }, mpsc::channel(QUEUE));
        let own = server.clone();
        tokio::spawn(async move {
            let mut group = Vec::new();
            while queue.recv_many(&mut group, GROUP).await > 0 {
                let committing = tokio::spawn(own.clone().commit(std::mem::take(&mut group)));
                let _ = timeout(PATIENCE, committing).await;
            }
        });
        Self { server, requests }
    }

    pub async fn commit(&self, commit: &Arc<Commit>) -> Result<(), StoreError> {
        if commit.bytes() > GROUPED_BYTES {
            return self.server.commit_alone(commit).await;
        }
        let stopped = || StoreError::Unavailable("the committer has stopped".into());
        let (reply, replied) = oneshot::channel();
        self.requests
            .send(Request { commit: commit.clone(), reply })
            .await
            .map_err(|_| stopped())?;
        replied.await.map_err(|_| stopped())?
    }
}

impl Server {
    async fn commit(self, mut group: Vec<Request>) {
        let mut suspects = Vec::new();
        group.retain(|request| !request.reply.is_closed());
        while group.len() > 1 {
            let (commits, replies): (Vec<_>, Vec<_>) =
                group.iter_mut().map(|Request { commit, reply }| (&**commit, reply)).unzip();
            let result = tokio::select! {
                result = apply(&self.pool, &self.notifier, &commits) => result,
                // A dead connection would hang, so the group is given up once all its callers have.
                _ = join_all(replies.into_iter().map(oneshot::Sender::closed)) => break,
            };
            match result {
                Err(Failure::RolledBack { at_fault, .. }) => {
                    let mut at_fault = at_fault.into_iter();
                    suspects.extend(group.extract_if(.., |_| at_fault.next() == Some(true)));
                }
                result => {
                    let result = result.map_err(StoreError::from);
                    group.drain(..).for_each(|request| _ = request.reply.send(result.clone()));
                }
            }
        }
        let alone = async |Request { commit, mut reply }| {
            tokio::select! {
                biased;
                () = reply.closed() => {}
                result = self.commit_alone(&commit) => drop(reply.send(result)),
            }
        };
        join_all(group.into_iter().chain(suspects).map(alone)).await;
    }

    async fn commit_alone(&self, commit: &Commit) -> Result<(), StoreError> {
        Ok(apply(&self.pool, &self.notifier, &[commit]).await?)
    }
}
