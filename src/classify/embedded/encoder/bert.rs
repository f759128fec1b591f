//! Running an encoder: its prefix, its tokens, mean pooling and a unit length.

use std::{borrow::Cow, path::Path};

use anyhow::anyhow;
use tokenizers::{Tokenizer, TruncationParams};

use super::{models::Model, network::Network};
use crate::classify::embedded::embedding::Embedding;

/// A long capture comes in passages, so only an unbroken string such as a link is cut.
const MAX_TOKENS: usize = 192;
/// More than enough for that many tokens, so the rest need not be tokenised.
const MAX_CHARS: usize = 16 * MAX_TOKENS;

pub struct Bert {
    network: Network,
    tokenizer: Tokenizer,
    prefix: &'static str,
}

impl Bert {
    pub fn load(model: &Model, folder: &Path) -> anyhow::Result<Self> {
        let (mut tokenizer, network) = model.repository.read(folder, Network::load)?;
        let truncation = TruncationParams { max_length: MAX_TOKENS, ..TruncationParams::default() };
        tokenizer
            .with_padding(None)
            .with_truncation(Some(truncation))
            .map_err(|error| anyhow!(error))?;
        Ok(Self { network, tokenizer, prefix: model.prefix })
    }

    pub fn encode(&self, texts: &[String]) -> anyhow::Result<Vec<Embedding>> {
        let tokenise = |text: &String| {
            let text = in_words(text);
            Ok(self
                .tokenizer
                .encode(format!("{}{text:.MAX_CHARS$}", self.prefix), true)?
                .get_ids()
                .to_vec())
        };
        let tokens = texts
            .iter()
            .map(tokenise)
            .collect::<tokenizers::Result<Vec<_>>>()
            .map_err(|error| anyhow!(error))?;
        Ok(self.network.forward(&tokens)?.into_iter().map(Embedding::new).collect())
    }
}

/// Emoji are not in the English encoder's vocabulary, so a text of nothing else is given their names.
fn in_words(text: &str) -> Cow<'_, str> {
    if text.contains(char::is_alphanumeric) {
        return text.into();
    }
    let named = text.chars().filter_map(|sign| emojis::get(sign.encode_utf8(&mut [0; 4])));
    let names: Vec<_> = named.take(MAX_TOKENS).map(emojis::Emoji::name).collect();
    if names.is_empty() { text.into() } else { names.join(", ").into() }
}
