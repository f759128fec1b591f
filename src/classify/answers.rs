//! All that a user has said of where an item goes, and holding a classifier to it.

use super::{
    Doubt, Guess,
    reader::{self, Meaning, Reading},
    title::title,
};
use crate::inbox::{Buckets, Exchange, Item, bucket_key};

#[derive(Default)]
pub struct Answers<'a> {
    /// The answers that say more about the capture, oldest first.
    pub descriptions: Vec<&'a str>,
    /// The last answer leaves the classifier nothing new to judge.
    adds_nothing: bool,
    doubt: Option<Doubt>,
    ruled_out: Vec<String>,
    /// Never filed without the user's word, since an answer may have ruled them out.
    doubted: Vec<String>,
    offered: Vec<String>,
}

impl<'a> Answers<'a> {
    pub fn of(item: &'a Item, buckets: &Buckets) -> Self {
        let ruled_out = reader::ruled_out(&item.raw_text, buckets);
        let mut answers = Self { ruled_out, ..Self::default() };
        for exchange in &item.exchanges {
            let Some(answer) = &exchange.answer else { continue };
            let Reading { meaning, ruled_out, doubted } =
                Self::read(answer, Some(exchange), item, buckets);
            answers.adds_nothing = matches!(meaning, Meaning::RulingOut | Meaning::Unclear);
            answers.doubt = match meaning {
                Meaning::Unclear => Some(Doubt::NotUnderstood),
                Meaning::Choice(bucket) if buckets.named(&bucket).is_none() => {
                    Some(Doubt::BucketGone)
                }
                Meaning::Description => {
                    answers.descriptions.push(answer);
                    None
                }
                _ => None,
            };
            answers.ruled_out.extend(ruled_out);
            answers.doubted.extend(doubted);
            answers.offered.extend(offered(exchange, buckets));
        }
        answers
    }

    /// Reads one answer. It may choose a bucket that has been removed since the item was judged.
    pub fn read(
        answer: &str,
        question: Option<&Exchange>,
        item: &Item,
        buckets: &Buckets,
    ) -> Reading {
        let mut names: Vec<&str> = buckets.names().collect();
        let scored = item.classification.iter().flat_map(|earlier| earlier.all_scores.keys());
        for name in scored.chain(question.iter().flat_map(|question| &question.offered)) {
            if names.iter().all(|known| bucket_key(known) != bucket_key(name)) {
                names.push(name);
            }
        }
        let offered = question.map(|question| offered(question, buckets)).unwrap_or_default();
        reader::read(answer, &offered, &names)
    }

    /// The item's earlier guess, if judging it again would be of no use.
    pub fn standing_guess(&self, item: &Item, buckets: &Buckets) -> Option<Guess> {
        let scores = &item.classification.as_ref().filter(|_| self.adds_nothing)?.all_scores;
        let is_current = scores.len() == buckets.all().len()
            && buckets.names().all(|name| scores.contains_key(name));
        is_current.then(|| {
            Guess::best_of(scores.clone().into_iter(), item.title.clone().unwrap_or_default())
        })
    }

    /// What is left of a guess. None if every bucket is ruled out.
    pub fn constrain(&self, guess: &Guess) -> Option<Guess> {
        let mut left = guess.without(&self.ruled_out)?;
        let is_left_over = !self.ruled_out.is_empty()
            && !self.offered.contains(&left.bucket)
            && (left.bucket != guess.bucket || self.adds_nothing);
        let is_unsafe = is_left_over || self.doubted.contains(&left.bucket);
        left.doubt = self.doubt.or(left.doubt).or(is_unsafe.then_some(Doubt::LeftOver));
        Some(left)
    }

    /// Whether `bucket` may be filed as a guess, when there are to be no more questions.
    pub fn allow(&self, bucket: &str) -> bool {
        let is_among = |names: &[String]| names.iter().any(|name| name == bucket);
        !is_among(&self.ruled_out) && !is_among(&self.doubted)
    }
}

/// If the item's own text says where it goes, files it there, with a title that lacks those words.
pub fn file_as_told(item: &mut Item, buckets: &Buckets) {
    let said = reader::directive(&item.raw_text, buckets);
    if let Some(bucket) = said.bucket {
        item.suggest_title(title(if said.rest.trim().is_empty() {
            &item.raw_text
        } else {
            &said.rest
        }));
        item.file_by_user(bucket);
    }
}

/// The buckets that a question offered. A model's own question and one from format 1 have no list,
/// so they offer two buckets if their text names exactly two.
fn offered(question: &Exchange, buckets: &Buckets) -> Vec<String> {
    match buckets.mentioned_in(&question.question)[..] {
        [first, second] if question.offered.is_empty() => vec![first.to_owned(), second.to_owned()],
        _ => question.offered.clone(),
    }
}
