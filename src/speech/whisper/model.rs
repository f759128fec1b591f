//! From a passage to its words: greedy decoding, and the checks on what comes of it.

use std::path::Path;

use super::{
    mel::{HOP, Mel},
    network::Network,
    passages::SECOND,
    vocabulary::{END, LANGUAGES, NO_SPEECH, NO_TIMESTAMPS, START, TRANSCRIBE, Vocabulary},
};
use crate::neural::Repository;

/// What Whisper was trained on. A shorter window costs less in proportion, and reads nearly as well
/// if it is not too short and ends in silence.
const FULL_WINDOW: usize = 30 * SECOND;
const SHORTEST_WINDOW: usize = 10 * SECOND;
const CLOSING_SILENCE: usize = 3 * SECOND;
/// The decoder has 448 positions, and its prompt takes four.
const MAX_TOKENS: usize = 444;
/// The probability from which the language that a passage seems to be in is believed.
const SURE_OF_LANGUAGE: f32 = 0.5;

pub struct Model {
    mel: Mel,
    network: Network,
    vocabulary: Vocabulary,
    /// The one that is configured.
    language: Option<u32>,
}

pub struct Heard {
    /// Empty if there was no speech.
    pub text: String,
    /// Set if the passage made it plain.
    pub language: Option<u32>,
}

struct Reading {
    tokens: Vec<u32>,
    language: Option<u32>,
    /// Whisper finds words in any noise, but is then less sure of them than that nobody spoke.
    is_noise: bool,
    /// It was stopped since it went round in circles.
    is_stuck: bool,
}

impl Model {
    pub fn load(
        repository: &Repository,
        folder: &Path,
        language: Option<&str>,
    ) -> anyhow::Result<Self> {
        let (tokenizer, weights) = repository.read(folder)?;
        let vocabulary = Vocabulary::new(tokenizer);
        let language = language.map(|code| vocabulary.language(code)).transpose()?;
        Ok(Self { mel: Mel::new(), network: Network::load(&weights)?, vocabulary, language })
    }

    /// A word or two seldom show their language, and are then taken to be in the `usual` one.
    pub fn listen(&self, passage: &[f32], usual: u32) -> anyhow::Result<Heard> {
        let window = (passage.len() + CLOSING_SILENCE).clamp(SHORTEST_WINDOW, FULL_WINDOW);
        // A cut window can make it say a sentence twice. In a full one, that is what the speaker did.
        let mut reading = self.read(passage, window, usual, |tokens| repeats(tokens, 2, 4))?;
        if reading.is_stuck && !reading.is_noise {
            reading = self.read(passage, FULL_WINDOW, usual, |tokens| repeats(tokens, 4, 32))?;
        }
        let text = self.vocabulary.text(&reading.tokens)?;
        Ok(match reading.is_noise || !text.contains(char::is_alphanumeric) {
            true => Heard { text: String::new(), language: None },
            false => Heard { text, language: reading.language },
        })
    }

    fn read(
        &self,
        passage: &[f32],
        window: usize,
        usual: u32,
        is_stuck: impl Fn(&[u32]) -> bool,
    ) -> anyhow::Result<Reading> {
        let mut decoding = self.network.hear(self.mel.spectrogram(passage, window / HOP)?)?;
        let logits = decoding.after(&[START])?;
        let no_speech = log_probability(&logits, NO_SPEECH);
        let languages = &logits[LANGUAGES.start as usize..LANGUAGES.end as usize];
        let language = Some(likeliest(&logits, LANGUAGES)).filter(|language| {
            log_probability(languages, language - LANGUAGES.start).exp() >= SURE_OF_LANGUAGE
        });

        let spoken_in = self.language.or(language).unwrap_or(usual);
        let mut logits = decoding.after(&[spoken_in, TRANSCRIBE, NO_TIMESTAMPS])?;
        let (mut tokens, mut certainty) = (Vec::new(), 0.0);
        while tokens.len() < MAX_TOKENS && !is_stuck(&tokens) {
            let token = likeliest(&logits, self.vocabulary.spoken.iter().copied());
            certainty += log_probability(&logits, token);
            if token == END {
                break;
            }
            tokens.push(token);
            logits = decoding.after(&[token])?;
        }
        let is_noise = no_speech > certainty / (tokens.len() + 1) as f32;
        Ok(Reading { is_stuck: is_stuck(&tokens), tokens, language, is_noise })
    }
}

/// Whether `tokens` end in one phrase, said at least `times` in a row and in `length` tokens or more.
fn repeats(tokens: &[u32], times: usize, length: usize) -> bool {
    (1..=tokens.len() / times).any(|phrase| {
        let start = tokens.len().checked_sub(length.max(phrase * times));
        start.is_some_and(|start| tokens[start..tokens.len() - phrase] == tokens[start + phrase..])
    })
}

fn likeliest(logits: &[f32], among: impl Iterator<Item = u32>) -> u32 {
    let logit = |token: &u32| logits[*token as usize];
    among.max_by(|one, other| logit(one).total_cmp(&logit(other))).unwrap_or(END)
}

fn log_probability(logits: &[f32], token: u32) -> f32 {
    let greatest = logits.iter().copied().fold(f32::MIN, f32::max);
    let total: f32 = logits.iter().map(|logit| (logit - greatest).exp()).sum();
    logits[token as usize] - greatest - total.ln()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_phrase_that_comes_again_at_once_is_a_repeat() {
        for (tokens, expected) in [
            (&[9, 1, 2, 3, 1, 2, 3][..], true),
            (&[1, 2, 1, 2], true),
            (&[9, 1, 1, 1, 1], true),
            (&[9, 8, 1, 1], false),
            (&[1, 2, 3, 9, 1, 2, 3], false),
            (&[], false),
        ] {
            assert_eq!(repeats(tokens, 2, 4), expected, "{tokens:?}");
        }
    }
}
