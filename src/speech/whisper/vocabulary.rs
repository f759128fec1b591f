//! Whisper's tokens: the special ones, and those that may stand in a transcript.

use std::ops::Range;

use anyhow::{Context, anyhow};
use tokenizers::Tokenizer;

/// Every token from this one on is special.
pub const END: u32 = 50_257;
pub const START: u32 = 50_258;
pub const LANGUAGES: Range<u32> = 50_259..50_358;
pub const ENGLISH: u32 = LANGUAGES.start;
pub const TRANSCRIBE: u32 = 50_359;
const EARLIER_TEXT: u32 = 50_361;
pub const NO_SPEECH: u32 = 50_362;
/// From 0 to 30 s, in steps of 20 ms.
pub const TIMES: Range<u32> = 50_364..51_865;

/// Half of what the decoder holds.
const MAX_CONTEXT_TOKENS: usize = 224;
/// Subtitles taught Whisper to describe sounds and to name speakers with these.
const MARKUP: &str = "()[]{}<>*_|~^`\\♪♫♬♩「」『』";

pub struct Vocabulary {
    tokenizer: Tokenizer,
    /// [`END`], and every token that is no markup.
    pub spoken: Vec<u32>,
}

impl Vocabulary {
    pub fn new(tokenizer: Tokenizer) -> Self {
        let is_markup = |token: &u32| {
            let text = tokenizer.decode(&[*token], false).unwrap_or_default();
            text.contains(|sign| MARKUP.contains(sign))
        };
        let spoken = (0..END).filter(|token| !is_markup(token)).chain([END]).collect();
        Self { tokenizer, spoken }
    }

    pub fn language(&self, code: &str) -> anyhow::Result<u32> {
        let token = self.tokenizer.token_to_id(&format!("<|{code}|>"));
        token
            .filter(|token| LANGUAGES.contains(token))
            .with_context(|| format!("speech.language is {code:?}, which Whisper does not know"))
    }

    /// Tokens that have the decoder take `text` for what was said before.
    pub fn context(&self, text: &str) -> anyhow::Result<Vec<u32>> {
        let encoded =
            self.tokenizer.encode(format!(" {text}"), false).map_err(|error| anyhow!(error))?;
        let tokens = encoded.get_ids().iter().copied().filter(|token| *token < END);
        Ok([EARLIER_TEXT].into_iter().chain(tokens).take(MAX_CONTEXT_TOKENS).collect())
    }

    pub fn text(&self, tokens: &[u32]) -> anyhow::Result<String> {
        self.tokenizer.decode(tokens, true).map_err(|error| anyhow!(error))
    }
}
