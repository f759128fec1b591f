//! A classifier's best bucket for a capture, and how far that can be trusted.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{
    CLASSIFIER,
    wording::{self, Ask, Doubt},
};
use crate::{
    clock,
    due::Due,
    inbox::{Classification, Item},
};

/// The arguments of `classify_and_file`, once they are known to be sound.
#[derive(Clone, Debug, Serialize)]
pub struct Guess {
    pub bucket: String,
    pub confidence: f64,
    pub title: String,
    /// One for every bucket.
    pub scores: BTreeMap<String, f64>,
    /// What to ask if it is not sure. It offers the two likeliest buckets.
    #[serde(skip)]
    pub choice: Ask,
    #[serde(skip)]
    pub doubt: Option<Doubt>,
    /// Only a model gives one. Without it, what was read from the text stands.
    #[serde(skip)]
    pub due: Option<Due>,
}

impl Guess {
    pub fn best_of(scores: impl Iterator<Item = (String, f64)>, title: String) -> Self {
        let scores: BTreeMap<String, f64> = scores.collect();
        let bucket = Self::runner_up(&scores, "").unwrap_or_default().to_owned();
        let choice = Ask::between(&bucket, Self::runner_up(&scores, &bucket));
        let scores: BTreeMap<_, _> =
            scores.into_iter().map(|(name, share)| (name, (share * 1e4).round() / 1e4)).collect();
        let confidence = scores.get(&bucket).copied().unwrap_or_default();
        Self { bucket, confidence, title, scores, choice, doubt: None, due: None }
    }

    /// Makes it the item's best guess. `agents` are those that the item went through.
    pub fn record_in(&self, item: &mut Item, agents: &[&str]) {
        item.suggest_title(self.title.clone());
        item.suggest_due(self.due.clone().or(item.due.clone()));
        item.classification = Some(Classification {
            bucket: self.bucket.clone(),
            confidence: self.confidence,
            all_scores: self.scores.clone(),
            classified_by: CLASSIFIER.to_owned(),
            agent_chain: agents.iter().map(|&agent| agent.to_owned()).collect(),
            classified_at: clock::now(),
        });
    }

    pub fn is_sure(&self, threshold: f64) -> bool {
        self.confidence >= threshold && self.doubt.is_none()
    }

    /// Whether it is worth filing when there are to be no more questions.
    pub fn may_be_last(&self) -> bool {
        // A later doubt can replace `NoneFits`, so the scores are checked as well.
        let fits_somewhere = self.scores.values().sum::<f64>() >= 0.5;
        fits_somewhere && matches!(self.doubt, None | Some(Doubt::Junk | Doubt::NotUnderstood))
    }

    /// Its choice, after the reason for asking.
    pub fn question(&self) -> Ask {
        let reason = self.doubt.map_or("", wording::reason);
        Ask { text: format!("{reason}{}", self.choice.text), offered: self.choice.offered.clone() }
    }

    /// The guess among the other buckets, which take over the shares of these. None if there is no other.
    pub fn without(&self, excluded: &[String]) -> Option<Self> {
        if excluded.is_empty() {
            return Some(self.clone());
        }
        let others = || self.scores.iter().filter(|(name, _)| !excluded.contains(name));
        others().next()?;
        let left = others().map(|(_, share)| share).sum::<f64>().max(f64::EPSILON);
        let scale = self.scores.values().sum::<f64>().min(1.0) / left;
        let shares = others().map(|(name, share)| (name.clone(), share * scale));
        let mut guess = Self {
            doubt: self.doubt,
            due: self.due.clone(),
            ..Self::best_of(shares, self.title.clone())
        };
        for name in self.scores.keys() {
            guess.scores.entry(name.clone()).or_default();
        }
        Some(guess)
    }

    /// The likeliest bucket other than `bucket`.
    pub fn runner_up<'a>(scores: &'a BTreeMap<String, f64>, bucket: &str) -> Option<&'a str> {
        let others = scores.iter().filter(|(name, _)| *name != bucket);
        others.max_by(|(_, a), (_, b)| a.total_cmp(b)).map(|(name, _)| &**name)
    }
}
