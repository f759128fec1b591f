//! Reminding a user of an item that is due, and what they can do about it.

use std::time::Duration;

use async_trait::async_trait;

use super::{Alert, Cause, Rules, Topic};
use crate::{
    ids::UserId,
    inbox::{Item, Reminder},
    jobs::Job,
    store::{Batch, Store, StoreError, Versioned},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::IntoStaticStr)]
#[strum(ascii_case_insensitive)]
pub enum ReminderAction {
    Done,
    Tomorrow,
}

impl ReminderAction {
    pub const ALL: [Self; 2] = [Self::Done, Self::Tomorrow];
}

pub struct Reminders {
    pub store: Store,
    pub rules: Rules,
}

#[async_trait]
impl Job for Reminders {
    type Entry = Item;

    const IS_PUNCTUAL: bool = true;

    async fn run(&self, user: &UserId, mut item: Versioned<Item>) -> Result<(), StoreError> {
        let Some(time) = item.reminds_at() else { return Ok(()) };
        item.reminder = Some(Reminder::Sent(time));
        let mut batch = Batch::default();
        self.rules.note(Topic::ItemDue, &item.id, batch.update(&item));
        if self.rules.can_reach(&self.store, user).await? {
            Alert::new(vec![Cause::Reminder(item.id.clone(), time)], Duration::ZERO)
                .add_to(&mut batch);
        }
        self.store.commit(user, batch).await.map(drop)
    }
}
