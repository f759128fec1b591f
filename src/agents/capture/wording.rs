//! The words that a capture run shows its user.

use crate::{
    inbox::{Item, Status, Unheard},
    protocol::Interrupt,
};

pub const NO_SUCH_QUESTION: &str = "That question is no longer open, so nothing was changed.";
pub const NO_ANSWER_HEARD: &str = "No speech was heard. ";
pub const BUCKETS_CHANGED: &str = "The buckets have changed. Where should this go?";

pub fn question_after(cause: &str) -> String {
    format!("This is saved, but {cause}. Where should it go?")
}

pub fn question_of(agent: &str, interrupt: &Interrupt) -> String {
    let message = interrupt.message.as_deref().filter(|message| !message.trim().is_empty());
    message.map_or_else(|| format!("The agent {agent} needs an answer to go on."), str::to_owned)
}

pub fn filed_in<'a>(parts: impl Iterator<Item = &'a Item>) -> String {
    let buckets: Vec<_> = parts.filter_map(Item::filing).map(|filing| &*filing.bucket).collect();
    format!("Filed → {}", buckets.join(", "))
}

/// What is stored about `item`, as one line.
pub fn state_of(item: &Item) -> String {
    if let Some(filing) = item.filing() {
        return format!("Filed → {} ({:.2})", filing.bucket, filing.confidence);
    }
    match item.voice.as_ref().and_then(|voice| voice.unheard.as_ref()) {
        Some(Unheard::NoSpeech) => {
            return "No speech was heard. The recording is kept in the inbox.".to_owned();
        }
        Some(Unheard::Failed(cause)) => {
            return format!("The recording is kept in the inbox, but is not transcribed: {cause}.");
        }
        None => {}
    }
    match (item.open_question(), item.status) {
        (Some(exchange), _) => &exchange.question,
        (_, Status::Unclassified) => {
            "This looks like junk, so it is kept in the inbox as unclassified."
        }
        (_, Status::Processing) => "This is saved, and is still being filed.",
        (_, Status::Classified) => "This is filed already.",
        (_, Status::Delegated) => "This was handed to another agent.",
        _ => "This is kept in the inbox as unresolved. You can choose a bucket for it there.",
    }
    .to_owned()
}
