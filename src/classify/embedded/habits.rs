//! Letting a user's corrections pull captures about the same thing their way.
//!
//! The head is not refitted. That would move unrelated captures too, and could not forget one
//! correction when its item is deleted.

use super::{
    likeness::{Reach, Subject},
    scores::Scores,
};

/// How many of a bucket's nearest corrections are searched for three of a kind.
const NEAREST: usize = 5;
/// Evidence a little short of its mark does nothing, and a little past it decides.
const STEEPNESS: i32 = 16;
/// Evidence is capped, so that a user who has filed the same thing both ways is asked.
const MAX_ODDS: f32 = 200.0;
/// No one likeness counts for more than this many times the mark, so a close pair cannot carry a third.
const STRONGEST_LINK: f32 = 2.25;
/// How far three that are like each other can make up for being less like the capture.
const COHESION: f32 = 1.25;

/// Captures that were put in a bucket by hand, for each bucket.
#[derive(Default)]
pub struct Habits(Vec<Vec<Subject>>);

impl FromIterator<(usize, Subject)> for Habits {
    fn from_iter<T: IntoIterator<Item = (usize, Subject)>>(filed: T) -> Self {
        let mut buckets = Vec::new();
        for (class, subject) in filed {
            buckets.resize_with(buckets.len().max(class + 1), Vec::new);
            buckets[class].push(subject);
        }
        Self(buckets)
    }
}

impl Habits {
    pub fn pull(&self, scores: &mut Scores, reach: &Reach) {
        for (score, filed) in scores.buckets.iter_mut().zip(&self.0) {
            *score += evidence(&scores.subject, filed, reach).powi(STEEPNESS).min(MAX_ODDS);
        }
        scores.normalise();
    }
}

/// How strongly a bucket's corrections speak for a capture, where 1 weighs as much as the head. It
/// takes one correction that says nearly the same to reach that, or three that are like the capture
/// and like each other.
fn evidence(capture: &Subject, filed: &[Subject], reach: &Reach) -> f32 {
    let mut near: Vec<_> = filed.iter().map(|own| (reach.likeness(capture, own), own)).collect();
    near.sort_by(|(one, _), (other, _)| other.total_cmp(one));
    near.truncate(NEAREST);
    // The more corrections a bucket has, the likelier it is that three are alike by chance.
    let mark = reach.kind * (1.0 + (filed.len() as f32 / 3.0).max(1.0).ln() / 4.0);
    let mean = |links: [f32; 3]| {
        links.map(|link| link.min(STRONGEST_LINK * reach.kind)).iter().sum::<f32>() / 3.0
    };

    let mut best = near.first().map_or(0.0, |(likeness, _)| likeness / reach.same).max(0.0);
    for (at, (first, one)) in near.iter().enumerate() {
        for (at, (second, two)) in near.iter().enumerate().skip(at + 1) {
            for (third, three) in &near[at + 1..] {
                let to_capture = mean([*first, *second, *third]);
                let pairs = [(one, two), (one, three), (two, three)];
                let among = mean(pairs.map(|(one, other)| reach.likeness(one, other)));
                best = best.max(to_capture.midpoint(among.min(COHESION * to_capture)) / mark);
            }
        }
    }
    best
}
