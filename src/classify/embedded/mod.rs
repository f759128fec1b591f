//! A classifier that needs no server: logistic heads over n-grams and a sentence encoder, trained
//! at start-up on example captures.

mod embedding;
#[cfg(feature = "encoder")]
mod encoder;
mod examples;
mod features;
mod fit;
mod habits;
mod head;
mod likeness;
mod ngrams;
mod reading;
mod scorer;
mod scores;
mod seams;
mod split;
mod startup;

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::json;
use tokio::sync::watch;

#[cfg(feature = "encoder")]
use startup::EncoderChoice;
pub use startup::{EncoderSettings, Features};

use super::{
    Answers, CLASSIFY_TOOL, Case, Classifier, Doubt, Guess, JUNK_TOOL, Judgement, Opinion, Part,
    title::title,
};
use crate::{
    ids::UserId,
    inbox::{Buckets, Embedder, Scale},
    model::{ModelError, Output},
    protocol::Event,
};
use reading::{Gist, Reading};
use scorer::Scorer;
use scores::Scores;
use startup::State;

/// How sure it must be that a capture is junk, or that it is not. In between, the user is asked.
const JUNK_THRESHOLD: f32 = 0.9;
const CORRECTIONS: u32 = 200;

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

    async fn scorer(&self) -> Result<Arc<Scorer>, ModelError> {
        let mut state = self.state.clone();
        let trained = state.wait_for(|state| state.scorer.is_some()).await;
        trained.ok().and_then(|state| state.scorer.clone()).ok_or(ModelError::Unusable)
    }

    async fn judge_capture(
        &self,
        reading: &Reading,
        case: &Case<'_>,
    ) -> Result<Judgement, ModelError> {
        let text = &case.item.raw_text;
        let Gist { scores, point } = reading.gist(text).await?;
        if scores.junk >= JUNK_THRESHOLD {
            return Ok(Judgement::Junk);
        }
        if case.may_split
            && let Some(parts) = split::split(reading, text, &scores, self.threshold as f32).await?
        {
            let part = |split::Part { range, scores }: split::Part| Part {
                start: range.start,
                guess: self.guess(seams::without_lead(&text[range]), &scores),
            };
            return Ok(Judgement::Split(parts.into_iter().map(part).collect()));
        }
        Ok(Judgement::Guess(self.guess(point, &scores)))
    }

    /// Whoever answers meant the capture, so it is no junk.
    async fn judge_again(
        &self,
        reading: &Reading,
        case: &Case<'_>,
    ) -> Result<Judgement, ModelError> {
        let Gist { mut scores, point } = reading.gist(&case.item.raw_text).await?;
        let (mut described, mut was_understood) = (Vec::new(), true);
        for answer in Answers::of(case.item, &self.buckets).descriptions {
            // Noise would move the scores as much as any other words.
            was_understood = reading.gist(answer).await?.scores.junk < JUNK_THRESHOLD;
            described.extend(was_understood.then_some(answer));
        }
        if !described.is_empty() {
            scores = reading.gist(&[point, &described.join("\n")].join("\n")).await?.scores;
        }
        scores.rule_out_junk();
        let mut guess = self.guess(point, &scores);
        if !was_understood {
            guess.doubt = Some(Doubt::NotUnderstood);
        }
        Ok(Judgement::Guess(guess))
    }

    fn guess(&self, point: &str, scores: &Scores) -> Guess {
        let shares = scores.buckets.iter().map(|share| f64::from(*share));
        let mut guess =
            Guess::best_of(self.buckets.names().map(str::to_owned).zip(shares), title(point));
        if scores.elsewhere > 0.5 {
            guess.doubt = Some(Doubt::NoneFits);
        } else if scores.junk > 1.0 - JUNK_THRESHOLD {
            guess.doubt = Some(Doubt::Junk);
        }
        guess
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

    async fn classify(&self, output: &dyn Output, case: &Case<'_>) -> Result<Opinion, ModelError> {
        let reading = Reading::new(self.scorer().await?, case.user, case.corrections).await?;
        let judgement = match case.item.exchanges.is_empty() {
            true => self.judge_capture(&reading, case).await?,
            false => self.judge_again(&reading, case).await?,
        };
        let (tool, arguments) = match &judgement {
            Judgement::Guess(guess) => (CLASSIFY_TOOL, json!(guess)),
            Judgement::Split(parts) => (CLASSIFY_TOOL, json!({"parts": parts})),
            _ => (JUNK_TOOL, json!({})),
        };
        let call_id = output.new_id();
        output.emit(Event::tool_call(&call_id, &output.new_id(), tool, &arguments.to_string()));
        Ok(Opinion { judgement, threshold: self.threshold, call_id: Some(call_id) })
    }
}

#[async_trait]
impl Embedder for EmbeddedClassifier {
    async fn encoder(&self) -> Option<&'static str> {
        Some(self.scorer().await.ok()?.encoder.as_ref()?.name())
    }

    async fn eventual_encoder(&self) -> Option<&'static str> {
        let has_one =
            |state: &State| state.scorer.as_ref().is_some_and(|scorer| scorer.encoder.is_some());
        self.state.clone().wait_for(has_one).await.ok()?;
        self.encoder().await
    }

    async fn scale(&self) -> Option<Scale> {
        Some(self.scorer().await.ok()?.encoder.as_ref()?.scale())
    }

    async fn embed(&self, user: &UserId, text: &str) -> Option<Vec<u8>> {
        let encoder = self.scorer().await.ok()?.encoder.clone()?;
        Some(encoder.encode(user, &[text]).await.ok()?.pop()?.to_bytes())
    }
}
