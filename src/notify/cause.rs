//! What a person is notified of.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    ids::UserId,
    inbox::Item,
    question::Question,
    store::{Store, StoreError, Versioned},
};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    Question(String),
    /// An item's id, and the time of its reminder.
    Reminder(String, Timestamp),
    Digest,
    Test,
}

/// A question or a reminder that still waits for its person.
pub(super) enum Waiting {
    Question(Box<Question>),
    Reminder(Box<Item>, Timestamp),
}

impl Cause {
    pub(super) async fn waiting(
        &self,
        store: &Store,
        user: &UserId,
    ) -> Result<Option<Waiting>, StoreError> {
        Ok(match self {
            Self::Question(id) => {
                let found = store.get_all::<Question>(user, vec![id.clone()]).await?.pop();
                let open = found.map(Versioned::into_inner).filter(Question::is_open);
                open.map(|question| Waiting::Question(question.into()))
            }
            Self::Reminder(id, time) => {
                let found = store.get_all::<Item>(user, vec![id.clone()]).await?.pop();
                let due = found.filter(|item| item.is_due_as_of(*time));
                due.map(|item| Waiting::Reminder(item.into_inner().into(), *time))
            }
            Self::Digest | Self::Test => None,
        })
    }
}
