//! Making a server's error fit for a log. Servers quote keys and requests, whole, cut short or escaped.

use reqwest::header::HeaderMap;
use url::Url;

use crate::{text::shorten, text::words};

const MAX_CHARS: usize = 500;
/// A word that has this many characters in a row in common with a secret is taken for a part of it.
const SECRET_CHARS: usize = 6;
const HIDDEN: &str = "…";

/// Errors are made of these words, so one of them says nothing of a conversation that has it too.
const COMMON: &str = "a about after again all an and any api are argument as assistant at be been \
    before billing body but by call calls can cannot check content context could current deployment \
    details do does each error exceeded exist expected failed field for found from function has have \
    if in input invalid is it item its key later length limit many max maximum may message messages \
    missing mode model more must name no none not of on one only or parameter per plan please \
    provided provider quota rate reasoning request requests required response role server service \
    set should supported system than that the this to token tokens too tool tools try type unknown \
    unsupported use used user valid value was when which will with you your";

pub struct Redactor {
    secrets: Vec<String>,
    /// The words of the conversation, in lower case, with a space between them.
    private: String,
}

impl Redactor {
    /// Keeps out whatever `headers` and `url` hold, and the words of `texts`.
    pub fn new<'a>(headers: &HeaderMap, url: &Url, texts: impl Iterator<Item = &'a str>) -> Self {
        let in_headers = headers.values().filter_map(|value| value.to_str().ok());
        let in_query = url.query_pairs().filter(|(name, _)| name != "api-version");
        let mut secrets: Vec<String> = (in_headers.chain(url.password()))
            .map(|value| value.trim_start_matches("Bearer ").to_owned())
            .chain(in_query.map(|(_, value)| value.into_owned()))
            .collect();
        secrets.retain(|secret| !secret.is_empty());
        // A call's arguments have their line breaks escaped.
        let texts = texts.map(|text| text.replace("\\n", " ").to_lowercase());
        let private = texts.map(|text| words(&text).collect::<Vec<_>>().join(" ") + " ").collect();
        Self { secrets, private }
    }

    /// One short line, in which `…` stands for what was taken out.
    pub fn redact(&self, text: &str) -> String {
        let line = shorten(&text.replace("\\n", " ").replace("\\\"", "\""), MAX_CHARS);
        let pieces: Vec<&str> = line.split(' ').collect();
        let lower = line.to_lowercase();
        let places = lower.split(' ').enumerate();
        let (places, words): (Vec<_>, Vec<_>) =
            places.flat_map(|(place, piece)| words(piece).map(move |word| (place, word))).unzip();

        let mut is_hidden: Vec<bool> = pieces.iter().map(|piece| self.is_secret(piece)).collect();
        for (position, word) in words.iter().enumerate() {
            let is_common = COMMON.split(' ').any(|common| common == *word);
            is_hidden[places[position]] |= !is_common && self.has(word);
            // Three words in a row are a quotation, however common each is.
            if let Some(run) = words.get(position..position + 3)
                && self.private.contains(&run.join(" "))
            {
                places[position..position + 3].iter().for_each(|&place| is_hidden[place] = true);
            }
        }
        let shown = |(piece, is_hidden)| if is_hidden { HIDDEN } else { piece };
        let mut pieces: Vec<&str> = pieces.into_iter().zip(is_hidden).map(shown).collect();
        pieces.dedup_by(|one, other| *one == HIDDEN && *other == HIDDEN);
        pieces.join(" ")
    }

    /// A quotation may be cut inside a word, but a letter or two are part of any text.
    fn has(&self, word: &str) -> bool {
        match word.len() {
            ..=2 => self.private.split(' ').any(|private| private == word),
            _ => self.private.contains(word),
        }
    }

    fn is_secret(&self, piece: &str) -> bool {
        let overlaps = |secret: &String| match secret.len() {
            ..SECRET_CHARS => words(piece).any(|word| word == secret),
            _ => (piece.as_bytes().windows(SECRET_CHARS))
                .any(|part| memchr::memmem::find(secret.as_bytes(), part).is_some()),
        };
        // Stars mask the middle of a key, and an escape is a letter that cannot be compared.
        ["**", "\\u", "\\x"].iter().any(|sign| piece.contains(sign))
            || self.secrets.iter().any(overlaps)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn redact(said: &str, message: &str) -> String {
        let header = ("authorization".parse().unwrap(), "Bearer sk-0123456789".parse().unwrap());
        let url = "http://host/v1?code=hush&api-version=2026-01-01".parse().unwrap();
        Redactor::new(&HeaderMap::from_iter([header]), &url, [said].into_iter()).redact(message)
    }

    #[test]
    fn a_reason_that_quotes_nothing_is_left_whole() {
        let reason = "The model gpt-9 does not exist in api-version 2026-01-01, or is not yours.";
        assert_eq!(redact("Ask if the plumber is in", reason), reason);
    }

    #[test]
    fn a_secret_is_taken_out_whole_cut_or_masked() {
        for secret in ["sk-0123456789.", "'sk-01234...'", "sk-0***89", "(hush)"] {
            assert_eq!(redact("", &format!("Wrong key: {secret} Sorry.")), "Wrong key: … Sorry.");
        }
    }

    #[test]
    fn a_users_words_are_taken_out_however_they_are_quoted() {
        let said = "Tell Zoë that the key is in\nthe shed, PIN 4471. 明天去看医生";
        for quoted in [
            said,
            "'tell ZOË'",
            r#"\"Tell Zo\u00eb that the key is in\nthe shed\""#,
            "\"the key is in the she...\"",
            "4471",
            "去看医生",
        ] {
            assert_eq!(
                redact(said, &format!("Bad input: {quoted} (flagged)")),
                "Bad input: … (flagged)"
            );
        }
    }

    #[test]
    fn a_reason_is_one_short_line() {
        assert_eq!(redact("", "a\r\nb\u{1b}[2J"), "a b [2J");
        assert!(redact("", &"İ long ".repeat(9999)).chars().count() <= MAX_CHARS);
    }
}
