//! Filing a new capture where its user said, which needs no classifier.

use crate::{
    classify::{file_as_told, reader, title::title},
    inbox::{Buckets, Item, MAX_PARTS},
};

/// Titles `item`, and files it in the `given` bucket or where its text says. If the text labels
/// several parts, `item` becomes the first, and the others are returned.
pub fn follow_directions(
    item: &mut Item,
    given: Option<&str>,
    may_split: bool,
    buckets: &Buckets,
) -> Vec<Item> {
    item.suggest_title(title(&item.raw_text));
    item.read_due();
    file_as_told(item, buckets);
    if let Some(bucket) = given {
        item.file_by_user(bucket);
    }
    let labelled = match may_split && given.is_none() {
        true => reader::labelled_parts(&item.raw_text, buckets),
        false => Vec::new(),
    };
    if !matches!(labelled[..], [(0, _), _, ..]) || labelled.len() > MAX_PARTS {
        return Vec::new();
    }
    let mut others = item.split_at(&labelled.iter().map(|(start, _)| *start).collect::<Vec<_>>());
    [item].into_iter().chain(&mut others).for_each(|part| file_as_told(part, buckets));
    others
}
