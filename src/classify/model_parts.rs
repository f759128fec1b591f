//! A model's proposal to split a capture. It only points at the text, so no word can be lost or changed.

use serde_json::{Value, json};

use super::{Guess, Part};
use crate::inbox::MAX_PARTS;

const DESCRIPTION: &str = "Only if the note plainly holds unrelated thoughts that belong in different \
    buckets: each of them, in order. A thought's reason, detail or next step is not another thought. \
    In doubt, leave this out.";

/// `whole` has the properties of a guess at the whole capture.
pub fn schema(whole: &Value) -> Value {
    let start =
        "The part's first few words, copied exactly, with any joining words such as \"also\".";
    json!({
        "type": "array",
        "description": DESCRIPTION,
        "items": {
            "type": "object",
            "properties": {
                "starts_with": {"type": "string", "description": start},
                "bucket": whole["bucket"],
                "confidence": whole["confidence"],
                "title": whole["title"],
            },
            "required": ["starts_with", "bucket", "confidence", "title"],
        },
    })
}

/// Nothing unless every part is found in one place only, and is `sure` of another bucket than its neighbour's.
pub fn read(
    proposed: &Value,
    text: &str,
    sure: impl Fn(&Value, &str) -> Option<Guess>,
) -> Option<Vec<Part>> {
    let proposed = proposed.as_array().filter(|parts| (2..=MAX_PARTS).contains(&parts.len()))?;
    let (lowered, mut starts) = (text.to_ascii_lowercase(), vec![0]);
    for part in &proposed[1..] {
        let words = part["starts_with"].as_str()?.trim().to_ascii_lowercase();
        let mut places = lowered.match_indices(&words).map(|(at, _)| at).filter(|at| {
            Some(at) > starts.last()
                && !text[..*at].ends_with(|letter: char| letter.is_ascii_alphanumeric())
        });
        let start = places.next().filter(|_| !words.is_empty() && places.next().is_none())?;
        starts.push(start);
    }
    let ends = starts[1..].iter().copied().chain([text.len()]);
    let part = |(proposed, (&start, end)): (&Value, (&usize, usize))| {
        let words =
            Some(&text[start..end]).filter(|words| words.contains(char::is_alphanumeric))?;
        Some(Part { start, guess: sure(proposed, words)? })
    };
    let parts: Vec<Part> =
        proposed.iter().zip(starts.iter().zip(ends)).map(part).collect::<Option<_>>()?;
    parts.windows(2).all(|pair| pair[0].guess.bucket != pair[1].guess.bucket).then_some(parts)
}
