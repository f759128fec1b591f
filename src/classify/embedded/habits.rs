//! Letting a user's corrections pull similar captures their way.
//!
//! The head is not refitted. That would move unrelated captures too, and could not forget one
//! correction when its item is deleted.

use std::collections::HashMap;

use super::{head::Vector, scorer::Scores};

/// How many of a bucket's nearest corrections count together.
const NEAREST: usize = 3;
/// Evidence is capped, so that a user who has filed the same thing both ways is asked.
const MAX_ODDS: f32 = 200.0;

/// How alike texts must be to count, for one source of features.
pub struct Reach {
    /// A cosine that unrelated captures rarely pass. Only what is above it is evidence.
    floor: f32,
    /// The evidence at which the corrections weigh as much as the head.
    parity: f32,
}

pub const ENCODER: Reach = Reach { floor: 0.1, parity: 0.3 };
pub const NGRAMS: Reach = Reach { floor: 0.08, parity: 0.15 };

impl Reach {
    /// `known` holds each correction's class and vector.
    pub fn pull(&self, scores: &mut Scores, vector: &Vector, known: &[(usize, Vector)]) {
        if known.is_empty() {
            return;
        }
        let own: HashMap<u32, f32> = vector.iter().copied().collect();
        let mut total = 1.0;
        for (class, score) in scores.buckets.iter_mut().enumerate() {
            let alike = known.iter().filter(|(known, _)| *known == class);
            let mut excess: Vec<f32> =
                alike.map(|(_, other)| (cosine(&own, other) - self.floor).max(0.0)).collect();
            excess.sort_by(|a, b| b.total_cmp(a));
            let odds =
                (excess.iter().take(NEAREST).sum::<f32>() / self.parity).powi(5).min(MAX_ODDS);
            *score += odds;
            total += odds;
        }
        scores.buckets.iter_mut().chain([&mut scores.junk]).for_each(|score| *score /= total);
    }
}

fn cosine(one: &HashMap<u32, f32>, other: &Vector) -> f32 {
    let product: f32 =
        other.iter().filter_map(|(index, value)| Some(one.get(index)? * value)).sum();
    let squares = one.values().map(|value| value * value).sum::<f32>()
        * other.iter().map(|(_, value)| value * value).sum::<f32>();
    product / squares.sqrt().max(f32::EPSILON)
}
