//! Access tokens, each kept until it nearly expires. The SDKs keep none from the Azure CLI, and would
//! start it for every request.

use std::{collections::HashMap, sync::Arc, time::Duration};

use azure_core::credentials::AccessToken;
use parking_lot::Mutex;
use tokio::time::{Instant, timeout};

use crate::{clock, text::shorten};

/// The Azure CLI gives the same token until five minutes before it expires, so we renew later.
const RENEW_SECONDS_EARLY: i64 = 240;
/// A token with less time left than this could expire on its way to the server.
const LEAST_SECONDS: i64 = 30;
/// The least time between fetches, unless the last one worked and its token is about to expire.
const PAUSE: Duration = Duration::from_secs(5);
const FETCH_TIMEOUT: Duration = Duration::from_secs(20);

#[derive(Clone, Default)]
pub struct TokenCache(Arc<Mutex<HashMap<String, Arc<Slot>>>>);

#[derive(Default)]
struct Slot {
    token: Mutex<Option<AccessToken>>,
    /// Held during a fetch, so that those who wait for it share it.
    last_try: tokio::sync::Mutex<Option<(Instant, Result<(), String>)>>,
}

impl TokenCache {
    /// Nobody waits for `fetch` while the token that it is to replace still serves.
    pub(super) async fn get(
        &self,
        key: String,
        fetch: impl Future<Output = azure_core::Result<AccessToken>> + Send + 'static,
    ) -> Result<AccessToken, String> {
        let slot = self.0.lock().entry(key).or_default().clone();
        if let Some(token) = slot.good_for(RENEW_SECONDS_EARLY) {
            return Ok(token);
        }
        // In a task, so that a fetch outlives a caller whose own deadline is shorter.
        let renewal = tokio::spawn(slot.clone().renew(fetch));
        if let Some(token) = slot.good_for(LEAST_SECONDS) {
            return Ok(token);
        }
        let renewed = renewal.await.unwrap_or_else(|error| Err(error.to_string()));
        slot.good_for(0).ok_or_else(|| {
            renewed.err().unwrap_or("its token has expired; check this machine's clock".into())
        })
    }
}

impl Slot {
    fn good_for(&self, seconds: i64) -> Option<AccessToken> {
        let until = clock::now().as_second() + seconds;
        self.token.lock().clone().filter(|token| token.expires_on.unix_timestamp() > until)
    }

    async fn renew(
        self: Arc<Self>,
        fetch: impl Future<Output = azure_core::Result<AccessToken>>,
    ) -> Result<(), String> {
        let asked = Instant::now();
        let mut last_try = self.last_try.lock().await;
        if let Some((ended, result)) = &*last_try {
            let can_wait = result.is_err() || self.good_for(LEAST_SECONDS).is_some();
            if *ended >= asked || (can_wait && ended.elapsed() < PAUSE) {
                return result.clone();
            }
        }
        let result = match timeout(FETCH_TIMEOUT, fetch).await {
            Ok(Ok(token)) => {
                *self.token.lock() = Some(token);
                Ok(())
            }
            Ok(Err(error)) => Err(shorten(&error.to_string(), 500)),
            Err(_) => Err("it timed out".to_owned()),
        };
        if let Err(cause) = &result {
            tracing::warn!(cause, "could not get a token from Entra ID");
        }
        last_try.insert((Instant::now(), result)).1.clone()
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU32, Ordering};

    use azure_core::{error::ErrorKind, time::OffsetDateTime};
    use futures_util::future::join_all;
    use tokio::time::sleep;

    use super::*;

    #[derive(Default)]
    struct Issuer {
        cache: TokenCache,
        fetches: Arc<AtomicU32>,
    }

    impl Issuer {
        /// A fetch takes a second. Its token is its own number, and lasts an hour.
        async fn token(&self, key: &str, is_up: bool) -> Result<String, String> {
            let fetches = self.fetches.clone();
            let fetch = async move {
                let number = fetches.fetch_add(1, Ordering::Relaxed) + 1;
                sleep(Duration::from_secs(1)).await;
                let end = OffsetDateTime::from_unix_timestamp(clock::now().as_second() + 3600);
                let token = is_up.then(|| AccessToken::new(number.to_string(), end.unwrap()));
                token.ok_or(azure_core::Error::with_message(ErrorKind::Credential, "down"))
            };
            Ok(self.cache.get(key.to_owned(), fetch).await?.token.secret().to_owned())
        }
    }

    #[tokio::test(start_paused = true)]
    async fn one_fetch_serves_everyone_until_the_next_takes_over_unnoticed() {
        clock::simulated::begin();
        let issuer = Issuer::default();
        assert_eq!(
            join_all((0..9).map(|_| issuer.token("a", true))).await,
            vec![Ok("1".into()); 9]
        );
        assert_eq!(issuer.token("b", true).await, Ok("2".into()));

        sleep(Duration::from_secs(3400)).await;
        assert_eq!(issuer.token("a", true).await, Ok("1".into()));
        sleep(Duration::from_secs(2)).await;
        assert_eq!(issuer.token("a", true).await, Ok("3".into()));
    }

    #[tokio::test(start_paused = true)]
    async fn an_outage_is_felt_only_once_the_token_has_expired_and_is_not_made_worse() {
        clock::simulated::begin();
        let issuer = Issuer::default();
        issuer.token("a", true).await.unwrap();
        sleep(Duration::from_secs(3590)).await;
        assert_eq!(issuer.token("a", false).await, Ok("1".into()));
        sleep(Duration::from_secs(20)).await;
        for _ in 0..9 {
            assert_eq!(issuer.token("a", false).await, Err("down".into()));
        }
        sleep(PAUSE).await;
        assert_eq!(issuer.token("a", true).await, Ok("4".into()));
    }
}
