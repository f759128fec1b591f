//! Sitting out a store's throttling and short outages, which any long import meets.

use std::{cell::Cell, time::Duration};

use backon::{ExponentialBuilder, Retryable};
use tokio::time::Instant;

use crate::store::StoreError;

/// With no call getting through for this long, the store is taken to be down.
const LONGEST_STALL: Duration = Duration::from_secs(30);

pub struct Retries {
    last_answer: Cell<Instant>,
    /// Calls that have not ended.
    waiting: Cell<usize>,
}

impl Retries {
    pub fn new() -> Self {
        Self { last_answer: Cell::new(Instant::now()), waiting: Cell::new(0) }
    }

    /// Repeats `call`, which must be safe to repeat, for as long as any call is getting through.
    pub async fn repeat<T, F>(&self, call: impl FnMut() -> F) -> Result<T, StoreError>
    where
        F: Future<Output = Result<T, StoreError>>,
    {
        // Time that was spent waiting for the source is not the store's.
        if self.waiting.replace(self.waiting.get() + 1) == 0 {
            self.last_answer.set(Instant::now());
        }
        let backoff = ExponentialBuilder::new()
            .with_min_delay(Duration::from_millis(100))
            .with_max_delay(Duration::from_secs(3))
            .with_jitter()
            .without_max_times();
        let may_pass = |error: &StoreError| {
            matches!(error, StoreError::Unavailable(_))
                && self.last_answer.get().elapsed() < LONGEST_STALL
        };
        let result = call.retry(backoff).when(may_pass).await;
        self.waiting.set(self.waiting.get() - 1);
        if !matches!(result, Err(StoreError::Unavailable(_))) {
            self.last_answer.set(Instant::now());
        }
        result
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn down_until(end: Instant) -> Result<(), StoreError> {
        if Instant::now() < end { Err(StoreError::Unavailable("busy".into())) } else { Ok(()) }
    }

    #[tokio::test(start_paused = true)]
    async fn it_gives_up_only_when_nothing_gets_through() {
        let (retries, after) =
            (Retries::new(), |seconds| Instant::now() + Duration::from_secs(seconds));
        let ends = [20, 40, 60].map(after);
        let calls = ends.map(|end| retries.repeat(move || down_until(end)));
        assert_eq!(futures_util::future::join_all(calls).await, vec![Ok(()); 3]);

        let end = after(60);
        assert!(retries.repeat(|| down_until(end)).await.is_err());
    }
}
