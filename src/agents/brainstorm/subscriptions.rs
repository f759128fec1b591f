//! The sessions that one socket follows, as one stream.

use std::collections::HashSet;

use futures_util::{
    StreamExt,
    stream::{self, BoxStream},
};
use jiff::Timestamp;
use tokio_stream::StreamMap;

use super::{
    Session, Sessions,
    updates::{FeedItem, Start},
};
use crate::{
    clock,
    ids::UserId,
    run::{Objection, Refusal},
    store::{Query, StoreError, Versioned, digest},
};

const MAX_SESSIONS: usize = 200;
/// How many of the most recently changed sessions are looked at each time.
const RECENT: u32 = 50;

pub struct Subscriptions {
    sessions: Sessions,
    user: UserId,
    /// By a session's id and its subject.
    streams: StreamMap<(String, String), BoxStream<'static, Result<FeedItem, StoreError>>>,
    everything: Option<Everything>,
}

/// What it takes to follow sessions that were not named.
struct Everything {
    since: Timestamp,
    /// The subjects of those that it has begun, so that one which ended is not begun again.
    seen: HashSet<String>,
    /// Digests of the ids that the client has unsubscribed from. An id that it never followed is
    /// added only while there are fewer than `MAX_SESSIONS`.
    dropped: HashSet<String>,
    /// An item whenever the user's change log may have grown.
    changes: BoxStream<'static, ()>,
    must_look: bool,
}

impl Subscriptions {
    pub fn new(sessions: Sessions, user: UserId) -> Self {
        Self { sessions, user, streams: StreamMap::new(), everything: None }
    }

    /// Follows a session from now on, or from after the event `since`. An event's id names its
    /// session, so `id` may then be left out.
    pub async fn subscribe(
        &mut self,
        id: Option<&str>,
        since: Option<&str>,
    ) -> Result<Option<FeedItem>, Refusal> {
        let key = since.and_then(|since| since.split('.').next());
        let session = match (id, key) {
            (Some(id), None) if self.streams.keys().any(|(followed, _)| followed == id) => {
                return Ok(None);
            }
            (Some(id), _) => Some(self.sessions.get(&self.user, &id.into()).await?),
            (None, Some(key)) => self.sessions.engine.store.get(&self.user, key).await?,
            (None, None) => None,
        };
        let Some(session) = session.map(Versioned::into_inner) else {
            return Ok(Some(FeedItem::BackfillExpired { workflow_id: None }));
        };
        let after = since.and_then(|since| session.sequence_in(since));
        let expired = (since.is_some() && after.is_none())
            .then(|| FeedItem::BackfillExpired { workflow_id: Some(session.id.to_string()) });
        self.follow(session, after.map_or(Start::At(clock::now()), Start::After)).await?;
        Ok(expired)
    }

    pub fn unsubscribe(&mut self, id: &str) {
        let keys: Vec<_> =
            self.streams.keys().filter(|(followed, _)| followed == id).cloned().collect();
        keys.iter().for_each(|key| drop(self.streams.remove(key)));
        if let Some(Everything { dropped, .. }) = &mut self.everything
            && (!keys.is_empty() || dropped.len() < MAX_SESSIONS)
        {
            dropped.insert(digest(&[id]));
        }
    }

    pub fn subscribe_all(&mut self) {
        let watch = self.sessions.engine.store.watch_log(&self.user);
        let changes = stream::unfold(watch, async |mut watch| Some((watch.next().await, watch)));
        self.everything = Some(Everything {
            since: clock::now(),
            seen: self.streams.keys().map(|(_, subject)| subject.clone()).collect(),
            dropped: HashSet::new(),
            changes: changes.boxed(),
            must_look: true,
        });
    }

    /// It can be dropped at any await, and loses nothing.
    pub async fn next(&mut self) -> Result<FeedItem, Refusal> {
        loop {
            let is_time_to_look = async {
                let everything = self.everything.as_mut()?;
                if !everything.must_look {
                    everything.changes.next().await;
                    everything.must_look = true;
                }
                Some(())
            };
            tokio::select! {
                Some((_, item)) = self.streams.next() => return Ok(item?),
                Some(()) = is_time_to_look => {}
                else => std::future::pending().await,
            }
            self.look_for_sessions().await?;
        }
    }

    async fn look_for_sessions(&mut self) -> Result<(), Refusal> {
        let engine = self.sessions.engine.clone();
        for session in engine.store.list::<Session>(&self.user, &Query::last(RECENT)).await? {
            // One that was last changed longer ago than a run may take has no turn under way.
            let is_new = |all: &&Everything| {
                session.updated_at > all.since - engine.settings.timeout
                    && !all.seen.contains(&session.subject)
                    && !all.dropped.contains(&digest(&[&session.id]))
            };
            if let Some(since) = self.everything.as_ref().filter(is_new).map(|all| all.since) {
                self.follow(session.into_inner(), Start::At(since)).await?;
            }
        }
        self.everything.iter_mut().for_each(|everything| everything.must_look = false);
        Ok(())
    }

    async fn follow(&mut self, session: Session, start: Start) -> Result<(), Refusal> {
        if self.streams.len() >= MAX_SESSIONS {
            return Err(Objection::TooLarge.because(
                "too_many_subscriptions",
                format!("A socket may follow {MAX_SESSIONS} sessions."),
            ));
        }
        let key = (session.id.to_string(), session.subject.clone());
        let updates = self.sessions.updates(&self.user, session, start).await?;
        self.everything.iter_mut().for_each(|everything| _ = everything.seen.insert(key.1.clone()));
        self.streams.insert(key, updates.boxed());
        Ok(())
    }
}
