//! An answer as a row of parts: known phrases, buckets' names, and other words.

use super::{
    names::Names,
    phrases::{self, Form, Name, Part},
};

const BREAKS: &str = ".,;:!?()\n—–…。、，！？";
/// What may stand for the first and the second of the buckets that were offered.
const POSITIONS: [&[&str]; 2] = [
    &["1", "1st", "first", "frist", "former", "left", "top"],
    &["2", "2nd", "second", "secound", "latter", "last", "two", "b", "bottom"],
];

/// `offered` holds the buckets of the question, in its order.
pub fn parts(words: &[String], names: &Names, offered: &[usize]) -> Vec<Part> {
    let (mut parts, mut at) = (Vec::new(), 0);
    while let Some(word) = words.get(at) {
        let phrase = phrases::longest(&words[at..]);
        let name = names.at(&words[at..], phrase.is_none());
        let named = |bucket, form| {
            vec![Part::Name(Name { bucket, form, was_offered: offered.contains(&bucket) })]
        };
        let (found, length) = match (name, phrase) {
            (Some((bucket, _, length)), Some((_, known))) if length == known => {
                (named(bucket, Form::Loose), length)
            }
            (Some((bucket, form, length)), _) if phrase.is_none_or(|(_, known)| length > known) => {
                (named(bucket, form), length)
            }
            (_, Some((parts, length @ 2..))) => (parts.to_vec(), length),
            _ if let Some(place) = position(words, at) => match offered.get(place) {
                Some(&bucket) => (named(bucket, Form::Position), 1),
                _ => (vec![Part::Content], 1),
            },
            (_, Some((parts, length))) => (parts.to_vec(), length),
            _ if word == "?" => (vec![Part::Query, Part::Break], 1),
            _ if BREAKS.contains(word.as_str()) => (vec![Part::Break], 1),
            _ if word.contains(char::is_alphanumeric) => (vec![Part::Content], 1),
            _ => (vec![Part::Filler], 1),
        };
        parts.extend(found);
        at += length;
    }
    parts
}

fn position(words: &[String], at: usize) -> Option<usize> {
    let word = words[at].as_str();
    let is_counted = at > 0 && ["option", "number", "choice"].contains(&&*words[at - 1]);
    let is_alone = || {
        let others = words.iter().enumerate().filter(|(index, _)| *index != at);
        others.map(|(_, other)| other).all(|other| {
            ["please", "pls", "thanks"].contains(&&**other) || BREAKS.contains(&**other)
        })
    };
    if ["a", "one"].contains(&word) {
        return (is_counted || is_alone()).then_some(0);
    }
    POSITIONS.iter().position(|forms| forms.contains(&word))
}
