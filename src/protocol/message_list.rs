//! Messages kept as JSON text, which is far smaller than their trees and can be shared.

use std::sync::{Arc, OnceLock};

use serde_json::value::RawValue;

use super::{Message, json, message_index::Index};

/// A message that has been erased is absent, and the others keep their positions.
#[derive(Clone, Debug, Default)]
pub struct MessageList(Arc<Shared>);

#[derive(Debug, Default)]
struct Shared {
    texts: Vec<Option<Arc<RawValue>>>,
    bytes: usize,
    weight: OnceLock<usize>,
    index: OnceLock<Index>,
}

impl FromIterator<Option<Arc<RawValue>>> for MessageList {
    fn from_iter<T: IntoIterator<Item = Option<Arc<RawValue>>>>(messages: T) -> Self {
        let mut texts: Vec<_> = messages.into_iter().collect();
        texts.shrink_to_fit();
        let bytes = texts.iter().flatten().map(|text| text.get().len()).sum();
        Self(Arc::new(Shared { texts, bytes, ..Shared::default() }))
    }
}

impl MessageList {
    pub fn of(messages: &[Message]) -> Self {
        messages.iter().map(|message| Some(json::to_shared(message))).collect()
    }

    pub fn len(&self) -> usize {
        self.0.texts.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.texts.is_empty()
    }

    pub fn get(&self, position: usize) -> Option<&Arc<RawValue>> {
        self.0.texts.get(position)?.as_ref()
    }

    /// Each message that is there, with its position.
    pub fn texts(&self) -> impl Iterator<Item = (usize, &str)> {
        (0..self.len()).filter_map(|position| Some((position, self.get(position)?.get())))
    }

    pub fn to_vec(&self) -> Vec<Arc<RawValue>> {
        self.0.texts.iter().flatten().cloned().collect()
    }

    pub fn parse(&self) -> Vec<Message> {
        self.texts().filter_map(|(_, text)| json::parse_own(text)).collect()
    }

    /// Takes as long as a parse the first time.
    pub fn index(&self) -> &Index {
        self.0.index.get_or_init(|| Index::of(self.texts()))
    }

    pub fn bytes(&self) -> usize {
        self.0.bytes
    }

    pub fn weight(&self) -> usize {
        *self.0.weight.get_or_init(|| self.texts().map(|(_, text)| json::weight(text)).sum())
    }
}
