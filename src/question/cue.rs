//! The events by which a client from before interrupts learns of a question.

use serde::{Deserialize, Serialize};

const CHOOSE: &str = "HITL_REQUIRED";
const TYPE: &str = "MISUNDERSTOOD";

/// Each build of the mobile app hangs on the wrong one, and is known by the routes that it calls.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cue {
    /// The event that suits the question.
    #[default]
    Fitting,
    /// The client can only ask its user for words.
    Words,
    /// The client may be of either kind.
    Both,
}

impl Cue {
    /// The names of the `CUSTOM` events to send.
    pub fn events(self, wants_typing: bool) -> &'static [&'static str] {
        match self {
            Self::Fitting if !wants_typing => &[CHOOSE],
            Self::Fitting | Self::Words => &[TYPE],
            Self::Both => &[CHOOSE, TYPE],
        }
    }

    /// Whether a stream made for this cue will do for a client that needs `wanted`.
    pub fn serves(self, wanted: Self) -> bool {
        self == wanted || (self, wanted) == (Self::Both, Self::Fitting)
    }
}
