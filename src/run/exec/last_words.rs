//! What a run says between the end of its work and its terminal event.

use std::collections::{HashMap, HashSet};

use super::pipeline::Pipeline;
use crate::{
    protocol::{Event, Guard, Message, Transcript},
    run::{Run, stream::feed::Frame},
};

/// The frames that come before the terminal event, and what the client holds after them.
pub fn last_words(
    run: &Run,
    pipeline: &mut Pipeline,
    events: Vec<Event>,
    is_cut_short: bool,
) -> (Vec<Frame>, Transcript) {
    let cut_calls: HashSet<_> = pipeline
        .guard
        .open_calls()
        .filter(|_| is_cut_short && run.spec.is_turn())
        .map(str::to_owned)
        .collect();
    let mut frames = pipeline.end_visit();
    frames.extend(pipeline.process(events));
    if !cut_calls.is_empty() {
        // Providers refuse a call with half of its arguments, so a snapshot takes it from the client.
        frames.extend(pipeline.close(Guard::close_open));
        let messages = run.spec.start.fold(pipeline.backlog.events()).messages;
        let messages = without_cut_calls(messages, &cut_calls, &run.history());
        frames.extend(pipeline.process([Event::snapshot(messages)]));
    } else if !is_cut_short {
        frames.extend(pipeline.close(Guard::close_chunked));
    }
    (frames, run.spec.start.fold(pipeline.backlog.events()))
}

/// Drops the calls whose arguments were cut off. One that was already whole `before`, and was only
/// being announced again, is restored instead.
fn without_cut_calls(
    mut messages: Vec<Message>,
    cut: &HashSet<String>,
    before: &[Message],
) -> Vec<Message> {
    let earlier = before
        .iter()
        .rev()
        .flat_map(|message| message.call_ids().zip(message.tool_calls.iter().flatten()));
    let earlier: HashMap<_, _> = earlier.filter(|(id, _)| cut.contains(*id)).collect();
    let mut unrestored = earlier.clone();
    for call in messages.iter_mut().flat_map(|message| message.tool_calls.iter_mut().flatten()) {
        if let Some(whole) = call["id"].as_str().and_then(|id| unrestored.remove(id)) {
            call.clone_from(whole);
        }
    }
    messages.retain_mut(|message| {
        message.drop_calls(|id| cut.contains(id) && !earlier.contains_key(id))
    });
    messages
}
