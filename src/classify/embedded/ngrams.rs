//! Text as weighted word and character n-grams.

use std::{
    collections::HashMap,
    hash::{DefaultHasher, Hash, Hasher},
};

use super::head::Vector;
use crate::{store::fold_case, text::words};

const STEM_CHARS: usize = 6;
const CHARACTER_GRAMS: [usize; 3] = [2, 3, 4];

/// The n-grams of the training examples, each weighted by how rare it is.
pub struct Vocabulary {
    grams: HashMap<u64, (u32, f32)>,
    weight_of_unknown: f32,
}

impl Vocabulary {
    pub fn learn<'a>(texts: impl Iterator<Item = &'a str>) -> Self {
        let mut counts: HashMap<u64, (u32, f32)> = HashMap::new();
        let mut total = 1.0;
        for text in texts {
            total += 1.0;
            for gram in grams(text).concat() {
                let next = counts.len() as u32;
                counts.entry(gram).or_insert((next, 0.0)).1 += 1.0;
            }
        }
        let rarity = |count: f32| (total / (1.0 + count)).ln() + 1.0;
        counts.values_mut().for_each(|(_, count)| *count = rarity(*count));
        Self { grams: counts, weight_of_unknown: rarity(0.0) }
    }

    pub fn len(&self) -> usize {
        self.grams.len()
    }

    /// Words and characters count equally. Unknown n-grams take their share of the length, so
    /// unfamiliar text gives a short vector and a low confidence.
    pub fn vector(&self, text: &str) -> Vector {
        let mut vector = Vector::new();
        for family in grams(text) {
            let weight =
                |gram| self.grams.get(gram).map_or(self.weight_of_unknown, |(_, weight)| *weight);
            let length = (2.0 * family.iter().map(|gram| weight(gram).powi(2)).sum::<f32>()).sqrt();
            vector.extend(
                family
                    .iter()
                    .filter_map(|gram| self.grams.get(gram))
                    .map(|(index, weight)| (*index, weight / length)),
            );
        }
        vector
    }

    /// The stems of its words, known or not, with the rare ones counting far more.
    pub fn rare_words(&self, text: &str) -> Vector {
        let text = fold_case(text);
        let weigh = |word: &str| {
            let known = self.grams.get(&hash(("word", &[word][..])));
            let stem: String = word.trim_end_matches('s').chars().take(STEM_CHARS).collect();
            (hash(stem) as u32, known.map_or(self.weight_of_unknown, |(_, weight)| *weight).powi(2))
        };
        words(&text).map(weigh).collect::<HashMap<_, _>>().into_iter().collect()
    }
}

/// The distinct word n-grams and character n-grams of `text`, hashed.
fn grams(text: &str) -> [Vec<u64>; 2] {
    let text = fold_case(text);
    let words: Vec<_> = [""].into_iter().chain(words(&text)).collect();
    let mut word_grams: Vec<_> = words
        .windows(2)
        .flat_map(|pair| [hash(("word", &pair[1..])), hash(("word", pair))])
        .collect();

    let mut character_grams = Vec::new();
    for word in text.split_whitespace() {
        let padded: Vec<char> = format!(" {word} ").chars().collect();
        character_grams
            .extend(CHARACTER_GRAMS.iter().flat_map(|size| padded.windows(*size)).map(hash));
    }
    for family in [&mut word_grams, &mut character_grams] {
        family.sort_unstable();
        family.dedup();
    }
    [word_grams, character_grams]
}

fn hash(gram: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    gram.hash(&mut hasher);
    hasher.finish()
}
