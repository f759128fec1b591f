//! Text made fit for where it goes.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use sha2::{Digest, Sha256};

/// One line of at most `limit` characters, cut between words where there are any.
pub fn shorten(text: &str, limit: usize) -> String {
    let words = text.split(|character: char| character.is_whitespace() || character.is_control());
    let words = words.filter(|word| !word.is_empty());
    let fits =
        words.clone().flat_map(|word| " ".chars().chain(word.chars())).skip(1).nth(limit).is_none();
    let mut line = String::new();
    for word in words {
        let used = line.chars().count();
        if used > 0 {
            line.push(' ');
        }
        if !fits && used + 1 + word.chars().count() >= limit {
            if used < limit / 2 {
                line.extend(word.chars().take(limit - used - 2));
            }
            return format!("{}…", line.trim_end_matches([' ', ',', ';', ':']));
        }
        line.push_str(word);
    }
    line
}

/// The runs of letters and digits in `text`.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character: char| !character.is_alphanumeric()).filter(|word| !word.is_empty())
}

/// Text from users and models, with nothing in it that a terminal would obey or that would make it
/// read as other than it is.
pub fn inert(text: &str) -> String {
    let reorders = |letter| matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let shown = |letter: char| match letter {
        '\n' => letter,
        '\t' | '\r' => ' ',
        _ if letter.is_control() || reorders(letter) => '\u{fffd}',
        _ => letter,
    };
    text.chars().map(shown).collect()
}

pub fn inert_line(text: &str) -> String {
    inert(text).replace('\n', " ")
}

/// Whether it is from one to `limit` ASCII letters, digits, `-` and `_`.
pub fn is_plain_name(text: &str, limit: usize) -> bool {
    (1..=limit).contains(&text.len())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
}

/// A short, safe key for text from outside, which may be long or hold any character.
pub fn digest(parts: &[&str]) -> String {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.len() as u64).to_le_bytes());
        hasher.update(part);
    }
    BASE64_URL_SAFE_NO_PAD.encode(&hasher.finalize()[..18])
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_text_is_cut_only_if_it_does_not_fit() {
        use super::shorten;
        assert_eq!(shorten(" water\n the  ferns ", 15), "water the ferns");
        assert_eq!(shorten("water the ferns", 14), "water the…");
        assert_eq!(shorten("ééééééééé", 8), "éééééé…");
    }
}
