//! How likely each place is for one text.

use super::likeness::Subject;

/// The shares add up to one.
#[derive(Clone)]
pub struct Scores {
    /// In the order of the buckets.
    pub buckets: Vec<f32>,
    pub junk: f32,
    /// It is a real capture, and fits none of the buckets.
    pub elsewhere: f32,
    pub subject: Subject,
}

impl Scores {
    /// The likeliest bucket, and its share.
    pub fn best(&self) -> (usize, f32) {
        let shares = self.buckets.iter().copied().enumerate();
        shares.max_by(|(_, one), (_, other)| one.total_cmp(other)).unwrap_or_default()
    }

    pub fn normalise(&mut self) {
        let total = self.buckets.iter().sum::<f32>() + self.junk + self.elsewhere;
        self.shares().for_each(|share| *share /= total.max(f32::MIN_POSITIVE));
    }

    pub fn rule_out_junk(&mut self) {
        self.junk = 0.0;
        self.normalise();
    }

    /// Halfway between this and `other`.
    pub fn meet(&mut self, mut other: Self) {
        self.shares().zip(other.shares()).for_each(|(own, other)| *own = own.midpoint(*other));
    }

    fn shares(&mut self) -> impl Iterator<Item = &mut f32> {
        self.buckets.iter_mut().chain([&mut self.junk, &mut self.elsewhere])
    }
}
