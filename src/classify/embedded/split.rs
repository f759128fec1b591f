//! Telling two things said in one breath from one thing said at length.

use std::{collections::HashMap, ops::Range};

use futures_util::future::try_join_all;

use super::{
    examples::CHORES,
    reading::Reading,
    scores::Scores,
    seams::{self, Cue, Seam, without_lead},
};
use crate::model::ModelError;

const MAX_SEAMS: usize = 6;
/// Every stretch between two seams is scored, so a longer capture has fewer of its seams tried.
const BUDGET_BYTES: usize = 6000;
/// The log-odds that each seam needs. It and the weights in `evidence` were chosen on captures with
/// one purpose and with two, so that about one single in a hundred is split.
const MARK: f32 = 1.4;
/// A part that begins with one of these words continues the one before it.
const FOLLOWERS: [&str; 28] = [
    "he", "she", "it", "they", "him", "her", "them", "his", "its", "their", "hes", "shes",
    "theyre", "that", "thats", "those", "these", "which", "who", "is", "was", "has", "does", "did",
    "because", "if", "or", "with",
];

pub struct Part {
    pub range: Range<usize>,
    pub scores: Scores,
}

/// The parts of `text`, if each surely belongs in another bucket than its neighbour.
pub async fn split(
    reading: &Reading,
    text: &str,
    whole: &Scores,
    threshold: f32,
) -> Result<Option<Vec<Part>>, ModelError> {
    let seams = promising_seams(text);
    let bounds: Vec<usize> =
        [0].into_iter().chain(seams.iter().map(|seam| seam.at)).chain([text.len()]).collect();
    let stretches = bounds
        .iter()
        .enumerate()
        .flat_map(|(at, start)| bounds[at + 1..].iter().map(|end| *start..*end));
    let stretches: Vec<_> = stretches
        .filter(|own| own.len() < text.len() && is_a_thought(&text[own.clone()]))
        .collect();
    let gists =
        try_join_all(stretches.iter().map(|own| reading.gist(without_lead(&text[own.clone()]))))
            .await?;
    let sure: HashMap<_, _> = stretches
        .into_iter()
        .zip(gists.into_iter().map(|gist| gist.scores))
        .filter(|(_, scores)| scores.best().1 >= threshold)
        .collect();

    // There are few enough seams to try every choice of them.
    let weigh = |choice: usize| {
        let chosen =
            seams.iter().enumerate().filter(|(at, _)| choice >> at & 1 == 1).map(|(_, seam)| seam);
        let ranges = seams::between(chosen.clone().map(|seam| seam.at), text.len());
        let mut total = 0.0;
        for (seam, pair) in chosen.zip(ranges.windows(2)) {
            let sides = [sure.get(&pair[0])?, sure.get(&pair[1])?];
            let margin = evidence(reading, seam.cue, sides, whole, &text[pair[1].clone()])? - MARK;
            total += Some(margin).filter(|margin| *margin > 0.0)?;
        }
        Some((total, ranges))
    };
    let best =
        (1..1 << seams.len()).filter_map(weigh).max_by(|(one, _), (other, _)| one.total_cmp(other));
    let part = |range: Range<usize>| Part { scores: sure[&range].clone(), range };
    Ok(best.map(|(_, ranges)| ranges.into_iter().map(part).collect()))
}

/// The strongest seams, as many as the budget allows, in the order of the text.
fn promising_seams(text: &str) -> Vec<Seam> {
    // With n seams, the stretches together are as long as this many texts.
    let cost = |count: usize| (count + 2) * (count + 3) / 6 - 1;
    let affordable =
        (1..=MAX_SEAMS).take_while(|count| cost(*count) * text.len() <= BUDGET_BYTES).count();
    if affordable == 0 {
        return Vec::new();
    }
    let mut seams = seams::seams(text);
    seams.retain(|seam| is_a_thought(&text[..seam.at]) && stands_alone(seam.cue, &text[seam.at..]));
    // In a list, a new line is no more than a comma.
    if text.lines().filter(|line| !line.trim().is_empty()).count() > 2 {
        let starts_a_line =
            |seam: &&mut Seam| text[..seam.at].trim_end_matches(' ').ends_with('\n');
        let lines = seams.iter_mut().filter(starts_a_line).filter(|seam| seam.cue == Cue::Addition);
        lines.for_each(|seam| seam.cue = Cue::Pause);
    }
    seams.sort_by_key(|seam| std::cmp::Reverse(seam.cue));
    seams.truncate(affordable);
    seams.sort_by_key(|seam| seam.at);
    seams
}

fn is_a_thought(part: &str) -> bool {
    without_lead(part).contains(char::is_alphanumeric)
}

fn stands_alone(cue: Cue, rest: &str) -> bool {
    let first = without_lead(rest).split_whitespace().next().unwrap_or_default();
    let first = first.to_lowercase().replace(|letter: char| !letter.is_alphanumeric(), "");
    let goes_on_a_list = cue == Cue::Pause && ["a", "an", "some", "about"].contains(&&*first);
    let elaborates = cue < Cue::Addition && ["next", "for"].contains(&&*first);
    cue == Cue::Turn || !(FOLLOWERS.contains(&&*first) || goes_on_a_list || elaborates)
}

/// The log-odds that a seam parts two thoughts. None if both would go in one bucket.
fn evidence(
    reading: &Reading,
    cue: Cue,
    [left, right]: [&Scores; 2],
    whole: &Scores,
    words: &str,
) -> Option<f32> {
    let ((one, first_share), (other, second_share)) = (left.best(), right.best());
    let scorer = &reading.scorer;
    let announced = match cue {
        Cue::Pause => -0.7,
        Cue::Sentence => 0.0,
        Cue::Addition => 1.0,
        Cue::NewAddition => 1.5,
        Cue::Turn => 2.5,
    };
    let least = first_share.min(second_share);
    let sureness = (least / (1.0 - least).max(f32::EPSILON)).ln().min(6.0);
    let shared = scorer.reach.likeness(&left.subject, &right.subject) / scorer.reach.kind;
    let is_chore = scorer.buckets.position(CHORES) == Some(other);
    let is_fragment = !is_chore && without_lead(words).split_whitespace().count() < 4;
    let is_absorbed = whole.best().0 == one;
    let against =
        0.9 * f32::from(is_chore) + 0.8 * f32::from(is_fragment) + 1.1 * f32::from(is_absorbed);
    (one != other).then_some(announced + 0.62 * sureness - 1.9 * shared - against)
}
