//! Words as search compares them.

use caseless::Caseless;
use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;
use unicode_segmentation::UnicodeSegmentation;

/// A longer word is a key or a link, which its start is enough to find.
const MOST_BYTES: usize = 48;

/// Its words with no case, accents or apostrophes. An emoji is a word, and so is each Han character.
pub fn words(text: &str) -> Vec<String> {
    let mut folded = String::with_capacity(text.len());
    for letter in text.nfkd().default_case_fold().nfkd() {
        match letter {
            '\u{300}'..='\u{36f}' | '\u{fe0f}' => {}
            '’' | '‘' | '`' | 'ʼ' => folded.push('\''),
            // These have no decomposition, and people without the key type them so.
            'ø' => folded.push('o'),
            'ł' => folded.push('l'),
            'đ' | 'ð' => folded.push('d'),
            'ı' => folded.push('i'),
            'æ' => folded.push_str("ae"),
            'œ' => folded.push_str("oe"),
            '.' | '_' | ':' | ',' => folded.push(' '),
            _ => folded.push(letter),
        }
    }
    let is_word = |word: &&str| {
        word.contains(|letter: char| {
            letter.is_alphanumeric()
                || letter >= '\u{2600}'
                    && !letter.is_whitespace()
                    && !('\u{3000}'..='\u{303f}').contains(&letter)
        })
    };
    let tidy = |word: &str| {
        let word = word.strip_suffix("'s").unwrap_or(word);
        word[..word.floor_char_boundary(MOST_BYTES)].replace('\'', "")
    };
    folded.split_word_bounds().filter(is_word).map(tidy).collect()
}

/// A word, with what is needed to compare it quickly.
pub struct Term {
    pub word: Box<str>,
    stem: Box<str>,
    /// A bit for each letter in it, which rules out most words before any distance is worked out.
    letters: u32,
}

impl Term {
    pub fn new(word: &str) -> Self {
        let stem = Stemmer::create(Algorithm::English).stem(word).into();
        let letters = word.chars().fold(0, |bits, letter| bits | 1 << (u32::from(letter) % 32));
        Self { word: word.into(), stem, letters }
    }

    pub fn is_form_of(&self, other: &Self) -> bool {
        self.stem == other.stem
    }

    /// From 0 to 1, how surely someone who typed this meant `stored`.
    pub fn likeness(&self, stored: &Self) -> f32 {
        let missing = (self.letters & !stored.letters).count_ones();
        let length = self.word.len();
        match () {
            () if missing > 4 => 0.0,
            () if self.word == stored.word => 1.0,
            () if self.is_form_of(stored) => 0.9,
            () if missing == 0 && length >= 3 && stored.word.starts_with(&*self.word) => 0.75,
            () if missing <= 2 && self.is_a_slip_for(stored) => {
                if length > 4 {
                    0.7
                } else {
                    0.5
                }
            }
            () if missing == 0 && length >= 4 && stored.word.ends_with(&*self.word) => 0.45,
            () => 0.0,
        }
    }

    /// One wrong, missing, extra or swapped letter, or two in a long word. A number has none.
    fn is_a_slip_for(&self, stored: &Self) -> bool {
        let is_near = |one: &str, other: &str| {
            let (shorter, longer) = (one.len().min(other.len()), one.len().max(other.len()));
            let most = if shorter >= 8 { 2 } else { 1 };
            shorter >= 3
                && longer >= 4
                && longer - shorter <= most
                && strsim::osa_distance(one, other) <= most
        };
        let has_letters = |term: &Self| term.word.contains(char::is_alphabetic);
        (stored.letters & !self.letters).count_ones() <= 3
            && has_letters(self)
            && self.word.chars().count() >= 3
            && (is_near(&self.word, &stored.word)
                || (self.stem.len() >= 5 && is_near(&self.stem, &stored.stem)))
    }
}
