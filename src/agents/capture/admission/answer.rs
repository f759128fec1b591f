//! The table of what an answer does. Pure, so that every row can be read in one place.

use serde_json::Value;

use super::CaptureError;
use crate::{
    inbox::{Bucket, Buckets, Delegation, Item, Status},
    question::has_expired,
};

/// The mobile app puts this before an item's id when the user files from the inbox.
const RESOLVE: &str = "resolve-";

/// How a request names its question. The first of these that is given decides.
#[derive(Clone, Debug, Default)]
pub struct Target {
    pub interrupt_id: String,
    pub item_id: String,
    /// A thread, an item's id, or `resolve-` and an item's id.
    pub thread_id: String,
}

impl Target {
    pub(super) fn resolves(&self) -> Option<&str> {
        self.thread_id.strip_prefix(RESOLVE)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Channel {
    Respond,
    FollowUp,
    /// A `resume` entry or a chat message. An error would trap its client, so it gets a run.
    Run,
}

#[derive(Clone, Debug)]
pub enum Words {
    Text(String),
    /// Meant as a bucket's name, and an error if it is none.
    Bucket(String),
    /// Any other JSON, which only a remote agent can use.
    Data(String),
    Cancel,
}

impl Words {
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Text(text) | Self::Bucket(text) | Self::Data(text) => Some(text),
            Self::Cancel => None,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Response {
    pub target: Target,
    pub words: Words,
    pub channel: Channel,
    /// The chat message that carried it.
    pub message_id: Option<String>,
    /// As it was sent, for a remote agent.
    pub payload: Option<Value>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Ruling<'a> {
    /// It was accepted before: by this run, or by a refiling that had none.
    Repeat {
        run_id: &'a str,
    },
    File {
        bucket: &'a str,
    },
    Reconsider {
        text: &'a str,
    },
    Withdraw,
    /// The question is settled, and this says something else.
    TooLate,
    NoQuestion,
}

/// The first row that fits applies.
pub fn rule<'a>(
    item: &'a Item,
    response: &'a Response,
    buckets: &'a Buckets,
) -> Result<Ruling<'a>, CaptureError> {
    let named = &response.target.interrupt_id;
    let names_open_question = item.open_question().is_some_and(|open| open.interrupt_id == *named);
    let is_open = names_open_question || (named.is_empty() && item.open_question().is_some());
    let has_expired =
        item.delegation.as_ref().and_then(Delegation::unanswered).is_some_and(has_expired);
    let settled = if item.exchanges.is_empty() { Ruling::NoQuestion } else { Ruling::TooLate };

    let (text, bucket) = match &response.words {
        Words::Cancel => return Ok(if is_open { Ruling::Withdraw } else { settled }),
        Words::Data(_) if is_open && item.delegation.is_none() => {
            return Err(CaptureError::EmptyAnswer);
        }
        Words::Data(text) => (text, None),
        Words::Bucket(name) if is_open => (name, Some(buckets.require(name)?)),
        // The mobile app offers the default buckets, whichever are configured.
        Words::Text(name) if Bucket::default_named(name).is_some() => {
            (name, Some(buckets.require(name)?))
        }
        Words::Bucket(text) | Words::Text(text) => (text, buckets.named(text)),
    };
    // The same words can answer a second question, if they are plainly meant for it.
    let same = item
        .last_answer
        .as_ref()
        .filter(|last| last.text.trim() == bucket.unwrap_or(text.trim()) && !names_open_question);
    Ok(match (same, bucket) {
        (Some(last), None) if last.failed && item.status == Status::Unresolved => {
            Ruling::Reconsider { text }
        }
        (Some(last), _) => Ruling::Repeat { run_id: &last.run_id },
        (None, Some(bucket))
            if item.status != Status::Classified || response.target.resolves().is_some() =>
        {
            Ruling::File { bucket }
        }
        (None, Some(bucket)) if item.was_filed_by_user_in(bucket) => Ruling::Repeat { run_id: "" },
        (None, None) if is_open && text.trim().is_empty() => return Err(CaptureError::EmptyAnswer),
        (None, None) if is_open && has_expired => Ruling::Withdraw,
        (None, None) if is_open => Ruling::Reconsider { text },
        (None, _) => settled,
    })
}
