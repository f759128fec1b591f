//! Running e5: its prefix, its tokens, mean pooling and a unit length.

use std::path::Path;

use anyhow::anyhow;
use candle_core::{DType, Device};
use candle_nn::VarBuilder;
use tokenizers::{Tokenizer, TruncationParams};

use super::{Embedding, files, network::Network};

/// The start of a long capture says what it is about, and time grows with length.
const MAX_TOKENS: usize = 128;
/// More than enough for that many tokens, so the rest need not be tokenised.
const MAX_CHARS: usize = 16 * MAX_TOKENS;

pub struct Bert {
    network: Network,
    tokenizer: Tokenizer,
}

impl Bert {
    pub fn load(folder: &Path) -> anyhow::Result<Self> {
        let mut tokenizer = Tokenizer::from_bytes(files::TOKENIZER.read(folder)?)
            .map_err(|error| anyhow!(error))?;
        let truncation = TruncationParams { max_length: MAX_TOKENS, ..TruncationParams::default() };
        tokenizer
            .with_padding(None)
            .with_truncation(Some(truncation))
            .map_err(|error| anyhow!(error))?;
        let weights = VarBuilder::from_buffered_safetensors(
            files::WEIGHTS.read(folder)?,
            DType::F32,
            &Device::Cpu,
        )?;
        Ok(Self { network: Network::load(&weights)?, tokenizer })
    }

    pub fn encode(&self, texts: &[String]) -> anyhow::Result<Vec<Embedding>> {
        let tokenise = |text| {
            Ok(self
                .tokenizer
                .encode(format!("query: {text:.MAX_CHARS$}"), true)?
                .get_ids()
                .to_vec())
        };
        let tokens = texts
            .iter()
            .map(tokenise)
            .collect::<tokenizers::Result<Vec<_>>>()
            .map_err(|error| anyhow!(error))?;
        Ok(self.network.forward(&tokens)?.into_iter().map(unit_length).collect())
    }
}

pub fn unit_length(values: Vec<f32>) -> Embedding {
    let length = values.iter().map(|value| value * value).sum::<f32>().sqrt().max(f32::EPSILON);
    values.iter().map(|value| value / length).collect()
}
