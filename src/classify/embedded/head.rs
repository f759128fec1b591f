//! Multinomial logistic regression over several sources of features, calibrated by cross-validation.

/// The features that are not zero, by index. Its length is about one.
pub type Vector = Vec<(u32, f32)>;

const EPOCHS: usize = 8;
const FOLDS: usize = 3;
const DECAY: f32 = 5e-5;
/// A class is trained on as if it had at least this many examples, so that one with a handful is
/// not drowned by one with hundreds.
const LEAST_EXAMPLES: usize = 100;

/// A source of features.
#[derive(Clone, Copy)]
pub struct Source {
    pub width: usize,
    /// The learning rate to begin with. Sparse features are each seen rarely, and need more.
    pub rate: f32,
}

pub struct Example<'a> {
    /// One vector for each source of features.
    pub vectors: &'a [Vector],
    pub class: usize,
}

/// A linear model for each source. Their logits are added, each scaled by how well it did on
/// examples that it had not seen, so a confidence of 0.8 is right about eight times in ten.
pub struct Head {
    models: Vec<Linear>,
    scales: Vec<f32>,
}

/// For each source, a logit for each class.
type Logits = Vec<Vec<f32>>;

impl Head {
    /// The same examples always give the same head, so replicas agree.
    pub fn train(examples: &[Example], classes: usize, sources: &[Source]) -> Self {
        let fit = |examples: &[&Example]| -> Vec<Linear> {
            sources
                .iter()
                .enumerate()
                .map(|(position, source)| Linear::fit(examples, classes, position, *source))
                .collect()
        };
        let mut held_out = Vec::with_capacity(examples.len());
        for fold in 0..FOLDS {
            let (tested, trained): (Vec<_>, Vec<_>) =
                examples.iter().enumerate().partition(|(index, _)| index % FOLDS == fold);
            let models = fit(&trained.into_iter().map(|(_, example)| example).collect::<Vec<_>>());
            held_out.extend(
                tested
                    .into_iter()
                    .map(|(_, example)| (logits(&models, example.vectors), example.class)),
            );
        }
        Self {
            models: fit(&examples.iter().collect::<Vec<_>>()),
            scales: calibrate(&held_out, sources.len()),
        }
    }

    /// A probability for each class.
    pub fn predict(&self, vectors: &[Vector]) -> Vec<f32> {
        blend(&logits(&self.models, vectors), &self.scales)
    }
}

/// For each class, a weight for each feature and then the bias.
struct Linear(Vec<Vec<f32>>);

impl Linear {
    /// Stochastic gradient descent, with a rate that falls to zero.
    fn fit(
        examples: &[&Example],
        classes: usize,
        position: usize,
        Source { width, rate }: Source,
    ) -> Self {
        let mut lesson: Vec<&Example> = Vec::new();
        for class in 0..classes {
            let own: Vec<_> =
                examples.iter().copied().filter(|example| example.class == class).collect();
            lesson.extend(own.iter().copied().cycle().take(own.len().max(LEAST_EXAMPLES)));
        }
        let mut model = Self(vec![vec![0.0; width + 1]; classes]);
        let mut random = fastrand::Rng::with_seed(0);
        for epoch in 0..EPOCHS {
            let rate = rate * (1.0 - epoch as f32 / EPOCHS as f32);
            random.shuffle(&mut lesson);
            for example in &lesson {
                let vector = &example.vectors[position];
                for (class, probability) in softmax(model.logits(vector)).into_iter().enumerate() {
                    let step = rate * (f32::from(class == example.class) - probability);
                    let weights = &mut model.0[class];
                    for &(index, value) in vector {
                        weights[index as usize] += step * value;
                    }
                    weights[width] += step * 0.02;
                }
            }
            let kept = (1.0 - rate * DECAY).powf(lesson.len() as f32);
            model.0.iter_mut().flatten().for_each(|weight| *weight *= kept);
        }
        model
    }

    fn logits(&self, vector: &Vector) -> Vec<f32> {
        let logit = |weights: &Vec<f32>| {
            let mut sum = weights.last().copied().unwrap_or_default();
            for &(index, value) in vector {
                sum += weights[index as usize] * value;
            }
            sum
        };
        self.0.iter().map(logit).collect()
    }
}

fn logits(models: &[Linear], vectors: &[Vector]) -> Logits {
    models.iter().zip(vectors).map(|(model, vector)| model.logits(vector)).collect()
}

fn blend(logits: &Logits, scales: &[f32]) -> Vec<f32> {
    let classes = logits.first().map_or(0, Vec::len);
    softmax(
        (0..classes)
            .map(|class| {
                logits.iter().zip(scales).map(|(logits, scale)| logits[class] * scale).sum()
            })
            .collect(),
    )
}

/// The scales under which the held-out examples are likeliest, by a search that narrows in.
fn calibrate(held_out: &[(Logits, usize)], sources: usize) -> Vec<f32> {
    let loss = |scales: &[f32]| {
        let misfit: f32 = held_out
            .iter()
            .map(|(logits, class)| -blend(logits, scales)[*class].max(1e-6).ln())
            .sum();
        // A handful of examples must not be able to push a scale far from one.
        misfit + scales.iter().map(|scale| 2.0 * scale.ln().powi(2)).sum::<f32>()
    };
    let mut scales = vec![1.0; sources];
    let mut best = loss(&scales);
    for factor in [1.6_f32, 1.6, 1.3, 1.3, 1.15, 1.15, 1.07, 1.03] {
        for (source, factor) in
            (0..sources).flat_map(|source| [(source, factor), (source, factor.recip())])
        {
            let mut tried = scales.clone();
            tried[source] *= factor;
            let loss = loss(&tried);
            if loss < best {
                (best, scales) = (loss, tried);
            }
        }
    }
    scales
}

fn softmax(mut logits: Vec<f32>) -> Vec<f32> {
    let highest = logits.iter().copied().fold(f32::MIN, f32::max);
    logits.iter_mut().for_each(|logit| *logit = (*logit - highest).exp());
    let total: f32 = logits.iter().sum();
    logits.iter_mut().for_each(|share| *share /= total);
    logits
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn confidence_follows_how_often_a_feature_is_right() {
        // Each feature goes with its own class four times in five.
        let vectors = [[vec![(0, 0.3)]], [vec![(1, 0.3)]]];
        let example = |number: usize| Example {
            vectors: &vectors[number % 2],
            class: (number + usize::from(number % 10 < 2)) % 2,
        };
        let head = Head::train(
            &(0..1000).map(example).collect::<Vec<_>>(),
            2,
            &[Source { width: 2, rate: 1.0 }],
        );
        let confidence = head.predict(&vectors[0])[0];
        assert!((0.72..0.88).contains(&confidence), "{confidence}");
    }
}
