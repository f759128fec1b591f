//! Multinomial logistic regression.

/// The features that are not zero, by index.
pub type Vector = Vec<(u32, f32)>;

/// Stopping this early is the only regularisation, so these two set how confident a head is. They were
/// chosen on to-dos that people wrote: cross-validation on the examples, no two of which are alike,
/// gives a head that asks about too much.
const EPOCHS: usize = 8;
const FIRST_RATE: f32 = 3.0;
/// Every example moves the biases, so they take smaller steps.
const BIAS_RATE: f32 = 0.02;
/// A class is trained on as if it had at least this many examples, so that one with a handful is
/// not drowned by one with hundreds.
const LEAST_EXAMPLES: usize = 100;

/// For each class, a weight for each feature and then the bias.
pub struct Head(Vec<Vec<f32>>);

impl Head {
    /// Stochastic gradient descent, with a rate that falls to zero. The same examples always give
    /// the same head, so replicas agree.
    pub fn train(examples: &[(&Vector, usize)], classes: usize, width: usize) -> Self {
        let mut lesson: Vec<(&Vector, usize)> = Vec::new();
        for class in 0..classes {
            let own: Vec<_> = examples.iter().filter(|(_, own)| *own == class).collect();
            lesson.extend(own.iter().copied().cycle().take(own.len().max(LEAST_EXAMPLES)));
        }
        // Shorter vectors take longer steps, or n-grams alone would learn half as much.
        let squares = lesson.iter().flat_map(|(vector, _)| *vector).map(|(_, value)| value * value);
        let first_rate = FIRST_RATE / (squares.sum::<f32>() / lesson.len() as f32).max(1.0);
        let mut head = Self(vec![vec![0.0; width + 1]; classes]);
        let mut random = fastrand::Rng::with_seed(0);
        for epoch in 0..EPOCHS {
            let rate = first_rate * (1.0 - epoch as f32 / EPOCHS as f32);
            random.shuffle(&mut lesson);
            for &(vector, right) in &lesson {
                for (class, probability) in head.predict(vector).into_iter().enumerate() {
                    let step = rate * (f32::from(class == right) - probability);
                    let weights = &mut head.0[class][..];
                    for &(index, value) in vector {
                        weights[index as usize] += step * value;
                    }
                    weights[width] += step * BIAS_RATE;
                }
            }
        }
        head
    }

    /// A probability for each class.
    pub fn predict(&self, vector: &Vector) -> Vec<f32> {
        let logit = |weights: &[f32]| {
            let mut sum = weights.last().copied().unwrap_or_default();
            for &(index, value) in vector {
                sum += weights[index as usize] * value;
            }
            sum
        };
        softmax(self.0.iter().map(|weights| logit(weights)).collect())
    }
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
        let vectors = [vec![(0, 0.3)], vec![(1, 0.3)]];
        let example =
            |number: usize| (&vectors[number % 2], (number + usize::from(number % 10 < 2)) % 2);
        let head = Head::train(&(0..1000).map(example).collect::<Vec<_>>(), 2, 2);
        let confidence = head.predict(&vectors[0])[0];
        assert!((0.72..0.88).contains(&confidence), "{confidence}");
    }
}
