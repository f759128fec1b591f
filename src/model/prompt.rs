//! The messages that a model is sent, kept within its context.

use std::collections::{HashMap, HashSet};

use serde_json::json;

use super::{ToolCall, reasoning::ReasoningState};
use crate::protocol::{Message, Role};

/// With less room than this there is no conversation to be had.
const LEAST_BYTES: usize = 2048;
const RECAP: &str = "\n\nThe start of the conversation is left out. It went, in short:\n";
const RECAP_CHARS: usize = 200;
const CUT: &str = "\n[The rest is left out.]";
const BROKEN_OFF: &str = "I got this far.";
/// What a server adds to each text.
const FRAME_BYTES: usize = 16;

pub struct Prompt {
    instructions: String,
    /// A line for each message that was left out.
    recap: Vec<String>,
    /// The instructions, with as much of the recap as fits.
    system: String,
    entries: Vec<Entry>,
    call_ids: HashSet<String>,
}

/// A message of the user's, of the assistant's or of a tool's.
#[derive(Default)]
pub struct Entry {
    pub role: Role,
    pub text: String,
    pub calls: Vec<ToolCall>,
    /// The call that a tool's message answers.
    pub call_id: String,
    pub(super) state: Option<ReasoningState>,
    state_bytes: usize,
}

impl Prompt {
    pub(super) fn new(instructions: &str) -> Self {
        Self {
            instructions: instructions.to_owned(),
            recap: Vec::new(),
            system: instructions.to_owned(),
            entries: Vec::new(),
            call_ids: HashSet::new(),
        }
    }

    pub fn user(&mut self, text: &str) {
        // Mistral's models refuse a user's message straight after a tool's.
        if self.entries.last().is_some_and(|last| last.role == Role::Tool) {
            self.assistant(BROKEN_OFF);
        }
        self.entries.push(Entry::new(Role::User, text));
    }

    pub fn assistant(&mut self, text: &str) {
        self.reply(text, None, Vec::new());
    }

    /// Adds a thread's conversation, with a result for every call, as servers demand.
    pub fn transcript(&mut self, messages: &[Message], model: &str, context_bytes: usize) {
        let results: HashMap<_, _> = messages
            .iter()
            .filter_map(|message| Some((message.tool_call_id.as_ref()?, message)))
            .collect();
        // The latest reasoning is the first to get room.
        let mut room = context_bytes;
        let read = |message| ReasoningState::of(message, model, &mut room);
        let states: Vec<_> = messages.iter().rev().map(read).collect();

        for (message, state) in messages.iter().zip(states.into_iter().rev()) {
            let answer = |(position, call): (usize, ToolCall)| {
                let result = results.get(&call.id).map_or_else(
                    || "Error: it was interrupted.".to_owned(),
                    |result| result.text(),
                );
                // Our ids are too long for some servers.
                let theirs = state.as_ref().and_then(|state| state.calls.get(position));
                let id = theirs.map(|call| call.id.clone()).unwrap_or_default();
                (ToolCall { id, ..call }, result)
            };
            let calls = message.tool_calls.iter().flatten().map(ToolCall::in_message);
            let calls: Vec<_> = calls.enumerate().map(answer).collect();
            match (message.role, message.text()) {
                (Role::Assistant, text) if !(text.is_empty() && calls.is_empty()) => {
                    self.reply(&text, state, calls)
                }
                (Role::User, text) => self.user(&text),
                _ => {}
            }
        }
    }

    pub fn awaits_reply(&self) -> bool {
        self.entries.last().is_some_and(|last| last.role == Role::User)
    }

    /// Adds what the model said, and each of its calls with the result.
    pub(super) fn reply(
        &mut self,
        prose: &str,
        state: Option<ReasoningState>,
        answered: Vec<(ToolCall, String)>,
    ) {
        let state_bytes = state.as_ref().map_or(0, ReasoningState::bytes);
        let mut said = Entry { state, state_bytes, ..Entry::new(Role::Assistant, prose) };
        let mut results = Vec::new();
        for (mut call, result) in answered {
            // The strictest server takes only nine letters and digits, and only arguments that are JSON.
            if call.id.is_empty() || self.call_ids.contains(&call.id) {
                call.id = format!("call{:05}", self.call_ids.len() + 1);
            }
            if call.parse_arguments().is_err() {
                "{}".clone_into(&mut call.arguments);
            }
            self.call_ids.insert(call.id.clone());
            results.push(Entry { call_id: call.id.clone(), ..Entry::new(Role::Tool, &result) });
            said.calls.push(call);
        }
        self.entries.push(said);
        self.entries.append(&mut results);
    }

    pub(super) fn system(&self) -> &str {
        &self.system
    }

    pub(super) fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// All that came from a user, or from a model on a user's behalf. Instructions hold such
    /// words only between quotation marks.
    pub(super) fn private_texts(&self) -> impl Iterator<Item = &str> {
        let quotations = self.system.lines().filter_map(|line| {
            let (_, rest) = line.split_once('"')?;
            Some(rest.rsplit_once('"')?.0)
        });
        let states = self.entries.iter().filter_map(|entry| entry.state.as_ref());
        let said = self.entries.iter().flat_map(Entry::texts);
        quotations.chain(said).chain(states.flat_map(ReasoningState::texts))
    }

