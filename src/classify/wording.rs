//! The words of a classifier's questions.

use crate::text::shorten;

const QUESTION_CHARS: usize = 240;

/// The mobile app highlights the first two bucket names that it finds in a question.
pub fn choice_between(first: &str, second: Option<&str>) -> String {
    match second {
        Some(second) => format!("Does this belong in {first} or {second}?"),
        None => format!("Does this belong in {first}?"),
    }
}

/// A model's question, cut to what a phone can show.
pub fn short_question(prose: &str) -> String {
    shorten(prose, QUESTION_CHARS)
}
