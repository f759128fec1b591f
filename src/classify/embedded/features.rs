//! What the heads see of a text, and what its subject is.

use std::collections::HashMap;

use super::{
    embedding::Embedding,
    head::Vector,
    likeness::{Shape, Subject},
    ngrams::Vocabulary,
};

/// The mean of a shape with few examples is drawn toward that of all, as if by this many more.
const PRIOR_EXAMPLES: f32 = 5.0;

pub struct Featuriser {
    vocabulary: Vocabulary,
    centres: Option<Centres>,
}

/// An encoder's vectors are crowded together, so a mean is taken off them.
struct Centres {
    of_all: Vec<f32>,
    /// Without its shape's mean, "violin" would be like "milk" for being as short.
    by_shape: HashMap<Shape, Vec<f32>>,
}

impl Featuriser {
    pub fn learn(texts: &[&str], embeddings: Option<&[Embedding]>) -> Self {
        Self {
            vocabulary: Vocabulary::learn(texts.iter().copied()),
            centres: embeddings.map(|embeddings| Centres::learn(texts, embeddings)),
        }
    }

    pub fn width(&self) -> usize {
        self.vocabulary.len() + self.centres.as_ref().map_or(0, |centres| centres.of_all.len())
    }

    /// Its n-grams, and then its embedding if there is one.
    pub fn vector(&self, text: &str, embedding: Option<&Embedding>) -> Vector {
        let mut vector = self.vocabulary.vector(text);
        if let Some((own, centres)) = embedding.zip(self.centres.as_ref()) {
            vector.extend(offset(own, &centres.of_all, self.vocabulary.len() as u32));
        }
        vector
    }

    pub fn subject(&self, text: &str, embedding: Option<&Embedding>) -> Subject {
        let shape = Shape::of(text);
        let vector = match embedding.zip(self.centres.as_ref()) {
            Some((own, Centres { of_all, by_shape })) => {
                offset(own, by_shape.get(&shape).unwrap_or(of_all), 0)
            }
            None => self.vocabulary.rare_words(text),
        };
        Subject::new(vector, shape.is_terse())
    }
}

impl Centres {
    fn learn(texts: &[&str], embeddings: &[Embedding]) -> Self {
        let width = embeddings.first().map_or(0, |first| first.len());
        let of_all = mean(embeddings.iter(), &vec![0.0; width], 0.0);
        let mut groups: HashMap<Shape, Vec<&Embedding>> = HashMap::new();
        for (text, embedding) in texts.iter().zip(embeddings) {
            groups.entry(Shape::of(text)).or_default().push(embedding);
        }
        let centre = |(shape, group): (Shape, Vec<_>)| {
            (shape, mean(group.into_iter(), &of_all, PRIOR_EXAMPLES))
        };
        Self { by_shape: groups.into_iter().map(centre).collect(), of_all }
    }
}

fn mean<'a>(group: impl Iterator<Item = &'a Embedding>, prior: &[f32], weight: f32) -> Vec<f32> {
    let (mut sum, mut count): (Vec<f32>, _) =
        (prior.iter().map(|value| value * weight).collect(), weight);
    for embedding in group {
        sum.iter_mut().zip(&**embedding).for_each(|(sum, value)| *sum += value);
        count += 1.0;
    }
    sum.into_iter().map(|sum| sum / count).collect()
}

fn offset(embedding: &Embedding, centre: &[f32], first_index: u32) -> Vector {
    let offsets = embedding.iter().zip(centre).map(|(value, centre)| value - centre);
    (first_index..).zip(Embedding::new(offsets.collect()).iter().copied()).collect()
}
