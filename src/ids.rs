//! Ids that are easily mistaken for one another, each with a type. All are stored as plain text.

use std::{fmt, ops::Deref};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{clock, protocol::RunInput};

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident;)+) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(String);

        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(formatter)
            }
        }

        impl From<String> for $name {
            fn from(text: String) -> Self {
                Self(text)
            }
        }

        impl From<&str> for $name {
            fn from(text: &str) -> Self {
                Self(text.to_owned())
            }
        }

        impl From<$name> for String {
            fn from(id: $name) -> Self {
                id.0
            }
        }
    )+};
}

ids! {
    /// A user's name, which is also their partition in the store.
    UserId;
    /// The gateway's id for a run. The `runId` in events is the client's, and is plain text.
    RunId;
    /// The client's id for a thread. It is unique only with its user and its agent.
    ThreadId;
}

impl RunInput {
    pub fn thread(&self) -> ThreadId {
        self.thread_id.as_str().into()
    }
}

impl RunId {
    pub fn fresh() -> Self {
        Self(clock::uuid().to_string())
    }

    /// When the id was made, to the millisecond, which a version 7 UUID holds.
    pub fn made_at(&self) -> Option<Timestamp> {
        let (seconds, nanoseconds) = self.parse::<Uuid>().ok()?.get_timestamp()?.to_unix();
        Timestamp::new(seconds.try_into().ok()?, nanoseconds.try_into().ok()?).ok()
    }
}
