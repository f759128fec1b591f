//! The words of a classifier's questions.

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

/// A reason to ask, whatever the confidence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Doubt {
    /// It may be no capture at all.
    Junk,
    NoneFits,
    /// The last answer could not be read.
    NotUnderstood,
    /// The last answer chose a bucket that is no longer configured.
    BucketGone,
    /// It is only what is left of the buckets, and the user has not been offered it.
    LeftOver,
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
