//! A remote agent that asks before each payment, with the worst habits of real frameworks. It uses
//! its interrupt ids again, takes a lone answer for whatever it waits on, and refuses a partial one.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use parking_lot::Mutex;
use serde_json::{Value, json};

use super::{ledger::Ledger, random_time, store::SharedStore, trace, world::Reply};
use crate::{clock, store::new_id};

/// A message that starts so gets a slow reply, with no question and no fault.
pub const TAKE_YOUR_TIME: &str = "Talk for";

/// What a deadline answers, in a world that has them.
pub const TOO_LATE: &str = "too late";

pub struct Payer {
    store: Arc<SharedStore>,
    ledger: Arc<Ledger>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    threads: BTreeMap<String, Thread>,
    payments: u32,
}

#[derive(Default)]
struct Thread {
    /// Each interrupt's id, with its payment's number.
    waiting: Vec<(&'static str, u32)>,
    asked: Vec<u32>,
}

/// The number of the payment that a question's text is about.
pub fn payment_in(text: &Value) -> Option<u32> {
    text.as_str()?.strip_prefix("Pay ")?.strip_suffix('?')?.parse().ok()
}

impl Payer {
    pub fn new(store: Arc<SharedStore>, ledger: Arc<Ledger>) -> Self {
        Self { store, ledger, state: Mutex::default() }
    }

    /// The payments of each pause that it waits on.
    pub fn pauses(&self) -> Vec<Vec<u32>> {
        let payments =
            |thread: &Thread| thread.waiting.iter().map(|(_, payment)| *payment).collect();
        self.state.lock().threads.values().map(payments).collect()
    }

    /// It does all its work at once, so a stream that is cut has had its effect.
    pub fn reply(&self, request: &Value) -> Reply {
        let said = request["messages"]
            .as_array()
            .unwrap()
            .last()
            .and_then(|last| last["content"].as_str());
        if let Some(seconds) =
            said.and_then(|said| said.strip_prefix(TAKE_YOUR_TIME)?.trim().parse().ok())
        {
            let mut events = talk(request, Some(json!({"type": "success"})));
            events[3].0 = Duration::from_secs(seconds);
            return Reply::Events(events);
        }
        match fastrand::u8(..25) {
            0 => return Reply::Unreachable,
            1 => return Reply::Status(500),
            _ => {}
        }
        let State { threads, payments } = &mut *self.state.lock();
        let thread = threads.entry(request["threadId"].to_string()).or_default();
        let mut spent = Vec::new();
        if let Some(resume) = request["resume"].as_array() {
            trace(|| {
                format!(
                    "{} waits on {:?}, and gets {}",
                    request["threadId"], thread.waiting, request["resume"]
                )
            });
            spent = self.take_delivery(thread, resume);
            if resume.len() != thread.waiting.len() || fastrand::u8(..10) == 0 {
                return self.fail(spent);
            }
        }
        thread.waiting.clear();
        let ids: &[_] = match fastrand::u8(..12) {
            0 => return self.fail(spent),
            1 => return Reply::Events(talk(request, None)),
            2..5 => return Reply::Events(talk(request, Some(json!({"type": "success"})))),
            5 | 6 => &["approve", "call_1"],
            7 => &["call_1"],
            _ => &["approve"],
        };
        let mut ask = |id: &&'static str| {
            *payments += 1;
            thread.waiting.push((id, *payments));
            thread.asked.push(*payments);
            self.ledger.allow_sending(*payments, TOO_LATE);
            let mut interrupt =
                json!({"id": id, "reason": "approval", "message": format!("Pay {payments}?")});
            if fastrand::u8(..8) == 0 {
                interrupt["expiresAt"] = json!(clock::now() + random_time(0..3000));
            }
            interrupt
        };
        let interrupts: Vec<_> = ids.iter().map(&mut ask).collect();
        Reply::Events(talk(request, Some(json!({"type": "interrupt", "interrupts": interrupts}))))
    }

    /// Checks that each answer was asked for, and is for the payment that it will be taken for.
    fn take_delivery(&self, thread: &Thread, resume: &[Value]) -> Vec<(u32, String)> {
        // If its stream was cut, nobody knows of the pause, and an answer can only be to an older one.
        let questions = self.store.memory.all("question");
        let is_known = |payment: u32| {
            questions.iter().any(|question| question.body.contains(&format!("Pay {payment}?")))
        };
        let known = Some(&thread.waiting)
            .filter(|waiting| waiting.first().is_some_and(|(_, payment)| is_known(*payment)));
        let is_whole = known.is_none_or(|waiting| waiting.len() == resume.len());
        self.ledger
            .expect(is_whole, || format!("{resume:?} is not what {:?} wants", thread.waiting));
        if resume.len() > 1 {
            self.ledger.count("sent together");
        }
        let mut spent = Vec::new();
        for (position, entry) in
            resume.iter().enumerate().filter(|(_, entry)| entry["status"] == "resolved")
        {
            let named = |waiting: &Vec<(&str, u32)>| {
                waiting
                    .iter()
                    .find(|(id, _)| entry["interruptId"] == *id)
                    .or(waiting.get(position))
                    .map(|(_, payment)| *payment)
            };
            let meant: Vec<_> = match known {
                Some(waiting) => named(waiting).into_iter().collect(),
                None => thread.asked.iter().rev().copied().collect(),
            };
            let answer = entry["payload"].as_str().unwrap();
            let paid = meant.iter().find(|payment| self.ledger.take_sending(**payment, answer));
            self.ledger.expect(paid.is_some(), || {
                format!("nobody asked for {entry} to be sent to {meant:?}")
            });
            self.ledger.count("deliveries");
            spent.extend(paid.map(|payment| (*payment, answer.to_owned())));
        }
        spent
    }

    /// An answer that it says it has failed on may come again.
    fn fail(&self, spent: Vec<(u32, String)>) -> Reply {
        spent.iter().for_each(|(payment, answer)| self.ledger.allow_sending(*payment, answer));
        Reply::Events(vec![(random_time(0..200), json!({"type": "RUN_ERROR", "message": "No."}))])
    }
}

/// A run that says something. With no outcome, it is cut off.
fn talk(request: &Value, outcome: Option<Value>) -> Vec<(Duration, Value)> {
    let (id, thread_id, run_id) = (new_id(), &request["threadId"], &request["runId"]);
    let events = [
        json!({"type": "RUN_STARTED", "threadId": thread_id, "runId": run_id}),
        json!({"type": "TEXT_MESSAGE_START", "messageId": id, "role": "assistant"}),
        json!({"type": "TEXT_MESSAGE_CONTENT", "messageId": id, "delta": "Very well."}),
        json!({"type": "TEXT_MESSAGE_END", "messageId": id}),
    ];
    let end = outcome.map(|outcome| json!({"type": "RUN_FINISHED", "threadId": thread_id, "runId": run_id, "outcome": outcome}));
    events.into_iter().chain(end).map(|event| (random_time(0..150), event)).collect()
}
