//! From a passage to its words: the window that it is heard in, and the checks on what comes of it.

use std::path::Path;

use super::{
    mel::{HOP, Mel},
    network::Network,
    passages::{SECOND, quietest},
    reading::{likeliest, log_probability, read, repeat},
    vocabulary::{LANGUAGES, NO_SPEECH, START, TRANSCRIBE, Vocabulary},
};
use crate::neural::Repository;

/// What Whisper was trained on. A shorter window costs less in proportion, and reads nearly as well
/// if it is not too short and ends in silence.
const FULL_WINDOW: usize = 30 * SECOND;
const SHORTEST_WINDOW: usize = 10 * SECOND;
const CLOSING_SILENCE: usize = 3 * SECOND;
/// Too short to be heard in halves, or to have a sentence skipped.
const SHORT_PASSAGE: usize = 6 * SECOND;
/// With fewer tokens than one in this time, a reading may have skipped something.
const SLOWEST_TOKEN: usize = SECOND / 2;
/// Noise alone can give this many tokens.
const STRAY_TOKENS: usize = 4;
/// The probability from which the language that a passage seems to be in is believed.
const SURE_OF_LANGUAGE: f32 = 0.5;
/// Past this, a doubtful language is still a better guess than the usual one.
const FEW_WORDS: usize = 5 * SECOND / 2;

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
    tokens: usize,
    was_stuck: bool,
}

impl Model {
    pub fn load(
        repository: &Repository,
        folder: &Path,
        language: Option<&str>,
    ) -> anyhow::Result<Self> {
        let (tokenizer, network) = repository.read(folder, Network::load)?;
        let vocabulary = Vocabulary::new(tokenizer);
        let language = language.map(|code| vocabulary.language(code)).transpose()?;
        Ok(Self { mel: Mel::new(), network, vocabulary, language })
    }

    pub fn listen(&self, passage: &[f32], expected: Expected) -> anyhow::Result<Heard> {
        let window = (passage.len() + CLOSING_SILENCE).clamp(SHORTEST_WINDOW, FULL_WINDOW);
        let heard = self.attempt(passage, window, expected, |tokens| repeat(tokens, 2, 4))?;
        // Whisper loses its place among repeats: it writes them without end, or only once.
        let is_sparse = (1..passage.len() / SLOWEST_TOKEN).contains(&heard.tokens);
        if passage.len() > SHORT_PASSAGE && (heard.was_stuck || is_sparse) {
            let halves = self.listen_in_halves(passage, expected)?;
            let was_skipping = halves.tokens > heard.tokens * 3 / 2 + STRAY_TOKENS;
            return Ok(if heard.was_stuck || was_skipping { halves } else { heard });
        }
        if !heard.was_stuck {
            return Ok(heard);
        }
        // A full window invents no echo, so a repeat stands unless it goes on without end.
        self.attempt(passage, FULL_WINDOW, expected, |tokens| repeat(tokens, 8, 32))
    }

    fn listen_in_halves(&self, passage: &[f32], expected: Expected) -> anyhow::Result<Heard> {
        let middle = quietest(passage, passage.len() / 3..passage.len() * 2 / 3);
        let (first, second) = passage.split_at(middle);
        let (first, second) = (self.listen(first, expected)?, self.listen(second, expected)?);
        Ok(Heard {
            text: first.text + &second.text,
            language: second.language.or(first.language),
            tokens: first.tokens + second.tokens,
            was_stuck: false,
        })
    }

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
        let seeming = likeliest(&logits, LANGUAGES);
        // A cut window can mistake the language, so a change of it is heard in a full one.
        if self.language.is_none() && seeming != expected.language && window < FULL_WINDOW {
            return self.attempt(passage, FULL_WINDOW, expected, find_repeat);
        }
        let languages = &logits[LANGUAGES.start as usize..LANGUAGES.end as usize];
        let chance = log_probability(languages, seeming - LANGUAGES.start).exp();
        let language = (chance >= SURE_OF_LANGUAGE).then_some(seeming);
        let guess = if passage.len() > FEW_WORDS { seeming } else { expected.language };
        let task = [self.language.or(language).unwrap_or(guess), TRANSCRIBE];

        let spoken = &self.vocabulary.spoken;
        let mut reading = read(decoding, &task, spoken, &find_repeat)?;
        // Whisper finds words in any noise, but is then less sure of them than that nobody spoke.
        if log_probability(&logits, NO_SPEECH) > reading.certainty {
            return Ok(Heard::default());
        }
        // The hint is used only once speech is certain, since it would turn noise into words too.
        if !expected.words.is_empty() && !reading.was_stuck {
            let prompt = [&self.vocabulary.context(expected.words)?[..], &[START], &task].concat();
            reading = read(audio, &prompt, spoken, &find_repeat)?;
        }
        let mut text = self.vocabulary.text(&reading.tokens)?;
        if !text.contains(char::is_alphanumeric) {
            text.clear();
        }
        Ok(Heard { text, language, tokens: reading.tokens.len(), was_stuck: reading.was_stuck })
    }
}
