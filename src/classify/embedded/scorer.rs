//! From a text to a probability for each bucket, for none of them, and for junk.

use std::{collections::HashMap, sync::Arc};

use super::{
    embedding::{Embedding, Encode},
    examples,
    features::Featuriser,
    fit::Fit,
    habits::Habits,
    head::Head,
    likeness::{self, Reach},
    scores::Scores,
};
use crate::{
    inbox::{Buckets, Correction},
    model::ModelError,
    store::SYSTEM,
};

pub struct Scorer {
    pub encoder: Option<Arc<dyn Encode>>,
    pub reach: Reach,
    pub buckets: Buckets,
    featuriser: Featuriser,
    /// Junk or real. A head of its own, so it learns from every built-in example whichever buckets
    /// are configured.
    junk: Head,
    bucket: Head,
    fit: Fit,
    /// The configured examples, which also pull their near neighbours as corrections do.
    landmarks: Habits,
}

impl Scorer {
    pub async fn train(
        buckets: Buckets,
        encoder: Option<Arc<dyn Encode>>,
    ) -> Result<Self, ModelError> {
        let embeddings = match &encoder {
            Some(encoder) => Some(encoder.encode(&SYSTEM.into(), &training_texts(&buckets)).await?),
            None => None,
        };
        off_thread(move || Self::fit(buckets, encoder, embeddings)).await
    }

    fn fit(
        buckets: Buckets,
        encoder: Option<Arc<dyn Encode>>,
        embeddings: Option<Vec<Embedding>>,
    ) -> Self {
        let texts = training_texts(&buckets);
        let featuriser = Featuriser::learn(&texts, embeddings.as_deref());
        let embeddings: HashMap<_, _> =
            texts.iter().copied().zip(embeddings.iter().flatten()).collect();
        let subject = |text: &str| featuriser.subject(text, embeddings.get(text).copied());
        let vectors: HashMap<_, _> = texts
            .iter()
            .map(|text| (*text, featuriser.vector(text, embeddings.get(text).copied())))
            .collect();
        let train = |classes: usize, labelled: &mut dyn Iterator<Item = (&str, usize)>| {
            let examples: Vec<_> = labelled.map(|(text, class)| (&vectors[text], class)).collect();
            Head::train(&examples, classes, featuriser.width())
        };

        let all = || buckets.all().iter().enumerate();
        let junk =
            train(2, &mut examples::built_in().map(|(text, home)| (text, home.is_none().into())));
        let bucket = train(
            buckets.all().len(),
            &mut all().flat_map(|(class, bucket)| {
                examples::of(bucket).into_iter().map(move |text| (text, class))
            }),
        );
        let is_kept = |home: &str| buckets.named(home).is_some();
        let kept = (examples::homes().any(is_kept) && !examples::homes().all(is_kept)).then(|| {
            train(
                2,
                &mut examples::built_in()
                    .filter_map(|(text, home)| Some((text, is_kept(home?).into()))),
            )
        });
        let landmarks = all()
            .flat_map(|(class, bucket)| bucket.examples.iter().map(move |text| (class, text)))
            .map(|(class, text)| (class, subject(text)))
            .collect();
        let fit = Fit::learn(buckets.all(), subject, kept);
        let reach = encoder.as_ref().map_or(likeness::NGRAMS, |encoder| encoder.reach());
        Self { encoder, reach, buckets, featuriser, junk, bucket, fit, landmarks }
    }

    /// It passes over a correction to a bucket that is gone, and one that lacks this encoder's vector.
    pub fn habits(&self, corrections: &[Correction]) -> Habits {
        let read = |correction: &Correction| {
            let embedding = match &self.encoder {
                Some(encoder) => {
                    Some(Embedding::from_bytes(&correction.vector_by(encoder.name())?))
                }
                None => None,
            };
            let subject = self.featuriser.subject(&correction.text, embedding.as_ref());
            Some((self.buckets.position(&correction.bucket)?, subject))
        };
        corrections.iter().filter_map(read).collect()
    }

    pub fn score(&self, text: &str, embedding: Option<&Embedding>, habits: &Habits) -> Scores {
        let vector = self.featuriser.vector(text, embedding);
        let junk = self.junk.predict(&vector)[1];
        let buckets =
            self.bucket.predict(&vector).into_iter().map(|share| share * (1.0 - junk)).collect();
        let subject = self.featuriser.subject(text, embedding);
        let mut scores = Scores { buckets, junk, elsewhere: 0.0, subject };
        self.fit.apply(&mut scores, &vector, &self.reach);
        // The user's own corrections come last, so that they can outweigh the configuration.
        self.landmarks.pull(&mut scores, &self.reach);
        habits.pull(&mut scores, &self.reach);
        scores
    }

    /// Each bucket's share by n-grams alone, which costs almost nothing.
    pub fn skim(&self, text: &str) -> Vec<f32> {
        self.bucket.predict(&self.featuriser.vector(text, None))
    }
}

pub async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, ModelError> {
    tokio::task::spawn_blocking(work).await.map_err(|_| ModelError::Unusable)
}

/// Each text once.
fn training_texts(buckets: &Buckets) -> Vec<&str> {
    let configured = buckets.all().iter().flat_map(examples::of);
    let mut texts: Vec<&str> =
        examples::built_in().map(|(text, _)| text).chain(configured).collect();
    texts.sort_unstable();
    texts.dedup();
    texts
}
