//! A run's events that are yet to be folded.

use std::sync::Arc;

use crate::protocol::{Envelope, Event, MessageList, abridge, json};

/// What the guard, the filter and this list keep for one event, besides its text.
const ENTRY_BYTES: usize = 256;

/// Thousands of runs may be idle at once, so none keeps its transcript as a tree. It keeps the
/// events that change it, as text, and they are folded when somebody asks.
#[derive(Clone, Default)]
pub struct Backlog {
    known: MessageList,
    entries: Vec<Entry>,
    /// The entries since the last snapshot of the state, which makes earlier ones pointless.
    state: Vec<Arc<str>>,
    messages_size: Size,
    state_size: Size,
}

#[derive(Clone)]
enum Entry {
    /// Deltas in a row, as one, or a small event of the gateway's own, which need not be parsed again.
    Event(Box<Event>),
    Line(Arc<str>),
}

/// The memory that events take as text (`bytes`), and once they are parsed (`weight`).
#[derive(Clone, Copy, Default)]
struct Size {
    bytes: usize,
    weight: usize,
}

impl Size {
    fn add(&mut self, bytes: usize, weight: usize) {
        (self.bytes, self.weight) = (self.bytes + bytes, self.weight + weight);
    }
}

impl Backlog {
    /// `known` are the messages that its lines are to be abridged with.
    pub fn new(known: MessageList) -> Self {
        Self { known, ..Self::default() }
    }

    /// Notes an event, and returns it as one abridged line.
    pub fn push(&mut self, envelope: Envelope) -> Arc<str> {
        let is_state = match envelope.event() {
            event if envelope.metadata().is_none() && self.push_delta(event) => {
                return self.line(envelope);
            }
            event @ (Event::TextMessageStart { .. }
            | Event::TextMessageEnd { .. }
            | Event::ToolCallStart { .. }
            | Event::ToolCallEnd { .. })
                if envelope.is_bare() =>
            {
                self.entries.push(Entry::Event(Box::new(event.clone())));
                let line = self.line(envelope);
                self.messages_size.add(line.len() + ENTRY_BYTES, json::weight(&line));
                return line;
            }
            Event::StateSnapshot { .. } => {
                (self.state, self.state_size) = Default::default();
                true
            }
            Event::StateDelta { .. } => true,
            Event::RunStarted { .. }
            | Event::RunFinished { .. }
            | Event::RunError { .. }
            | Event::StepStarted { .. }
            | Event::StepFinished { .. }
            | Event::Raw { .. }
            | Event::Custom { .. }
            | Event::Unknown => return self.line(envelope),
            _ => false,
        };
        let is_snapshot = matches!(envelope.event(), Event::MessagesSnapshot { .. });
        let whole = envelope.into_line();
        let abridge = if is_snapshot { abridge::messages } else { abridge::strings };
        let line: Arc<str> = abridge(&whole, &self.known).into();
        let (bytes, weight) =
            (line.len() + ENTRY_BYTES, json::weight(&line) + abridge::string_bytes(&line));
        if is_state {
            self.state.push(line.clone());
            self.state_size.add(bytes, weight);
        } else {
            self.entries.push(Entry::Line(line.clone()));
            self.messages_size.add(bytes, weight);
        }
        line
    }

    pub fn events(&self) -> impl Iterator<Item = Envelope> {
        let read = |line: &Arc<str>| Envelope::read_own(&abridge::expand(line, &self.known));
        let messages = self.entries.iter().filter_map(move |entry| match entry {
            Entry::Event(event) => Some(Event::clone(event).into()),
            Entry::Line(line) => read(line),
        });
        messages.chain(self.state.iter().filter_map(read))
    }

    pub fn bytes(&self) -> usize {
        self.messages_size.bytes + self.state_size.bytes
    }

    /// About the most that folding it can add to a transcript.
    pub fn weight(&self) -> usize {
        self.messages_size.weight + self.state_size.weight
    }

    fn line(&self, envelope: Envelope) -> Arc<str> {
        abridge::strings(&envelope.into_line(), &self.known).into()
    }

    /// Returns whether it was a delta.
    fn push_delta(&mut self, event: &Event) -> bool {
        use Event::{
            ReasoningMessageContent as Thought, TextMessageContent as Text, ToolCallArgs as Args,
        };
        let (Text { message_id: id, delta }
        | Thought { message_id: id, delta }
        | Args { tool_call_id: id, delta }) = event
        else {
            return false;
        };
        self.messages_size.add(delta.len(), delta.len());
        if let Some(Entry::Event(last)) = self.entries.last_mut()
            && std::mem::discriminant(&**last) == std::mem::discriminant(event)
            && let Text { message_id: last_id, delta: text }
            | Thought { message_id: last_id, delta: text }
            | Args { tool_call_id: last_id, delta: text } = &mut **last
            && last_id == id
        {
            text.push_str(delta);
        } else {
            self.entries.push(Entry::Event(Box::new(event.clone())));
            self.messages_size.add(ENTRY_BYTES + id.len(), 0);
        }
        true
    }
}
