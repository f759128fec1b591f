//! From a capture to a probability for each bucket and for junk.

use std::{collections::HashMap, sync::Arc};

use super::{
    Embed, Embedding, examples, habits,
    head::{Example, Head, Source, Vector},
    ngrams::Vocabulary,
};
use crate::{
    inbox::{Buckets, Correction},
    model::ModelError,
};

pub struct Scorer {
    features: Features,
    encoder: Option<Arc<dyn Embed>>,
    /// Junk or real. A head of its own, so it learns from every built-in example whichever buckets
    /// are configured.
    junk: Head,
    bucket: Head,
    buckets: Buckets,
    /// The configured examples, which also pull their near neighbours as corrections do.
    landmarks: Vec<(usize, Vector)>,
}

pub struct Scores {
    /// In the order of the buckets. With `junk` they add up to one.
    pub buckets: Vec<f32>,
    pub junk: f32,
}

impl Scores {
    pub fn rule_out_junk(&mut self) {
        let total = self.buckets.iter().sum::<f32>().max(f32::MIN_POSITIVE);
        self.buckets.iter_mut().for_each(|share| *share /= total);
        self.junk = 0.0;
    }
}

struct Features {
    vocabulary: Vocabulary,
    /// An encoder's vectors are crowded together, so their mean is taken off.
    centre: Option<Vec<f32>>,
}

impl Scorer {
    pub async fn train(
        buckets: Buckets,
        encoder: Option<Arc<dyn Embed>>,
    ) -> Result<Self, ModelError> {
        let embeddings = match &encoder {
            Some(encoder) => Some(encoder.embed(&training_texts(&buckets)).await?),
            None => None,
        };
        let training = tokio::task::spawn_blocking(move || Self::fit(buckets, encoder, embeddings));
        training.await.map_err(|_| ModelError::Unusable)
    }

    fn fit(
        buckets: Buckets,
        encoder: Option<Arc<dyn Embed>>,
        embeddings: Option<Vec<Embedding>>,
    ) -> Self {
        let texts = training_texts(&buckets);
        let features = Features {
            vocabulary: Vocabulary::learn(texts.iter().copied()),
            centre: embeddings.as_deref().map(mean),
        };
        let embedding = |index: usize| embeddings.as_ref().and_then(|all| all.get(index));
        let vectors: HashMap<_, _> = texts
            .iter()
            .enumerate()
            .map(|(index, text)| (*text, features.of(text, embedding(index))))
            .collect();
        let sources = features.sources();

        let junk: Vec<_> = examples::built_in()
            .map(|(text, is_junk)| Example { vectors: &vectors[text], class: is_junk.into() })
            .collect();
        let (mut filed, mut landmarks) = (Vec::new(), Vec::new());
        for (class, bucket) in buckets.all().iter().enumerate() {
            filed.extend(
                examples::of(bucket)
                    .into_iter()
                    .map(|text| Example { vectors: &vectors[text], class }),
            );
            landmarks.extend(
                bucket
                    .examples
                    .iter()
                    .filter_map(|text| Some((class, vectors[&**text].last()?.clone()))),
            );
        }
        let (junk, bucket) =
            (Head::train(&junk, 2, &sources), Head::train(&filed, buckets.all().len(), &sources));
        Self { features, encoder, junk, bucket, buckets, landmarks }
    }

    pub async fn score(
        self: Arc<Self>,
        text: String,
        corrections: &[Correction],
    ) -> Result<Scores, ModelError> {
        let class_of = |correction: &Correction| self.buckets.position(&correction.bucket);
        let (classes, mut texts): (Vec<_>, Vec<_>) = corrections
            .iter()
            .filter_map(|correction| Some((class_of(correction)?, correction.text.clone())))
            .unzip();
        texts.push(text);
        let embeddings = match &self.encoder {
            Some(encoder) => {
                encoder.embed(&texts.iter().map(String::as_str).collect::<Vec<_>>()).await?
            }
            None => Vec::new(),
        };
        let scoring = tokio::task::spawn_blocking(move || {
            let last = texts.len() - 1;
            let vectors = self.features.of(&texts[last], embeddings.get(last));
            let corrected: Vec<_> = classes
                .into_iter()
                .enumerate()
                .map(|(index, class)| {
                    (class, self.features.best_of(&texts[index], embeddings.get(index)))
                })
                .collect();
            self.weigh(&vectors, &corrected)
        });
        scoring.await.map_err(|_| ModelError::Unusable)
    }

    fn weigh(&self, vectors: &[Vector], corrected: &[(usize, Vector)]) -> Scores {
        let junk = self.junk.predict(vectors)[1];
        let buckets =
            self.bucket.predict(vectors).into_iter().map(|share| share * (1.0 - junk)).collect();
        let mut scores = Scores { buckets, junk };
        let reach = if self.encoder.is_some() { habits::ENCODER } else { habits::NGRAMS };
        if let Some(vector) = vectors.last() {
            // The user's own corrections come last, so that they can outweigh the configuration.
            reach.pull(&mut scores, vector, &self.landmarks);
            reach.pull(&mut scores, vector, corrected);
        }
        scores
    }
}

impl Features {
    /// A vector for each source. The last is the best at telling what is alike.
    fn of(&self, text: &str, embedding: Option<&Embedding>) -> Vec<Vector> {
        [self.vocabulary.vector(text)].into_iter().chain(self.centred(embedding)).collect()
    }

    fn best_of(&self, text: &str, embedding: Option<&Embedding>) -> Vector {
        self.centred(embedding).unwrap_or_else(|| self.vocabulary.vector(text))
    }

    fn sources(&self) -> Vec<Source> {
        let encoder = self.centre.as_ref().map(|centre| Source { width: centre.len(), rate: 1.0 });
        [Source { width: self.vocabulary.len(), rate: 3.0 }].into_iter().chain(encoder).collect()
    }

    fn centred(&self, embedding: Option<&Embedding>) -> Option<Vector> {
        let offsets: Vec<f32> = embedding?
            .iter()
            .zip(self.centre.as_ref()?)
            .map(|(value, centre)| value - centre)
            .collect();
        let length =
            offsets.iter().map(|offset| offset * offset).sum::<f32>().sqrt().max(f32::EPSILON);
        Some((0..).zip(offsets.into_iter().map(|offset| offset / length)).collect())
    }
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

fn mean(embeddings: &[Embedding]) -> Vec<f32> {
    let width = embeddings.first().map_or(0, |first| first.len());
    (0..width)
        .map(|index| {
            embeddings.iter().map(|embedding| embedding[index]).sum::<f32>()
                / embeddings.len() as f32
        })
        .collect()
}
