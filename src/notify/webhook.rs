//! Tells an app's server that a run has parked, at least once, signed as Standard Webhooks describes.

use std::{
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use async_trait::async_trait;
use serde_json::{Value, json};
use url::Url;

use super::{Notice, Signer};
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
/// A receiver that asks for more has more likely made a mistake.
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(86_400);

#[derive(Clone)]
pub struct Settings {
    pub url: Url,
    pub signer: Signer,
}

pub struct Webhook {
    store: Store,
    http: reqwest::Client,
    settings: Settings,
    /// How long a replica may take over a notice before another tries it.
    lease: Duration,
    retention: Duration,
    /// The receiver has said 410.
    is_gone: AtomicBool,
    /// The receiver seems to take the whole header for one signature.
    wants_one_signature: AtomicBool,
}

enum Delivery {
    Ended,
    /// With the wait that the receiver asked for.
    Failed(Duration),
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

        let delivery = match self.payload(user, &notice).await? {
            Some(payload) if !self.is_gone.load(Ordering::Relaxed) => {
                self.send(&notice, payload.to_string()).await
            }
            _ => Delivery::Ended,
        };
        let mut batch = Batch::default();
        match delivery {
            Delivery::Ended => _ = batch.delete(&notice),
            Delivery::Failed(_) if notice.parked_at + self.retention < clock::now() => {
                tracing::error!(run = %notice.run_id, "gave up on a webhook");
                batch.delete(&notice);
            }
            Delivery::Failed(asked) => {
                notice.due_at = clock::now() + pause(notice.tries, asked);
                jobs::wake::<Notice>(batch.update(&notice));
            }
        }
        self.store.commit(user, batch).await.map(drop)
    }
}

impl Webhook {
    pub fn new(store: Store, settings: Settings, runs: &run::Settings) -> reqwest::Result<Self> {
        if !settings.signer.suits_libraries {
            tracing::warn!(
                "the Standard Webhooks libraries cannot use webhook.secret, since it is not base64"
            );
        }
        let http = outbound::client_for(&settings.url).timeout(TIMEOUT).build()?;
        Ok(Self {
            store,
            http,
            settings,
            lease: runs.lease,
            retention: runs.retention,
            is_gone: false.into(),
            wants_one_signature: false.into(),
        })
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

    async fn send(&self, notice: &Notice, body: String) -> Delivery {
        let (id, time) = (&*notice.run_id, clock::now().as_second());
        // A receiver may also just crash on two signatures, so a notice that keeps failing tries both forms.
        let is_single = self.wants_one_signature.load(Ordering::Relaxed)
            || (notice.tries > 2 && notice.tries % 2 == 1);
        let request = self
            .http
            .post(self.settings.url.clone())
            .header("content-type", "application/json")
            .header("webhook-id", id)
            .header("webhook-timestamp", time)
            .header("webhook-signature", self.settings.signer.sign(id, time, &body, is_single));
        let sent = request.body(body).send().await;
        let is_delivered = sent.as_ref().is_ok_and(|response| response.status().is_success());
        let result = if is_delivered { "delivered" } else { "failed" };
        METRICS.webhooks.get_or_create(&[("result", result)]).inc();

        let (cause, asked) = match sent.map(|response| (response.status().as_u16(), response)) {
            Ok(_) if is_delivered => return Delivery::Ended,
            Ok((410, _)) => {
                self.is_gone.store(true, Ordering::Relaxed);
                tracing::error!(
                    "webhook.url answered 410 Gone, so it is sent no more until a restart"
                );
                return Delivery::Ended;
            }
            Ok((status, response)) => {
                let refused_two = !is_single && matches!(status, 400 | 401 | 403 | 422);
                self.wants_one_signature.store(refused_two, Ordering::Relaxed);
                (format!("HTTP {status}"), outbound::retry_after(response.headers()))
            }
            Err(error) => (outbound::cause(error), None),
        };
        tracing::warn!(run = id, cause, "could not deliver a webhook yet");
        Delivery::Failed(asked.unwrap_or_default())
    }
}

/// It is partly random, so that what failed together is not all tried again together.
fn pause(tries: u32, asked: Duration) -> Duration {
    let usual = LONGEST_PAUSE.min(Duration::from_millis(250) * 2_u32.pow(tries.min(16)));
    let least = asked.min(LONGEST_RETRY_AFTER).max(usual / 2);
    least + usual.mul_f64(fastrand::f64() / 2.0)
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn pauses_are_spread_out_and_never_shorter_than_the_receiver_asked() {
        fastrand::seed(1);
        let pauses: HashSet<_> = (0..50).map(|_| pause(99, Duration::ZERO).as_secs()).collect();
        assert!(pauses.len() > 40 && pauses.iter().all(|pause| (1800..=3600).contains(pause)));
        assert_eq!(pause(1, Duration::from_secs(7200)).as_secs(), 7200);
        assert_eq!(pause(1, Duration::MAX).as_secs(), 86_400);
    }
}
