//! The newest events of a run that is live in this process.

use std::{collections::VecDeque, sync::Arc};

use parking_lot::{Mutex, MutexGuard};
use tokio::sync::Notify;

use crate::{
    budget::{Budget, Hold},
    ids::UserId,
    protocol::{Dialect, Envelope, MessageList},
    run::Failure,
};

/// Journalled events are kept up to this size, so a follower that is just behind needs no read.
const KEPT_BYTES: usize = 8 * 1024;

/// More than this is journalled at once, and a remote agent is not read until it is.
const BACKED_UP_BYTES: usize = 1024 * 1024;

/// An event, serialised and [abridged](crate::protocol::abridge) once, and shared by the journal and every follower.
#[derive(Clone, Debug)]
pub struct Frame {
    pub sequence: u64,
    pub json: Arc<str>,
    /// False if it is known to suit every dialect as it is.
    pub varies: bool,
}

impl Frame {
    pub fn new(sequence: u64, envelope: Envelope) -> Self {
        Self {
            sequence,
            varies: Dialect::varies(envelope.event()),
            json: envelope.into_line().into(),
        }
    }
}

/// A [`Feed`] between its worker and its followers. They hold only a position, so a slow one costs nothing.
pub struct SharedFeed {
    feed: Mutex<Feed>,
    changed: Notify,
    pub backed_up: Notify,
    /// The messages that its frames are abridged with.
    pub known: MessageList,
    /// The run's memory. It is held here, since a follower may keep `known` after the run ends.
    pub held_by_run: Hold,
    held_by_frames: Hold,
}

impl SharedFeed {
    pub fn new(memory: &Arc<Budget>, user: &UserId, known: MessageList) -> Self {
        Self {
            feed: Mutex::default(),
            changed: Notify::new(),
            backed_up: Notify::new(),
            known,
            held_by_run: memory.hold().of(user),
            held_by_frames: memory.hold().of(user),
        }
    }

    /// A change made through this wakes nobody.
    pub fn lock(&self) -> MutexGuard<'_, Feed> {
        self.feed.lock()
    }

    pub fn extend(&self, frames: Vec<Frame>) {
        let mut feed = self.lock();
        feed.extend(frames);
        // Frames count twice, since each is copied on its way to the store.
        self.held_by_frames.force(2 * feed.bytes);
        if feed.is_backed_up() {
            self.backed_up.notify_one();
        }
        drop(feed);
        self.changed.notify_waiters();
    }

    /// Drops old frames, now that the journal holds everything up to `sequence`.
    pub fn trim(&self, sequence: u64) {
        let mut feed = self.lock();
        let was_backed_up = feed.is_backed_up();
        feed.trim(sequence);
        self.held_by_frames.force(2 * feed.bytes);
        if was_backed_up {
            self.changed.notify_waiters();
        }
    }

    /// Adds the last frames, unless it has already been ended without them.
    pub fn finish(&self, frames: Vec<Frame>) {
        let mut feed = self.lock();
        if feed.end.is_none() {
            feed.extend(frames);
            feed.end = Some(Ok(()));
        }
        drop(feed);
        self.changed.notify_waiters();
    }

    /// Ends the feed, unless it has ended already. Returns whether it has its terminal event.
    pub fn end(&self, end: Result<(), Failure>) -> bool {
        let is_proper = self.lock().end.get_or_insert(end).is_ok();
        self.changed.notify_waiters();
        is_proper
    }

    pub async fn until(&self, holds: impl Fn(&Feed) -> bool) {
        loop {
            let changed = self.changed.notified();
            if holds(&self.lock()) {
                return;
            }
            changed.await;
        }
    }
}

#[derive(Default)]
pub struct Feed {
    frames: VecDeque<Frame>,
    pub bytes: usize,
    /// The sequence number of the newest event.
    pub last: u64,
    /// Set once no more will come: `Ok` if the terminal event is among the frames.
    pub end: Option<Result<(), Failure>>,
}

impl Feed {
    fn extend(&mut self, frames: impl IntoIterator<Item = Frame>) {
        self.frames.extend(frames.into_iter().inspect(|frame| self.bytes += frame.json.len()));
        self.last = self.frames.back().map_or(self.last, |frame| frame.sequence);
    }

    /// The frames that follow `sequence`, up to about `max_bytes`. Empty if they have been dropped.
    pub fn after(&self, sequence: u64, max_bytes: usize) -> Vec<Frame> {
        let wanted = usize::try_from(self.last.saturating_sub(sequence)).unwrap_or(usize::MAX);
        let Some(start) = self.frames.len().checked_sub(wanted) else { return Vec::new() };
        let mut bytes = 0;
        let fits = |frame: &&Frame| {
            let has_room = bytes < max_bytes;
            bytes += frame.json.len();
            has_room
        };
        self.frames.range(start..).take_while(fits).cloned().collect()
    }

    pub fn is_backed_up(&self) -> bool {
        self.bytes > BACKED_UP_BYTES
    }

    fn trim(&mut self, sequence: u64) {
        let mut bytes = 0;
        let newest_dropped = self.frames.iter().rposition(|frame| {
            bytes += if frame.sequence <= sequence { frame.json.len() } else { 0 };
            bytes > KEPT_BYTES
        });
        if let Some(position) = newest_dropped {
            self.bytes -=
                self.frames.drain(..=position).map(|frame| frame.json.len()).sum::<usize>();
            self.frames.shrink_to(self.frames.len() * 2);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn memory_is_bounded_and_only_journalled_frames_are_dropped() {
        let mut feed = Feed::default();
        feed.extend((1..=1000).map(|sequence| Frame {
            sequence,
            json: "x".repeat(1024).into(),
            varies: false,
        }));
        feed.trim(900);
        assert_eq!(feed.frames.len(), 108);
        assert!(feed.after(891, usize::MAX).is_empty());
        assert_eq!(
            feed.after(892, 2048).iter().map(|frame| frame.sequence).collect::<Vec<_>>(),
            [893, 894]
        );
        assert!(feed.after(1000, usize::MAX).is_empty());
    }
}
