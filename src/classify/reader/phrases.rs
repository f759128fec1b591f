//! The phrases in `phrases.txt`, and finding them in an answer.

use std::sync::LazyLock;

/// The part that a word or phrase plays in an answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Part {
    /// Rejects the bucket that follows: "not", "instead of".
    Not,
    /// The same, unless it is negated itself: "anything but".
    Except,
    /// May reject what came before it, or only be an interjection.
    No,
    /// Rejects the bucket before it: "makes no sense".
    Wrong,
    Neither,
    /// The buckets that were offered: "both", "those".
    Pair,
    /// Neither chooses nor rejects the bucket that follows: "not sure about".
    Doubt,
    /// The bucket that follows comes second: "more a project than".
    Than,
    /// The bucket that follows is not where it goes today: "might become".
    Hedge,
    /// Takes back what came before it: "no wait".
    Correction,
    But,
    So,
    /// Opens a reason or a concession, in which a bucket's name chooses nothing.
    Because,
    /// Chooses the bucket that follows: "put it in".
    Into,
    Yes,
    /// Chooses the bucket before it: "fits better".
    Right,
    Dismiss,
    /// Dismisses the question, unless it has an object: "cancel".
    Drop,
    Shrug,
    /// Opens a clause, which dictation does not punctuate.
    Subject,
    Verb,
    And,
    Article,
    Filler,
    /// Punctuation.
    Break,
    /// A question mark, which a break follows.
    #[strum(disabled)]
    Query,
    /// A word that the reader does not know, which says something of the capture.
    #[strum(disabled)]
    Content,
    #[strum(disabled)]
    Name(Name),
}

impl Part {
    pub fn name(self) -> Option<Name> {
        if let Self::Name(name) = self { Some(name) } else { None }
    }

    /// Whether a sentence means the same without it.
    pub fn is_silent(self) -> bool {
        matches!(self, Self::Filler | Self::Article)
    }

    /// Whether it brings in nothing new, so that a "not" beside it must be about something else.
    pub fn is_about_nothing(self) -> bool {
        self.is_silent()
            || matches!(self, Self::Verb | Self::Subject | Self::Hedge | Self::Yes | Self::Right)
    }

    pub fn ends_clause(self) -> bool {
        matches!(self, Self::Break | Self::But | Self::So | Self::Because | Self::Correction)
    }
}

/// A bucket, as an answer refers to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Default)]
pub struct Name {
    pub bucket: usize,
    pub form: Form,
    pub was_offered: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Default)]
pub enum Form {
    /// By its place in the question.
    Position,
    /// Misspelt or cut short, or a name that is also a common word.
    Loose,
    #[default]
    Plain,
}

struct Phrase {
    parts: Vec<Part>,
    slots: Vec<Slot>,
}

struct Slot {
    words: Vec<&'static str>,
    is_optional: bool,
}

static PHRASES: LazyLock<Vec<Phrase>> = LazyLock::new(|| {
    let (mut phrases, mut parts) = (Vec::new(), Vec::new());
    for line in include_str!("phrases.txt").lines().filter(|line| !line.starts_with('#')) {
        if line.starts_with('[') {
            parts = line.trim_matches(['[', ']']).split(' ').flat_map(str::parse).collect();
            continue;
        }
        for phrase in line.split(',').filter(|phrase| !phrase.trim().is_empty()) {
            let slots = phrase.split_whitespace().map(Slot::parse).collect();
            phrases.push(Phrase { parts: parts.clone(), slots });
        }
    }
    phrases
});

impl Slot {
    fn parse(slot: &'static str) -> Self {
        let words = slot.trim_end_matches('?');
        Self {
            words: if words == "/" { vec![words] } else { words.split('/').collect() },
            is_optional: slot.ends_with('?'),
        }
    }

    fn takes(&self, word: &str) -> bool {
        self.words.iter().any(|own| *own == word || *own == "_")
    }
}

/// The parts of the longest phrase that `words` begin with, and how many of them it takes.
pub fn longest(words: &[String]) -> Option<(&'static [Part], usize)> {
    let found =
        PHRASES.iter().filter_map(|phrase| Some((&*phrase.parts, length(&phrase.slots, words)?)));
    found.rev().max_by_key(|(_, length)| *length).filter(|(_, length)| *length > 0)
}

fn length(slots: &[Slot], words: &[String]) -> Option<usize> {
    let Some((slot, rest)) = slots.split_first() else { return Some(0) };
    let taken = words.split_first().filter(|(word, _)| slot.takes(word));
    let with = taken.and_then(|(_, words)| Some(1 + length(rest, words)?));
    with.or_else(|| length(rest, words).filter(|_| slot.is_optional))
}

#[cfg(test)]
mod tests {
    use super::Part;

    #[test]
    fn every_heading_is_a_part() {
        for line in include_str!("phrases.txt").lines().filter(|line| line.starts_with('[')) {
            let mut names = line.trim_matches(['[', ']']).split(' ');
            assert!(names.all(|name| name.parse::<Part>().is_ok()), "{line}");
        }
    }
}
