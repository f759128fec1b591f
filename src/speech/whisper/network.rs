//! Whisper's forward passes. The encoder takes a window of any length, and the decoder keeps its keys
//! and values from one token to the next.

use std::sync::Arc;

use anyhow::Result;

use super::mel::BANDS;
use crate::neural::{Dense, Matrix, Norm, Weights, attend, product};

const HEAD_WIDTH: usize = 64;
const MAX_TOKENS: usize = 448;
const EPSILON: f32 = 1e-5;

pub struct Network {
    convolutions: [Convolution; 2],
    encoder: Stack,
    words: Matrix,
    decoder: Stack,
}

/// Over each frame and its two neighbours.
struct Convolution {
    kernel: Dense,
    stride: usize,
}

struct Stack {
    positions: Matrix,
    layers: Vec<Layer>,
    norm: Norm,
}

struct Layer {
    to_itself: Attention,
    /// Only the decoder's layers have it.
    to_audio: Option<Attention>,
    norm: Norm,
    widen: Dense,
    narrow: Dense,
}

struct Attention {
    norm: Norm,
    query: Dense,
    key: Dense,
    value: Dense,
    mix: Dense,
}

#[derive(Clone)]
struct Memory {
    keys: Matrix,
    values: Matrix,
}

/// The decoder at work on one window.
#[derive(Clone)]
pub struct Decoding<'a> {
    network: &'a Network,
    /// This and `tokens` have an entry for each layer.
    audio: Arc<[Memory]>,
    tokens: Vec<Memory>,
    position: usize,
}

impl Network {
    pub fn load(weights: &Weights) -> Result<Self> {
        let (encoder, decoder) = (weights.under("model.encoder"), weights.under("model.decoder"));
        let convolution = |name, stride| {
            anyhow::Ok(Convolution { kernel: Dense::load(&encoder.under(name))?, stride })
        };
        Ok(Self {
            convolutions: [convolution("conv1", 1)?, convolution("conv2", 2)?],
            encoder: Stack::load(&encoder)?,
            words: decoder.matrix("embed_tokens.weight")?,
            decoder: Stack::load(&decoder)?,
        })
    }

    /// Encodes a spectrogram of up to thirty seconds.
    pub fn hear(&self, spectrogram: Vec<f32>) -> Result<Decoding<'_>> {
        let mut states = Matrix { values: spectrogram, width: BANDS };
        for convolution in &self.convolutions {
            states = convolution.forward(&states)?.gelu();
        }
        let mut states = self.encoder.positions.select(0..states.height())?.plus(&states);
        let nothing =
            Memory { keys: Matrix::empty(states.width), values: Matrix::empty(states.width) };
        for layer in &self.encoder.layers {
            states = layer.forward(states, &mut nothing.clone(), None)?;
        }
        let states = self.encoder.norm.forward(states);

        let to_audio = self.decoder.layers.iter().filter_map(|layer| layer.to_audio.as_ref());
        let audio: Arc<[_]> =
            to_audio.map(|to_audio| to_audio.memorise(&states)).collect::<Result<_>>()?;
        Ok(Decoding { network: self, tokens: vec![nothing; audio.len()], audio, position: 0 })
    }
}

impl Decoding<'_> {
    pub fn is_full(&self) -> bool {
        self.position >= MAX_TOKENS
    }

    /// Adds tokens, and returns the logit of each that could follow them.
    pub fn after(&mut self, tokens: &[u32]) -> Result<Vec<f32>> {
        let Network { words, decoder, .. } = self.network;
        let mut state = Matrix::empty(words.width);
        // One at a time, so that none can attend to a later one and no mask is needed.
        for &token in tokens {
            state =
                words.select([token as usize])?.plus(&decoder.positions.select([self.position])?);
            for ((layer, earlier), audio) in
                decoder.layers.iter().zip(&mut self.tokens).zip(&*self.audio)
            {
                state = layer.forward(state, earlier, Some(audio))?;
            }
            self.position += 1;
        }
        Ok(product(decoder.norm.forward(state).view(), words.view().transposed())?.values)
    }
}

impl Convolution {
    fn forward(&self, frames: &Matrix) -> Result<Matrix> {
        let silence = vec![0.0; frames.width];
        let padded: Vec<_> =
            [&*silence].into_iter().chain(frames.rows()).chain([&*silence]).collect();
        let mut patches = Matrix::empty(3 * frames.width);
        for [before, own, after] in padded.array_windows().step_by(self.stride) {
            for channel in 0..frames.width {
                patches.values.extend([before[channel], own[channel], after[channel]]);
            }
        }
        self.kernel.forward(&patches)
    }
}

impl Stack {
    fn load(weights: &Weights) -> Result<Self> {
        let layers = (0..).map(|number| weights.under(&format!("layers.{number}")));
        let layers = layers.take_while(|layer| layer.has("fc1.weight"));
        Ok(Self {
            positions: weights.matrix("embed_positions.weight")?,
            layers: layers.map(|layer| Layer::load(&layer)).collect::<Result<_>>()?,
            norm: Norm::load(&weights.under("layer_norm"), EPSILON)?,
        })
    }
}

impl Layer {
    fn load(weights: &Weights) -> Result<Self> {
        let hears_audio = weights.has("encoder_attn.q_proj.weight");
        Ok(Self {
            to_itself: Attention::load(weights, "self_attn")?,
            to_audio: hears_audio.then(|| Attention::load(weights, "encoder_attn")).transpose()?,
            norm: Norm::load(&weights.under("final_layer_norm"), EPSILON)?,
            widen: Dense::load(&weights.under("fc1"))?,
            narrow: Dense::load(&weights.under("fc2"))?,
        })
    }

    /// `states` attend to themselves and to the `earlier` ones, which they then join.
    fn forward(
        &self,
        states: Matrix,
        earlier: &mut Memory,
        audio: Option<&Memory>,
    ) -> Result<Matrix> {
        let normed = self.to_itself.norm.forward(states.clone());
        let Memory { keys, values } = self.to_itself.memorise(&normed)?;
        earlier.keys.values.extend(keys.values);
        earlier.values.values.extend(values.values);
        let mut states = states.plus(&self.to_itself.attend(&normed, earlier)?);
        if let Some((to_audio, audio)) = self.to_audio.as_ref().zip(audio) {
            states = to_audio.attend(&to_audio.norm.forward(states.clone()), audio)?.plus(&states);
        }
        let wide = self.widen.forward(&self.norm.forward(states.clone()))?.gelu();
        Ok(states.plus(&self.narrow.forward(&wide)?))
    }
}

impl Attention {
    fn load(layer: &Weights, name: &str) -> Result<Self> {
        let dense = |part| Dense::load(&layer.under(name).under(part));
        Ok(Self {
            norm: Norm::load(&layer.under(&format!("{name}_layer_norm")), EPSILON)?,
            query: dense("q_proj")?,
            key: dense("k_proj")?,
            value: dense("v_proj")?,
            mix: dense("out_proj")?,
        })
    }

    fn memorise(&self, states: &Matrix) -> Result<Memory> {
        Ok(Memory { keys: self.key.forward(states)?, values: self.value.forward(states)? })
    }

    fn attend(&self, states: &Matrix, Memory { keys, values }: &Memory) -> Result<Matrix> {
        let queries = self.query.forward(states)?;
        self.mix.forward(&attend(queries.view(), keys.view(), values.view(), HEAD_WIDTH)?)
    }
}
