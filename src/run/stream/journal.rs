//! A run's events in the store, as immutable segments.

use std::{ops::Range, pin::pin};

use base64::{Engine, prelude::BASE64_STANDARD};
use futures_util::{StreamExt, TryStreamExt};
use miniz_oxide::{deflate, inflate};
use serde::{Deserialize, Serialize};

use super::feed::Frame;
use crate::{
    ids::{RunId, UserId},
    offload,
    protocol::{Envelope, MessageList, abridge, json},
    store::{Batch, Document, Index, Query, Store, StoreError, Tag},
};

/// Bounds what a follower holds at once.
pub const SEGMENT_BYTES: usize = 64 * 1024;
/// How much one commit takes, leaving room in the batch for an agent's writes.
pub const COMMIT_BYTES: usize = 4 * SEGMENT_BYTES;
/// A token's event is twenty times its text, which deflating takes out. Less than this is not
/// worth the time, and more is likely to be a picture.
const DEFLATED_BYTES: Range<usize> = 4 * 1024..1024 * 1024;
/// Events are so alike that a thorough search costs little.
const DEFLATE_LEVEL: u8 = 6;

#[derive(Serialize, Deserialize)]
pub struct Segment {
    run_id: RunId,
    attempt: u32,
    last: u64,
    /// One abridged event a line.
    events: String,
    /// Whether `events` is that text deflated, in base64.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_deflated: bool,
}

impl Segment {
    pub const RUN: Tag = Tag::First;

    fn new(run_id: &RunId, attempt: u32, last: u64, events: String) -> Self {
        let deflated = DEFLATED_BYTES
            .contains(&events.len())
            .then(|| {
                BASE64_STANDARD.encode(deflate::compress_to_vec(events.as_bytes(), DEFLATE_LEVEL))
            })
            .filter(|deflated| deflated.len() < events.len());
        let is_deflated = deflated.is_some();
        Self {
            run_id: run_id.to_owned(),
            attempt,
            last,
            events: deflated.unwrap_or(events),
            is_deflated,
        }
    }

    fn into_lines(self) -> Result<String, StoreError> {
        if !self.is_deflated {
            return Ok(self.events);
        }
        let deflated = BASE64_STANDARD.decode(&self.events).ok();
        deflated
            .and_then(|bytes| {
                inflate::decompress_to_vec_with_limit(&bytes, DEFLATED_BYTES.end).ok()
            })
            .and_then(|bytes| String::from_utf8(bytes).ok())
            .ok_or_else(|| {
                StoreError::Invalid(format!("the stored journal {} cannot be read", self.id()))
            })
    }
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
            batch.insert(&Segment::new(run_id, attempt, frame.sequence, events));
        }
    }
}

/// Gives `each` all that is journalled of an attempt. `known` are the messages that abridge it.
pub async fn replay(
    store: &Store,
    user: &UserId,
    run_id: &RunId,
    attempt: u32,
    known: &MessageList,
    mut each: impl FnMut(Envelope),
) -> Result<(), StoreError> {
    let mut sequence = 0;
    while let frames @ [.., last] = &read(store, user, run_id, attempt, sequence).await?[..] {
        sequence = last.sequence;
        for Frame { json, .. } in frames {
            let weight =
                json::weight(json) + if abridge::is_abridged(json) { known.bytes() } else { 0 };
            let read = || Envelope::read_own(&abridge::expand(json, known));
            offload::run(user, weight, || read().map(&mut each)).await;
        }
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
    let query = Query { after, ..Query::first(2) }.tagged(Segment::RUN, &**run_id);
    let mut segments = pin!(store.walk::<Segment>(user, query, |_| true).take(2));
    let (mut frames, mut bytes) = (Vec::new(), 0);
    while bytes < COMMIT_BYTES
        && let Some(segment) =
            segments.try_next().await?.filter(|segment| segment.attempt == attempt)
    {
        let (last, lines) = (segment.last, segment.into_inner().into_lines()?);
        let first = (last + 1).saturating_sub(lines.lines().count() as u64);
        let unseen = (first..).zip(lines.lines()).filter(|(number, _)| *number > sequence);
        frames.extend(unseen.map(|(sequence, json)| Frame {
            sequence,
            json: json.into(),
            varies: true,
        }));
        bytes += lines.len();
    }
    // A gap means that the journal is being deleted.
    let is_whole =
        frames.iter().zip(sequence + 1..).all(|(frame, expected)| frame.sequence == expected);
    Ok(if is_whole { frames } else { Vec::new() })
}
