//! What the gateway's zip archives share.

use jiff::{Timestamp, tz::TimeZone};
use zip::{DateTime, write::SimpleFileOptions};

/// For a file that was last changed at `time`. The format has no zones, so that is given in UTC.
pub fn changed_at(time: Timestamp) -> SimpleFileOptions {
    let time = TimeZone::UTC.to_datetime(time);
    let [month, day, hour, minute, second] =
        [time.month(), time.day(), time.hour(), time.minute(), time.second()]
            .map(i8::cast_unsigned);
    let time =
        DateTime::from_date_and_time(time.year().cast_unsigned(), month, day, hour, minute, second);
    SimpleFileOptions::default().last_modified_time(time.unwrap_or_default())
}
