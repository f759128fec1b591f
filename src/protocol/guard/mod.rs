//! The order guard: turns any sequence of events into a stream that clients accept.

mod owners;
mod span;
#[cfg(test)]
mod tests;

use std::collections::HashSet;

use super::{Envelope, Event, Repairs, VERSION, envelope::count, repair::LOST_CONTENT};
use owners::Owners;
use span::{Chunk, Kind, Part, Span};

/// No sound stream has more open at once, and each event searches them.
pub const MAX_OPEN: usize = 1024;
/// The fault of having more open than that.
const TOO_MANY_OPEN: &str = "too_many_open";
const LEFT_OPEN: &str = "left_open";

/// Starts the stream, opens a message for stray text, drops other strays, expands chunks, closes
/// what is open before the finish, and lets nothing follow the terminal event.
#[derive(Clone, Default)]
pub struct Guard {
    thread_id: String,
    run_id: String,
    phase: Phase,
    /// In the order of opening.
    open: Vec<Span>,
    /// Clients refuse a subagent id that was used before.
    subagents: HashSet<String>,
    owners: Owners,
    /// For the ids of messages whose chunks give none.
    unnamed: u32,
    pub repairs: Repairs,
    /// Something was dropped that a client's messages or state would have held.
    pub has_lost_content: bool,
}

#[derive(Clone, Default, PartialEq, Eq)]
enum Phase {
    #[default]
    Fresh,
    Running,
    Ended,
}

impl Guard {
    pub fn new(thread_id: &str, run_id: &str) -> Self {
        Self { thread_id: thread_id.to_owned(), run_id: run_id.to_owned(), ..Self::default() }
    }

    pub fn step_is_open(&self, name: &str) -> bool {
        self.open.iter().any(|span| span.kind == Kind::Step && span.id == name)
    }

    /// Adds the faults that were found as events were read.
    pub fn note(&mut self, mut repairs: Repairs) {
        self.has_lost_content |= repairs.remove(LOST_CONTENT).is_some();
        for (fault, count) in repairs {
            *self.repairs.entry(fault).or_default() += count;
        }
    }

    pub fn has_overflowed(&self) -> bool {
        self.repairs.contains_key(TOO_MANY_OPEN)
    }

    /// Stops counting open spans as the agent's fault, for a run that the gateway itself ended.
    pub fn excuse_open(&mut self) {
        self.repairs.remove(LEFT_OPEN);
    }

    /// The calls whose arguments have not ended.
    pub fn open_calls(&self) -> impl Iterator<Item = &str> {
        self.open.iter().filter(|span| span.kind == Kind::ToolCall).map(|span| &*span.id)
    }

    /// Adds `RUN_STARTED` to `out`, unless the stream has begun.
    pub fn start(&mut self, out: &mut Vec<Envelope>) {
        if self.phase == Phase::Fresh {
            self.phase = Phase::Running;
            let (thread_id, run_id) = (self.thread_id.clone(), self.run_id.clone());
            out.push(
                Event::RunStarted { thread_id, run_id, protocol_version: Some(VERSION.to_owned()) }
                    .into(),
            );
        }
    }

    /// Adds to `out` whatever must be sent for `envelope`: itself, nothing, or repairs and itself.
    pub fn admit(&mut self, envelope: Envelope, out: &mut Vec<Envelope>) {
        let first = out.len();
        self.order(envelope, out);
        self.attribute(&mut out[first..]);
    }

    /// Adds to `out` an end for everything that is open, innermost first.
    pub fn close_open(&mut self, out: &mut Vec<Envelope>) {
        let first = out.len();
        out.extend(self.open.drain(..).rev().map(Span::end));
        self.attribute(&mut out[first..]);
    }

    /// Adds to `out` an end for everything that chunks have opened.
    pub fn close_chunked(&mut self, out: &mut Vec<Envelope>) {
        let first = out.len();
        self.end_chunks(|_| true, out);
        self.attribute(&mut out[first..]);
    }

    fn attribute(&mut self, events: &mut [Envelope]) {
        for envelope in events {
            if self.owners.repair(envelope) {
                count(&mut self.repairs, "wrong_subagent");
            }
        }
    }

    fn order(&mut self, mut envelope: Envelope, out: &mut Vec<Envelope>) {
        self.start(out);
        if self.phase == Phase::Ended {
            return;
        }
        if let Some(chunk) = Chunk::of(&envelope) {
            return self.expand(chunk, out);
        }
        match envelope.event() {
            Event::RunStarted { .. } => return,
            Event::RunError { .. } => self.phase = Phase::Ended,
            Event::RunFinished { outcome, .. } => {
                self.open
                    .iter()
                    .filter(|span| !span.is_chunked)
                    .for_each(|_| count(&mut self.repairs, LEFT_OPEN));
                out.extend(self.open.drain(..).rev().map(|span| span.cut_short(outcome.as_ref())));
                self.phase = Phase::Ended;
                if let Event::RunFinished { thread_id, run_id, .. } = envelope.change() {
                    (*thread_id, *run_id) = (self.thread_id.clone(), self.run_id.clone());
                }
            }
            _ => {
                self.end_chunks_before(&envelope, out);
                self.open_for_stray_text(&envelope, out);
                return out.extend(self.track(envelope, false));
            }
        }
        out.push(envelope);
    }

