//! One session's events, read from the journals of its runs.

mod position;
mod reader;

use std::{pin::pin, time::Duration};

use futures_util::{Stream, StreamExt};
use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;

use super::{Session, Sessions, session::Turn};
use crate::{ids::UserId, offload, protocol::Dialect, run::Follow, store::StoreError};
use position::{Position, end_of, sequence};
use reader::Reader;

const RETRY_DELAY: Duration = Duration::from_secs(2);

#[derive(Serialize)]
pub struct Update {
    id: String,
    workflow_id: String,
    sequence: u64,
    timestamp: Timestamp,
    agent: String,
    event_type: String,
    message: String,
    data: Value,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum FeedItem {
    Event {
        payload: Update,
    },
    BackfillComplete {
        workflow_id: String,
        count: usize,
    },
    /// What was missed is no longer kept. Read the session instead; live events follow.
    BackfillExpired {
        workflow_id: Option<String>,
    },
}

/// Where in a session to begin.
#[derive(Clone, Copy)]
pub enum Start {
    /// After this sequence number, saying when the present is reached.
    After(u64),
    /// With whatever happens from this time on.
    At(Timestamp),
}

impl Sessions {
    /// The sequence number that a session had reached at `time`, or has reached now in a turn that
    /// is still going.
    async fn reached(
        &self,
        user: &UserId,
        session: &Session,
        time: Timestamp,
    ) -> Result<u64, StoreError> {
        let begun = session.turns.partition_point(|turn| turn.at < time);
        let last_run = begun.checked_sub(1).map(|last| &session.turns[last].run_id);
        let head = match last_run {
            Some(run_id) => self.engine.head(user, run_id).await?,
            None => None,
        };
        let handed_off_at =
            session.handoff.as_ref().map_or(session.updated_at, |handoff| handoff.at);
        Ok(match head {
            _ if session.created_at >= time => 0,
            _ if session.is_handed_off()
                && handed_off_at < time
                && begun == session.turns.len() =>
            {
                session.handoff_sequence()
            }
            Some((head, true)) => sequence(begun - 1, &head),
            _ => end_of(begun),
        })
    }

    /// Ends when the session is built or deleted. The place to begin is fixed before this returns.
    pub(super) async fn updates(
        &self,
        user: &UserId,
        session: Session,
        start: Start,
    ) -> Result<impl Stream<Item = Result<FeedItem, StoreError>> + use<>, StoreError> {
        let (engine, user) = (self.engine.clone(), user.to_owned());
        let mut changes = engine.store.watch_log(&user);
        let time = if let Start::At(time) = start { time } else { Timestamp::MAX };
        let present = self.reached(&user, &session, time).await?;
        let mut position = Position::new(session, start, present);
        Ok(async_stream::try_stream! {
            loop {
                for item in position.take_owed() {
                    yield item;
                }
                let (turn, session) = (position.turn(), &position.session);
                if let Some(Turn { run_id, .. }) = session.turns.get(turn) {
                    if engine.find(&user, run_id).await?.is_none() {
                        position.skip(turn);
                        continue;
                    }
                    // The run is read from its start, since a tool call is sent whole and may have
                    // begun before this position.
                    let follow = Follow::from_start(run_id, Dialect::Current);
                    let mut groups = pin!(engine.follow(&user, follow));
                    let mut reader = Reader::new(&session.id, run_id);
                    while let Some(group) = groups.next().await {
                        for entry in group.iter().filter(|entry| entry.id.aside.is_none()) {
                            let bytes = entry.pieces().map(str::len).sum();
                            offload::run(&user, bytes, || position.read(turn, &mut reader, &entry.id, &entry.json())).await;
                        }
                        for item in position.take_owed() {
                            yield item;
                        }
                    }
                    // The stream ended before the turn did, so the run has moved to another replica
                    // or the store has failed.
                    if position.turn() == turn {
                        tokio::time::sleep(RETRY_DELAY).await;
                    }
                    changes.hurry();
                } else if position.complete() {
                    continue;
                } else if position.session.is_built() {
                    break;
                } else {
                    changes.next().await;
                    let later = Session::get(&engine.store, &user, &position.session.id).await?;
                    match later.filter(|later| later.subject == position.session.subject) {
                        Some(later) => position.session = later.into_inner(),
                        None => break,
                    }
                    position.session.recall_handoff(&engine.store, &user).await?;
                }
            }
        })
    }
}
