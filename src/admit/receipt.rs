//! Receipts, by which a request that was seen before is led to its first run.

use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    clock,
    ids::{RunId, UserId},
    jobs::Job,
    run::Refusal,
    store::{Batch, Document, Index, Store, StoreError, Versioned, digest, time_key},
};

/// One way to recognise a request again.
#[derive(Clone, Debug)]
pub struct ReceiptKey {
    hash: String,
    fingerprint: String,
    /// Set for a likeness that counts only for a while.
    window: Option<Duration>,
}

impl ReceiptKey {
    pub fn idempotency_key(key: &str, fingerprint: &str) -> Self {
        Self { hash: digest(&["key", key]), fingerprint: fingerprint.to_owned(), window: None }
    }

    pub fn same_body(fingerprint: &str) -> Self {
        Self { hash: digest(&["body", fingerprint]), fingerprint: String::new(), window: None }
    }

    /// No two recordings are alike, so unlike a text this counts for good.
    pub fn same_audio(sha256: &str, bucket: &str) -> Self {
        Self { hash: digest(&["audio", sha256, bucket]), fingerprint: String::new(), window: None }
    }

    pub fn same_text(text: &str, window: Duration) -> Self {
        Self { hash: digest(&["text", text]), fingerprint: String::new(), window: Some(window) }
    }
}

/// It holds only hashes and ids, so it can outlive what it points to.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Receipt {
    key: String,
    fingerprint: String,
    pub run_id: RunId,
    pub subject: Option<String>,
    expires_at: Option<Timestamp>,
}

impl Document for Receipt {
    const KIND: &'static str = "receipt";

    fn id(&self) -> String {
        self.key.clone()
    }

    fn index(&self) -> Index {
        Index::default().sweep(self.expires_at.map(time_key))
    }
}

/// The keys of one request, and what is stored under each.
#[derive(Default)]
pub struct Receipts {
    slots: Vec<Slot>,
}

struct Slot {
    key: ReceiptKey,
    stored: Option<Versioned<Receipt>>,
    holds: bool,
}

impl Receipts {
    /// Adds a key, and returns the receipt of an earlier request that had it too.
    pub async fn check(
        &mut self,
        store: &Store,
        user: &UserId,
        key: ReceiptKey,
    ) -> Result<Option<Receipt>, Refusal> {
        let stored = store.get::<Receipt>(user, &key.hash).await?;
        let current = stored
            .as_deref()
            .filter(|receipt| receipt.expires_at.is_none_or(|time| time > clock::now()))
            .cloned();
        if current.as_ref().is_some_and(|receipt| receipt.fingerprint != key.fingerprint) {
            return Err(Refusal::KeyReused);
        }
        self.slots.push(Slot { key, stored, holds: current.is_some() });
        Ok(current)
    }

    /// Whether there are keys, and none has been seen before.
    pub fn are_all_new(&self) -> bool {
        !self.slots.is_empty() && self.slots.iter().all(|slot| slot.stored.is_none())
    }

    /// Treats the receipt that was just found as void, so that a new one replaces it.
    pub fn disregard_last(&mut self) {
        if let Some(slot) = self.slots.last_mut() {
            slot.holds = false;
        }
    }

    /// Points every key that has no receipt at a run. Without a subject it lasts for `retention`.
    pub fn record(
        &self,
        batch: &mut Batch,
        run_id: &RunId,
        subject: Option<&str>,
        retention: Duration,
    ) {
        for Slot { key, stored, .. } in self.slots.iter().filter(|slot| !slot.holds) {
            let lifetime = key.window.or(subject.is_none().then_some(retention));
            let receipt = Receipt {
                key: key.hash.clone(),
                fingerprint: key.fingerprint.clone(),
                run_id: run_id.to_owned(),
                subject: subject.map(str::to_owned),
                expires_at: lifetime.and_then(|lifetime| clock::now().checked_add(lifetime).ok()),
            };
            batch.save(stored.clone(), receipt);
        }
    }
}

pub struct ReceiptExpiry(pub Store);

#[async_trait]
impl Job for ReceiptExpiry {
    type Entry = Receipt;

    async fn run(&self, user: &UserId, receipt: Versioned<Receipt>) -> Result<(), StoreError> {
        let mut batch = Batch::default();
        batch.delete(&receipt);
        self.0.commit(user, batch).await.map(drop)
    }
}