    /// Text for a message that has ended, or never began, gets a start. Like one that chunks
    /// opened, that message ends when something else is said.
    fn open_for_stray_text(&mut self, envelope: &Envelope, out: &mut Vec<Envelope>) {
        let Some((kind, id, Part::Delta(text))) = span::part_of(envelope.event()) else { return };
        if text.is_empty() || self.open.iter().rev().any(|span| span.kind == kind && span.id == id)
        {
            return;
        }
        if let Some(start) = kind.start_of_text(id.to_owned()) {
            let mut start = Envelope::from(start).owned_by(envelope.owner());
            start.reopens = true;
            count(&mut self.repairs, "missing_start");
            out.extend(self.track(start, true));
        }
    }

    /// Notes what an event opens or closes, and returns it if it belongs here.
    fn track(&mut self, mut envelope: Envelope, is_chunked: bool) -> Option<Envelope> {
        self.repair_parents(&mut envelope);
        let Some((kind, id, part)) = span::part_of(envelope.event()) else { return Some(envelope) };
        let owner = envelope.owner();
        // Each subagent has steps of its own.
        let is_same = |span: &Span| {
            span.kind == kind
                && span.id == id
                && (kind != Kind::Step || span.owner.as_deref() == owner)
        };
        let opener = match (part, self.open.iter().rposition(is_same)) {
            (Part::Start, None) if self.open.len() >= MAX_OPEN => {
                count(&mut self.repairs, TOO_MANY_OPEN);
                return None;
            }
            (Part::Start, None)
                if kind != Kind::Subagent || self.subagents.insert(id.to_owned()) =>
            {
                let owner = owner.map(str::to_owned);
                self.open.push(Span { kind, id: id.to_owned(), owner, is_chunked, metadata: None });
                return Some(envelope);
            }
            (Part::Delta(""), Some(_)) => return None,
            (Part::Delta(_), Some(position)) => self.open[position].owner.clone(),
            (Part::End, Some(position)) => self.open.remove(position).owner,
            (part, _) => {
                self.has_lost_content |=
                    matches!(part, Part::Delta(text) if !text.trim().is_empty());
                count(&mut self.repairs, "stray_event");
                return None;
            }
        };
        if owner.is_some() && owner != opener.as_deref() {
            count(&mut self.repairs, "wrong_subagent");
            return Some(envelope.owned_by(opener.as_deref()));
        }
        Some(envelope)
    }

    fn repair_parents(&mut self, envelope: &mut Envelope) {
        const PARENT: &str = "parentSubagentRunId";
        if matches!(envelope.event(), Event::SubagentStarted { .. })
            && envelope.field(PARENT).is_some_and(|parent| !self.subagents.contains(parent))
        {
            envelope.set(PARENT, None);
            count(&mut self.repairs, "wrong_subagent");
        }
    }

    /// Some clients read only start, content and end, so chunks are never sent as such.
    fn expand(&mut self, mut chunk: Chunk, out: &mut Vec<Envelope>) {
        if chunk.place_in(&self.open).is_none() {
            if chunk.start.is_none() && !chunk.delta.is_empty() {
                self.unnamed += 1;
                chunk.name(format!("{}-unnamed-{}", self.run_id, self.unnamed));
                self.has_lost_content |= chunk.start.is_none();
                let fault = if chunk.start.is_some() { "missing_start" } else { "stray_event" };
                count(&mut self.repairs, fault);
            }
            let Some(start) = chunk.start.clone() else { return };
            // Calls may interleave, but a new message ends the one before.
            self.end_chunks(|span| span.kind != Kind::ToolCall && span.owner == chunk.owner, out);
            out.extend(self.track(start, true));
        }
        if let Some(position) = chunk.place_in(&self.open) {
            out.extend(self.open[position].delta(chunk.delta, chunk.attachments));
        }
    }

    /// What chunks have opened ends at the next event of its owner that is part of the conversation.
    fn end_chunks_before(&mut self, envelope: &Envelope, out: &mut Vec<Envelope>) {
        let part = span::part_of(envelope.event());
        let goes_on = |span: &Span| {
            part.as_ref().is_some_and(|(kind, id, part)| {
                span.kind == *kind && span.id == *id && *part != Part::Start
            })
        };
        match envelope.event() {
            Event::Raw { .. }
            | Event::ActivitySnapshot { .. }
            | Event::ActivityDelta { .. }
            | Event::ReasoningEncryptedValue { .. }
            | Event::SubagentStarted { .. }
            | Event::Unknown => {}
            Event::MessagesSnapshot { .. } => self.end_chunks(|_| true, out),
            _ => self.end_chunks(
                |span| span.owner.as_deref() == envelope.owner() && !goes_on(span),
                out,
            ),
        }
    }

    fn end_chunks(&mut self, ends: impl Fn(&Span) -> bool, out: &mut Vec<Envelope>) {
        out.extend(self.open.extract_if(.., |span| span.is_chunked && ends(span)).map(Span::end));
    }
}
