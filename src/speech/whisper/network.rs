//! Whisper's forward passes.
//!
//! candle's stock Whisper goes over all the earlier tokens again for each new one, and always hears
//! thirty seconds. Here keys and values are kept, and the encoder takes a window of any length.

use candle_core::{Device, Module, Result, Tensor};
use candle_nn::{
    Conv1d, Conv1dConfig, LayerNorm, VarBuilder, conv1d, layer_norm, ops::softmax_last_dim,
};

use super::mel::BANDS;
use crate::neural::{Dense, gelu};

const HEAD_WIDTH: usize = 64;
const MAX_TOKENS: usize = 448;
const EPSILON: f64 = 1e-5;

pub struct Network {
    convolutions: [Conv1d; 2],
    encoder: Stack,
    words: Tensor,
    decoder: Stack,
}

struct Stack {
    positions: Tensor,
    layers: Vec<Layer>,
    norm: LayerNorm,
}

struct Layer {
    to_itself: Attention,
    /// Only the decoder's layers have it.
    to_audio: Option<Attention>,
    norm: LayerNorm,
    widen: Dense,
    narrow: Dense,
}

struct Attention {
    norm: LayerNorm,
    query: Dense,
    key: Dense,
    value: Dense,
    mix: Dense,
}

/// Keys and values, each by head, position and feature.
#[derive(Clone)]
struct Memory {
    keys: Tensor,
    values: Tensor,
}

/// The decoder at work on one window.
#[derive(Clone)]
pub struct Decoding<'a> {
    network: &'a Network,
    /// Both have an entry for each layer.
    audio: Vec<Memory>,
    tokens: Vec<Option<Memory>>,
    position: usize,
}

impl Network {
    pub fn load(weights: &VarBuilder) -> Result<Self> {
        let (encoder, decoder) = (weights.pp("model.encoder"), weights.pp("model.decoder"));
        let words = decoder.get_unchecked("embed_tokens.weight")?;
        let width = words.dim(1)?;
        let convolution = |name: &str, inputs, stride| {
            let config = Conv1dConfig { padding: 1, stride, ..Conv1dConfig::default() };
            conv1d(inputs, width, 3, config, encoder.pp(name))
        };
        Ok(Self {
            convolutions: [convolution("conv1", BANDS, 1)?, convolution("conv2", width, 2)?],
            encoder: Stack::load(&encoder, width)?,
            words,
            decoder: Stack::load(&decoder, width)?,
        })
    }

    /// Encodes a spectrogram of up to thirty seconds.
    pub fn hear(&self, spectrogram: Vec<f32>) -> Result<Decoding<'_>> {
        let frames = spectrogram.len() / BANDS;
        let mut states = Tensor::from_vec(spectrogram, (1, frames, BANDS), &Device::Cpu)?.t()?;
        for convolution in &self.convolutions {
            states = gelu(&convolution.forward(&states)?)?;
        }
        let states = states.squeeze(0)?.t()?.contiguous()?;
        let mut states = (self.encoder.positions.narrow(0, 0, states.dim(0)?)? + states)?;
        for layer in &self.encoder.layers {
            states = layer.forward(&states, &mut None, None)?;
        }
        let states = self.encoder.norm.forward(&states)?;

        let to_audio = self.decoder.layers.iter().filter_map(|layer| layer.to_audio.as_ref());
        let audio: Vec<_> =
            to_audio.map(|to_audio| to_audio.memorise(&states)).collect::<Result<_>>()?;
        Ok(Decoding { network: self, tokens: vec![None; audio.len()], audio, position: 0 })
    }
}

impl Decoding<'_> {
    pub fn is_full(&self) -> bool {
        self.position >= MAX_TOKENS
    }

    /// Adds tokens, and returns the logit of each that could follow them.
    pub fn after(&mut self, tokens: &[u32]) -> Result<Vec<f32>> {
        let Network { words, decoder, .. } = self.network;
        let mut state = Tensor::zeros((1, words.dim(1)?), words.dtype(), &Device::Cpu)?;
        // One at a time, so that none can attend to a later one and no mask is needed.
        for &token in tokens {
            let place = decoder.positions.narrow(0, self.position, 1)?;
            state = (words.narrow(0, token as usize, 1)? + place)?;
            for ((layer, earlier), audio) in
                decoder.layers.iter().zip(&mut self.tokens).zip(&self.audio)
            {
                state = layer.forward(&state, earlier, Some(audio))?;
            }
            self.position += 1;
        }
        decoder.norm.forward(&state)?.matmul(&words.t()?)?.squeeze(0)?.to_vec1()
    }
}

