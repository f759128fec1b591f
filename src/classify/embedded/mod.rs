//! A classifier that needs no server: logistic heads over n-grams and a sentence encoder, trained
//! at start-up on example captures.

mod answers;
#[cfg(feature = "encoder")]
mod encoder;
mod examples;
mod habits;
mod head;
mod ngrams;
mod scorer;
mod startup;

use std::{collections::BTreeMap, sync::Arc};

use async_trait::async_trait;
use serde_json::json;
use tokio::sync::watch;

pub use startup::{EncoderSettings, Features};

use super::{
    CLASSIFY_TOOL, Classifier, Guess, JUNK_TOOL, Judgement, Opinion, title::title, wording,
};
use crate::{
    inbox::{Buckets, Correction, Item},
    model::{ModelError, Output},
    protocol::Event,
};
use scorer::Scores;
use startup::State;

/// How sure it must be that a capture is junk, or that it is not. In between, the user is asked.
const JUNK_THRESHOLD: f32 = 0.9;
const CORRECTIONS: u32 = 200;

/// A sentence as a point in an encoder's space.
type Embedding = Arc<[f32]>;

#[async_trait]
trait Embed: Send + Sync {
    async fn embed(&self, texts: &[&str]) -> Result<Vec<Embedding>, ModelError>;
}

pub struct EmbeddedClassifier {
    state: watch::Receiver<State>,
    buckets: Buckets,
    threshold: f64,
}

impl EmbeddedClassifier {
    /// Returns at once. Training goes on in the background, and the first capture waits for it.
    pub fn launch(buckets: Buckets, threshold: f64, encoder: EncoderSettings) -> Self {
        for bucket in buckets.all().iter().filter(|bucket| examples::are_too_few(bucket)) {
            tracing::warn!(
                bucket = bucket.name,
                "a bucket has fewer than {} examples, so its captures may be filed elsewhere",
                examples::LEAST
            );
        }
        Self { state: startup::launch(buckets.clone(), encoder), buckets, threshold }
    }

    fn judge(&self, item: &Item, mut scores: Scores, last_answer: Option<&str>) -> Judgement {
        let may_be_junk = last_answer.is_none() && scores.junk > 1.0 - JUNK_THRESHOLD;
        let was_asked = !item.exchanges.is_empty();
        match last_answer {
            Some(answer) => answers::heed(answer, &self.buckets, &mut scores),
            // It is asked about again or filed, so only the buckets' shares matter now.
            None if was_asked && may_be_junk => scores.rule_out_junk(),
            None if scores.junk >= JUNK_THRESHOLD => return Judgement::Junk,
            None => {}
        }
        let rounded =
            scores.buckets.into_iter().map(|share| (f64::from(share) * 1e4).round() / 1e4);
        let scores: BTreeMap<String, f64> =
            self.buckets.names().map(str::to_owned).zip(rounded).collect();
        let bucket = Guess::runner_up(&scores, "").unwrap_or_default().to_owned();
        Judgement::Guess(Guess {
            confidence: scores.get(&bucket).copied().unwrap_or_default(),
            title: title(&item.raw_text),
            question: wording::choice_between(&bucket, Guess::runner_up(&scores, &bucket)),
            bucket,
            scores,
            may_be_junk,
        })
    }
}

#[async_trait]
impl Classifier for EmbeddedClassifier {
    fn threshold(&self) -> f64 {
        self.threshold
    }

    fn corrections_wanted(&self) -> u32 {
        CORRECTIONS
    }

    fn features(&self) -> Option<Features> {
        Some(self.state.borrow().features.clone())
    }

    async fn warm_up(&self) {
        let _ = self.state.clone().wait_for(|state| state.is_settled).await;
    }

    async fn classify(
        &self,
        output: &dyn Output,
        item: &Item,
        corrections: &[Correction],
    ) -> Result<Opinion, ModelError> {
        let trained = self
            .state
            .clone()
            .wait_for(|state| state.scorer.is_some())
            .await
            .map(|state| state.scorer.clone());
        let scorer = trained.ok().flatten().ok_or(ModelError::Unusable)?;
        let mut answers = Vec::new();
        for answer in item.exchanges.iter().filter_map(|exchange| exchange.answer.as_deref()) {
            if answers::says_something(answer, &self.buckets, &scorer).await? {
                answers.push(answer);
            }
        }
        // The answers go first, since the end of a long capture is not read.
        let scores = scorer
            .score([&answers[..], &[&item.raw_text]].concat().join("\n"), corrections)
            .await?;

        let judgement = self.judge(item, scores, answers.last().copied());
        let (tool, arguments) = match &judgement {
            Judgement::Guess(guess) => (CLASSIFY_TOOL, json!(guess)),
            _ => (JUNK_TOOL, json!({})),
        };
        let call_id = output.new_id();
        output.emit(Event::tool_call(&call_id, &output.new_id(), tool, &arguments.to_string()));
        Ok(Opinion { judgement, call_id: Some(call_id) })
    }
}
