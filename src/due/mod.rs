//! Due dates, read from English as people type and dictate it. Pure functions of a text and of when
//! and where it was said.
//!
//! `day` and `time` know the phrases, and `context` whether one is meant as a date that is to come.

mod context;
mod day;
mod reader;
mod said;
#[cfg(test)]
mod tests;
mod time;
mod words;

use jiff::{SignedDuration, Timestamp, civil::Date, tz::TimeZone};
use serde::{Deserialize, Serialize};

pub use said::{BadTime, DateOrder, Said, ZoneName};

const MOST_QUOTED_BYTES: usize = 500;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Due {
    /// In its user's zone.
    pub date: Date,
    /// Set if a time of day was given.
    pub datetime: Option<Timestamp>,
    /// The words that said so.
    pub string: Option<String>,
}

#[derive(Debug, thiserror::Error)]
#[error(
    "The due date cannot be read, or is past. Give a date such as 2027-03-04, an instant such as \
     2027-03-04T15:00:00Z, or words such as \"Friday at 3\". One such as 3/4 needs dateOrder in /api/me."
)]
pub struct BadDue;

impl Due {
    /// The date by which `text` says that something is to happen, if it says one.
    pub fn find(text: &str, said: &Said) -> Option<Self> {
        reader::find(text, &said.local(), said.date_order)
    }

    /// Reads a text that is a date and nothing else. Only one in ISO form may be past.
    pub fn parse(text: &str, said: &Said) -> Result<Self, BadDue> {
        let text = text.trim();
        let due = match said.zone.read_instant(text) {
            Ok(instant) => Some(Self::at(instant, said)),
            Err(_) if let Ok(date) = Date::strptime("%F", text) => {
                Some(Self { date, datetime: None, string: None })
            }
            Err(_) => reader::whole(text, &said.local(), said.date_order),
        };
        due.ok_or(BadDue)?.checked()
    }

    /// For one that comes from outside. Its date and its instant must agree in some zone.
    pub fn checked(mut self) -> Result<Self, BadDue> {
        let noon = TimeZone::UTC.to_timestamp(self.date.at(12, 0, 0, 0)).map_err(|_| BadDue)?;
        let agrees = self
            .datetime
            .is_none_or(|time| time.duration_since(noon).abs() <= SignedDuration::from_hours(26));
        self.string.take_if(|words| words.len() > MOST_QUOTED_BYTES);
        (agrees && said::YEARS.contains(&self.date.year())).then_some(self).ok_or(BadDue)
    }

    pub fn at(instant: Timestamp, said: &Said) -> Self {
        let date = instant.to_zoned_datetime(said.zone.rules()).date();
        Self { date, datetime: Some(instant), string: None }
    }

    pub fn was_past(&self, said: &Said) -> bool {
        self.datetime.map_or(self.date < said.local().date(), |instant| instant < said.at)
    }
}
