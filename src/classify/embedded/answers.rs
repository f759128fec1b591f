//! What the embedded classifier makes of an answer in the user's own words.

use std::sync::Arc;

use super::{
    JUNK_THRESHOLD,
    scorer::{Scorer, Scores},
};
use crate::{inbox::Buckets, model::ModelError};

/// For a bucket that an answer names among other words.
const NAMED_CONFIDENCE: f32 = 0.95;
/// Without spaces. These read like thoughts to the scorer, and one even names Ideas.
const SHRUGS: [&str; 8] =
    ["noidea", "notsure", "unsure", "dontknow", "donotknow", "dunno", "idk", "ok"];

/// An answer that says nothing would move the scores as much as any other words.
pub async fn says_something(
    answer: &str,
    buckets: &Buckets,
    scorer: &Arc<Scorer>,
) -> Result<bool, ModelError> {
    if is_shrug(answer) {
        return Ok(false);
    }
    Ok(!buckets.mentioned_in(answer).is_empty()
        || scorer.clone().score(answer.to_owned(), &[]).await?.junk < JUNK_THRESHOLD)
}

fn is_shrug(answer: &str) -> bool {
    let letters = answer.to_lowercase().replace(|letter: char| !letter.is_alphanumeric(), "");
    let is_after =
        |subject| letters.strip_prefix(subject).is_some_and(|rest| SHRUGS.contains(&rest));
    ["", "i", "im", "iam", "ive", "ihave"].into_iter().any(is_after)
}

/// Whoever answers meant the capture, so it is no junk. "It's an idea" or "not admin" says more.
pub fn heed(answer: &str, buckets: &Buckets, scores: &mut Scores) {
    let is_denial = answer
        .to_lowercase()
        .split_whitespace()
        .any(|word| word == "not" || word.ends_with("n't") || word.ends_with("n’t"));
    if let [only] = buckets.mentioned_in(answer)[..]
        && let Some(class) = buckets.position(only)
    {
        let others = scores.buckets.iter().sum::<f32>() - scores.buckets[class];
        let affirmed =
            (others * NAMED_CONFIDENCE / (1.0 - NAMED_CONFIDENCE)).max(scores.buckets[class]);
        scores.buckets[class] = if is_denial { 0.0 } else { affirmed };
    }
    scores.rule_out_junk();
}
