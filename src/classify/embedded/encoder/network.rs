//! The forward pass of a twelve-layer BERT. A batch is its texts end to end, with no padding.

use std::ops::Range;

use anyhow::Result;

use crate::neural::{Dense, Matrix, Norm, Weights, attend};

pub const WIDTH: usize = 384;
const LAYERS: usize = 12;
const HEAD_WIDTH: usize = 32;
const EPSILON: f32 = 1e-12;

pub struct Network {
    words: Matrix,
    /// With the embedding of the only token type added in.
    positions: Matrix,
    norm: Norm,
    layers: Vec<Layer>,
}

struct Layer {
    query: Dense,
    key: Dense,
    value: Dense,
    mix: Dense,
    mix_norm: Norm,
    widen: Dense,
    narrow: Dense,
    norm: Norm,
}

impl Network {
    pub fn load(weights: &Weights) -> Result<Self> {
        let embeddings = weights.under("embeddings");
        let positions = embeddings.matrix("position_embeddings.weight")?;
        let types = embeddings.matrix("token_type_embeddings.weight")?;
        let types = types.select(vec![0; positions.height()])?;
        Ok(Self {
            words: embeddings.matrix("word_embeddings.weight")?,
            positions: positions.plus(&types),
            norm: Norm::load(&embeddings.under("LayerNorm"), EPSILON)?,
            layers: (0..LAYERS)
                .map(|number| Layer::load(&weights.under(&format!("encoder.layer.{number}"))))
                .collect::<Result<_>>()?,
        })
    }

    /// For each text, the mean of its tokens' final states.
    pub fn forward(&self, texts: &[Vec<u32>]) -> Result<Vec<Vec<f32>>> {
        let words = self.words.select(texts.iter().flatten().map(|token| *token as usize))?;
        let positions = self.positions.select(texts.iter().flat_map(|tokens| 0..tokens.len()))?;
        let mut states = self.norm.forward(words.plus(&positions));

        let mut spans = Vec::with_capacity(texts.len());
        texts.iter().fold(0, |start, tokens| {
            spans.push(start..start + tokens.len());
            start + tokens.len()
        });
        for layer in &self.layers {
            states = layer.forward(&states, &spans)?;
        }
        let mean = |span: Range<usize>| {
            let (mut mean, count) = (vec![0.0; WIDTH], span.len());
            for row in states.rows().skip(span.start).take(count) {
                mean.iter_mut().zip(row).for_each(|(mean, value)| *mean += value / count as f32);
            }
            mean
        };
        Ok(spans.into_iter().map(mean).collect())
    }
}

impl Layer {
    fn load(weights: &Weights) -> Result<Self> {
        let dense = |name| Dense::load_quantised(&weights.under(name));
        let norm = |name| Norm::load(&weights.under(name), EPSILON);
        Ok(Self {
            query: dense("attention.self.query")?,
            key: dense("attention.self.key")?,
            value: dense("attention.self.value")?,
            mix: dense("attention.output.dense")?,
            mix_norm: norm("attention.output.LayerNorm")?,
            widen: dense("intermediate.dense")?,
            narrow: dense("output.dense")?,
            norm: norm("output.LayerNorm")?,
        })
    }

    /// `spans` holds each text's rows. A token attends only within its text.
    fn forward(&self, states: &Matrix, spans: &[Range<usize>]) -> Result<Matrix> {
        let projected =
            [self.query.forward(states)?, self.key.forward(states)?, self.value.forward(states)?];
        let mut attended = Matrix::empty(WIDTH);
        for span in spans {
            let [queries, keys, values] = projected.each_ref().map(|all| all.band(span.clone()));
            attended.values.extend(attend(queries, keys, values, HEAD_WIDTH)?.values);
        }
        let states = self.mix_norm.forward(self.mix.forward(&attended)?.plus(states));

        let activated = self.widen.forward(&states)?.gelu();
        Ok(self.norm.forward(self.narrow.forward(&activated)?.plus(&states)))
    }
}
