//! Finding what a remote agent's run has paused on.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;
use serde_json::Value;

use super::{call, command};
use crate::protocol::{Envelope, Event, Interrupt, Message};

/// A pause has at most this many interrupts, since each is a write in the run's last commit.
pub const MAX_INTERRUPTS: usize = 50;

#[derive(Default)]
pub struct Pause {
    pub interrupts: Vec<Interrupt>,
    /// By interrupt, the event that an agent sent beside a standard one for older clients.
    pub announcements: HashMap<String, Value>,
}

/// Watches a run's events go by.
#[derive(Default)]
pub struct PauseFinder {
    /// The `on_interrupt` events, by their interrupt. Of those that name none, clients show the last.
    events: IndexMap<Option<String>, Value>,
    /// The calls that were started since the agent last spoke.
    last_calls: HashSet<String>,
}

impl PauseFinder {
    pub fn watch(&mut self, envelope: &Envelope) {
        match envelope.event() {
            // What came before was the replay of an earlier run.
            Event::RunStarted { .. } => *self = Self::default(),
            Event::TextMessageStart { .. } | Event::TextMessageChunk { .. } => {
                self.last_calls.clear()
            }
            Event::ToolCallStart { tool_call_id: id, .. }
            | Event::ToolCallChunk { tool_call_id: Some(id), .. }
                if self.last_calls.len() <= MAX_INTERRUPTS =>
            {
                self.last_calls.insert(id.clone());
            }
            Event::Custom { .. } if self.events.len() <= MAX_INTERRUPTS => {
                let event = command::asking(envelope);
                self.events
                    .extend(event.map(|event| (command::id_in(&event).map(Into::into), event)));
            }
            _ => {}
        }
    }

    /// For a run that ended on standard interrupts.
    pub fn with_interrupts(mut self, raised: &[Interrupt]) -> Pause {
        let mut by_id: IndexMap<&str, Interrupt> = IndexMap::new();
        for interrupt in raised {
            let first = by_id.entry(&interrupt.id).or_insert_with(|| interrupt.clone());
            // One answer decides all that have its id, so its person must see what each asks.
            match (&mut first.message, &interrupt.message) {
                (Some(shown), Some(more)) if shown != more => shown.extend(["\n", more]),
                (shown @ None, more) => shown.clone_from(more),
                _ => {}
            }
        }
        let interrupts: Vec<_> = by_id.into_values().collect();
        let announcement = |Interrupt { id, .. }: &Interrupt| {
            let event = self.events.shift_remove(&Some(id.clone()));
            Some((id.clone(), event.or_else(|| self.events.shift_remove(&None::<String>))?))
        };
        Pause {
            announcements: interrupts.iter().rev().filter_map(announcement).collect(),
            interrupts,
        }
    }

    pub fn has_events(&self) -> bool {
        !self.events.is_empty()
    }

    /// For a run that succeeded after it had sent such events.
    pub fn on_events(self) -> Pause {
        let are_several = self.events.len() > 1;
        let interrupt = |event| command::interrupt(event, are_several);
        Pause { interrupts: self.events.into_values().map(interrupt).collect(), ..Pause::default() }
    }

    /// For a run that succeeded, and took the messages from `before` to `after`: the calls of
    /// `tools` that it made and left without a result.
    pub fn on_calls(self, tools: &[String], before: &[Message], after: &[Message]) -> Pause {
        let (earlier, mut interrupts) = (calls_in(before), Vec::new());
        for (id, call) in calls_in(after) {
            let function = &call.last["function"];
            let name = function["name"].as_str().unwrap_or_default();
            let is_open = match earlier.get(id) {
                // Clients fold a call whose id was used before into the earlier one. An agent that
                // only announces that one again goes on to give its result, or to speak.
                Some(earlier) if call.times <= earlier.times => {
                    self.last_calls.contains(id) && call.results <= earlier.results
                }
                _ => call.results == 0,
            };
            if is_open && tools.iter().any(|tool| tool == name) {
                interrupts.push(call::interrupt(id, name, &function["arguments"]));
            }
        }
        Pause { interrupts, ..Pause::default() }
    }
}

/// The calls that have one id.
struct Calls<'a> {
    times: usize,
    last: &'a Value,
    /// How many results the last of them has.
    results: usize,
}

fn calls_in(messages: &[Message]) -> IndexMap<&str, Calls<'_>> {
    let mut calls: IndexMap<_, Calls> = IndexMap::new();
    for message in messages {
        for (id, last) in message.call_ids().zip(message.tool_calls.iter().flatten()) {
            let times = calls.get(id).map_or(0, |earlier| earlier.times) + 1;
            calls.insert(id, Calls { times, last, results: 0 });
        }
        if let Some(call) = message.answered_call().and_then(|id| calls.get_mut(id)) {
            call.results += 1;
        }
    }
    calls
}
