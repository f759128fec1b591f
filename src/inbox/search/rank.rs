//! Scoring every item for a query: the share of the query's words that it holds, plus how near it is in meaning.

use super::{
    Request,
    index::{Entry, Index, Point},
    terms::{self, Term},
};
use crate::inbox::Scale;

/// Each word of a query costs a pass over the vocabulary.
const MOST_WORDS: usize = 16;
/// The encoder reads only the start of a long note, so being far from that must not bury its words.
const FARTHEST: f32 = -0.25;
const USUAL_WORDS: f32 = 8.0;
const LENGTH: f32 = 0.12;
/// What a word counts for that is found only joined to its neighbour, or cut in two.
const RESPACED: f32 = 0.9;
/// With less of the query's words and no nearness in meaning, an item is no result.
const LEAST_SHARE: f32 = 0.1;
const STOP_WORDS: &str = "a an the i me my we our you your he she it its they them of to in on at for from with about and or \
    is are was were be do does did have has that this what when where who which how why should need";
const STOP_WEIGHT: f32 = 0.05;

/// What a query means.
pub struct Sense {
    pub scale: Scale,
    pub point: Point,
}

/// The ids of the best items, best first.
pub fn best(
    index: &Index,
    request: &Request,
    shares: Vec<f32>,
    sense: Option<&Sense>,
) -> Vec<String> {
    let score = |(entry, share): (&'_ Entry, f32)| {
        let nearness = sense.zip(entry.point.as_ref()).map_or(0.0, |(sense, point)| {
            let Scale { unrelated, same } = sense.scale;
            // An encoder finds any short text near a query, since that is short too.
            let length = (entry.words.clamp(2, 24) as f32 / USUAL_WORDS).ln();
            (sense.point.cosine(point) - unrelated) / (same - unrelated) + LENGTH * length
        });
        // Of two that hold the same words, the shorter is more about them.
        let brevity = 1.0 + 0.2 / (2.0 + entry.words as f32).sqrt();
        let is_result = share >= LEAST_SHARE || nearness > 0.0 || request.text.is_empty();
        is_result.then_some(share * brevity + nearness.max(FARTHEST))
    };
    let entries = index
        .entries
        .iter()
        .zip(shares)
        .filter_map(|(entry, share)| Some((entry.as_ref()?, share)));
    let mut scored: Vec<(f32, &Entry)> = entries
        .filter(|(entry, _)| is_wanted(entry, request))
        .filter_map(|pair| Some((score(pair)?, pair.0)))
        .collect();
    let better_first = |(one, first): &(f32, &Entry), (other, second): &(f32, &Entry)| {
        other.total_cmp(one).then(second.created_at.cmp(&first.created_at))
    };
    if scored.len() > request.limit {
        scored.select_nth_unstable_by(request.limit, better_first);
        scored.truncate(request.limit);
    }
    scored.sort_unstable_by(better_first);
    scored.into_iter().map(|(_, entry)| entry.id.to_string()).collect()
}

fn is_wanted(entry: &Entry, Request { id_part, bucket, is_done, .. }: &Request) -> bool {
    is_done.is_none_or(|is_done| is_done == entry.is_done)
        && bucket.as_deref().is_none_or(|bucket| entry.bucket.as_deref() == Some(bucket))
        && id_part
            .as_ref()
            .is_none_or(|part| entry.id.starts_with(part) || entry.id.ends_with(part))
}

/// For each place in the index, the share of the query that its item holds. Rare words count for more.
pub fn shares(index: &Index, query: &str) -> Vec<f32> {
    let words = terms::words(query);
    let words = &words[..words.len().min(MOST_WORDS)];
    let (mut sums, mut whole) = (vec![0.0; index.entries.len()], 0.0);
    for (place, word) in words.iter().enumerate() {
        let neighbours = words[place.saturating_sub(1)..words.len().min(place + 2)].windows(2);
        let joined: Vec<_> = neighbours.map(|pair| Term::new(&pair.concat())).collect();
        let matches = matches(index, word, &joined);
        let surest = matches.iter().copied().fold(0.0, f32::max);
        let holders = matches.iter().filter(|likeness| **likeness > 0.8 * surest).count();
        let rarity = (1.0 + index.len() as f32 / (holders as f32 + 1.0)).ln();
        let weight =
            rarity * if STOP_WORDS.split(' ').any(|stop| stop == word) { STOP_WEIGHT } else { 1.0 };
        sums.iter_mut().zip(matches).for_each(|(sum, likeness)| *sum += weight * likeness);
        whole += weight;
    }
    sums.into_iter().map(|sum| sum / whole.max(f32::EPSILON)).collect()
}

