//! Judging where a capture belongs, by a chat model or by the embedded classifier.

mod embedded;
mod model;
pub mod title;
mod wording;

use std::collections::BTreeMap;

use async_trait::async_trait;
use serde::Serialize;

pub use embedded::{EmbeddedClassifier, EncoderSettings, Features};
pub use model::ModelClassifier;

use crate::{
    inbox::{Correction, Item},
    model::{ModelError, Output},
};

/// Where the encoder comes from, unless a mirror is configured.
pub const HUB: &str = "https://huggingface.co";
/// The mobile app draws the step with exactly this name.
pub const CLASSIFIER: &str = "Classifier";
const CLASSIFY_TOOL: &str = "classify_and_file";
const JUNK_TOOL: &str = "mark_as_junk";

#[async_trait]
pub trait Classifier: Send + Sync {
    /// A guess below this confidence is put to the user.
    fn threshold(&self) -> f64;

    /// How many of the user's latest corrections it can use.
    fn corrections_wanted(&self) -> u32;

    /// What it is working with, if that can change while it runs.
    fn features(&self) -> Option<Features> {
        None
    }

    /// Waits until it is as good as it is going to get.
    async fn warm_up(&self) {}

    /// Judges the item's text, with any answers that it has, and emits its tool call.
    async fn classify(
        &self,
        output: &dyn Output,
        item: &Item,
        corrections: &[Correction],
    ) -> Result<Opinion, ModelError>;
}

pub struct Opinion {
    pub judgement: Judgement,
    /// The tool call that awaits its result, which must say what was stored.
    pub call_id: Option<String>,
}

#[derive(Debug)]
pub enum Judgement {
    Guess(Guess),
    Junk,
    /// A question in the classifier's own words.
    Question(String),
}

/// The arguments of `classify_and_file`, once they are known to be sound.
#[derive(Clone, Debug, Serialize)]
pub struct Guess {
    pub bucket: String,
    pub confidence: f64,
    pub title: String,
    /// One for every bucket.
    pub scores: BTreeMap<String, f64>,
    /// What to ask if the confidence is too low. It names the two likeliest buckets.
    #[serde(skip)]
    pub question: String,
    /// It may be no capture at all, so it is put to the user whatever its confidence.
    #[serde(skip)]
    pub may_be_junk: bool,
}

impl Guess {
    pub fn is_sure(&self, threshold: f64) -> bool {
        self.confidence >= threshold && !self.may_be_junk
    }

    /// The likeliest bucket other than `bucket`.
    pub fn runner_up<'a>(scores: &'a BTreeMap<String, f64>, bucket: &str) -> Option<&'a str> {
        let others = scores.iter().filter(|(name, _)| *name != bucket);
        others.max_by(|(_, a), (_, b)| a.total_cmp(b)).map(|(name, _)| &**name)
    }
}
