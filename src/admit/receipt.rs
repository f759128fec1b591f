//! Receipts, by which a request that was seen before is led to its first run.

use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    clock,
    ids::{RunId, UserId},
    jobs::Job,
    run::{NewRun, Refusal},
    store::{
        Batch, Document, Index, Store, StoreError, Versioned, digest, retry_on_conflict, time_key,
    },
};

/// One way to recognise a request again.
#[derive(Clone, Debug)]
pub struct ReceiptKey {
    hash: String,
    fingerprint: String,
    /// How long a match counts as a repeat, if not for as long as the receipt is kept.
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
    /// Absent if its request has no run.
    pub run_id: Option<RunId>,
    pub subject: Option<String>,
    expires_at: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "Standing::is_admitted")]
    standing: Standing,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Standing {
    #[default]
    Admitted,
    /// The request calls for several runs, and only some have started. It is too late to withdraw
    /// it, and a repeat is planned afresh.
    Begun,
    Withdrawn,
}

impl Standing {
    fn is_admitted(&self) -> bool {
        *self == Self::Admitted
    }
}

impl Receipt {
    fn is_current(&self) -> bool {
        self.expires_at.is_none_or(|time| time > clock::now())
    }

    /// Returns the receipt of the request with this `Idempotency-Key`, if that was admitted.
    /// Otherwise it takes that receipt's place, so that the commit that would admit it must fail.
    pub(super) async fn withdraw(
        store: &Store,
        user: &UserId,
        key: &str,
    ) -> Result<Option<Self>, StoreError> {
        let ReceiptKey { hash, .. } = &ReceiptKey::idempotency_key(key, "");
        retry_on_conflict(|| async {
            let stored = store.get::<Self>(user, hash).await?;
            if let Some(receipt) = stored.as_deref().filter(|receipt| receipt.is_current()) {
                return Ok((receipt.standing != Standing::Withdrawn).then(|| receipt.clone()));
            }
            let withdrawn = Self {
                key: hash.clone(),
                fingerprint: String::new(),
                run_id: None,
                subject: None,
                expires_at: None,
                standing: Standing::Withdrawn,
            };
            store.commit(user, Batch::of(|batch| batch.save(stored, withdrawn))).await.map(|_| None)
        })
        .await
    }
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
#[derive(Clone, Default)]
pub struct Receipts {
    slots: Vec<Slot>,
}

#[derive(Clone)]
struct Slot {
    key: ReceiptKey,
    stored: Option<Versioned<Receipt>>,
    holds: bool,
}

impl Slot {
    fn is_new(&self) -> bool {
        self.stored.as_ref().is_none_or(|receipt| receipt.standing == Standing::Begun)
    }

    /// Only an `Idempotency-Key` has a fingerprint, and only that can be withdrawn.
    fn can_be_withdrawn(&self) -> bool {
        self.is_new() && !self.key.fingerprint.is_empty()
    }

    fn receipt(
        &self,
        run_id: Option<&RunId>,
        subject: Option<&str>,
        retention: Duration,
    ) -> Receipt {
        let lifetime = self.key.window.or(subject.is_none().then_some(retention));
        Receipt {
            key: self.key.hash.clone(),
            fingerprint: self.key.fingerprint.clone(),
            run_id: run_id.cloned(),
            subject: subject.map(str::to_owned),
            expires_at: lifetime.and_then(|lifetime| clock::now().checked_add(lifetime).ok()),
            standing: Standing::Admitted,
        }
    }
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
        let current = match stored.as_deref().filter(|receipt| receipt.is_current()) {
            Some(Receipt { standing: Standing::Withdrawn, .. }) => return Err(Refusal::Withdrawn),
            Some(other) if other.fingerprint != key.fingerprint => return Err(Refusal::KeyReused),
            current => current.filter(|receipt| receipt.standing.is_admitted()).cloned(),
        };
        self.slots.push(Slot { key, stored, holds: current.is_some() });
        Ok(current)
    }

    /// Whether there are keys, and none has been seen before.
    pub fn are_all_new(&self) -> bool {
        !self.slots.is_empty() && self.slots.iter().all(Slot::is_new)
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
        run_id: Option<&RunId>,
        subject: Option<&str>,
        retention: Duration,
    ) {
        for slot in self.slots.iter().filter(|slot| !slot.holds) {
            batch.save(slot.stored.clone(), slot.receipt(run_id, subject, retention));
        }
    }

    /// For a run that starts before the request's own. Call [`reread`](Self::reread) once it has.
    pub fn record_begun(&self, run: &mut NewRun, retention: Duration) {
        for slot in self.slots.iter().filter(|slot| slot.can_be_withdrawn()) {
            let receipt = slot.receipt(Some(&run.spec.run_id), run.subject.as_deref(), retention);
            run.writes.save(slot.stored.clone(), Receipt { standing: Standing::Begun, ..receipt });
        }
    }

    /// Reads the receipts again. It is a conflict if a copy of the request was admitted since.
    pub async fn reread(&mut self, store: &Store, user: &UserId) -> Result<(), StoreError> {
        for slot in self.slots.iter_mut().filter(|slot| slot.can_be_withdrawn()) {
            slot.stored = store.get(user, &slot.key.hash).await?;
            if !slot.is_new() {
                return Err(StoreError::Conflict);
            }
        }
        Ok(())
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
