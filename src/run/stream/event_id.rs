//! The `id:` of each event in a stream.

use std::{fmt, str::FromStr};

/// `ATTEMPT-SEQUENCE`. After a crash the attempt goes up, so an id never names two events.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EventId {
    pub attempt: u32,
    pub sequence: u64,
    /// Names an event that is not in the journal, and was sent after the one numbered here.
    pub aside: Option<String>,
}

impl fmt::Display for EventId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}-{}", self.attempt, self.sequence)?;
        self.aside.iter().try_for_each(|aside| write!(formatter, ".{aside}"))
    }
}

#[derive(Debug, thiserror::Error)]
#[error(
    "The event id is not one that this gateway gave out. Pass an event's id unchanged, such as 1-7."
)]
pub struct BadEventId;

impl FromStr for EventId {
    type Err = BadEventId;

    fn from_str(text: &str) -> Result<Self, BadEventId> {
        let (numbers, aside) = match text.split_once('.') {
            Some((numbers, aside)) => (numbers, Some(aside.to_owned())),
            None => (text, None),
        };
        let (attempt, sequence) = numbers.split_once('-').ok_or(BadEventId)?;
        match (attempt.parse(), sequence.parse()) {
            (Ok(attempt), Ok(sequence)) => Ok(Self { attempt, sequence, aside }),
            _ => Err(BadEventId),
        }
    }
}
