//! Links that answer one asking, or one reminder, with no other credential.
//!
//! A token is what it is for, sealed with the gateway's key. So nothing is stored for it, any replica
//! can make or read it, and it shows nothing to whoever sees it.

use std::{sync::Arc, time::Duration};

use aws_lc_rs::aead::{AES_256_GCM_SIV, Aad, LessSafeKey, Nonce, UnboundKey};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::{
    clock,
    ids::UserId,
    protocol::json,
    question::Question,
    store::{Batch, Document, SYSTEM, Store, StoreError, retry_on_conflict},
};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct LinkKey {
    bytes: [u8; 32],
}

impl Document for LinkKey {
    const KIND: &'static str = "link_key";

    fn id(&self) -> String {
        Self::ID.to_owned()
    }
}

impl LinkKey {
    const ID: &str = "current";

    /// The first replica to start makes it.
    pub async fn load(store: &Store) -> Result<Self, StoreError> {
        retry_on_conflict(|| async {
            if let Some(stored) = store.get::<Self>(SYSTEM, Self::ID).await? {
                return Ok(stored.into_inner());
            }
            let mut key = Self::default();
            getrandom::fill(&mut key.bytes)
                .map_err(|error| StoreError::Invalid(error.to_string()))?;
            store.commit(SYSTEM, Batch::of(|batch| batch.insert(&key))).await.map(|_| key)
        })
        .await
    }
}

#[derive(Debug, PartialEq)]
pub struct Link {
    pub user: UserId,
    /// A question's or, with `reminder`, an item's.
    pub id: String,
    /// The time of the reminder.
    pub reminder: Option<Timestamp>,
}

#[derive(Debug, PartialEq)]
pub enum BadLink {
    Altered,
    Expired,
}

#[derive(Clone)]
pub struct Links {
    cipher: Arc<LessSafeKey>,
    /// The gateway's address, with no slash at its end.
    pub home: Arc<str>,
    lifetime: Duration,
}

impl Links {
    pub fn new(key: &LinkKey, home: &Url, lifetime: Duration) -> anyhow::Result<Self> {
        let cipher = LessSafeKey::new(UnboundKey::new(&AES_256_GCM_SIV, &key.bytes)?).into();
        Ok(Self { cipher, home: home.as_str().trim_end_matches('/').into(), lifetime })
    }

    /// Nothing once it has closed.
    pub fn to_question(&self, user: &UserId, question: &Question) -> Option<String> {
        let link = Link { user: user.clone(), id: question.id.clone(), reminder: None };
        question.is_open().then(|| self.seal(link, self.expiry(question.asked_at, clock::now())))?
    }

    pub fn to_reminder(&self, user: &UserId, item_id: &str, time: Timestamp) -> Option<String> {
        let link = Link { user: user.clone(), id: item_id.to_owned(), reminder: Some(time) };
        self.seal(link, self.expiry(time, clock::now()))
    }

    /// Into the console, which asks for a key. `place` is a route of its own, such as `inbox`.
    pub fn to_console(&self, place: &str) -> String {
        format!("{}/#/{place}", self.home)
    }

    pub fn open(&self, token: &str) -> Result<Link, BadLink> {
        let read = || {
            let mut sealed = BASE64_URL_SAFE_NO_PAD.decode(token).ok()?;
            let plain = self.cipher.open_in_place(nonce(), Aad::empty(), &mut sealed).ok()?;
            serde_json::from_slice(plain).ok()
        };
        let (user, id, reminder, expiry): (_, _, _, i64) = read().ok_or(BadLink::Altered)?;
        let is_live = clock::now().as_millisecond() < expiry;
        is_live.then_some(Link { user, id, reminder }).ok_or(BadLink::Expired)
    }

    /// The expiry advances in steps of half a lifetime, so that a question shows the same link from
    /// one read to the next, and an old question still shows a link that works.
    fn expiry(&self, since: Timestamp, now: Timestamp) -> i64 {
        let (since, lifetime) = (since.as_millisecond(), self.lifetime.as_millis() as i64);
        let (age, step) = ((now.as_millisecond() - since).max(0), (lifetime / 2).max(1));
        since + age / step * step + lifetime
    }

    fn seal(&self, Link { user, id, reminder }: Link, expiry: i64) -> Option<String> {
        let mut bytes = json::to_line(&(user, id, reminder, expiry)).into_bytes();
        self.cipher.seal_in_place_append_tag(nonce(), Aad::empty(), &mut bytes).ok()?;
        Some(format!("{}/answer/{}", self.home, BASE64_URL_SAFE_NO_PAD.encode(bytes)))
    }
}

/// With GCM-SIV, a nonce that repeats shows only that two links are the same.
fn nonce() -> Nonce {
    Nonce::assume_unique_for_key([0; 12])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn links(byte: u8) -> Links {
        let home = "https://example.com/notes/".parse().unwrap();
        Links::new(&LinkKey { bytes: [byte; 32] }, &home, Duration::from_secs(100)).unwrap()
    }

    fn token(expiry: i64) -> String {
        let url =
            links(1).seal(Link { user: "ana".into(), id: "q".into(), reminder: None }, expiry);
        url.unwrap().strip_prefix("https://example.com/notes/answer/").unwrap().to_owned()
    }

    #[test]
    fn any_change_to_a_token_spoils_it() {
        let (links, token) = (links(1), token(i64::MAX));
        assert_eq!(links.open(&token).unwrap().id, "q");
        for place in 0..token.len() {
            assert_eq!(links.open(&token[..place]), Err(BadLink::Altered));
            for other in ["A", "B", "_", "é"].into_iter().filter(|it| **it != token[place..=place])
            {
                let altered = [&token[..place], other, &token[place + 1..]].concat();
                assert_eq!(links.open(&altered), Err(BadLink::Altered));
            }
        }
        assert_eq!(self::links(2).open(&token), Err(BadLink::Altered));
        assert_eq!(links.open(&self::token(0)), Err(BadLink::Expired));
    }

    #[test]
    fn a_link_has_from_half_of_its_lifetime_to_all_of_it_left() {
        let second = |second| Timestamp::from_second(second).unwrap();
        let expiries = [0, 49, 50, 1000].map(|now| links(1).expiry(second(0), second(now)) / 1000);
        assert_eq!(expiries, [100, 100, 150, 1100]);
    }
}