/// For each place in the index, how surely its item holds `word`, alone or as one of `joined`.
fn matches(index: &Index, word: &str, joined: &[Term]) -> Vec<f32> {
    let (typed, mut matches) = (Term::new(word), vec![0.0_f32; index.entries.len()]);
    let mut raise = |place: &u32, likeness: f32| {
        let best = &mut matches[*place as usize];
        *best = best.max(likeness);
    };
    for (term, holders) in &index.terms {
        let is_joined = joined.iter().any(|joined| joined.is_form_of(term));
        let likeness = if is_joined { RESPACED } else { typed.likeness(term) };
        holders.iter().take_while(|_| likeness > 0.0).for_each(|place| raise(place, likeness));
    }
    for (cut, _) in word.char_indices().skip(1) {
        let (start, end) = (index.holders(&word[..cut]), index.holders(&word[cut..]));
        start
            .iter()
            .filter(|place| end.binary_search(place).is_ok())
            .for_each(|place| raise(place, RESPACED));
    }
    matches
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::inbox::{Item, search::index::tests::item};

    const TEXTS: [&str; 12] = [
        "Plumber Gary, 0161 496 0000",
        "Gary's birthday present",
        "Coffee at the café with Zoë and Søren",
        "Ring O’Brien about the batteries",
        "the wi-fi password is behind the router",
        "empty the dishwasher",
        "recieve the parcel",
        "牛乳を買う",
        "STRASSE 12",
        "🎂 for the office",
        "mail ana.lopez@example.com",
        "Позвонить маме",
    ];

    fn found(index: &Index, items: &[Item], query: &str) -> Vec<String> {
        let ids = best(
            index,
            &Request { text: query.into(), limit: 3, ..Request::default() },
            shares(index, query),
            None,
        );
        ids.iter()
            .map(|id| items.iter().find(|item| item.id == *id).unwrap().raw_text.clone())
            .collect()
    }

    #[test]
    fn words_are_found_however_they_are_typed() {
        let (items, mut index) = (TEXTS.map(item), Index::by(None));
        items.iter().for_each(|item| index.put(item));
        let cases = [
            ("gary PLUMBER", 0),
            ("plumbers", 0),
            ("plubmer", 0),
            ("plum", 0),
            ("0161", 0),
            ("garys presents", 1),
            ("cafe zoe", 2),
            ("soren", 2),
            ("obrien", 3),
            ("o'brien's battery", 3),
            ("wifi", 4),
            ("what is the pass word?", 4),
            ("dish washer", 5),
            ("receive", 6),
            ("牛乳", 7),
            ("straße", 8),
            ("🎂", 9),
            ("lopez", 10),
            ("МАМЕ", 11),
        ];
        for (query, wanted) in cases {
            assert_eq!(
                found(&index, &items, query).first().map(String::as_str),
                Some(TEXTS[wanted]),
                "{query}"
            );
        }
        for query in ["zeppelin", "the zeppelin", "0162", "%", "' OR 1=1 --"] {
            assert_eq!(found(&index, &items, query), [""; 0], "{query}");
        }
    }

    #[test]
    fn an_item_is_found_by_what_it_says_now() {
        let (mut items, mut index) = (TEXTS.map(item), Index::by(None));
        items.iter().for_each(|item| index.put(item));
        items[0].raw_text = "Electrician Mo".into();
        index.put(&items[0]);
        index.remove(&items[1].id);
        assert_eq!(found(&index, &items, "gary"), [""; 0]);
        assert_eq!(found(&index, &items, "electrician"), ["Electrician Mo"]);
    }
}
