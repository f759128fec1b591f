//! The list of messages while it is being folded, indexed so that no event has to search it.

use std::collections::HashMap;

use serde_json::{Map, Value};

use crate::protocol::{Message, Role};

/// A block's number, and a message's within it.
pub type Place = (usize, usize);

/// A result goes behind its call, however much has been said since. So the list is kept in blocks,
/// each a message with the results and activities that follow it, and nothing ever has to move.
#[derive(Default)]
pub struct Messages {
    blocks: Vec<Vec<Message>>,
    /// Ids need not be unique, and mean the first message that has one.
    first: HashMap<String, Place>,
    /// By their own id and their call's.
    results: HashMap<(String, String), Place>,
    /// In their order, for each id. Some models use one id for every call.
    calls: HashMap<String, Vec<Call>>,
}

struct Call {
    place: Place,
    number: usize,
    is_answered: bool,
}

impl FromIterator<Message> for Messages {
    fn from_iter<T: IntoIterator<Item = Message>>(messages: T) -> Self {
        let mut all = Self::default();
        messages.into_iter().for_each(|message| _ = all.push(message));
        all
    }
}

impl Messages {
    pub fn into_vec(self) -> Vec<Message> {
        self.blocks.into_iter().flatten().collect()
    }

    pub fn place_of(&self, id: &str) -> Option<Place> {
        self.first.get(id).copied()
    }

    pub fn find(&mut self, id: &str) -> Option<&mut Message> {
        let place = self.place_of(id)?;
        Some(self.at(place))
    }

    /// The first call with this id.
    pub fn call(&mut self, id: &str) -> Option<&mut Map<String, Value>> {
        let Call { place, number, .. } = *self.calls.get(id)?.first()?;
        self.at(place).tool_calls.as_mut()?.get_mut(number)?.as_object_mut()
    }

    pub fn push(&mut self, message: Message) -> Place {
        if self.blocks.is_empty() || !matches!(message.role, Role::Tool | Role::Activity) {
            self.blocks.push(Vec::with_capacity(1));
        }
        self.add(self.blocks.len() - 1, message)
    }

    pub fn add_call(&mut self, place: Place, call: Value) {
        let calls = self.at(place).tool_calls.get_or_insert_default();
        let (number, id) = (calls.len(), call["id"].as_str().unwrap_or_default().to_owned());
        calls.push(call);
        self.calls.entry(id).or_default().push(Call { place, number, is_answered: false });
    }

    /// The result with these ids. A new one goes behind the newest such call that has none.
    pub fn result(&mut self, id: String, call_id: String) -> &mut Message {
        let ids = (id, call_id);
        let place = self.results.get(&ids).copied().unwrap_or_else(|| {
            let calls = self.calls.get(&ids.1).map_or(&[][..], Vec::as_slice);
            let call = calls.iter().rfind(|call| !call.is_answered).or(calls.last());
            let (id, tool_call_id) = (ids.0, Some(ids.1));
            let result = Message { id, role: Role::Tool, tool_call_id, ..Message::default() };
            match call.map(|call| call.place.0) {
                Some(block) => self.add(block, result),
                None => self.push(result),
            }
        });
        self.at(place)
    }

    fn add(&mut self, block: usize, message: Message) -> Place {
        let place = (block, self.blocks[block].len());
        let first = self.first.entry(message.id.clone()).or_insert(place);
        *first = place.min(*first);
        for (number, id) in message.call_ids().enumerate() {
            let call = Call { place, number, is_answered: false };
            self.calls.entry(id.to_owned()).or_default().push(call);
        }
        if let Some(call_id) = message.answered_call() {
            self.results.entry((message.id.clone(), call_id.to_owned())).or_insert(place);
            let calls = self.calls.get_mut(call_id).into_iter().flatten();
            calls
                .rev()
                .filter(|call| call.place.0 <= block)
                .take(1)
                .for_each(|call| call.is_answered = true);
        }
        self.blocks[block].push(message);
        place
    }

    fn at(&mut self, (block, number): Place) -> &mut Message {
        &mut self.blocks[block][number]
    }
}
