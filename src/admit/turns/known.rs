//! A thread's stored messages, against which a request's are read.

use std::collections::HashSet;

use crate::protocol::{Message, Role, RunInput};

pub struct Known {
    pub messages: Vec<Message>,
    ids: HashSet<String>,
}

impl Known {
    pub fn new(messages: Vec<Message>) -> Self {
        Self { ids: messages.iter().map(|message| message.id.clone()).collect(), messages }
    }

    pub fn holds(&self, id: &str) -> bool {
        self.ids.contains(id)
    }

    pub fn has_result_for(&self, call_id: Option<&str>) -> bool {
        self.messages.iter().any(|message| message.answered_call() == call_id)
    }

    /// Whether a request has a call with no result, a result that is new, or one at its end.
    pub fn may_differ_on_calls(&self, input: &RunInput) -> bool {
        let mut open: HashSet<_> = input.messages.iter().flat_map(Message::call_ids).collect();
        let is_new = |message: &Message| {
            message.answered_call().map(|id| open.remove(id)).is_some() && !self.holds(&message.id)
        };
        input.messages.iter().any(is_new)
            || !open.is_empty()
            || trailing_results(input).next().is_some()
    }
}

/// The tool results that end a request, by which a client without `resume` answers calls.
pub fn trailing_results(input: &RunInput) -> impl Iterator<Item = &Message> {
    let mut seen = HashSet::new();
    let results = input.messages.iter().rev().take_while(|message| message.role == Role::Tool);
    results.filter(move |result| seen.insert(&result.tool_call_id))
}
