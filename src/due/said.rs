//! When and where something was said, which is what "tomorrow" is counted from.

use std::{fmt, ops::RangeInclusive, str::FromStr};

use jiff::{
    Timestamp, ZonedDateTime,
    fmt::temporal::{DateTimeParser, Pieces, PiecesOffset},
    tz::TimeZone,
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Dates within these sort as text, and leave room to count from.
pub const YEARS: RangeInclusive<i16> = 1970..=2999;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Said {
    pub at: Timestamp,
    pub zone: ZoneName,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub date_order: Option<DateOrder>,
}

impl Said {
    pub fn local(&self) -> ZonedDateTime {
        self.at.to_zoned_datetime(self.zone.rules())
    }
}

/// Whether 3/4 has its day or its month first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum DateOrder {
    #[serde(alias = "DMY")]
    Dmy,
    #[serde(alias = "MDY")]
    Mdy,
}

/// A zone's IANA name, or an offset. It is kept as text, so that what holds it can still be read
/// where that zone is unknown.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ZoneName(String);

/// Each completes a sentence about the field that held it.
#[derive(Debug, thiserror::Error)]
pub enum BadTime {
    #[error("must be a zone's name, such as Europe/Lisbon, or an offset, such as +05:30")]
    Zone,
    #[error("must be a date and a time, such as 2027-03-04T15:00:00Z")]
    Instant,
}

impl ZoneName {
    pub fn of_this_machine() -> Self {
        let system = TimeZone::try_system().ok();
        Self(system.as_ref().and_then(TimeZone::iana_name).unwrap_or("UTC").to_owned())
    }

    /// The offset that a time is written with, unless that is UTC, which says nothing of the place.
    pub fn written_in(time: &str) -> Option<Self> {
        match Pieces::parse(time.trim()).ok()?.offset()? {
            PiecesOffset::Numeric(given) if !given.offset().is_zero() => {
                given.offset().to_string().parse().ok()
            }
            _ => None,
        }
    }

    pub fn is_utc(&self) -> bool {
        self.0.ends_with("UTC")
    }

    pub fn rules(&self) -> TimeZone {
        load(&self.0).unwrap_or(TimeZone::UTC)
    }

    /// A time with no offset is local.
    pub fn read_instant(&self, text: &str) -> Result<Timestamp, BadTime> {
        let read = || {
            let pieces = Pieces::parse(text.trim()).ok()?;
            let local = pieces.date().to_datetime(pieces.time()?);
            let zone = pieces.to_numeric_offset().map_or_else(|| self.rules(), TimeZone::fixed);
            zone.to_timestamp(local).ok().filter(|_| YEARS.contains(&local.year()))
        };
        read().ok_or(BadTime::Instant)
    }
}

impl FromStr for ZoneName {
    type Err = BadTime;

    fn from_str(text: &str) -> Result<Self, BadTime> {
        let text = text.trim().replace(' ', "_");
        let zone = load(&text).filter(|zone| !zone.is_unknown()).ok_or(BadTime::Zone)?;
        Ok(Self(zone.iana_name().map_or(text, str::to_owned)))
    }
}

impl fmt::Display for ZoneName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// Reads an IANA name or an offset. POSIX zones are not parsed, since there GMT+2 is two hours
/// behind.
fn load(name: &str) -> Option<TimeZone> {
    match name.starts_with(['+', '-']) {
        true => DateTimeParser::new().parse_time_zone(name).ok(),
        false => TimeZone::get(name).ok(),
    }
}