    /// No tokenizer makes fewer tokens of it than this.
    pub(super) fn fewest_tokens(&self) -> usize {
        let texts = [self.system()].into_iter().chain(self.entries.iter().flat_map(Entry::texts));
        texts.flat_map(str::split_whitespace).map(fewest_tokens).sum::<usize>()
            + 2 * self.entries.len()
    }

    pub(super) fn bytes(&self) -> usize {
        self.system.len() + FRAME_BYTES + self.entries.iter().map(Entry::bytes).sum::<usize>()
    }

    pub(super) fn can_shrink(&self, room: usize) -> bool {
        room.min(self.bytes()) > LEAST_BYTES
    }

    /// Leaves out old reasoning; then the oldest turns, keeping a line of each; and then cuts the
    /// longest messages. The instructions stay whole.
    pub(super) fn fit(&mut self, room: usize) {
        self.leave_out_reasoning(self.bytes().saturating_sub(room));
        if self.bytes() <= room {
            return;
        }
        self.leave_out_turns(room);
        while self.bytes() > room
            && let Some(longest) = self.entries.iter_mut().max_by_key(|entry| entry.bytes())
            && longest.shorten()
        {}
    }

    /// Drops the reasoning of earlier turns, oldest first, until `excess` bytes are saved.
    fn leave_out_reasoning(&mut self, mut excess: usize) {
        let this_turn = self.entries.iter().rposition(|entry| entry.role == Role::User);
        for entry in &mut self.entries[..this_turn.unwrap_or(0)] {
            if excess > 0 {
                excess = excess.saturating_sub(entry.state_bytes);
                entry.drop_state();
            }
        }
    }

    fn leave_out_turns(&mut self, room: usize) {
        let recap_room = room / 4;
        let mut needed = self.instructions.len() + recap_room;
        let mut first_kept = None;
        for (position, entry) in self.entries.iter().enumerate().rev() {
            needed += entry.bytes();
            if entry.role == Role::User && (needed <= room || first_kept.is_none()) {
                first_kept = Some(position);
            }
        }
        let line = |Entry { role, text, .. }| {
            let speaker = if role == Role::User { "user" } else { "assistant" };
            (role != Role::Tool && !text.is_empty())
                .then(|| format!("{speaker}: {}\n", json!(format!("{text:.RECAP_CHARS$}"))))
        };
        self.recap.extend(self.entries.drain(..first_kept.unwrap_or(0)).filter_map(line));
        let mut bytes = 0;
        let fitting = self.recap.iter().rev().take_while(|line| {
            bytes += line.len();
            bytes <= recap_room
        });
        if let recap @ [_, ..] = &self.recap[self.recap.len() - fitting.count()..] {
            self.system = format!("{}{RECAP}{}", self.instructions, recap.concat());
        }
    }
}

impl Entry {
    fn new(role: Role, text: &str) -> Self {
        Self { role, text: text.to_owned(), ..Self::default() }
    }

    fn texts(&self) -> impl Iterator<Item = &str> {
        [&*self.text].into_iter().chain(self.calls.iter().map(|call| &*call.arguments))
    }

    fn bytes(&self) -> usize {
        self.texts().map(|text| text.len() + FRAME_BYTES).sum::<usize>() + self.state_bytes
    }

    fn drop_state(&mut self) {
        (self.state, self.state_bytes) = (None, 0);
    }

    /// Drops its arguments, its reasoning and a quarter of its text. Returns whether it shrank.
    fn shorten(&mut self) -> bool {
        let before = self.bytes();
        self.calls.iter_mut().for_each(|call| "{}".clone_into(&mut call.arguments));
        self.drop_state();
        if self.text.len() > 8 * CUT.len() {
            self.text.truncate(self.text.floor_char_boundary(self.text.len() * 3 / 4));
            self.text.push_str(CUT);
        }
        self.bytes() < before
    }
}

/// A token may begin with punctuation, but does not run on past any except an apostrophe.
fn fewest_tokens(word: &str) -> usize {
    let is_break = |letter: char| letter.is_ascii_punctuation() && !"'_".contains(letter);
    let letters = word.split(is_break).map(|run| run.chars().filter(|it| it.is_alphanumeric()));
    let lengths = letters.map(|letters| letters.map(char::len_utf8).sum::<usize>());
    match lengths.filter(|bytes| *bytes > 0).map(|bytes| 1 + bytes / 24).sum() {
        0 => 0,
        runs => runs + usize::from(word.ends_with(is_break)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rules_and_rows_of_signs_count_for_nothing_since_a_token_may_hold_many() {
        let count = |text: &str| text.split(' ').map(fewest_tokens).sum::<usize>();
        assert_eq!(count("Don't call Bo, (a.b)"), 7);
        assert_eq!(count(&format!("{} // ──── 😀", "_".repeat(64))), 0);
    }
}
