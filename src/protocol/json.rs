//! JSON as clients really send it, and as every line reader can take it.

use std::{borrow::Cow, sync::Arc};

use indexmap::IndexMap;
use serde::{
    Deserialize, Deserializer, Serialize,
    de::{DeserializeOwned, Error as _},
};
use serde_json::{Value, value::RawValue};

/// The parser reads the string under this key as more JSON, past every bound on depth and weight.
const RESERVED_KEY: &str = "$serde_json::private::RawValue";

const BREAKS: [(char, &str); 5] = [
    ('\n', " "),
    ('\r', " "),
    ('\u{85}', "\\u0085"),
    ('\u{2028}', "\\u2028"),
    ('\u{2029}', "\\u2029"),
];

/// What one parsed value takes, besides its text.
pub(super) const NODE_BYTES: usize = 100;

#[derive(Debug, thiserror::Error)]
pub enum JsonError {
    #[error("it is not UTF-8 text")]
    NotUtf8,
    #[error("it nests deeper than {0} levels")]
    TooDeep(usize),
    #[error("it has the key {RESERVED_KEY}, which is reserved")]
    Reserved,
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

/// Cuts JSON text into its strings, each with its quotes, and what lies between them.
pub(super) fn spans(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let bytes = text.as_bytes();
        let end = match bytes.first()? {
            b'"' => string_end(bytes),
            _ => memchr::memchr(b'"', bytes),
        };
        let span;
        (span, text) = text.split_at(end.unwrap_or(text.len()));
        Some(span)
    })
}

fn string_end(bytes: &[u8]) -> Option<usize> {
    let is_escaped =
        |at: usize| bytes[..at].iter().rev().take_while(|byte| **byte == b'\\').count() % 2 == 1;
    memchr::memchr_iter(b'"', bytes).skip(1).find(|at| !is_escaped(*at)).map(|at| at + 1)
}

/// About how much memory `text` takes once it is parsed, which can be 150 times its length.
pub fn weight(text: &str) -> usize {
    let nodes = |byte| match byte {
        b',' | b':' => NODE_BYTES,
        b'[' | b'{' => 3 * NODE_BYTES,
        _ => 0,
    };
    let structure = spans(text).filter(|span| !span.starts_with('"')).flat_map(str::bytes);
    text.len() + structure.map(nodes).sum::<usize>()
}

/// `text` with null for each `NaN` and `Infinity`, which Python writes and JSON does not have.
pub(super) fn with_finite_numbers(text: &str) -> String {
    let finite = |span: &str| {
        ["NaN", "-Infinity", "Infinity"]
            .iter()
            .fold(span.to_owned(), |span, word| span.replace(word, "null"))
    };
    spans(text)
        .map(|span| if span.starts_with('"') { Cow::from(span) } else { finite(span).into() })
        .collect()
}

/// One pass that bounds the nesting and replaces lone surrogate escapes.
fn screen(text: &str, max_depth: usize) -> Result<Cow<'_, str>, JsonError> {
    let (mut depth, mut last_string) = (0_usize, "");
    for span in spans(text) {
        if span.starts_with('"') {
            last_string = span;
            continue;
        }
        for byte in span.bytes() {
            match byte {
                b'[' | b'{' if depth == max_depth => return Err(JsonError::TooDeep(max_depth)),
                b'[' | b'{' => depth += 1,
                b']' | b'}' => depth = depth.saturating_sub(1),
                b':' if is_reserved(std::mem::take(&mut last_string)) => {
                    return Err(JsonError::Reserved);
                }
                _ => {}
            }
        }
    }
    let (mut repaired, mut next) = (Cow::Borrowed(text), 0);
    for at in memchr::memchr_iter(b'\\', text.as_bytes()) {
        if at < next {
            continue;
        }
        next = at + 2;
        match (escape_at(text, at), escape_at(text, at + 6)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => next = at + 12,
            (Some(0xD800..=0xDFFF), _) => repaired.to_mut().replace_range(at..at + 6, "\\ufffd"),
            _ => {}
        }
    }
    Ok(repaired)
}

fn is_reserved(quoted_key: &str) -> bool {
    matches!(quoted_key.as_bytes().get(1), Some(b'$' | b'\\'))
        && serde_json::from_str::<String>(quoted_key).is_ok_and(|key| key == RESERVED_KEY)
}

fn escape_at(text: &str, at: usize) -> Option<u16> {
    let digits = text.get(at..at + 6)?.strip_prefix("\\u")?;
    u16::from_str_radix(digits, 16).ok()
}

pub fn to_line(value: &impl Serialize) -> String {
    // Only a map with keys that are not strings fails to serialise, and the protocol has none.
    on_one_line(serde_json::to_string(value).unwrap_or_default())
}

/// The same text for the same value, whatever the order of its fields.
pub fn canonical(value: &Value) -> String {
    let mut sorted = value.clone();
    sorted.sort_all_objects();
    sorted.to_string()
}

/// Parses the gateway's own JSON, whose nesting was bounded when it came in.
pub fn parse_own<T: DeserializeOwned>(text: &str) -> Option<T> {
    parse_as(text.as_bytes(), usize::MAX).ok()
}

/// An object's fields in their order, each left as text.
pub fn fields(text: &str) -> Option<IndexMap<String, &RawValue>> {
    serde_json::from_str(text).ok()
}

/// `value` as JSON text with no line break, so that it can be part of an event's line.
pub fn to_shared(value: &impl Serialize) -> Arc<RawValue> {
    shared(to_line(value))
}

/// Null, if `text` is not JSON.
pub fn shared(text: String) -> Arc<RawValue> {
    RawValue::from_string(on_one_line(text)).unwrap_or_default().into()
}

/// For stored text, which format 1 and an import write with their line breaks as they are.
pub fn shared_on_one_line(text: &Arc<RawValue>) -> Arc<RawValue> {
    let has_break = || BREAKS.iter().any(|(character, _)| text.get().contains(*character));
    if !text.get().is_ascii() && has_break() { shared(text.get().to_owned()) } else { text.clone() }
}

/// The same JSON with no line break. U+0085, U+2028 and U+2029 count, since some readers split there.
pub fn on_one_line(mut json: String) -> String {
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
    fn json_cannot_be_smuggled_in_a_string() {
        for key in [RESERVED_KEY.to_owned(), RESERVED_KEY.replace('$', "\\u0024")] {
            assert!(matches!(
                parse(format!(r#"{{"{key}" : "[[]]"}}"#).as_bytes(), 1),
                Err(JsonError::Reserved)
            ));
            assert_eq!(
                parse(format!(r#"{{"text": "{key}"}}"#).as_bytes(), 1).unwrap()["text"],
                RESERVED_KEY
            );
        }
    }

    #[test]
    fn structure_weighs_far_more_than_text_and_text_may_look_like_it() {
        assert_eq!(weight(r#""[[\\\",{""#), 10);
        assert_eq!(weight("[[0],0]"), 7 + 7 * NODE_BYTES);
    }

    #[test]
    fn only_numbers_are_made_finite() {
        assert_eq!(with_finite_numbers(r#"["NaN\\",NaN,-Infinity]"#), r#"["NaN\\",null,null]"#);
    }

    #[test]
    fn unicode_line_breaks_are_escaped() {
        assert_eq!(to_line(&"é\u{85}\u{2028}\u{2029}\n"), r#""é\u0085\u2028\u2029\n""#);
    }
}
