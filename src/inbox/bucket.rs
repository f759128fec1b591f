//! The buckets that items are filed in.

use crate::{
    run::{Objection, Refusal},
    store::fold_case,
    text,
};

const DEFAULTS: [(&str, &str); 4] = [
    ("People", "Who someone is, and dealings with them."),
    ("Projects", "Work of several steps toward a goal, and the tasks that are part of it."),
    ("Ideas", "Thoughts and reflections that need no action yet."),
    ("Admin", "Single chores, errands and logistics."),
];

#[derive(Clone, Debug)]
pub struct Bucket {
    pub name: String,
    pub description: String,
    /// Captures that belong in it, from the configuration.
    pub examples: Vec<String>,
}

impl Bucket {
    /// The default bucket that `text` names.
    pub fn default_named(text: &str) -> Option<Self> {
        let mut defaults = Buckets::default();
        defaults.position(text).map(|position| defaults.0.swap_remove(position))
    }
}

#[derive(Clone, Debug)]
pub struct Buckets(Vec<Bucket>);

#[derive(Debug, thiserror::Error)]
#[error("There is no such bucket. The buckets are {0}.")]
pub struct UnknownBucket(String);

impl From<UnknownBucket> for Refusal {
    fn from(error: UnknownBucket) -> Self {
        Objection::Unknown.because("unknown_bucket", error.to_string())
    }
}

impl Default for Buckets {
    fn default() -> Self {
        Self(
            DEFAULTS
                .map(|(name, description)| Bucket {
                    name: name.into(),
                    description: description.into(),
                    examples: Vec::new(),
                })
                .into(),
        )
    }
}

impl Buckets {
    /// Adds a bucket, unless its name cannot be told from another's. The error completes a sentence
    /// about the name.
    pub fn add(&mut self, bucket: Bucket) -> Result<(), &'static str> {
        if key(&bucket.name).is_empty()
            || bucket.name.chars().count() > 40
            || bucket.name.contains(char::is_control)
        {
            return Err("must have a letter or a digit, and be at most 40 characters on one line");
        }
        if self.named(&bucket.name).is_some() {
            return Err("is the name of another bucket, apart from case and punctuation");
        }
        self.0.push(bucket);
        Ok(())
    }

    pub fn none() -> Self {
        Self(Vec::new())
    }

    pub fn all(&self) -> &[Bucket] {
        &self.0
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|bucket| &*bucket.name)
    }

    /// The bucket that `text` names, in any case and with stray spaces or punctuation.
    pub fn named(&self, text: &str) -> Option<&str> {
        self.position(text).map(|position| &*self.0[position].name)
    }

    pub fn position(&self, text: &str) -> Option<usize> {
        let key = key(text);
        self.names().position(|name| self::key(name) == key)
    }

    pub fn require(&self, text: &str) -> Result<&str, UnknownBucket> {
        self.named(text).ok_or_else(|| UnknownBucket(self.names().collect::<Vec<_>>().join(", ")))
    }

    /// The buckets whose names occur in `text` as whole words, with or without a last s, in its order.
    pub fn mentioned_in(&self, text: &str) -> Vec<&str> {
        let words = format!(" {} ", key(text));
        let place = |name: &str| {
            let forms = [name, name.strip_suffix('s').unwrap_or(name)];
            forms.iter().filter_map(|form| words.find(&format!(" {form} "))).min()
        };
        let mut found: Vec<_> =
            self.names().filter_map(|name| Some((place(&key(name))?, name))).collect();
        found.sort_unstable();
        found.into_iter().map(|(_, name)| name).collect()
    }
}

/// A name reduced to its words, as names are compared.
pub fn key(name: &str) -> String {
    text::words(&fold_case(name)).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_read_as_people_type_them() {
        let buckets = Buckets::default();
        for text in ["admin", " ADMIN.\n", "“Admin”!", "\u{feff}Ａｄｍｉｎ 👍"] {
            assert_eq!(buckets.named(text), Some("Admin"), "{text}");
        }
        assert_eq!(buckets.named("not admin"), None);
        assert_eq!(
            buckets.mentioned_in("Ideas, or admin? Not an administrator."),
            ["Ideas", "Admin"]
        );
    }
}