impl Stack {
    fn load(weights: &VarBuilder, width: usize) -> Result<Self> {
        let layers = (0..).map(|number| weights.pp("layers").pp(number));
        let layers = layers.take_while(|layer| layer.contains_tensor("fc1.weight"));
        Ok(Self {
            positions: weights.get_unchecked("embed_positions.weight")?,
            layers: layers.map(|layer| Layer::load(&layer, width)).collect::<Result<_>>()?,
            norm: layer_norm(width, EPSILON, weights.pp("layer_norm"))?,
        })
    }
}

impl Layer {
    fn load(weights: &VarBuilder, width: usize) -> Result<Self> {
        let hears_audio = weights.contains_tensor("encoder_attn.q_proj.weight");
        Ok(Self {
            to_itself: Attention::load(weights, "self_attn", width)?,
            to_audio: hears_audio
                .then(|| Attention::load(weights, "encoder_attn", width))
                .transpose()?,
            norm: layer_norm(width, EPSILON, weights.pp("final_layer_norm"))?,
            widen: Dense::load(&weights.pp("fc1"), width, 4 * width)?,
            narrow: Dense::load(&weights.pp("fc2"), 4 * width, width)?,
        })
    }

    /// `states` attend to themselves and to the `earlier` ones, which they then join.
    fn forward(
        &self,
        states: &Tensor,
        earlier: &mut Option<Memory>,
        audio: Option<&Memory>,
    ) -> Result<Tensor> {
        let normed = self.to_itself.norm.forward(states)?;
        let mut all = self.to_itself.memorise(&normed)?;
        if let Some(Memory { keys, values }) = earlier {
            all.keys = Tensor::cat(&[keys, &all.keys], 1)?;
            all.values = Tensor::cat(&[values, &all.values], 1)?;
        }
        let mut states = (self.to_itself.attend(&normed, earlier.insert(all))? + states)?;
        if let Some((to_audio, audio)) = self.to_audio.as_ref().zip(audio) {
            states = (to_audio.attend(&to_audio.norm.forward(&states)?, audio)? + states)?;
        }
        let wide = gelu(&self.widen.forward(&self.norm.forward(&states)?)?)?;
        self.narrow.forward(&wide)? + states
    }
}

impl Attention {
    fn load(layer: &VarBuilder, name: &str, width: usize) -> Result<Self> {
        let dense = |part: &str| Dense::load(&layer.pp(name).pp(part), width, width);
        Ok(Self {
            norm: layer_norm(width, EPSILON, layer.pp(format!("{name}_layer_norm")))?,
            query: dense("q_proj")?,
            key: dense("k_proj")?,
            value: dense("v_proj")?,
            mix: dense("out_proj")?,
        })
    }

    fn memorise(&self, states: &Tensor) -> Result<Memory> {
        let (keys, values) = (self.key.forward(states)?, self.value.forward(states)?);
        Ok(Memory { keys: by_head(&keys)?, values: by_head(&values)? })
    }

    /// A head at a time, since the scores of all would take 70 MB for thirty seconds.
    fn attend(&self, states: &Tensor, Memory { keys, values }: &Memory) -> Result<Tensor> {
        let queries = by_head(&(self.query.forward(states)? / (HEAD_WIDTH as f64).sqrt())?)?;
        let head = |number| {
            let scores = queries.get(number)?.matmul(&keys.get(number)?.t()?)?;
            softmax_last_dim(&scores)?.matmul(&values.get(number)?)
        };
        let heads = (0..queries.dim(0)?).map(head).collect::<Result<Vec<_>>>()?;
        self.mix.forward(&Tensor::cat(&heads, 1)?)
    }
}

fn by_head(states: &Tensor) -> Result<Tensor> {
    states.reshape((states.dim(0)?, (), HEAD_WIDTH))?.transpose(0, 1)?.contiguous()
}
