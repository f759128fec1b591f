//! What people decided and were told, which the gateway's doings are checked against.

use std::{collections::BTreeMap, fmt};

use parking_lot::Mutex;
use serde_json::Value;

#[derive(Default)]
pub struct Ledger {
    faults: Mutex<Vec<String>>,
    counts: Mutex<BTreeMap<&'static str, usize>>,
    /// For each payment's number and answer, how often its person has asked for it to be sent.
    /// A retry asks for nothing.
    sendings: Mutex<BTreeMap<(u32, String), u32>>,
    /// Each question that somebody answered, as they read it, with their answer.
    pub decisions: Mutex<Vec<(Value, Value)>>,
    /// Each event that a client has seen, by run and id.
    events: Mutex<BTreeMap<(String, String), Value>>,
}

impl Ledger {
    pub fn count(&self, what: &'static str) {
        *self.counts.lock().entry(what).or_default() += 1;
    }

    pub fn expect(&self, holds: bool, fault: impl FnOnce() -> String) {
        if !holds {
            self.faults.lock().push(format!("{}: {}", crate::clock::now(), fault()));
        }
    }

    pub fn allow_sending(&self, payment: u32, answer: &str) {
        *self.sendings.lock().entry((payment, answer.to_owned())).or_default() += 1;
    }

    /// Uses up one sending of this answer to this payment, if there is one.
    pub fn take_sending(&self, payment: u32, answer: &str) -> bool {
        let mut sendings = self.sendings.lock();
        sendings
            .get_mut(&(payment, answer.to_owned()))
            .filter(|left| **left > 0)
            .map(|left| *left -= 1)
            .is_some()
    }

    pub fn note_event(&self, run: &str, id: &str, event: &Value) {
        let earlier = self.events.lock().insert((run.to_owned(), id.to_owned()), event.clone());
        // A restatement and an error that is not stored are each client's own.
        let is_own = id.contains('.');
        self.expect(is_own || earlier.is_none_or(|earlier| earlier == *event), || {
            format!("{id} of {run} names two events")
        });
    }

    pub fn verdict(&self, history: u64) -> Result<Tally, Vec<String>> {
        match self.faults.lock().clone() {
            faults if faults.is_empty() => {
                Ok(Tally { counts: self.counts.lock().clone(), history })
            }
            faults => Err(faults),
        }
    }
}

#[derive(Debug, Default, PartialEq)]
pub struct Tally {
    counts: BTreeMap<&'static str, usize>,
    history: u64,
}

impl Tally {
    pub fn add(&mut self, other: &Self) {
        for (what, count) in &other.counts {
            *self.counts.entry(what).or_default() += count;
        }
    }

    /// A simulation in which nothing happens finds no fault either.
    pub fn assert_eventful(&self) {
        let kinds = [
            "crashes",
            "shutdowns",
            "adopted runs",
            "cut streams",
            "deliveries",
            "sent together",
            "reopened",
            "in doubt",
            "superseded",
            "expired",
            "handed over",
            "answered by a link",
            "answered by a deadline",
            "reminders",
            "summaries",
        ];
        for what in kinds {
            assert!(self.counts.contains_key(what), "no {what}");
        }
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let counts: Vec<_> =
            self.counts.iter().map(|(what, count)| format!("{count} {what}")).collect();
        formatter.write_str(&counts.join(", "))
    }
}
