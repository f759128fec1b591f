//! Admitting requests, each of them once.

mod receipt;
pub mod turns;

pub use receipt::{Receipt, ReceiptExpiry, ReceiptKey, Receipts};

use crate::run::EventId;

/// Who sent a request, and how it can be recognised if it comes again.
#[derive(Default)]
pub struct Submission {
    pub user: String,
    pub idempotency_key: Option<String>,
    /// A hash of the route and the body.
    pub fingerprint: String,
    /// With no run id of its own, the same body twice may well be meant twice.
    pub names_its_run: bool,
    pub last_event_id: Option<EventId>,
}

impl Submission {
    pub fn claims(&self) -> impl Iterator<Item = ReceiptKey> {
        let same_key = self
            .idempotency_key
            .as_ref()
            .map(|key| ReceiptKey::idempotency_key(key, &self.fingerprint));
        same_key
            .into_iter()
            .chain(self.names_its_run.then(|| ReceiptKey::same_body(&self.fingerprint)))
    }
}
