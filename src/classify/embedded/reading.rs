//! Scoring a text of any length for one user.
//!
//! A long one is read in passages, since people often talk for a while before they get to the point.

use std::{ops::Range, sync::Arc};

use futures_util::future::try_join_all;

use super::{
    embedding::Embedding,
    examples::MUSINGS,
    habits::Habits,
    likeness::Subject,
    scorer::{Scorer, off_thread},
    scores::Scores,
    seams::{self, Cue, without_lead},
};
use crate::{ids::UserId, inbox::Correction, model::ModelError};

/// Up to about fifty words are read at once.
const SHORT_BYTES: usize = 280;
/// A sentence that is longer is dictation with no punctuation, and is cut into pieces.
const SENTENCE_BYTES: usize = 150;
const PIECE_BYTES: usize = 80;
/// About a second of the encoder's time. N-grams read every passage, and pick which it reads.
const MAX_PASSAGES: usize = 64;
/// How sure the last passage must be of another bucket to be taken for the point, and any other.
const SURE_AT_THE_END: f32 = 0.85;
const SURE_ELSEWHERE: f32 = 0.97;

#[derive(Clone)]
pub struct Reading {
    pub scorer: Arc<Scorer>,
    user: UserId,
    habits: Arc<Habits>,
}

/// A text's scores, and the words that decided them.
pub struct Gist<'a> {
    pub scores: Scores,
    pub point: &'a str,
}

impl Reading {
    pub async fn new(
        scorer: Arc<Scorer>,
        user: &UserId,
        corrections: &[Correction],
    ) -> Result<Self, ModelError> {
        let mut habits = Habits::default();
        if !corrections.is_empty() {
            let (scorer, corrections) = (scorer.clone(), corrections.to_vec());
            habits = off_thread(move || scorer.habits(&corrections)).await?;
        }
        Ok(Self { scorer, user: user.clone(), habits: Arc::new(habits) })
    }

    pub async fn gist<'a>(&self, text: &'a str) -> Result<Gist<'a>, ModelError> {
        if text.len() <= SHORT_BYTES {
            let embedding = self.encode(&[text]).await?.pop();
            return Ok(Gist { scores: self.score(text, embedding).await?, point: text });
        }
        let (scorer, owned) = (self.scorer.clone(), text.to_owned());
        let passages = off_thread(move || telling_passages(&scorer, &owned)).await?;
        let passages: Vec<&str> =
            passages.into_iter().map(|range| without_lead(&text[range])).collect();
        let embeddings = self.encode(&passages).await?;
        let weighted =
            embeddings.iter().zip(&passages).map(|(own, words)| (own, words.len() as f32));
        let blend = (!embeddings.is_empty()).then(|| Embedding::blend(weighted));
        let mut whole = self.score(text, blend).await?;

        let (bucket, share) = whole.best();
        if share >= SURE_AT_THE_END && self.scorer.buckets.position(MUSINGS) != Some(bucket) {
            return Ok(Gist { scores: whole, point: text });
        }
        let each = passages
            .iter()
            .enumerate()
            .map(|(at, words)| self.score(words, embeddings.get(at).cloned()));
        let mut each = try_join_all(each).await?;
        let stands_out = |scores: &Scores, mark: f32| {
            let (own, sureness) = scores.best();
            sureness >= mark && (own != bucket || share < SURE_AT_THE_END)
        };
        let last =
            each.len().checked_sub(1).filter(|last| stands_out(&each[*last], SURE_AT_THE_END));
        let first = each.first().filter(|first| stands_out(first, SURE_ELSEWHERE)).map(|_| 0);
        match (last.or(first), each.iter().position(|own| stands_out(own, SURE_ELSEWHERE))) {
            // A passage on the same subject as the rest may only be an idea's first step.
            (Some(at), _) if !self.is_about_the_same(&each, at) => {
                return Ok(Gist { scores: each.swap_remove(at), point: passages[at] });
            }
            (Some(at), _) | (_, Some(at)) => whole.meet(each.swap_remove(at)),
            (None, None) => {}
        }
        Ok(Gist { scores: whole, point: text })
    }

    fn is_about_the_same(&self, passages: &[Scores], at: usize) -> bool {
        let others = passages.iter().enumerate().filter(|(other, _)| *other != at);
        let rest = Subject::middle(others.map(|(_, other)| other.subject.clone()));
        self.scorer.reach.likeness(&passages[at].subject, &rest) > 1.5 * self.scorer.reach.kind
    }

    /// Nothing, if there is no encoder.
    async fn encode(&self, texts: &[&str]) -> Result<Vec<Embedding>, ModelError> {
        match &self.scorer.encoder {
            Some(encoder) => encoder.encode(&self.user, texts).await,
            None => Ok(Vec::new()),
        }
    }

    async fn score(&self, text: &str, embedding: Option<Embedding>) -> Result<Scores, ModelError> {
        let (Self { scorer, habits, .. }, text) = (self.clone(), text.to_owned());
        off_thread(move || scorer.score(&text, embedding.as_ref(), &habits)).await
    }
}

/// Every passage or, of very many, the first, the last and those that least agree with the whole.
fn telling_passages(scorer: &Scorer, text: &str) -> Vec<Range<usize>> {
    let mut passages = passages(text);
    if passages.len() > MAX_PASSAGES {
        let whole = scorer.skim(text);
        let agreement = |passage: &Range<usize>| {
            let own = scorer.skim(&text[passage.clone()]);
            (own.iter().zip(&whole).map(|(own, whole)| own * whole).sum::<f32>() * 1e6) as u32
        };
        // Half are spread evenly, so that together they still stand for the whole.
        let (last, step) = (passages.len() - 1, passages.len().div_ceil(MAX_PASSAGES / 2));
        let mut ranked: Vec<_> = passages.into_iter().enumerate().collect();
        ranked.sort_by_cached_key(|(at, own)| {
            (at % step != 0 && *at != last).then(|| agreement(own))
        });
        passages = ranked.into_iter().take(MAX_PASSAGES).map(|(_, passage)| passage).collect();
        passages.sort_by_key(|passage| passage.start);
    }
    passages
}

fn passages(text: &str) -> Vec<Range<usize>> {
    let seams = seams::seams(text).into_iter().filter(|seam| seam.cue > Cue::Pause);
    let mut passages = Vec::new();
    for sentence in seams::between(seams.map(|seam| seam.at), text.len()) {
        let pieces =
            if sentence.len() > SENTENCE_BYTES { sentence.len().div_ceil(PIECE_BYTES) } else { 1 };
        // A piece ends at a space, unless its script has none.
        let end = |piece: usize| {
            let at = text.floor_char_boundary(sentence.start + piece * sentence.len() / pieces);
            let mut gap = text[at..sentence.end].char_indices().take(PIECE_BYTES / 3);
            gap.find(|(_, letter)| letter.is_whitespace() || letter.len_utf8() > 2)
                .map(|(gap, _)| at + gap - sentence.start)
        };
        let mut ends: Vec<_> = (1..pieces).filter_map(end).collect();
        ends.dedup();
        let own = seams::between(ends.into_iter(), sentence.len());
        passages.extend(
            own.into_iter().map(|own| sentence.start + own.start..sentence.start + own.end),
        );
    }
    passages.retain(|passage| without_lead(&text[passage.clone()]).len() > 10);
    passages
}
