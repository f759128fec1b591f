//! A run's events in the store, as immutable segments.

use serde::{Deserialize, Serialize};

use super::feed::Frame;
use crate::{
    ids::{RunId, UserId},
    protocol::Envelope,
    store::{Batch, Document, Index, Query, Store, StoreError, Tag},
};

/// Bounds what a follower holds at once.
pub const SEGMENT_BYTES: usize = 64 * 1024;
/// How much one commit takes, leaving room in the batch for an agent's writes.
pub const COMMIT_BYTES: usize = 4 * SEGMENT_BYTES;

#[derive(Serialize, Deserialize)]
pub struct Segment {
    run_id: RunId,
    attempt: u32,
    last: u64,
    /// One event a line, exactly as it was sent.
    events: String,
}

impl Segment {
    pub const RUN: Tag = Tag::First;
}

impl Document for Segment {
    const KIND: &'static str = "journal";

    fn id(&self) -> String {
        format!("{}.{}", self.run_id, position(self.attempt, self.last))
    }

    fn index(&self) -> Index {
        Index::sorted(self.id()).tag(Self::RUN, Some(&*self.run_id))
    }
}

fn position(attempt: u32, sequence: u64) -> String {
    format!("{attempt:06}.{sequence:012}")
}

/// Adds `frames`, which follow what is stored, to `batch`.
pub fn append(batch: &mut Batch, run_id: &RunId, attempt: u32, frames: &[Frame]) {
    let mut events = String::new();
    for (index, frame) in frames.iter().enumerate() {
        events.extend([&frame.json, "\n"]);
        if events.len() >= SEGMENT_BYTES || index + 1 == frames.len() {
            let events = std::mem::take(&mut events);
            batch.insert(&Segment {
                run_id: run_id.to_owned(),
                attempt,
                last: frame.sequence,
                events,
            });
        }
    }
}

/// Gives `each` all that is journalled of an attempt, a few events at a time.
pub async fn replay(
    store: &Store,
    user: &UserId,
    run_id: &RunId,
    attempt: u32,
    mut each: impl FnMut(Vec<Envelope>),
) -> Result<(), StoreError> {
    let mut sequence = 0;
    while let frames @ [.., last] = &read(store, user, run_id, attempt, sequence).await?[..] {
        sequence = last.sequence;
        each(frames.iter().filter_map(|frame| Envelope::read_own(&frame.json)).collect());
    }
    Ok(())
}

/// The next few frames after `sequence`. Empty if the journal has no more of this attempt.
pub async fn read(
    store: &Store,
    user: &UserId,
    run_id: &RunId,
    attempt: u32,
    sequence: u64,
) -> Result<Vec<Frame>, StoreError> {
    let after = Some(format!("{run_id}.{}", position(attempt, sequence)));
    let segments = store
        .list::<Segment>(user, &Query { after, ..Query::first(2) }.tagged(Segment::RUN, &**run_id))
        .await?;
    let mut frames = Vec::new();
    for segment in segments.iter().filter(|segment| segment.attempt == attempt) {
        let first = (segment.last + 1).saturating_sub(segment.events.lines().count() as u64);
        let unseen = (first..).zip(segment.events.lines()).filter(|(number, _)| *number > sequence);
        frames.extend(unseen.map(|(sequence, json)| Frame {
            sequence,
            json: json.into(),
            varies: true,
        }));
    }
    // A gap means that the journal is being deleted.
    let is_whole =
        frames.iter().zip(sequence + 1..).all(|(frame, expected)| frame.sequence == expected);
    Ok(if is_whole { frames } else { Vec::new() })
}
