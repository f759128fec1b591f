//! Judging where a capture belongs, by a chat model or by the embedded classifier.

mod answers;
mod diagnosis;
mod embedded;
mod guess;
mod model;
mod model_due;
mod model_parts;
pub mod reader;
pub mod title;
mod wording;

use std::sync::Arc;

use async_trait::async_trait;
use serde::Serialize;

pub use answers::{Answers, file_as_told};
pub use diagnosis::diagnose_model;
pub use embedded::{EmbeddedClassifier, EncoderSettings, Features};
pub use guess::Guess;
pub use model::ModelClassifier;
pub use wording::Ask;
pub use wording::Doubt;

use crate::{
    ids::UserId,
    inbox::{Correction, Embedder, Item},
    model::{ModelError, Output},
};

/// Where the embedded models come from, unless a mirror is configured.
pub const HUB: &str = "https://huggingface.co";
/// The mobile app draws the step with exactly this name.
pub const CLASSIFIER: &str = "Classifier";
const CLASSIFY_TOOL: &str = "classify_and_file";
const JUNK_TOOL: &str = "mark_as_junk";

#[async_trait]
pub trait Classifier: Embedder {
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
    async fn classify(&self, output: &dyn Output, case: &Case<'_>) -> Result<Opinion, ModelError>;
}

pub struct Classifiers {
    pub usual: Arc<dyn Classifier>,
    /// Judges a capture when the usual one fails.
    pub fallback: Option<Arc<dyn Classifier>>,
}

/// What a classifier is to judge.
#[derive(Clone, Copy)]
pub struct Case<'a> {
    pub user: &'a UserId,
    pub item: &'a Item,
    pub corrections: &'a [Correction],
    pub may_split: bool,
}

pub struct Opinion {
    pub judgement: Judgement,
    /// The [`threshold`](Classifier::threshold) of whoever judged.
    pub threshold: f64,
    /// The tool call that awaits its result, which must say what was stored.
    pub call_id: Option<String>,
}

#[derive(Clone, Debug)]
pub enum Judgement {
    Guess(Guess),
    /// Two or more parts, each surely in another bucket than its neighbour.
    Split(Vec<Part>),
    Junk,
    /// A question in the classifier's own words.
    Question(String),
}

/// One of several things that were said in one breath.
#[derive(Clone, Debug, Serialize)]
pub struct Part {
    /// The byte of the capture at which it begins. It ends where the next does.
    #[serde(skip)]
    pub start: usize,
    #[serde(flatten)]
    pub guess: Guess,
}
