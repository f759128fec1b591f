//! A thread's messages, each stored once and numbered. Histories and runs refer to the numbers.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    ops::Range,
    pin::pin,
    sync::Arc,
};

use futures_util::TryStreamExt;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::Listing;
use crate::{
    budget::{self, Full},
    ids::UserId,
    protocol::{Message, MessageList, fingerprint, json},
    store::{Batch, Document, Index, Query, Store, StoreError, Tag, Versioned},
};

const PAGES_AT_ONCE: u32 = 100;

/// The messages that one commit added to a log. Only erasing changes it.
#[derive(Serialize, Deserialize)]
pub struct LogPage {
    subject: String,
    /// The number of its first message.
    first: u64,
    messages: Vec<Option<Arc<RawValue>>>,
}

impl LogPage {
    pub const SUBJECT: Tag = Tag::First;

    /// Whether the store has other messages under this page's numbers. An import can meet that if
    /// the thread has gone on in both stores.
    pub async fn is_taken(&self, store: &Store, user: &str) -> Result<bool, StoreError> {
        let after = Some(format!("{}.{:010}", self.subject, self.end()));
        let below =
            store.first_key::<Self>(user, Query { after, ..Self::query(&self.subject) }).await?;
        Ok(below
            .and_then(|key| Self::numbers(&key))
            .is_some_and(|numbers| numbers.end > self.first))
    }

    fn end(&self) -> u64 {
        self.first.saturating_add(self.messages.len() as u64)
    }

    fn query(subject: &str) -> Query {
        Query::last(PAGES_AT_ONCE).tagged(Self::SUBJECT, subject)
    }

    /// The numbers that a page holds, by its sort key.
    fn numbers(key: &str) -> Option<Range<u64>> {
        let mut parts = key.rsplit('.').map(|part| part.parse().ok());
        let (end, first) = (parts.next()??, parts.next()??);
        Some(first..end)
    }
}

impl Document for LogPage {
    const KIND: &'static str = "messages";

    /// The id has the first number, so of two commits that add to one log the second conflicts.
    fn id(&self) -> String {
        format!("{}.{:010}", self.subject, self.first)
    }

    fn index(&self) -> Index {
        Index::sorted(format!("{}.{}", self.id(), self.end()))
            .tag(Self::SUBJECT, Some(&self.subject))
    }
}

/// The part of a log that has been read, and what is to be added to it.
#[derive(Clone, Default)]
pub struct Log {
    subject: String,
    texts: BTreeMap<u64, Arc<RawValue>>,
    /// How many numbers the stored log has used.
    stored: u64,
    added: Vec<Option<Arc<RawValue>>>,
    /// By [`fingerprint`]. Made when it is first needed.
    numbers: Option<HashMap<u64, u64>>,
}

impl Log {
    /// Reads what `listing` refers to.
    pub async fn read(
        store: &Store,
        user: &UserId,
        subject: &str,
        listing: &Listing,
    ) -> Result<Self, StoreError> {
        Self::read_newest(store, user, subject, Some(listing), usize::MAX).await
    }

    /// Reads what `listing` refers to, or else anything, from the newest back to about `max_weight`
    /// of memory, as text and as trees.
    pub async fn read_newest(
        store: &Store,
        user: &UserId,
        subject: &str,
        listing: Option<&Listing>,
        max_weight: usize,
    ) -> Result<Self, StoreError> {
        let wanted: Option<BTreeSet<u64>> = listing.map(|listing| listing.numbers().collect());
        let (mut texts, mut stored, mut weight) = (BTreeMap::new(), 0, 0);
        let is_wanted = |key: &str| {
            let numbers =
                LogPage::numbers(key).filter(|numbers| !numbers.is_empty()).unwrap_or_default();
            stored = numbers.end.max(stored);
            wanted.as_ref().is_none_or(|wanted| wanted.range(numbers).next().is_some())
        };
        let mut pages = Box::pin(store.walk::<LogPage>(user, LogPage::query(subject), is_wanted));
        let before = budget::charged();
        while weight <= max_weight {
            let page = match pages.try_next().await {
                Err(StoreError::Full(Full::TooLarge(_))) if max_weight < usize::MAX => None,
                page => page?,
            };
            let Some(LogPage { first, messages, .. }) = page.map(Versioned::into_inner) else {
                break;
            };
            for (number, text) in (first..u64::MAX).zip(messages) {
                if let Some(text) =
                    text.filter(|_| wanted.as_ref().is_none_or(|wanted| wanted.contains(&number)))
                {
                    weight += text.get().len() + json::weight(text.get());
                    texts.insert(number, json::shared_on_one_line(&text));
                }
            }
            // A page may hold much that has been replaced since, which is not kept.
            budget::settle(before + weight);
        }
        drop(pages);
        Ok(Self { subject: subject.to_owned(), texts, stored, ..Self::default() })
    }

