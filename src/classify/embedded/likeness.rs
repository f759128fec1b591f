//! How far two texts are about the same thing.

use std::collections::BTreeMap;

use super::head::Vector;

/// The cosines that matter, for one source of features.
#[derive(Clone, Copy)]
pub struct Reach {
    /// Between texts that say nearly the same.
    pub same: f32,
    /// Between texts of one kind, such as errands for one hobby.
    pub kind: f32,
    /// What two terse texts have in common, whatever they are about.
    pub terse: f32,
    /// Between a capture and the middle of a bucket that it fits. N-grams have none, since most such
    /// captures share no word with a few examples.
    pub fit: Option<f32>,
}

pub const NGRAMS: Reach = Reach { same: 0.6, kind: 0.1, terse: 0.0, fit: None };

/// How a text looks, apart from what it says.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Shape {
    Link,
    Symbols,
    OtherScript,
    Words { doublings: u32, has_digits: bool },
}

impl Shape {
    pub fn of(text: &str) -> Self {
        let is_beyond_latin = |letter: &char| letter.is_alphabetic() && *letter > 'ɏ';
        if text.contains("://") {
            Self::Link
        } else if !text.contains(char::is_alphanumeric) {
            Self::Symbols
        } else if text.chars().filter(is_beyond_latin).count() > 1 {
            Self::OtherScript
        } else {
            Self::Words {
                doublings: text.split_whitespace().take(32).count().next_power_of_two().ilog2(),
                has_digits: text.contains(|letter: char| letter.is_ascii_digit()),
            }
        }
    }

    pub fn is_terse(self) -> bool {
        matches!(self, Self::Symbols | Self::Words { doublings: 0 | 1, .. })
    }
}

/// What a text is about.
#[derive(Clone)]
pub struct Subject {
    /// In the order of its indexes, and of length one.
    vector: Vector,
    is_terse: bool,
}

impl Subject {
    pub fn new(mut vector: Vector, is_terse: bool) -> Self {
        vector.sort_by_key(|(index, _)| *index);
        let squares: f32 = vector.iter().map(|(_, value)| value * value).sum();
        vector.iter_mut().for_each(|(_, value)| *value /= squares.sqrt().max(f32::EPSILON));
        Self { vector, is_terse }
    }

    pub fn middle(subjects: impl Iterator<Item = Self>) -> Self {
        let mut sums = BTreeMap::new();
        for (index, value) in subjects.flat_map(|subject| subject.vector) {
            *sums.entry(index).or_default() += value;
        }
        Self::new(sums.into_iter().collect(), false)
    }
}

impl Reach {
    pub fn likeness(&self, one: &Subject, other: &Subject) -> f32 {
        let (mut cosine, mut theirs) = (0.0, other.vector.iter().peekable());
        for (index, value) in &one.vector {
            while let Some((own, their_value)) = theirs.next_if(|(own, _)| own <= index) {
                cosine += if own == index { value * their_value } else { 0.0 };
            }
        }
        cosine - if one.is_terse && other.is_terse { self.terse } else { 0.0 }
    }
}
