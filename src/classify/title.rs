//! A title made without a model.

use crate::text::shorten;

const MAX_CHARS: usize = 60;

/// How people clear their throats before saying the thing.
const PREAMBLES: [&str; 18] = [
    "note to self",
    "remind me to",
    "remember to",
    "don't forget to",
    "don’t forget to",
    "dont forget to",
    "i need to",
    "i have to",
    "need to",
    "okay so",
    "ok so",
    "okay",
    "ok",
    "um",
    "umm",
    "uh",
    "erm",
    "hmm",
];

/// The first sentence of `text`, without its preamble, as one short line.
pub fn title(text: &str) -> String {
    let mut line =
        text.lines().find(|line| line.contains(char::is_alphanumeric)).unwrap_or(text).trim();
    while let Some(rest) = PREAMBLES.iter().find_map(|preamble| after_preamble(line, preamble)) {
        line = rest;
    }
    capitalise(&shorten(first_sentence(line), MAX_CHARS))
}

/// A title that a model wrote, held to the same length.
pub fn tidy(title: &str) -> String {
    shorten(title, MAX_CHARS)
}

fn after_preamble<'a>(line: &'a str, preamble: &str) -> Option<&'a str> {
    const GAPS: [char; 5] = [' ', ',', ':', '.', '…'];
    let (start, rest) = line.split_at_checked(preamble.len())?;
    let is_there = start.eq_ignore_ascii_case(preamble) && rest.starts_with(GAPS);
    Some(rest.trim_start_matches(GAPS)).filter(|rest| is_there && !rest.is_empty())
}

/// A full stop after a short word is more likely "Dr." or "e.g." than the end.
fn first_sentence(line: &str) -> &str {
    let ends = line.match_indices(['.', '!', '?', '。']).filter(|&(at, mark)| {
        let (before, after) = (&line[..at], &line[at + mark.len()..]);
        let follows_a_word =
            before.chars().rev().take_while(|letter| letter.is_alphanumeric()).count() > 3;
        mark == "。"
            || after.is_empty()
            || (after.starts_with(' ') && follows_a_word && before.contains(' '))
    });
    let end = ends.map(|(at, mark)| if mark == "?" { at + 1 } else { at }).find(|end| *end > 0);
    &line[..end.unwrap_or(line.len())]
}

/// Leaves alone a first word such as "iPhone" or an address.
fn capitalise(line: &str) -> String {
    let first_word = line.split([' ', ',']).next().unwrap_or_default();
    let is_plain =
        first_word.chars().all(|letter| letter.is_lowercase() || matches!(letter, '\'' | '’'));
    let mut letters = line.chars();
    match letters.next().filter(|_| is_plain) {
        Some(first) => first.to_uppercase().chain(letters).collect(),
        None => line.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_title_is_the_point_of_the_first_sentence() {
        let cases = [
            (
                "um, ok so remind me to call Dr. Osei about the scan. Also the bins",
                "Call Dr. Osei about the scan",
            ),
            ("\n  buy\0 milk \nand eggs", "Buy milk"),
            ("what if bikes folded flat? could be fun", "What if bikes folded flat?"),
            ("iPhone repair, v2.5 costs £3.50.", "iPhone repair, v2.5 costs £3.50"),
            ("umbrella", "Umbrella"),
            ("ok", "Ok"),
            ("牛乳を買う。卵も", "牛乳を買う"),
            (".", "."),
        ];
        for (text, expected) in cases {
            assert_eq!(title(text), expected);
        }
    }

    #[test]
    fn a_long_one_is_cut_between_words_where_there_are_any() {
        assert_eq!(title(&"Word, ".repeat(50)), format!("{}Word…", "Word, ".repeat(9)));
        assert_eq!(title(&"日".repeat(500)).chars().count(), 59);
    }
}
