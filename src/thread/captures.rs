//! A thread of captures, which is put together from the history of each.

use std::collections::HashSet;

use super::{
    BadEnding, History, Log, Memory, Snapshot, endings::MAX_ENDINGS, log::distinct_id, view::union,
};
use crate::{
    protocol::MessageList,
    run::{RunRecord, RunSpec},
    store::{Document, StoreError},
};

/// One capture's share of its thread.
pub struct Capture {
    pub item_id: String,
    pub message_ids: Vec<String>,
}

pub struct Joined {
    pub snapshot: Snapshot,
    pub endings: Vec<BadEnding>,
    pub captures: Vec<Capture>,
}

/// The histories as one, up to the start of the live run. That run may have ended since, so what
/// it left is left out.
pub async fn join(
    histories: &[History],
    live: Option<(&RunRecord, RunSpec)>,
) -> Result<Joined, StoreError> {
    let (mut messages, mut ids, mut state) = (Vec::new(), HashSet::new(), None);
    let (mut endings, mut captures, mut last_id) = (Vec::new(), Vec::new(), None);
    let is_live = |id: &str| live.as_ref().is_some_and(|(run, _)| id.starts_with(&*run.id));
    for history in histories {
        let snapshot = history.snapshot(&Log::default()).await?;
        let (offset, mut own) = (messages.len(), snapshot.messages.parse());
        own.retain(|message| !is_live(&message.id));
        // Captures may share a message id and still be different messages.
        let shown =
            |id: &String| if ids.contains(id) { distinct_id(id, offset) } else { id.clone() };
        own.iter_mut().for_each(|message| message.id = shown(&message.id));
        let own_endings = history.endings.0.iter().filter(|ending| !is_live(&ending.run_id));
        endings.extend(own_endings.map(|ending| BadEnding {
            // A recording that was never transcribed has no message.
            after: ending.after.as_ref().map(shown).or(last_id.clone()),
            ..ending.clone()
        }));
        let message_ids: Vec<_> = own.iter().map(|message| message.id.clone()).collect();
        last_id = message_ids.last().cloned().or(last_id);
        ids.extend(message_ids.clone());
        captures.push(Capture { item_id: history.id(), message_ids });
        messages.append(&mut own);
        state = snapshot.state.or(state);
    }
    if let Some((run, RunSpec { start, memory, .. })) = live {
        (messages, state) = (union(&messages, &start.messages.parse()), start.state.or(state));
        if let (Some(item_id), Memory::Own(mut message_ids)) = (run.subject.clone(), memory) {
            message_ids.retain(|id| !ids.contains(id));
            match captures.iter_mut().find(|capture| capture.item_id == item_id) {
                Some(capture) => capture.message_ids.append(&mut message_ids),
                None => captures.push(Capture { item_id, message_ids }),
            }
        }
    }
    // Run ids sort by time.
    endings.sort_by(|one, other| str::cmp(&one.run_id, &other.run_id));
    endings.drain(..endings.len().saturating_sub(MAX_ENDINGS));
    let snapshot = Snapshot { messages: MessageList::of(&messages), state };
    Ok(Joined { snapshot, endings, captures })
}
