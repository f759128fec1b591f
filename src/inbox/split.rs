//! A capture that became several items, and making it one again.

use super::{Item, Reminder, Split};
use crate::{
    clock,
    ids::UserId,
    store::{Document, Store, StoreError, Versioned, new_id},
};

/// Parts are limited because all those of a capture are written in one batch.
pub const MAX_PARTS: usize = 12;

impl Split {
    pub fn id(&self) -> &str {
        self.parts.first().map_or("", String::as_str)
    }
}

impl Item {
    /// Becomes the first of the parts that begin at `starts`, and returns the others.
    pub fn split_at(&mut self, starts: &[usize]) -> Vec<Self> {
        let ids = [self.id.clone()].into_iter().chain(std::iter::repeat_with(new_id));
        let parts: Vec<String> = ids.take(starts.len()).collect();
        let origin = Self::origin(&self.thread_id, &self.message_id, &self.raw_text);
        let text = std::mem::take(&mut self.raw_text);
        let ends = starts.iter().skip(1).copied().chain([text.len()]);
        let part = |(index, (&start, end)): (usize, (&usize, usize))| Self {
            id: parts[index].clone(),
            raw_text: text[start..end].to_owned(),
            split: Some(Split { index, parts: parts.clone(), origin: origin.clone() }),
            ..self.clone()
        };
        let mut items: Vec<Self> = starts.iter().zip(ends).enumerate().map(part).collect();
        items.iter_mut().for_each(Self::read_due);
        *self = items.remove(0);
        items
    }

    /// Those of its capture's parts that are still there, in order. Empty if it is no part.
    pub async fn parts(
        &self,
        store: &Store,
        user: &UserId,
    ) -> Result<Vec<Versioned<Self>>, StoreError> {
        let mut parts = Vec::new();
        for id in self.split.iter().flat_map(|split| &split.parts) {
            parts.extend(store.get(user, id).await?);
        }
        Ok(parts)
    }

    /// Its capture as that now is: the parts that are still there, or else itself.
    pub async fn into_capture(self, store: &Store, user: &UserId) -> Result<Vec<Self>, StoreError> {
        Ok(match self.split {
            Some(_) => {
                self.parts(store, user).await?.into_iter().map(Versioned::into_inner).collect()
            }
            None => vec![self],
        })
    }

    /// Merges `others` into this item, which takes the title and the filing of `like`. The result
    /// is done only if every part was, and has the earliest due date.
    pub(super) fn join(&mut self, others: &[Versioned<Self>], like: &Self) {
        let all = || [&*self].into_iter().chain(others.iter().map(|other| &**other));
        let is_edited = all().any(|part| part.original_text.is_some());
        let original = is_edited.then(|| all().map(Self::as_sent).collect());
        let soonest = all().filter(|part| part.due.is_some()).min_by_key(|part| part.second_sort());
        let next_reminder = all().filter_map(Self::reminds_at).min();
        (self.due, self.is_due_chosen, self.reminder) = soonest
            .map(|part| (part.due.clone(), part.is_due_chosen, part.reminder))
            .unwrap_or_default();
        self.reminder = next_reminder.map(Reminder::Waiting).or(self.reminder);
        (self.original_text, self.is_title_chosen) = (original, like.is_title_chosen);
        for other in others {
            // An edit may have trimmed the space that parted them.
            let are_parted = self.raw_text.ends_with(char::is_whitespace)
                || other.raw_text.starts_with(char::is_whitespace);
            self.raw_text.extend((is_edited && !are_parted).then_some(' '));
            self.raw_text.push_str(&other.raw_text);
        }
        self.completed_at.take_if(|_| others.iter().any(|other| other.completed_at.is_none()));
        (self.title, self.classification) = (like.title.clone(), like.classification.clone());
        (self.split, self.last_answer, self.run_id, self.updated_at) =
            (None, None, None, clock::now());
    }
}
