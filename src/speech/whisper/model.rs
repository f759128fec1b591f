//! From a passage to its words: greedy decoding, and the checks on what comes of it.

use std::path::Path;

use super::{
    mel::{HOP, Mel},
    network::{Decoding, Network},
    passages::{SECOND, quietest},
    vocabulary::{END, LANGUAGES, NO_SPEECH, NO_TIMESTAMPS, START, TRANSCRIBE, Vocabulary},
};
use crate::neural::Repository;

/// What Whisper was trained on. A shorter window costs less in proportion, and reads nearly as well
/// if it is not too short and ends in silence.
const FULL_WINDOW: usize = 30 * SECOND;
const SHORTEST_WINDOW: usize = 10 * SECOND;
const CLOSING_SILENCE: usize = 3 * SECOND;
/// A longer passage with a repeat in it is heard in halves.
const LONGEST_WITH_REPEATS: usize = 6 * SECOND;
/// The probability from which the language that a passage seems to be in is believed.
const SURE_OF_LANGUAGE: f32 = 0.5;

pub struct Model {
    mel: Mel,
    network: Network,
    vocabulary: Vocabulary,
    /// The one that is configured.
    language: Option<u32>,
}

/// What is known of a passage before it is heard.
#[derive(Clone, Copy)]
pub struct Expected<'a> {
    /// A word or two seldom show their language, and are then taken to be in this one.
    pub language: u32,
    /// Words that are likely to be said.
    pub words: &'a str,
}

#[derive(Default)]
pub struct Heard {
    /// Empty if there was no speech.
    pub text: String,
    /// Set if the passage made it plain.
    pub language: Option<u32>,
    was_stuck: bool,
}

struct Reading {
    tokens: Vec<u32>,
    /// The mean of their log probabilities.
    certainty: f32,
    was_stuck: bool,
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

    pub fn listen(&self, passage: &[f32], expected: Expected) -> anyhow::Result<Heard> {
        let window = (passage.len() + CLOSING_SILENCE).clamp(SHORTEST_WINDOW, FULL_WINDOW);
        let heard = self.attempt(passage, window, expected, |tokens| repeat(tokens, 2, 4))?;
        if !heard.was_stuck {
            return Ok(heard);
        }
        // Whisper loses its place among repeats, whether they are the speaker's or its own.
        if passage.len() > LONGEST_WITH_REPEATS {
            let middle = quietest(passage, passage.len() / 3..passage.len() * 2 / 3);
            let (first, second) = passage.split_at(middle);
            let (first, second) = (self.listen(first, expected)?, self.listen(second, expected)?);
            let language = second.language.or(first.language);
            return Ok(Heard { text: first.text + &second.text, language, was_stuck: false });
        }
        // A full window invents no echo, so a repeat stands unless it goes on without end.
        self.attempt(passage, FULL_WINDOW, expected, |tokens| repeat(tokens, 8, 32))
    }

    /// It stops at a repeat that `find_repeat` finds, and leaves that out.
    fn attempt(
        &self,
        passage: &[f32],
        window: usize,
        expected: Expected,
        find_repeat: impl Fn(&[u32]) -> Option<usize>,
    ) -> anyhow::Result<Heard> {
        let audio = self.network.hear(self.mel.spectrogram(passage, window / HOP)?)?;
        let mut decoding = audio.clone();
        let logits = decoding.after(&[START])?;
        let languages = &logits[LANGUAGES.start as usize..LANGUAGES.end as usize];
        let language = Some(likeliest(&logits, LANGUAGES)).filter(|language| {
            log_probability(languages, language - LANGUAGES.start).exp() >= SURE_OF_LANGUAGE
        });
        let task =
            [self.language.or(language).unwrap_or(expected.language), TRANSCRIBE, NO_TIMESTAMPS];

        let mut reading = self.read(decoding, &task, &find_repeat)?;
        // Whisper finds words in any noise, but is then less sure of them than that nobody spoke.
        if log_probability(&logits, NO_SPEECH) > reading.certainty {
            return Ok(Heard::default());
        }
        // Only once there is surely speech, since a hint makes words of noise too.
        if !expected.words.is_empty() && !reading.was_stuck {
            let prompt = [&self.vocabulary.context(expected.words)?[..], &[START], &task].concat();
            reading = self.read(audio, &prompt, &find_repeat)?;
        }
        let mut text = self.vocabulary.text(&reading.tokens)?;
        if !text.contains(char::is_alphanumeric) {
            text.clear();
        }
        Ok(Heard { text, language, was_stuck: reading.was_stuck })
    }

    fn read(
        &self,
        mut decoding: Decoding,
        prompt: &[u32],
        find_repeat: impl Fn(&[u32]) -> Option<usize>,
    ) -> anyhow::Result<Reading> {
        let mut logits = decoding.after(prompt)?;
        let (mut tokens, mut total) = (Vec::new(), 0.0);
        while !decoding.is_full() && find_repeat(&tokens).is_none() {
            let token = likeliest(&logits, self.vocabulary.spoken.iter().copied());
            total += log_probability(&logits, token);
            if token == END {
                break;
            }
            tokens.push(token);
            logits = decoding.after(&[token])?;
        }
        let certainty = total / (tokens.len() + 1) as f32;
        let repeat = find_repeat(&tokens);
        tokens.truncate(repeat.unwrap_or(tokens.len()));
        Ok(Reading { tokens, certainty, was_stuck: repeat.is_some() || decoding.is_full() })
    }
}

/// Where the last of `tokens` begin to be one phrase, said `times` or more in `length` tokens or more.
fn repeat(tokens: &[u32], times: usize, length: usize) -> Option<usize> {
    (1..=tokens.len() / times).find_map(|phrase| {
        let start = tokens.len().checked_sub(length.max(phrase * times))?;
        (tokens[start..tokens.len() - phrase] == tokens[start + phrase..]).then_some(start)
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
            (&[9, 1, 2, 3, 1, 2, 3][..], Some(1)),
            (&[1, 2, 1, 2], Some(0)),
            (&[9, 1, 1, 1, 1], Some(1)),
            (&[9, 8, 1, 1], None),
            (&[1, 2, 3, 9, 1, 2, 3], None),
            (&[], None),
        ] {
            assert_eq!(repeat(tokens, 2, 4), expected, "{tokens:?}");
        }
    }
}
