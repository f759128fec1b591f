//! Frames on their way to one client, in its dialect.

use std::{borrow::Cow, sync::Arc};

use serde::Deserialize;

use super::feed::Frame;
use crate::{
    protocol::{Dialect, Envelope, Event, MessageList, abridge, json, pause},
    run::EventId,
    thread::Snapshot,
};

/// One event of a stream.
pub struct Entry {
    pub id: EventId,
    json: Arc<str>,
    /// Set if `json` is abridged.
    known: Option<MessageList>,
}

impl Entry {
    /// Its JSON. A thread's messages are not copied into it, however many clients are sent them.
    pub fn pieces(&self) -> impl Iterator<Item = &str> {
        let abridged = self.known.as_ref().map(|known| abridge::pieces(&self.json, known));
        abridged.is_none().then_some(&*self.json).into_iter().chain(abridged.into_iter().flatten())
    }

    pub fn json(&self) -> Cow<'_, str> {
        self.known
            .as_ref()
            .map_or(Cow::Borrowed(&self.json), |known| abridge::expand(&self.json, known))
    }
}

pub struct Outlet {
    pub dialect: Dialect,
    pub keeps_reasoning: bool,
    pub reveals_pauses: bool,
    /// What is ready to be sent.
    pub entries: Vec<Entry>,
    pub has_sent: bool,
}

impl Outlet {
    pub fn new(dialect: Dialect, keeps_reasoning: bool) -> Self {
        Self {
            dialect,
            keeps_reasoning,
            reveals_pauses: false,
            entries: Vec::new(),
            has_sent: false,
        }
    }

    /// `known` are the messages that the frame may be abridged with.
    pub fn push(&mut self, id: EventId, frame: Frame, known: Option<&MessageList>) {
        let known = known.filter(|_| abridge::is_abridged(&frame.json)).cloned();
        let mut entry = Entry { id, json: frame.json, known };
        if self.reveals_pauses
            && entry.json.contains("\"RUN_FINISHED\"")
            && let Some(line) = pause::reveal(&entry.json())
        {
            entry = Entry { json: line.into(), known: None, ..entry };
        }
        let entry = if frame.varies { self.translate(entry) } else { Some(entry) };
        self.has_sent |= entry.is_some();
        self.entries.extend(entry);
    }

    fn translate(&self, entry: Entry) -> Option<Entry> {
        #[derive(Deserialize)]
        struct Kind<'a> {
            r#type: &'a str,
        }
        if self.dialect == Dialect::Current
            && !entry.pieces().any(|piece| piece.contains("\"binary\""))
        {
            return Some(entry);
        }
        let whole = entry.json();
        // These may be huge, and are the same in every dialect.
        let is_opaque = |Kind { r#type }| ["RAW", "CUSTOM", "STATE_SNAPSHOT"].contains(&r#type);
        let read = (!serde_json::from_str(&whole).is_ok_and(is_opaque))
            .then(|| Envelope::read_own(&whole));
        let Some(mut envelope) =
            read.flatten().filter(|envelope| Dialect::varies(envelope.event()))
        else {
            return Some(entry);
        };
        let event = std::mem::replace(envelope.change(), Event::Unknown);
        let line = match (self.dialect.translate(event, self.keeps_reasoning)?, self.dialect) {
            (event, Dialect::Legacy) => json::to_line(&event),
            (event, Dialect::Current) => {
                *envelope.change() = event;
                envelope.into_line()
            }
        };
        let json = entry
            .known
            .as_ref()
            .map_or(Cow::Borrowed(&*line), |known| abridge::messages(&line, known));
        Some(Entry { json: json.into(), ..entry })
    }
}

/// The frames that take a client to `snapshot`. They are abridged with its messages.
pub fn frames_of(snapshot: &Snapshot, sequence: u64) -> impl Iterator<Item = Frame> {
    let messages =
        Frame { sequence, json: abridge::snapshot(&snapshot.messages).into(), varies: true };
    let state = snapshot.state.as_ref().map(|state| {
        let json = format!(r#"{{"type":"STATE_SNAPSHOT","snapshot":{state}}}"#).into();
        Frame { sequence, json, varies: false }
    });
    [messages].into_iter().chain(state)
}
