//! The captures that the classifier is trained on.

use crate::inbox::Bucket;

const BY_BUCKET: [(&str, &str); 4] = [
    ("People", include_str!("examples/people.txt")),
    ("Projects", include_str!("examples/projects.txt")),
    ("Ideas", include_str!("examples/ideas.txt")),
    ("Admin", include_str!("examples/admin.txt")),
];
const JUNK: &str = include_str!("examples/junk.txt");

/// With fewer, a bucket of the user's own loses even its plainest captures to the others.
pub const LEAST: usize = 5;

/// Every built-in example, and whether it is junk.
pub fn built_in() -> impl Iterator<Item = (&'static str, bool)> {
    let real = BY_BUCKET.iter().flat_map(|(_, texts)| texts.lines());
    real.map(|text| (text, false)).chain(JUNK.lines().map(|text| (text, true)))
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

fn built_in_for(bucket: &Bucket) -> Option<&'static str> {
    let found = BY_BUCKET.iter().find(|(name, _)| name.eq_ignore_ascii_case(&bucket.name));
    found.map(|(_, texts)| *texts)
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    #[test]
    fn no_example_is_repeated() {
        let mut seen = HashSet::new();
        assert!(super::built_in().all(|(text, _)| !text.trim().is_empty() && seen.insert(text)));
    }
}
