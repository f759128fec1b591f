//! Telling a person, or their app's server, that something waits for them.
//!
//! Each step is a document on the due queue, committed with its cause or with the end of the step
//! before. None holds any text: that is read when it is sent, so what was answered or deleted
//! meanwhile sends nothing.
//!
//! ```text
//! pause, reminder ──▶ Alert ──waits, and gathers a burst──▶ a Notification for each channel ──▶ ntfy, Web Push
//! any event ────────▶ Notice ─────────────────────────────────────────────────────────────────▶ the webhook
//! ```

mod alert;
mod asking;
mod cause;
mod digest;
pub mod link;
mod message;
mod notice;
mod notification;
pub mod ntfy;
mod outbox;
pub mod push;
mod reminders;
mod signer;
pub mod webhook;
mod wording;

use std::{collections::BTreeMap, time::Duration};

use url::Url;

pub use alert::{Alert, Alerts};
pub use asking::{Asking, Askings};
pub use cause::Cause;
pub use digest::Digests;
pub use message::Composer;
pub use notice::{Notice, Topic};
pub use notification::{Channel, Notification, Notifier};
pub use outbox::Outbox;
pub use reminders::{ReminderAction, Reminders};
pub use signer::Signer;

use crate::{
    ids::UserId,
    inbox::Item,
    profile::Profile,
    question::{Approval, Question},
    store::{Batch, Store, StoreError},
};

pub struct Settings {
    /// Where people reach the gateway, if that is not where it listens.
    pub public_url: Option<Url>,
    pub link_lifetime: Duration,
    pub ntfy: Option<ntfy::Settings>,
    pub push: push::Settings,
    /// By agent.
    pub approvals: BTreeMap<String, Approval>,
    pub webhook: Option<webhook::Settings>,
}

/// What a commit is to leave for the queue, besides its own changes.
#[derive(Clone, Debug, Default)]
pub struct Rules {
    /// Those that the webhook is sent.
    pub topics: Vec<Topic>,
    /// A question that is answered within this notifies nobody.
    pub delay: Duration,
    pub has_ntfy: bool,
}

impl Rules {
    /// For questions that are about to be added to `batch`. `id` names their pause.
    pub async fn note_pause(
        &self,
        store: &Store,
        user: &UserId,
        id: &str,
        asked: &mut [Question],
        batch: &mut Batch,
    ) -> Result<(), StoreError> {
        if asked.is_empty() {
            return Ok(());
        }
        let ids: Vec<_> = asked.iter().map(|question| question.id.clone()).collect();
        for question in asked {
            question.is_watched = self.topics.contains(&Topic::QuestionExpired);
        }
        if self.topics.contains(&Topic::RunParked) {
            Notice::of_pause(id, ids.clone()).add_to(batch);
        }
        if self.can_reach(store, user).await? {
            Alert::new(ids.into_iter().map(Cause::Question).collect(), self.delay).add_to(batch);
        }
        Ok(())
    }

    /// Adds an `item.filed` notice if the item is filed. Call it only where `batch` may file it.
    pub fn note_if_filed(&self, item: &Item, batch: &mut Batch) {
        if item.filing().is_some() {
            self.note(Topic::ItemFiled, &item.id, batch);
        }
    }

    /// `id` is that of the run, the question or the item.
    pub fn note(&self, topic: Topic, id: &str, batch: &mut Batch) {
        if self.topics.contains(&topic) {
            Notice::new(topic, vec![id.to_owned()]).add_to(batch);
        }
    }

    pub fn channels(&self, profile: &Profile) -> Vec<Channel> {
        let ntfy = (self.has_ntfy && profile.ntfy_topic.is_some()).then_some(Channel::Ntfy);
        let devices = profile.devices.subscriptions.iter();
        ntfy.into_iter().chain(devices.map(|device| Channel::Push(device.id()))).collect()
    }

    /// Sends one message about `causes` to each of the user's channels, with no wait.
    pub fn notify(&self, profile: &Profile, causes: &[Cause], batch: &mut Batch) {
        for channel in self.channels(profile) {
            Notification::new(channel, causes.to_vec()).add_to(batch);
        }
    }

    async fn can_reach(&self, store: &Store, user: &UserId) -> Result<bool, StoreError> {
        match Profile::read(store, user).await {
            Ok(profile) => Ok(!self.channels(&profile).is_empty()),
            // A damaged profile must not cost its user a question.
            Err(StoreError::Invalid(_)) => Ok(false),
            Err(error) => Err(error),
        }
    }
}
