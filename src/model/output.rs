//! Where a model's words and calls go.

use crate::{
    protocol::{Event, Usage},
    store::new_id,
};

/// A `Run` implements this. A caller with no stream to feed passes [`Discard`].
pub trait Output: Sync {
    /// An id for a message or a tool call.
    fn new_id(&self) -> String;

    fn send(&self, events: &mut dyn Iterator<Item = Event>);

    fn add_usage(&self, usage: Usage);
}

impl dyn Output + '_ {
    pub fn emit(&self, events: impl IntoIterator<Item = Event>) {
        self.send(&mut events.into_iter());
    }
}

pub struct Discard;

impl Output for Discard {
    fn new_id(&self) -> String {
        new_id()
    }

    fn send(&self, _: &mut dyn Iterator<Item = Event>) {}

    fn add_usage(&self, _: Usage) {}
}
