//! Reading what people say about buckets, with no model.
//!
//! An answer becomes a row of [parts](phrases::Part), each bucket that it names gets a
//! [stance](stance::Stance), and the stances give its [`Meaning`]. It knows English only.

mod directive;
mod names;
mod parts;
mod phrases;
mod stance;
#[cfg(test)]
mod tests;
mod words;

pub use directive::{directive, labelled_parts, ruled_out};

use crate::inbox::bucket_key;
use names::Names;
use phrases::{Form, Name, Part};
use stance::{Firmness, Mention, Stance};

/// A longer answer is a story, in which the reader would find a choice that is not there.
const MAX_WORDS: usize = 150;
const KEYBOARD: [&str; 3] = ["qwertyuiop", "asdfghjkl", "zxcvbnm"];

#[derive(Debug, PartialEq, Eq)]
pub struct Reading {
    pub meaning: Meaning,
    pub ruled_out: Vec<String>,
    /// Buckets that it may have ruled out, in words that the reader does not know.
    pub doubted: Vec<String>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Meaning {
    Choice(String),
    /// It only says where the capture does not go.
    RulingOut,
    /// It says more about the capture, which is for a classifier to judge.
    Description,
    /// The person wants the question gone.
    Dismissal,
    /// A shrug, or words that could go either way.
    Unclear,
}

/// Reads an answer to a question that offered these buckets, in this order. One that offered none
/// was in a model's own words, so only that model can tell what "yes" or "the second" means.
pub fn read(answer: &str, offered: &[String], buckets: &[&str]) -> Reading {
    let (words, names) = (words::words(answer), Names::new(buckets.iter().copied()));
    if words.len() > MAX_WORDS {
        let doubted = names.within(&words).map(|bucket| buckets[bucket].to_owned()).collect();
        return Reading { meaning: Meaning::Description, ruled_out: Vec::new(), doubted };
    }
    let place = |name: &String| buckets.iter().position(|own| bucket_key(own) == bucket_key(name));
    let places: Vec<_> = offered.iter().filter_map(place).collect();
    let parts = parts::parts(&words, &names, &places);
    let mut mentions = stance::mentions(&parts);
    if let Some(stance) = stance_on_offer(&parts, &mentions, offered.len()) {
        mentions.splice(..0, places.iter().map(|&bucket| Mention { bucket, stance }));
    }

    let stances: Vec<_> = (0..buckets.len()).map(|bucket| stance_on(bucket, &mentions)).collect();
    let with = |wanted: Stance| -> Vec<String> {
        let named = buckets.iter().zip(&stances).filter(|(_, stance)| **stance == wanted);
        named.map(|(name, _)| (*name).to_owned()).collect()
    };
    let (ruled_out, mut doubted) = (with(Stance::Rejected), with(Stance::Doubted));
    let firmest = stances.iter().filter_map(|stance| stance.firmness()).max();
    let mut chosen = firmest.map(|firmest| with(Stance::Chosen(firmest))).unwrap_or_default();
    // The bucket Later is not chosen by "go away, I'll do it later".
    let is_dismissal = dismisses(&parts)
        && ruled_out.is_empty()
        && !(parts.contains(&Part::Into) || parts.iter().any(is_plain_name));
    let meaning = match chosen.len() {
        _ if is_dismissal => Meaning::Dismissal,
        1 => Meaning::Choice(chosen.remove(0)),
        2.. => {
            doubted.append(&mut chosen);
            Meaning::Unclear
        }
        _ if !doubted.is_empty() => Meaning::Unclear,
        _ if ruled_out.is_empty() && dismisses(&parts) => Meaning::Dismissal,
        _ if !ruled_out.is_empty() && !adds_a_description(&parts) => Meaning::RulingOut,
        _ if describes(&parts, &words) => Meaning::Description,
        _ if offered.is_empty() && !parts.contains(&Part::Shrug) => Meaning::Description,
        _ => Meaning::Unclear,
    };
    Reading { meaning, ruled_out, doubted }
}

/// A bucket's first mention counts, unless a later one rejects it or plainly chooses it.
fn stance_on(bucket: usize, mentions: &[Mention]) -> Stance {
    let own = mentions.iter().filter(|mention| mention.bucket == bucket);
    own.fold(Stance::Aside, |earlier, &Mention { stance: later, .. }| match (earlier, later) {
        (Stance::Chosen(one), Stance::Chosen(other)) => Stance::Chosen(one.max(other)),
        (_, Stance::Chosen(firmness)) if firmness > Firmness::InPassing => later,
        (Stance::Aside, _) | (_, Stance::Rejected) => later,
        _ => earlier,
    })
}

/// What it says of all the buckets that were offered, without naming them.
fn stance_on_offer(parts: &[Part], mentions: &[Mention], offered: usize) -> Option<Stance> {
    let has = |part| parts.contains(&part);
    let rejects_the_pair =
        clauses(parts).flat_map(|clause| clause.split(|part| *part == Part::And)).any(|clause| {
            let is_negated = clause.contains(&Part::Not) || clause.contains(&Part::Wrong);
            is_negated && clause.contains(&Part::Pair) && mentions_none(clause)
        });
    let is_bare = mentions.is_empty() && !has(Part::Content) && !has(Part::Shrug);
    // In "neither Ideas nor People" the names say which.
    let names_them =
        parts.windows(3).any(|run| matches!(run, [Part::Neither, Part::Name(_), Part::Not]));
    if (has(Part::Neither) && !names_them) || rejects_the_pair || (is_bare && has(Part::Wrong)) {
        return Some(Stance::Rejected);
    }
    match (has(Part::Yes) || has(Part::Right), has(Part::No) || has(Part::Not)) {
        (true, false) if offered == 1 && is_bare => Some(Stance::Chosen(Firmness::Loose)),
        (_, true) if offered == 1 && is_bare => Some(Stance::Rejected),
        _ => None,
    }
}

fn is_plain_name(part: &Part) -> bool {
    matches!(part, Part::Name(Name { form: Form::Plain, .. }))
}

fn clauses(parts: &[Part]) -> impl Iterator<Item = &[Part]> {
    parts.split(|part| matches!(part, Part::Break | Part::But | Part::So | Part::Because))
}

fn mentions_none(clause: &[Part]) -> bool {
    !clause.iter().any(|part| matches!(part, Part::Name(_)))
}

/// "Cancel it" dismisses. "Cancel the gym" and "don't cancel it" do not.
fn dismisses(parts: &[Part]) -> bool {
    let drops = |clause: &[Part]| {
        let Some(at) = clause.iter().position(|part| *part == Part::Drop) else { return false };
        let object =
            clause[at + 1..].iter().find(|part| !matches!(part, Part::Filler | Part::Article));
        !clause[..at].iter().any(|part| matches!(part, Part::Not | Part::Content))
            && object != Some(&Part::Content)
    };
    let is_told_to = |clause: &[Part]| {
        clause.iter().take_while(|part| **part != Part::Content).any(|part| *part == Part::Dismiss)
    };
    clauses(parts).any(|clause| is_told_to(clause) || drops(clause))
}

/// Whether a clause that rejects nothing says something of the capture: "not admin, it's my aunt".
fn adds_a_description(parts: &[Part]) -> bool {
    let rejects = |part: &Part| {
        matches!(part, Part::Not | Part::Except | Part::Wrong | Part::Neither | Part::Name(_))
    };
    let clauses =
        clauses(parts).flat_map(|clause| clause.chunk_by(|_, next| *next != Part::Subject));
    let mut others = clauses.filter(|clause| !clause.iter().any(rejects));
    others.any(|clause| clause.contains(&Part::Content))
}

fn describes(parts: &[Part], words: &[String]) -> bool {
    let content = parts.iter().filter(|part| **part == Part::Content).count();
    let shrugs = parts.iter().any(|part| matches!(part, Part::Shrug | Part::Pair));
    content > if shrugs { 2 } else { 0 } && !words.iter().all(|word| is_noise(word))
}

/// A mark, a number or mashed keys.
fn is_noise(word: &str) -> bool {
    let runs_along_a_row =
        |keys: &[u8]| KEYBOARD.iter().any(|row| row.as_bytes().windows(4).any(|run| run == keys));
    !word.contains(char::is_alphabetic)
        || (word.is_ascii() && !word.contains(['a', 'e', 'i', 'o', 'u', 'y']))
        || word.as_bytes().windows(4).any(runs_along_a_row)
}
