//! The places in a text where a speaker may have moved on to something else.

use std::{collections::BTreeMap, ops::Range, sync::LazyLock};

use regex::Regex;

/// How plainly a new subject is announced, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cue {
    /// A comma, or "and".
    Pause,
    /// A new sentence, or words that open one, such as "I need to".
    Sentence,
    /// "also", "plus", a new line.
    Addition,
    /// Both of the last two: "…engaged! Also, …"
    NewAddition,
    /// "on another note", "before I forget"
    Turn,
}

/// A possible boundary between two thoughts. `at` is the byte at which the second begins.
#[derive(Clone, Copy, Debug)]
pub struct Seam {
    pub at: usize,
    pub cue: Cue,
}

const FILLERS: &str = r"(?:(?:oh|and|um|uh|er|so|then|also|but|ok|okay|wait|right|yeah)[,!. ]+)*";
/// These say only that the subject changes.
const TURNS: &str = "on (?:an?|another) (?:\\w+ ){0,2}(?:note|topic|subject)\
    |(?:completely |totally )?(?:separately|unrelated(?:ly)?)|(?:completely|totally) separate\
    |in other news|changing the subject|(?:different|new|separate) (?:topic|subject|thing)\
    |(?:another|one more|second|one other|other) thing|before i forget|(?:i )?(?:nearly|almost) forgot\
    |it (?:just )?occur(?:s|red) to me|while i (?:remember|think of it)|btw|by the way|anyways?|anyhow|in any case|meanwhile|p\\.?s\\.?|side note";
/// These change the subject too, but are part of the thought that follows.
const HEADINGS: &str = "(?:random|shower|just a|here['’]?s a|side) (?:thought|idea)\
    |(?:story|business|app|poem|song|film) idea|remind me|note to self|don['’]?t forget|as for";
const ADDITIONS: &str = "(?:i |we )?also|oh,? and|plus|and then";
const OPENERS: &str = "(?:i|we) (?:need|must|have to|wonder|keep thinking|was thinking)\
    |i['’]?ve got to|what if|need to|idea for|wouldn['’]?t it be|someone should";
const SUMMONS: &str = r"(?:hey |ok |okay )?(?:siri|alexa|google)|(?:make|take) a note(?: that)?";

static CUES: LazyLock<[(Regex, Cue); 4]> = LazyLock::new(|| {
    let words = |words: &str| pattern(&format!(r"\b{FILLERS}(?:{words})\b"));
    [
        (words(&format!("{TURNS}|{HEADINGS}")), Cue::Turn),
        (words(ADDITIONS), Cue::Addition),
        (words(OPENERS), Cue::Sentence),
        (words("and"), Cue::Pause),
    ]
});
static MARKS: LazyLock<[(Regex, Cue); 3]> = LazyLock::new(|| {
    [
        (pattern(r"\n\s*|;\s+|\s(?:\+|//)\s+"), Cue::Addition),
        // A full stop after a title is no sentence's end.
        (
            pattern(r"\b(?:dr|mrs?|ms|st|prof|e\.g|no)\.\s+|(?<end>[.!?…]+\s+|[。！？।]\s*)"),
            Cue::Sentence,
        ),
        (pattern(r",\s+"), Cue::Pause),
    ]
});
static LEAD: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(r"^(?:[\s,:+*•-]|\d[.)]\s|{FILLERS}(?:(?:{TURNS}|{SUMMONS}|plus)\b)?)*"))
});

fn pattern(pattern: &str) -> Regex {
    // Unicode's word boundaries would take the engine off its fast path for any text with an accent.
    let pattern = pattern.replace(r"\b", r"(?-u:\b)");
    Regex::new(&format!("(?i){pattern}")).expect("a test compiles every pattern")
}

/// The seams of `text`, in order.
pub fn seams(text: &str) -> Vec<Seam> {
    let mut found: BTreeMap<usize, Vec<Cue>> = BTreeMap::new();
    for (words, cue) in &*CUES {
        words.find_iter(text).for_each(|words| found.entry(words.start()).or_default().push(*cue));
    }
    for (marks, cue) in &*MARKS {
        let ends = marks
            .captures_iter(text)
            .filter(|mark| *cue != Cue::Sentence || mark.name("end").is_some());
        ends.for_each(|mark| found.entry(mark.get_match().end()).or_default().push(*cue));
    }
    let mut seams: Vec<Seam> = Vec::new();
    for (at, cues) in found.into_iter().filter(|(at, _)| (1..text.len()).contains(at)) {
        let is_both = cues.contains(&Cue::Sentence) && cues.contains(&Cue::Addition);
        let cue =
            cues.into_iter().chain(is_both.then_some(Cue::NewAddition)).max().unwrap_or(Cue::Pause);
        match seams.last_mut() {
            Some(last) if without_lead(&text[last.at..at]).is_empty() => {
                last.cue = last.cue.max(cue)
            }
            _ => seams.push(Seam { at, cue }),
        }
    }
    seams
}

/// What `part` says, without the words that only join it to the one before.
pub fn without_lead(part: &str) -> &str {
    let rest = &part[LEAD.find(part).map_or(0, |lead| lead.end())..];
    rest.trim_end_matches(|letter: char| letter.is_whitespace() || ",;+/".contains(letter))
}

/// The stretches of a text between its seams.
pub fn between(seams: impl Iterator<Item = usize>, length: usize) -> Vec<Range<usize>> {
    let bounds: Vec<_> = [0].into_iter().chain(seams).chain([length]).collect();
    bounds.windows(2).map(|pair| pair[0]..pair[1]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_seam_is_where_the_joining_words_begin_and_has_their_strongest_cue() {
        let text = "Ring Dr. Osei! um, also get eggs and ham, oh before I forget 猫がいる。次";
        let found: Vec<_> =
            seams(text).iter().map(|seam| (&text[seam.at..][..3], seam.cue)).collect();
        assert_eq!(
            found,
            [
                ("um,", Cue::NewAddition),
                ("and", Cue::Pause),
                ("oh ", Cue::Turn),
                ("次", Cue::Sentence)
            ]
        );
        assert_eq!(without_lead("Oh, and by the way: - pay the fine, "), "pay the fine");
        assert_eq!(without_lead("android update"), "android update");
    }
}
