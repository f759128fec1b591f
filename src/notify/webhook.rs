//! Tells an app's server what has happened, at least once, signed as Standard Webhooks describes.

use std::sync::atomic::{AtomicBool, Ordering};

use async_trait::async_trait;
use url::Url;

use super::{
    Notice, Signer,
    link::Links,
    outbox::{Delivery, Sender, TIMEOUT, Tries},
};
use crate::{
    clock,
    ids::UserId,
    outbound,
    store::{Store, StoreError},
    telemetry::METRICS,
};

#[derive(Clone)]
pub struct Settings {
    pub url: Url,
    pub signer: Signer,
}

pub struct Webhook {
    store: Store,
    links: Links,
    http: reqwest::Client,
    settings: Settings,
    /// The receiver has said 410.
    is_gone: AtomicBool,
    /// The receiver seems to take the whole header for one signature.
    wants_one_signature: AtomicBool,
}

#[async_trait]
impl Sender for Webhook {
    type Entry = Notice;

    fn tries(notice: &mut Notice) -> &mut Tries {
        &mut notice.tries
    }

    async fn send(&self, user: &UserId, notice: &Notice) -> Result<Delivery, StoreError> {
        Ok(match notice.payload(&self.store, &self.links, user).await? {
            Some(payload) if !self.is_gone.load(Ordering::Relaxed) => {
                self.post(notice, payload.to_string()).await
            }
            _ => Delivery::Ended,
        })
    }
}

impl Webhook {
    pub fn new(store: Store, links: Links, settings: Settings) -> reqwest::Result<Self> {
        if !settings.signer.suits_libraries {
            tracing::warn!(
                "the Standard Webhooks libraries cannot use webhook.secret, since it is not base64"
            );
        }
        let http = outbound::client_for(&settings.url).timeout(TIMEOUT).build()?;
        Ok(Self {
            store,
            links,
            http,
            settings,
            is_gone: false.into(),
            wants_one_signature: false.into(),
        })
    }

    async fn post(&self, notice: &Notice, body: String) -> Delivery {
        let (id, time) = (&*notice.id, clock::now().as_second());
        // A receiver may also just crash on two signatures, so a notice that keeps failing tries both forms.
        let is_single = self.wants_one_signature.load(Ordering::Relaxed)
            || (notice.tries.count > 2 && notice.tries.count % 2 == 1);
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
        tracing::warn!(id, cause, "could not deliver a webhook yet");
        Delivery::Failed(asked.unwrap_or_default())
    }
}
