//! The captures that the classifier is trained on.

use crate::inbox::{Bucket, bucket_key};

const BY_BUCKET: [(&str, &str); 4] = [
    ("People", include_str!("examples/people.txt")),
    ("Projects", include_str!("examples/projects.txt")),
    ("Ideas", include_str!("examples/ideas.txt")),
    ("Admin", include_str!("examples/admin.txt")),
];
const JUNK: &str = include_str!("examples/junk.txt");

/// Where aimless talk ends up.
pub const MUSINGS: &str = BY_BUCKET[2].0;
/// Where a single task ends up, also one that is only the next step of something else.
pub const CHORES: &str = BY_BUCKET[3].0;

/// With fewer, a bucket of the user's own loses even its plainest captures to the others.
pub const LEAST: usize = 5;

/// Every built-in example, and its bucket unless it is junk.
pub fn built_in() -> impl Iterator<Item = (&'static str, Option<&'static str>)> {
    let real =
        BY_BUCKET.iter().flat_map(|(home, texts)| texts.lines().map(|text| (text, Some(*home))));
    real.chain(JUNK.lines().map(|text| (text, None)))
}

/// The buckets that have built-in examples.
pub fn homes() -> impl Iterator<Item = &'static str> {
    BY_BUCKET.iter().map(|(home, _)| *home)
}

/// A bucket's configured examples, with the built-in ones if it has a default bucket's name, and
/// otherwise with its own name and description.
pub fn of(bucket: &Bucket) -> Vec<&str> {
    let mut texts = match built_in_for(bucket) {
        Some(texts) => texts.lines().collect(),
        None => vec![&*bucket.name, &*bucket.description],
    };
    texts.extend(bucket.examples.iter().map(String::as_str));
    texts
}

pub fn are_too_few(bucket: &Bucket) -> bool {
    built_in_for(bucket).is_none() && bucket.examples.len() < LEAST
}

pub fn built_in_for(bucket: &Bucket) -> Option<&'static str> {
    let found = BY_BUCKET.iter().find(|(name, _)| bucket_key(name) == bucket_key(&bucket.name));
    found.map(|(_, texts)| *texts)
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    #[test]
    fn a_default_bucket_keeps_its_examples_under_a_decorated_name() {
        let mut bucket = super::Bucket::default_named("ideas").unwrap();
        bucket.name = "💡 Ideas!".to_owned();
        assert!(!super::are_too_few(&bucket));
    }

    #[test]
    fn no_example_is_repeated() {
        let mut seen = HashSet::new();
        assert!(super::built_in().all(|(text, _)| !text.trim().is_empty() && seen.insert(text)));
    }
}
