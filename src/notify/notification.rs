//! One message to one of a user's channels.

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use super::{
    Cause, Composer, Outbox,
    message::LIFETIME,
    ntfy::Ntfy,
    outbox::{Delivery, Sender, TIMEOUT, Tries},
    push::Push,
};
use crate::{
    ids::UserId,
    outbound,
    store::{Batch, Document, Index, StoreError, new_id},
    telemetry::METRICS,
};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Channel {
    Ntfy,
    /// With the id of a subscription.
    Push(String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Notification {
    id: String,
    channel: Channel,
    causes: Vec<Cause>,
    tries: Tries,
}

impl Document for Notification {
    const KIND: &'static str = "notification";

    fn id(&self) -> String {
        self.id.clone()
    }

    fn index(&self) -> Index {
        self.tries.index()
    }
}

impl Notification {
    pub(super) fn new(channel: Channel, causes: Vec<Cause>) -> Self {
        Self { id: new_id(), channel, causes, tries: Tries::from_now() }
    }

    pub(super) fn add_to(&self, batch: &mut Batch) {
        batch.insert(self).wake::<Self>();
    }
}

pub struct Notifier {
    pub composer: Composer,
    pub ntfy: Option<Ntfy>,
    pub push: Push,
}

impl Notifier {
    /// Its lease outlasts a try, so that a slow service gets no second copy from another replica.
    pub fn outbox(self) -> Outbox<Self> {
        let store = self.composer.profiles.store.clone();
        Outbox { store, sender: self, lease: TIMEOUT + TIMEOUT / 2, give_up_after: LIFETIME }
    }
}

#[async_trait]
impl Sender for Notifier {
    type Entry = Notification;

    fn tries(notification: &mut Notification) -> &mut Tries {
        &mut notification.tries
    }

    async fn send(
        &self,
        user: &UserId,
        notification: &Notification,
    ) -> Result<Delivery, StoreError> {
        let (Notification { id, channel, causes, .. }, profiles) =
            (notification, &self.composer.profiles);
        let profile = profiles.get(user).await?;
        let Some(message) = self.composer.compose(user, &profile, causes).await? else {
            return Ok(Delivery::Ended);
        };
        let sending = async {
            match channel {
                Channel::Ntfy => {
                    Some(self.ntfy.as_ref()?.send(profile.ntfy_topic.as_ref()?, id, message).await)
                }
                Channel::Push(device) => {
                    self.push.send(&profile.devices, device, id, message).await
                }
            }
        };
        let timed_out = |_| Some(Err("it timed out".to_owned()));
        // `None` means that the user no longer has this channel.
        let Some(sent) = tokio::time::timeout(TIMEOUT, sending).await.unwrap_or_else(timed_out)
        else {
            return Ok(Delivery::Ended);
        };
        let name = if let Channel::Ntfy = channel { "ntfy" } else { "push" };
        let status = sent.as_ref().map_or(0, |response| response.status().as_u16());
        let (result, delivery) = match (status, channel) {
            (200..300, _) => ("delivered", Delivery::Ended),
            (404 | 410, Channel::Push(device)) => {
                profiles.edit(user, |profile| profile.devices.unsubscribe(device)).await?;
                ("gone", Delivery::Ended)
            }
            (400 | 413, _) | (401 | 403, Channel::Push(_)) => ("refused", Delivery::Ended),
            _ => {
                let asked =
                    sent.iter().find_map(|response| outbound::retry_after(response.headers()));
                ("failed", Delivery::Failed(asked.unwrap_or_default()))
            }
        };
        METRICS.notifications.get_or_create(&[("channel", name), ("result", result)]).inc();
        if result != "delivered" {
            let cause = sent.err().unwrap_or_else(|| format!("HTTP {status}"));
            tracing::warn!(%user, channel = name, result, cause, "could not deliver a notification");
        }
        Ok(delivery)
    }
}
