//! Whether a capture fits a bucket at all. A head only says which it fits least badly.

use super::{
    examples,
    head::{Head, Vector},
    likeness::{Reach, Subject},
    scores::Scores,
};
use crate::inbox::{Bucket, bucket_key};

/// A bucket with such a name takes what fits no other.
const CATCH_ALL: [&str; 6] =
    ["other", "others", "misc", "miscellaneous", "everything else", "general"];
/// How sharply a fit falls off around its mark.
const STEEPNESS: i32 = 10;

pub struct Fit {
    /// For each bucket of the user's own, the middle of its examples.
    middles: Vec<Option<Subject>>,
    /// If only some of the default buckets are kept: a head that tells their examples from the rest.
    kept: Option<Head>,
    catch_all: Option<usize>,
}

impl Fit {
    pub fn learn(
        buckets: &[Bucket],
        subject: impl Fn(&str) -> Subject,
        kept: Option<Head>,
    ) -> Self {
        let middle = |bucket: &Bucket| {
            let is_own = examples::built_in_for(bucket).is_none();
            is_own.then(|| Subject::middle(examples::of(bucket).into_iter().map(&subject)))
        };
        let catch_all =
            buckets.iter().position(|bucket| CATCH_ALL.contains(&&*bucket_key(&bucket.name)));
        Self { middles: buckets.iter().map(middle).collect(), kept, catch_all }
    }

    /// Takes from each bucket the part of its share that the capture does not fit.
    pub fn apply(&self, scores: &mut Scores, vector: &Vector, reach: &Reach) {
        let of_defaults = self.kept.as_ref().map_or(1.0, |head| head.predict(vector)[1]);
        let mut left_over = 0.0;
        for (share, middle) in scores.buckets.iter_mut().zip(&self.middles) {
            let fit = match (middle, reach.fit) {
                (None, _) => of_defaults,
                (Some(_), None) => 1.0,
                (Some(middle), Some(mark)) => {
                    let likeness = reach.likeness(&scores.subject, middle).max(0.0);
                    let odds = (likeness / mark).powi(STEEPNESS);
                    odds / (1.0 + odds)
                }
            };
            // A trace stays, so that the buckets can still be ranked in a question.
            let lost = *share * (1.0 - fit.max(0.02));
            (*share, left_over) = (*share - lost, left_over + lost);
        }
        match self.catch_all {
            Some(class) => scores.buckets[class] += left_over,
            None => scores.elsewhere += left_over,
        }
    }
}
