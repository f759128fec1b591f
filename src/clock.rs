//! The time, and ids made from it. All of it is read here, so that a simulation can stand in.

use jiff::Timestamp;
use uuid::Uuid;

#[expect(clippy::disallowed_methods, reason = "this is the one place")]
pub fn now() -> Timestamp {
    #[cfg(test)]
    if let Some(now) = simulated::now() {
        return now;
    }
    Timestamp::now()
}

/// Later ones sort later.
pub fn uuid() -> Uuid {
    #[cfg(test)]
    if let Some(uuid) = simulated::uuid() {
        return uuid;
    }
    Uuid::now_v7()
}

/// How long it is until `time`, or zero if that has passed.
pub fn until(time: Timestamp) -> std::time::Duration {
    now().duration_until(time).try_into().unwrap_or_default()
}

#[cfg(test)]
pub mod simulated {
    use std::cell::Cell;

    use jiff::Timestamp;
    use tokio::time::Instant;
    use uuid::{Builder, Uuid};

    const EPOCH: Timestamp = Timestamp::constant(1_800_000_000, 0);

    thread_local! {
        static BEGAN: Cell<Option<Instant>> = const { Cell::new(None) };
        static IDS_MADE: Cell<u32> = const { Cell::new(0) };
    }

    /// From now on this thread's time follows its runtime's clock, and its ids are counted out.
    pub fn begin() {
        BEGAN.set(Some(Instant::now()));
        IDS_MADE.set(0);
    }

    pub fn now() -> Option<Timestamp> {
        Some(EPOCH + BEGAN.get()?.elapsed())
    }

    pub fn uuid() -> Option<Uuid> {
        let (milliseconds, mut count) = (now()?.as_millisecond() as u64, [0; 10]);
        count[6..].copy_from_slice(&IDS_MADE.replace(IDS_MADE.get() + 1).to_be_bytes());
        Some(Builder::from_unix_timestamp_millis(milliseconds, &count).into_uuid())
    }
}
