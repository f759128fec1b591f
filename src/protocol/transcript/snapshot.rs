//! What a `MESSAGES_SNAPSHOT` does to the messages that a client holds.

use std::collections::{BTreeMap, HashMap, HashSet};

use indexmap::IndexSet;
use serde_json::{Map, Value};

use crate::protocol::{Message, Role};

/// Messages that the client holds keep their order, and new ones follow. Those that the snapshot
/// lacks go to `removed`, but for reasoning and activities if it has none of their kind.
pub fn apply(
    held: Vec<Message>,
    snapshot: Vec<Message>,
    metadata: Option<Map<String, Value>>,
    removed: &mut IndexSet<Message>,
) -> Vec<Message> {
    let has = |role| snapshot.iter().any(|message| message.role == role);
    let (has_reasoning, has_activity) = (has(Role::Reasoning), has(Role::Activity));
    let hint = metadata.as_ref().and_then(|metadata| metadata.get("@ag-ui/client"));
    let speaks_for = |message: &Message| match (message.role, hint) {
        (Role::Reasoning, _) => has_reasoning,
        (Role::Activity, None) => has_activity,
        (Role::Activity, Some(hint)) => match hint.get("authoritativeActivityTypes") {
            Some(Value::Array(kinds)) => {
                kinds.iter().any(|kind| message.other.get("activityType") == Some(kind))
            }
            Some(other) => other.is_null(),
            None => has_activity && hint.is_object(),
        },
        _ => true,
    };

    let by_id: HashMap<_, _> = snapshot.iter().map(|message| (&*message.id, message)).collect();
    let mut merged = Vec::with_capacity(snapshot.len());
    for message in held {
        match by_id.get(&*message.id) {
            Some(&theirs) if *theirs != message => {
                removed.extend(Some(message).filter(|ours| !theirs.carries_on(ours)));
                merged.push(theirs.clone());
            }
            None if speaks_for(&message) => _ = removed.insert(message),
            _ => merged.push(message),
        }
    }
    let known: HashSet<String> = merged.iter().map(|message| message.id.clone()).collect();
    merged.extend(snapshot.into_iter().filter(|message| !known.contains(&message.id)));
    with_results_behind_calls(merged)
}

/// Providers want a call's result straight after it, so a client moves any that has strayed.
fn with_results_behind_calls(messages: Vec<Message>) -> Vec<Message> {
    let strays = strays(&messages);
    let mut messages: Vec<_> = messages.into_iter().map(Some).collect();
    let mut owed: HashMap<usize, Vec<Message>> = HashMap::new();
    for (result, caller) in strays {
        owed.entry(caller).or_default().extend(messages[result].take());
    }

    let (mut ordered, mut due) = (Vec::with_capacity(messages.len()), Vec::new());
    for (position, message) in messages.into_iter().enumerate() {
        let Some(message) = message else { continue };
        if takes_a_turn(&message) {
            insert_results(&mut ordered, due);
            due = owed.remove(&position).unwrap_or_default();
        }
        ordered.push(message);
    }
    insert_results(&mut ordered, due);
    ordered
}

/// For the position of each result that is not behind its call, that of the caller.
fn strays(messages: &[Message]) -> BTreeMap<usize, usize> {
    #[derive(Default)]
    struct Uses {
        calls: usize,
        unanswered: Vec<usize>,
        early: Option<usize>,
        late: Vec<usize>,
    }
    let (mut by_id, mut speaker) = (HashMap::<&str, Uses>::new(), None);
    for (position, message) in messages.iter().enumerate() {
        if takes_a_turn(message) {
            speaker = Some(position);
        }
        for id in message.call_ids() {
            let uses = by_id.entry(id).or_default();
            uses.calls += 1;
            uses.unanswered.push(position);
        }
        if let Some(id) = message.answered_call() {
            let uses = by_id.entry(id).or_default();
            match uses.unanswered.last().copied() {
                None if uses.calls == 0 => _ = uses.early.get_or_insert(position),
                None => {}
                caller if caller == speaker => _ = uses.unanswered.pop(),
                Some(_) => uses.late.push(position),
            }
        }
    }

    let mut strays = BTreeMap::new();
    for Uses { calls, unanswered, early, late } in by_id.into_values() {
        let mut callers = unanswered.into_iter().rev();
        let early = early.filter(|_| calls == 1 && late.is_empty());
        for result in late.into_iter().rev().chain(early) {
            if let Some(caller) = callers.find(|caller| *caller < result || early.is_some()) {
                strays.insert(result, caller);
            }
        }
    }
    strays
}

/// Adds `results` at the end, but ahead of any reasoning there, which belongs to the next message.
fn insert_results(messages: &mut Vec<Message>, results: Vec<Message>) {
    if results.is_empty() {
        return;
    }
    let is_aside = |message: &Message| matches!(message.role, Role::Activity | Role::Reasoning);
    let asides = messages.iter().enumerate().rev().take_while(|(_, message)| is_aside(message));
    let reasoning = asides.filter(|(_, message)| message.role == Role::Reasoning).last();
    let position = reasoning.map_or(messages.len(), |(position, _)| position);
    messages.splice(position..position, results);
}

fn takes_a_turn(message: &Message) -> bool {
    !matches!(message.role, Role::Tool | Role::Activity | Role::Reasoning)
}
