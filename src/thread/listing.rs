//! How a history or a run names its messages.

use std::{collections::BTreeSet, ops::Range, sync::Arc};

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::protocol::{Message, json};

/// No thread that fits in memory has more, so a longer range is damage.
const LONGEST_RANGE: usize = 1 << 22;

/// Messages in their order. An entry is `[FIRST, END]`, a range of a log's numbers, or else a
/// message written out, as all are in format 1.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Listing(Vec<Arc<RawValue>>);

impl Listing {
    pub fn written_out(messages: &[Message]) -> Self {
        Self(messages.iter().map(json::to_shared).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether it has messages, and none of them is in a log.
    pub fn is_written_out(&self) -> bool {
        !self.is_empty() && self.numbers().next().is_none()
    }

    pub(super) fn first(&self, count: usize) -> Self {
        let mut first = Self::default();
        for entry in self.entries().take(count) {
            match entry {
                Ok(number) => first.push_number(number),
                Err(text) => first.0.push(text.clone()),
            }
        }
        first
    }

    pub fn append(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    /// Its numbered messages, each once, but for those that `other` has too.
    pub fn without(&self, other: &Self) -> Self {
        let (mut seen, mut rest): (BTreeSet<_>, _) = (other.numbers().collect(), Self::default());
        self.numbers()
            .filter(|number| seen.insert(*number))
            .for_each(|number| rest.push_number(number));
        rest
    }

    pub(super) fn numbers(&self) -> impl Iterator<Item = u64> {
        self.0
            .iter()
            .filter_map(|entry| range_of(entry))
            .flat_map(|range| range.take(LONGEST_RANGE))
    }

    /// For each message, its number or else its text.
    pub(super) fn entries(&self) -> impl Iterator<Item = Result<u64, &Arc<RawValue>>> {
        self.0.iter().flat_map(|entry| {
            let range = range_of(entry);
            let text = range.is_none().then_some(Err(entry));
            range.unwrap_or_default().take(LONGEST_RANGE).map(Ok).chain(text)
        })
    }

    pub(super) fn push_written_out(&mut self, message: &Message) {
        self.0.push(json::to_shared(message));
    }

    pub(super) fn push_number(&mut self, number: u64) {
        let joined =
            self.0.last().and_then(|last| range_of(last)).filter(|last| last.end == number);
        self.0.pop_if(|_| joined.is_some());
        self.0.push(json::to_shared(&[joined.map_or(number, |last| last.start), number + 1]));
    }
}

impl PartialEq for Listing {
    fn eq(&self, other: &Self) -> bool {
        self.0.iter().map(|entry| entry.get()).eq(other.0.iter().map(|entry| entry.get()))
    }
}

fn range_of(entry: &RawValue) -> Option<Range<u64>> {
    let (first, end) = entry.get().strip_prefix('[')?.strip_suffix(']')?.split_once(',')?;
    Some(first.parse().ok()?..end.parse().ok()?)
}
