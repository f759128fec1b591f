//! Sending a model's words on as they come.

use super::{Output, reply::Reply};
use crate::protocol::Event;

/// Dropping it ends whatever it has open.
pub struct Voice<'a> {
    output: &'a dyn Output,
    speaker: &'a str,
    message_id: &'a str,
    /// The id of the reasoning that is open.
    thinking: Option<String>,
    thought_bytes: usize,
    spoken_bytes: usize,
}

impl<'a> Voice<'a> {
    pub fn new(output: &'a dyn Output, speaker: &'a str, message_id: &'a str) -> Self {
        Self { output, speaker, message_id, thinking: None, thought_bytes: 0, spoken_bytes: 0 }
    }

    /// Once anything has been sent on, the request cannot be retried, since words would be doubled.
    pub fn has_spoken(&self) -> bool {
        self.thought_bytes + self.spoken_bytes > 0
    }

    /// Sends what `reply` has gained.
    pub fn keep_up_with(&mut self, reply: &Reply) {
        let (thought, spoken) = reply.so_far();
        if let Some(delta) = thought.get(self.thought_bytes..).filter(|delta| !delta.is_empty()) {
            let skipped = if self.thinking.is_some() { 2 } else { 0 };
            let id = self.thinking.get_or_insert_with(|| self.output.new_id());
            self.output.emit(Event::reasoning(id, delta).into_iter().take(3).skip(skipped));
            self.thought_bytes = thought.len();
        }
        if let Some(delta) = spoken.get(self.spoken_bytes..).filter(|delta| !delta.is_empty()) {
            self.stop_thinking();
            let [start, content, _] = Event::text(self.message_id, self.speaker, delta);
            self.output
                .emit((self.spoken_bytes == 0).then_some(start).into_iter().chain([content]));
            self.spoken_bytes = spoken.len();
        }
    }

    fn stop_thinking(&mut self) {
        if let Some(id) = self.thinking.take() {
            let [.., message_end, end] = Event::reasoning(&id, "");
            self.output.emit([message_end, end]);
        }
    }
}

impl Drop for Voice<'_> {
    fn drop(&mut self) {
        self.stop_thinking();
        if self.spoken_bytes > 0 {
            self.output.emit([Event::TextMessageEnd { message_id: self.message_id.to_owned() }]);
        }
    }
}
