//! Listing items. Each filter is answered by an index, whatever the size of the inbox.

use jiff::civil::Date;
use strum::VariantArray;

use super::{Item, Status, bucket};
use crate::{
    ids::UserId,
    store::{Cursor, Page, Paging, Query, Store, StoreError, fold_case},
};

#[derive(Debug, Default)]
pub struct Filter {
    pub status: Option<Status>,
    pub bucket: Option<String>,
    pub text: Option<String>,
    pub is_done: Option<bool>,
    pub due_before: Option<Date>,
}

impl Filter {
    /// The items that match: newest first or, with `due_before`, soonest first.
    pub async fn page(
        self,
        store: &Store,
        user: &UserId,
        paging: Paging,
    ) -> Result<Page<Item>, StoreError> {
        let Some(query) = self.narrow(paging.newest_first()) else {
            return Ok(Page { items: Vec::new(), next: None });
        };
        match self.due_before {
            Some(date) => {
                store.page_in_second_order(user, query, &format!("{}{date}", Item::BY_DUE)).await
            }
            None => store.page(user, query).await,
        }
    }

    /// The open items that are due on `date` or later, soonest first.
    pub async fn due_from(
        store: &Store,
        user: &UserId,
        date: Date,
        after: Option<Cursor>,
        limit: u32,
    ) -> Result<Page<Item>, StoreError> {
        let after = after.unwrap_or_else(|| Cursor::at(format!("{}{date}", Item::BY_DUE)));
        let filter = Self { is_done: Some(false), due_before: Some(Date::MAX), ..Self::default() };
        filter.page(store, user, Paging { after: Some(after), offset: 0, limit }).await
    }

    /// Whether `cursor` is a place in the order that this lists by.
    pub fn takes(&self, cursor: &Cursor) -> bool {
        match self.due_before {
            Some(_) => cursor.key().starts_with(Item::BY_DUE),
            None => cursor.key().starts_with(|first: char| first.is_ascii_digit()),
        }
    }

    /// Adds the filter to `query`. Returns `None` if no item can match.
    fn narrow(&self, query: Query) -> Option<Query> {
        let query =
            Query { search: self.text.as_ref().map(|text| fold_case(text.trim())), ..query };
        let name = |status: &Status| <&str>::from(status).to_owned();
        let (tag, values) = match (&self.bucket, &self.status) {
            // Only filed items are in a bucket, so one index always answers.
            (Some(bucket), None | Some(Status::Classified)) => {
                (Item::BUCKET, vec![bucket::key(bucket)])
            }
            (Some(_), Some(_)) => return None,
            (None, Some(status)) => (Item::STATUS, vec![name(status)]),
            (None, None) if self.is_done.is_some() => {
                (Item::STATUS, Status::VARIANTS.iter().map(name).collect())
            }
            (None, None) => return Some(query),
        };
        let states = [false, true]
            .into_iter()
            .filter(|state| self.is_done.is_none_or(|wanted| wanted == *state));
        Some(query.tagged_any(
            tag,
            states.flat_map(|state| values.iter().map(move |value| Item::tag(value, state))),
        ))
    }
}
