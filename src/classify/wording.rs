//! The words of a classifier's questions.

use super::guess::Doubt;
use crate::text::shorten;

const QUESTION_CHARS: usize = 240;

/// A question, and the buckets that it offers in the order in which it names them.
#[derive(Clone, Debug, Default)]
pub struct Ask {
    pub text: String,
    pub offered: Vec<String>,
}

impl Ask {
    /// The mobile app highlights the first two bucket names that it finds in a question.
    pub fn between(first: &str, second: Option<&str>) -> Self {
        let offered: Vec<String> = [first].into_iter().chain(second).map(str::to_owned).collect();
        Self { text: format!("Does this belong in {}?", offered.join(" or ")), offered }
    }

    /// One that offers no bucket in particular.
    pub fn open(text: String) -> Self {
        Self { text, offered: Vec::new() }
    }
}

/// What comes before the choice. It names no bucket, for the mobile app's sake.
pub fn reason(doubt: Doubt) -> &'static str {
    match doubt {
        Doubt::Junk | Doubt::LeftOver => "",
        Doubt::NoneFits => "None of your buckets seems to fit. ",
        Doubt::NotUnderstood => "Sorry, I did not understand that. ",
        Doubt::BucketGone => "That bucket no longer exists. ",
    }
}

/// A model's question, cut to what a phone can show.
pub fn short_question(prose: &str) -> String {
    shorten(prose, QUESTION_CHARS)
}
