//! Tells an app's server that a run has parked, at least once, signed as Standard Webhooks describes.

use std::time::Duration;

use async_trait::async_trait;
use base64::{Engine as _, prelude::BASE64_STANDARD};
use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};
use sha2::Sha256;
use url::Url;

use super::Notice;
use crate::{
    clock,
    ids::UserId,
    jobs::{self, Job},
    outbound,
    question::Question,
    run,
    store::{Batch, Store, StoreError, Versioned},
    telemetry::METRICS,
};

const TIMEOUT: Duration = Duration::from_secs(10);
const LONGEST_PAUSE: Duration = Duration::from_secs(3600);

#[derive(Clone)]
pub struct Settings {
    pub url: Url,
    pub signer: Signer,
}

#[derive(Clone)]
pub struct Signer(Hmac<Sha256>);

impl Signer {
    pub fn new(secret: &str) -> Result<Self, &'static str> {
        let bytes = match secret.strip_prefix("whsec_") {
            Some(encoded) => {
                BASE64_STANDARD.decode(encoded).map_err(|_| "must be base64 after whsec_")?
            }
            None => secret.into(),
        };
        let mac = Hmac::new_from_slice(&bytes).ok().filter(|_| bytes.len() >= 16);
        mac.map(Self).ok_or("must be at least 16 bytes")
    }

    fn sign(&self, id: &str, time: i64, body: &str) -> String {
        let mac = self.0.clone().chain_update(format!("{id}.{time}.{body}"));
        format!("v1,{}", BASE64_STANDARD.encode(mac.finalize().into_bytes()))
    }
}

pub struct Webhook {
    store: Store,
    http: reqwest::Client,
    settings: Settings,
    /// How long a replica may take over a notice before another tries it.
    lease: Duration,
    retention: Duration,
}

#[async_trait]
impl Job for Webhook {
    type Entry = Notice;

    const IS_PUNCTUAL: bool = true;

    /// Of several replicas, the one that first puts the notice off sends it.
    async fn run(&self, user: &UserId, mut notice: Versioned<Notice>) -> Result<(), StoreError> {
        (notice.tries, notice.due_at) = (notice.tries + 1, clock::now() + self.lease);
        let mut batch = Batch::default();
        batch.update(&notice);
        let version = self.store.commit(user, batch).await?;
        let mut notice = Versioned::committed(notice.into_inner(), version);

        let is_done = match self.payload(user, &notice).await? {
            Some(payload) => self.send(&notice.run_id, payload.to_string()).await,
            None => true,
        };
        let mut batch = Batch::default();
        if is_done {
            batch.delete(&notice);
        } else if notice.parked_at + self.retention < clock::now() {
            tracing::error!(run = %notice.run_id, "gave up on a webhook");
            batch.delete(&notice);
        } else {
            let pause = Duration::from_millis(250) * 2_u32.pow(notice.tries.min(16));
            notice.due_at = clock::now() + pause.min(LONGEST_PAUSE);
            jobs::wake::<Notice>(batch.update(&notice));
        }
        self.store.commit(user, batch).await.map(drop)
    }
}

impl Webhook {
    pub fn new(store: Store, settings: Settings, runs: &run::Settings) -> reqwest::Result<Self> {
        let http = outbound::client_for(&settings.url).timeout(TIMEOUT).build()?;
        Ok(Self { store, http, settings, lease: runs.lease, retention: runs.retention })
    }

    /// Nothing if the questions have been deleted.
    async fn payload(&self, user: &UserId, notice: &Notice) -> Result<Option<Value>, StoreError> {
        let mut questions = Vec::new();
        for key in &notice.questions {
            questions.extend(self.store.get::<Question>(user, key).await?);
        }
        let describe = |question: &Versioned<Question>| {
            json!({
                "questionId": question.id,
                "interruptId": question.interrupt.id,
                "questionText": question.interrupt.message,
                "inboxItemId": question.item_id(),
                "isOpen": question.is_open(),
            })
        };
        Ok(questions.first().map(|first| {
            let questions: Vec<_> = questions.iter().map(describe).collect();
            let data = json!({
                "user": user,
                "agent": first.agent,
                "threadId": first.thread_id,
                "runId": notice.run_id,
                "questions": questions,
            });
            json!({"type": "run.parked", "timestamp": notice.parked_at, "data": data})
        }))
    }

    async fn send(&self, id: &str, body: String) -> bool {
        let time = clock::now().as_second();
        let request = self
            .http
            .post(self.settings.url.clone())
            .header("content-type", "application/json")
            .header("webhook-id", id)
            .header("webhook-timestamp", time)
            .header("webhook-signature", self.settings.signer.sign(id, time, &body));
        let cause = match request.body(body).send().await {
            Ok(response) if response.status().is_success() => None,
            Ok(response) => Some(format!("HTTP {}", response.status().as_u16())),
            Err(error) => Some(outbound::cause(error)),
        };
        METRICS
            .webhooks
            .get_or_create(&[("result", if cause.is_some() { "failed" } else { "delivered" })])
            .inc();
        cause
            .inspect(|cause| tracing::warn!(run = id, cause, "could not deliver a webhook yet"))
            .is_none()
    }
}
