//! Scoring a classifier on labelled captures.

mod cases;
mod report;

use std::time::{Duration, Instant};

pub use cases::{Case, read_cases};
pub use report::Report;

use crate::{
    classify::{self, Classifier, Judgement},
    ids::RunId,
    inbox::Item,
    model::Discard,
};

const JUNK: &str = "Junk";
/// The label of a real capture that fits none of the buckets.
const UNFIT: &str = "None";

/// What a classifier made of one case.
struct Trial {
    /// The right labels. More than one makes the case ambiguous.
    labels: Vec<String>,
    /// Its best guess, which may be junk. Absent if it only asked, or failed.
    guess: Option<String>,
    confidence: Option<f64>,
    is_filed: bool,
    has_failed: bool,
    time: Duration,
}

/// Cases go one at a time, so that each time is that of a capture on its own.
pub async fn evaluate(
    classifier: &dyn Classifier,
    deadline: Duration,
    cases: Vec<Case>,
    progress: impl Fn(),
) -> Report {
    let mut trials = Vec::with_capacity(cases.len());
    for Case { text, labels } in cases {
        let item = Item::captured(&text, &"eval".into(), "", &RunId::fresh());
        let case = classify::Case {
            user: &"eval".into(),
            item: &item,
            corrections: &[],
            may_split: false,
        };
        let began = Instant::now();
        let opinion = tokio::time::timeout(deadline, classifier.classify(&Discard, &case))
            .await
            .ok()
            .and_then(Result::ok);
        let (time, has_failed) = (began.elapsed(), opinion.is_none());
        let judgement = opinion.map(|opinion| opinion.judgement);
        let is_filed = matches!(
            &judgement,
            Some(Judgement::Guess(guess)) if guess.is_sure(classifier.threshold())
        );
        let (guess, confidence) = match judgement {
            Some(Judgement::Guess(guess)) => (Some(guess.bucket), Some(guess.confidence)),
            Some(Judgement::Junk) => (Some(JUNK.to_owned()), None),
            Some(Judgement::Question(_) | Judgement::Split(_)) | None => (None, None),
        };
        trials.push(Trial { labels, guess, confidence, is_filed, has_failed, time });
        progress();
    }
    Report::of(&trials, classifier.threshold())
}
