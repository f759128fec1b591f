//! The forward pass of a twelve-layer BERT.
//!
//! candle's stock BERT takes about twice as long on a capture. Here weights are transposed once,
//! GELU needs no call to `erf`, and a batch is its texts end to end, with no padding.

use candle_core::{Device, Module, Result, Tensor};
use candle_nn::{LayerNorm, VarBuilder, layer_norm, ops::softmax_last_dim};

use crate::neural::{Dense, gelu};

pub const WIDTH: usize = 384;
const LAYERS: usize = 12;
const HEADS: usize = 12;
const INNER_WIDTH: usize = 4 * WIDTH;
const EPSILON: f64 = 1e-12;

pub struct Network {
    words: Tensor,
    /// With the embedding of the only token type added in.
    positions: Tensor,
    norm: LayerNorm,
    layers: Vec<Layer>,
}

struct Layer {
    query_key_value: [Dense; 3],
    mix: Dense,
    mix_norm: LayerNorm,
    widen: Dense,
    narrow: Dense,
    norm: LayerNorm,
}

impl Network {
    pub fn load(weights: &VarBuilder) -> Result<Self> {
        let embeddings = weights.pp("embeddings");
        let token_type = embeddings.get_unchecked("token_type_embeddings.weight")?.get(0)?;
        Ok(Self {
            words: embeddings.get_unchecked("word_embeddings.weight")?,
            positions: embeddings
                .get_unchecked("position_embeddings.weight")?
                .broadcast_add(&token_type)?,
            norm: layer_norm(WIDTH, EPSILON, embeddings.pp("LayerNorm"))?,
            layers: (0..LAYERS)
                .map(|number| Layer::load(&weights.pp("encoder.layer").pp(number)))
                .collect::<Result<_>>()?,
        })
    }

    /// For each text, the mean of its tokens' final states.
    pub fn forward(&self, texts: &[Vec<u32>]) -> Result<Vec<Vec<f32>>> {
        let rows = |table: &Tensor, indexes: Vec<u32>| {
            table.index_select(&Tensor::new(indexes, &Device::Cpu)?, 0)
        };
        let positions = texts.iter().flat_map(|tokens| 0..tokens.len() as u32).collect();
        let mut states = self
            .norm
            .forward(&(rows(&self.words, texts.concat())? + rows(&self.positions, positions)?)?)?;

        let mut spans = Vec::with_capacity(texts.len());
        texts.iter().fold(0, |start, tokens| {
            spans.push((start, tokens.len()));
            start + tokens.len()
        });
        for layer in &self.layers {
            states = layer.forward(&states, &spans)?;
        }
        spans
            .iter()
            .map(|&(start, length)| states.narrow(0, start, length)?.mean(0)?.to_vec1())
            .collect()
    }
}

impl Layer {
    fn load(weights: &VarBuilder) -> Result<Self> {
        let dense = |name: &str, inputs, outputs| Dense::load(&weights.pp(name), inputs, outputs);
        let projection = |name| dense(&format!("attention.self.{name}"), WIDTH, WIDTH);
        Ok(Self {
            query_key_value: [projection("query")?, projection("key")?, projection("value")?],
            mix: dense("attention.output.dense", WIDTH, WIDTH)?,
            mix_norm: layer_norm(WIDTH, EPSILON, weights.pp("attention.output.LayerNorm"))?,
            widen: dense("intermediate.dense", WIDTH, INNER_WIDTH)?,
            narrow: dense("output.dense", INNER_WIDTH, WIDTH)?,
            norm: layer_norm(WIDTH, EPSILON, weights.pp("output.LayerNorm"))?,
        })
    }

    /// `spans` holds each text's first row and length. A token attends only within its text.
    fn forward(&self, states: &Tensor, spans: &[(usize, usize)]) -> Result<Tensor> {
        let [queries, keys, values] =
            self.query_key_value.each_ref().map(|projection| projection.forward(states));
        let (queries, keys, values) = (queries?, keys?, values?);
        let attend = |&(start, length): &(usize, usize)| {
            let by_head = |all: &Tensor| {
                all.narrow(0, start, length)?
                    .reshape((length, HEADS, ()))?
                    .transpose(0, 1)?
                    .contiguous()
            };
            let scores = (by_head(&queries)?.matmul(&by_head(&keys)?.t()?)?
                / ((WIDTH / HEADS) as f64).sqrt())?;
            softmax_last_dim(&scores)?
                .matmul(&by_head(&values)?)?
                .transpose(0, 1)?
                .reshape((length, WIDTH))
        };
        let attended = Tensor::cat(&spans.iter().map(attend).collect::<Result<Vec<_>>>()?, 0)?;
        let states = self.mix_norm.forward(&(self.mix.forward(&attended)? + states)?)?;

        let activated = gelu(&self.widen.forward(&states)?)?;
        self.norm.forward(&(self.narrow.forward(&activated)? + states)?)
    }
}
