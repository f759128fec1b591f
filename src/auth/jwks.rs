//! An identity provider's public keys, fetched when they are needed and no more often.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use anyhow::{Context, ensure};
use jsonwebtoken::{
    Algorithm, DecodingKey, Header,
    jwk::{CommonParameters, Jwk, PublicKeyUse},
};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::Instant;
use url::Url;

use super::AuthError;
use crate::outbound;

const FETCH_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_BYTES: usize = 1024 * 1024;
/// How long old keys are still trusted while the provider is down.
const OUTAGE: Duration = Duration::from_secs(86_400);

pub struct KeySet(Arc<Source>);

struct Source {
    url: Url,
    /// After this the keys are fetched again, so that a withdrawn one stops working.
    max_age: Duration,
    /// The least time between fetches, since anyone can send a token with an unknown key.
    pause: Duration,
    fetched: Mutex<Option<Fetched>>,
    /// Set while fetches fail. A token that an old key fits then does not wait for the next fetch.
    is_down: AtomicBool,
    /// Held during a fetch, so that those who wait for it share it.
    last_try: tokio::sync::Mutex<Option<Instant>>,
}

struct Fetched {
    at: Instant,
    keys: Vec<(CommonParameters, DecodingKey)>,
}

impl KeySet {
    pub fn new(url: Url, max_age: Duration, pause: Duration) -> Self {
        Self(Arc::new(Source {
            url,
            max_age,
            pause,
            fetched: Mutex::default(),
            is_down: AtomicBool::new(false),
            last_try: Default::default(),
        }))
    }

    /// Fetches the set now, and counts its keys that may sign with one of `algorithms`.
    pub(super) async fn count(&self, algorithms: &[Algorithm]) -> anyhow::Result<usize> {
        let is_usable = |(about, key): &&(CommonParameters, DecodingKey)| {
            algorithms.iter().any(|algorithm| {
                signs_with(about, *algorithm) && key.family().algorithms().contains(algorithm)
            })
        };
        Ok(self.0.fetch().await?.keys.iter().filter(is_usable).count())
    }

    /// The keys that may have signed a token with this header.
    pub(super) async fn matching(&self, header: &Header) -> Result<Vec<DecodingKey>, AuthError> {
        if let Some(keys) = self.0.cached(header, self.0.max_age).filter(|keys| !keys.is_empty()) {
            return Ok(keys);
        }
        // The fetch has its own task, since a caller who disconnects would otherwise cancel it.
        let refresh = tokio::spawn(self.0.clone().refresh());
        let old = || self.0.cached(header, self.0.max_age + OUTAGE);
        if !self.0.is_down.load(Ordering::Relaxed) || old().is_none_or(|keys| keys.is_empty()) {
            let _ = refresh.await;
        }
        old().ok_or(AuthError::Unavailable)
    }
}

impl Source {
    fn cached(&self, header: &Header, max_age: Duration) -> Option<Vec<DecodingKey>> {
        let fits = |about: &CommonParameters| {
            (header.kid.is_none() || about.key_id == header.kid) && signs_with(about, header.alg)
        };
        let fetched = self.fetched.lock();
        let keys = &fetched.as_ref().filter(|fetched| fetched.at.elapsed() < max_age)?.keys;
        Some(keys.iter().filter(|(about, _)| fits(about)).map(|(_, key)| key.clone()).collect())
    }

    async fn refresh(self: Arc<Self>) {
        let mut last_try = self.last_try.lock().await;
        if last_try.is_none_or(|last| last.elapsed() >= self.pause) {
            let fetched = self.fetch().await;
            self.is_down.store(fetched.is_err(), Ordering::Relaxed);
            match fetched {
                Ok(fetched) => *self.fetched.lock() = Some(fetched),
                Err(error) => tracing::warn!(cause = %error, "could not fetch an issuer's keys"),
            }
            *last_try = Some(Instant::now());
        }
    }

    async fn fetch(&self) -> anyhow::Result<Fetched> {
        let failed = |error| anyhow::Error::msg(outbound::cause(error));
        let request =
            outbound::client_for(&self.url).timeout(FETCH_TIMEOUT).build()?.get(self.url.clone());
        let mut response = request.send().await.map_err(failed)?;
        ensure!(response.status().is_success(), "HTTP {}", response.status());
        let mut body = Vec::new();
        let fits =
            outbound::read_body(&mut response, MAX_BYTES, &mut body).await.map_err(failed)?;
        ensure!(fits, "the key set is too large");
        let set: Value = serde_json::from_slice(&body).context("the answer is not JSON")?;
        ensure!(
            set["keys"].is_array() || set["jwks_uri"].is_null(),
            "it is a discovery document, whose jwks_uri is the address"
        );
        // One key of a kind that is not known here must not spoil the rest.
        let keys =
            set["keys"].as_array().context("the answer is not a key set")?.iter().filter_map(
                |key| {
                    let key = Jwk::deserialize(key).ok()?;
                    Some((key.common.clone(), DecodingKey::from_jwk(&key).ok()?))
                },
            );
        Ok(Fetched { at: Instant::now(), keys: keys.collect() })
    }
}

fn signs_with(about: &CommonParameters, algorithm: Algorithm) -> bool {
    about.public_key_use != Some(PublicKeyUse::Encryption)
        && about.key_algorithm.is_none_or(|named| json!(named) == json!(algorithm))
}
