//! JSON as clients really send it, and as every line reader can take it.

use std::borrow::Cow;

use serde::{
    Deserialize, Deserializer, Serialize,
    de::{DeserializeOwned, Error as _},
};
use serde_json::{
    Value,
    value::{RawValue, to_raw_value},
};

#[derive(Debug, thiserror::Error)]
pub enum JsonError {
    #[error("it is not UTF-8 text")]
    NotUtf8,
    #[error("it nests deeper than {0} levels")]
    TooDeep(usize),
    #[error(transparent)]
    Syntax(#[from] serde_json::Error),
}

/// Parses `bytes`, skipping a byte order mark. A lone surrogate escape, which a phone makes by
/// cutting an emoji in half, becomes U+FFFD.
pub fn parse(bytes: &[u8], max_depth: usize) -> Result<Value, JsonError> {
    parse_as(bytes, max_depth)
}

pub fn parse_as<T: DeserializeOwned>(bytes: &[u8], max_depth: usize) -> Result<T, JsonError> {
    let text = std::str::from_utf8(bytes).map_err(|_| JsonError::NotUtf8)?;
    let text = screen(text.trim_start_matches('\u{feff}'), max_depth)?;
    let mut deserializer = serde_json::Deserializer::from_str(&text);
    deserializer.disable_recursion_limit();
    let value = T::deserialize(&mut deserializer)?;
    deserializer.end()?;
    Ok(value)
}

/// One pass that bounds the nesting and replaces lone surrogate escapes.
pub(super) fn screen(text: &str, max_depth: usize) -> Result<Cow<'_, str>, JsonError> {
    let mut repaired = Cow::Borrowed(text);
    let (mut at, mut depth, mut in_string) = (0, 0_usize, false);
    while let Some(byte) = text.as_bytes().get(at) {
        match (in_string, byte) {
            (_, b'"') => in_string = !in_string,
            (true, b'\\') => match (escape_at(text, at), escape_at(text, at + 6)) {
                (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => at += 11,
                (Some(0xD800..=0xDFFF), _) => {
                    repaired.to_mut().replace_range(at..at + 6, "\\ufffd")
                }
                _ => at += 1,
            },
            (false, b'[' | b'{') if depth == max_depth => {
                return Err(JsonError::TooDeep(max_depth));
            }
            (false, b'[' | b'{') => depth += 1,
            (false, b']' | b'}') => depth = depth.saturating_sub(1),
            _ => {}
        }
        at += 1;
    }
    Ok(repaired)
}

fn escape_at(text: &str, at: usize) -> Option<u16> {
    let digits = text.get(at..at + 6)?.strip_prefix("\\u")?;
    u16::from_str_radix(digits, 16).ok()
}

pub fn to_line(value: &impl Serialize) -> String {
    // Only a map with keys that are not strings fails to serialise, and the protocol has none.
    on_one_line(serde_json::to_string(value).unwrap_or_default())
}

pub fn to_raw(value: &impl Serialize) -> Box<RawValue> {
    to_raw_value(value).unwrap_or_default()
}

/// The same JSON with no line break. U+0085, U+2028 and U+2029 count, since some readers split there.
pub fn on_one_line(mut json: String) -> String {
    const BREAKS: [(char, &str); 5] = [
        ('\n', " "),
        ('\r', " "),
        ('\u{85}', "\\u0085"),
        ('\u{2028}', "\\u2028"),
        ('\u{2029}', "\\u2029"),
    ];
    if !json.is_ascii() || memchr::memchr2(b'\n', b'\r', json.as_bytes()).is_some() {
        for (character, replacement) in BREAKS {
            if json.contains(character) {
                json = json.replace(character, replacement);
            }
        }
    }
    json
}

/// Reads an id. Clients make ids from their clocks, so a number counts; null reads as missing.
pub fn id_or_empty<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    match Value::deserialize(deserializer)? {
        Value::String(id) => Ok(id),
        Value::Number(id) => Ok(id.to_string()),
        Value::Null => Ok(String::new()),
        _ => Err(D::Error::custom("an id must be a string")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_lone_surrogates_are_replaced() {
        let parsed = parse(br#""\ud83d \ud83d\ude00 \ude00\ud83d \\ud83d""#, 8).unwrap();
        assert_eq!(parsed, "\u{fffd} 😀 \u{fffd}\u{fffd} \\ud83d");
    }

    #[test]
    fn nesting_is_bounded_and_brackets_in_strings_do_not_count() {
        assert!(parse("\u{feff}[[\"[[\\\"[[\"]]".as_bytes(), 2).is_ok());
        assert!(matches!(parse(b"[[[]]]", 2), Err(JsonError::TooDeep(2))));
    }

    #[test]
    fn unicode_line_breaks_are_escaped() {
        assert_eq!(to_line(&"é\u{85}\u{2028}\u{2029}\n"), r#""é\u0085\u2028\u2029\n""#);
    }
}