    /// For a caller that holds the `messages` of `listing` already.
    pub async fn resume(
        store: &Store,
        user: &UserId,
        subject: &str,
        listing: &Listing,
        messages: &MessageList,
    ) -> Result<Self, StoreError> {
        let last = store.first_key::<LogPage>(user, LogPage::query(subject)).await?;
        let stored = last.and_then(|key| LogPage::numbers(&key)).map_or(0, |numbers| numbers.end);
        let text = |(position, entry): (usize, Result<u64, _>)| {
            Some((entry.ok()?, messages.get(position)?.clone()))
        };
        let texts = listing.entries().enumerate().filter_map(text).collect();
        Ok(Self { subject: subject.to_owned(), texts, stored, ..Self::default() })
    }

    /// A log that nothing has been written to.
    pub fn empty(subject: &str) -> Self {
        Self { subject: subject.to_owned(), ..Self::default() }
    }

    pub fn resolve(&self, listing: &Listing) -> MessageList {
        let text = |entry: Result<u64, &Arc<RawValue>>| match entry {
            Ok(number) => self.texts.get(&number).cloned(),
            Err(text) => Some(json::shared_on_one_line(text)),
        };
        listing.entries().map(text).collect()
    }

    /// Lists `messages`, and adds those that it does not hold, but for any that are `kept_out`.
    pub fn list(&mut self, messages: &[Message], kept_out: impl Fn(&Message) -> bool) -> Listing {
        let numbered = |(number, text): (&u64, &Arc<RawValue>)| {
            Some((fingerprint(&json::parse_own(text.get())?), *number))
        };
        let mut numbers =
            self.numbers.take().unwrap_or_else(|| self.texts.iter().filter_map(numbered).collect());
        let mut listing = Listing::default();
        for message in messages {
            if kept_out(message) {
                listing.push_written_out(message);
                continue;
            }
            listing.push_number(*numbers.entry(fingerprint(message)).or_insert_with(|| {
                let (number, text) =
                    (self.stored + self.added.len() as u64, json::to_shared(message));
                self.texts.insert(number, text.clone());
                self.added.push(Some(text));
                number
            }));
        }
        self.numbers = Some(numbers);
        listing
    }

    /// Adds to `batch` the messages that are new. Returns whether there are any.
    pub fn write(self, batch: &mut Batch) -> bool {
        let page = LogPage { subject: self.subject, first: self.stored, messages: self.added };
        if page.messages.is_empty() {
            return false;
        }
        batch.insert(&page);
        true
    }

    /// Takes every copy of `erased` out of a log, and so out of all that refers to it.
    pub async fn erase(
        store: &Store,
        user: &UserId,
        subject: &str,
        erased: &[Message],
    ) -> Result<(), StoreError> {
        // A client sends back a message in its own form, and two captures may share an id.
        let is_erased = |text: &mut Arc<RawValue>| {
            json::parse_own(text.get()).is_some_and(|copy: Message| {
                erased.iter().any(|message| {
                    is_shown_as(&message.id, &copy.id) && message.text().starts_with(&copy.text())
                })
            })
        };
        let mut pages = pin!(store.walk::<LogPage>(user, LogPage::query(subject), |_| true));
        while let Some(mut page) = pages.try_next().await? {
            if page.messages.iter_mut().filter_map(|text| text.take_if(is_erased)).count() > 0 {
                let mut batch = Batch::default();
                batch.update(&page);
                store.commit(user, batch).await?;
            }
        }
        Ok(())
    }
}

/// The id under which a thread of captures shows a message whose own id an earlier capture has.
pub(super) fn distinct_id(id: &str, place: usize) -> String {
    format!("{id}-{place}")
}

/// Whether `shown` is `id`, or a [`distinct_id`] of it.
fn is_shown_as(id: &str, shown: &str) -> bool {
    let place = shown.strip_prefix(id).and_then(|rest| rest.strip_prefix('-'));
    shown == id || place.is_some_and(|place| place.parse::<usize>().is_ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn said(ids: &str) -> Vec<Message> {
        ids.chars().map(|id| Message::user(id.to_string(), "text")).collect()
    }

    #[test]
    fn a_message_is_added_once_and_a_listing_stays_short() {
        let mut log = Log::empty("subject");
        log.list(&said("abcd"), |_| false);
        let listing = log.list(&said("abdefx"), |message| message.id == "x");
        assert_eq!(
            json::to_line(&listing),
            r#"[[0,2],[3,6],{"id":"x","role":"user","content":"text"}]"#
        );
        assert_eq!((log.resolve(&listing).parse(), log.added.len()), (said("abdefx"), 6));
    }
}
