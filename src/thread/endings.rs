//! The runs of a thread that failed or were stopped. Its history keeps them, since it outlasts runs.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use crate::{
    ids::RunId,
    protocol::{Message, Role},
    run::Failure,
};

pub const MAX_ENDINGS: usize = 100;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BadEnding {
    pub run_id: RunId,
    /// Absent if it was stopped.
    pub error: Option<Failure>,
    /// The id of the last message, as the run left them.
    pub after: Option<String>,
}

impl BadEnding {
    pub fn new(run_id: &RunId, error: Option<&Failure>) -> Self {
        Self { run_id: run_id.clone(), error: error.map(Failure::shortened), after: None }
    }
}

/// Oldest first.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct BadEndings(pub Vec<BadEnding>);

impl BadEndings {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn add(&mut self, ending: Option<BadEnding>, messages: &[Message]) {
        let after = || messages.last().map(|last| last.id.clone());
        self.0.extend(ending.map(|ending| BadEnding { after: after(), ..ending }));
        self.0.drain(..self.0.len().saturating_sub(MAX_ENDINGS));
    }

    /// Drops those whose message an edit or a regenerated reply has replaced.
    pub fn drop_replaced(&mut self, replaced: &[Message]) {
        self.0.retain(|ending| replaced.iter().all(|gone| ending.after.as_ref() != Some(&gone.id)));
    }

    /// For a turn that begins with `messages`. Drops those of the runs that it does again, which
    /// said nothing and so left no message to replace.
    pub fn drop_repeated(&mut self, messages: &[Message]) {
        let last = messages.last();
        if last.is_none_or(|last| last.role == Role::User) {
            self.0.retain(|ending| ending.after.as_ref() != last.map(|last| &last.id));
        }
    }

    /// An agent's snapshot may take a message away. An ending behind it then follows the nearest
    /// earlier message that stands.
    pub fn keep_in_place(&mut self, before: impl FnOnce() -> Vec<Message>, now: &[Message]) {
        if self.is_empty() {
            return;
        }
        let standing: HashSet<_> = now.iter().map(|message| &message.id).collect();
        let is_adrift =
            |ending: &BadEnding| ending.after.as_ref().is_some_and(|id| !standing.contains(id));
        if !self.0.iter().any(is_adrift) {
            return;
        }
        let before = before();
        for ending in self.0.iter_mut().filter(|ending| is_adrift(ending)) {
            let ids = before.iter().rev().map(|message| &message.id);
            let mut earlier = ids.skip_while(|id| ending.after.as_ref() != Some(id));
            ending.after = earlier.find(|id| standing.contains(id)).cloned();
        }
    }
}
