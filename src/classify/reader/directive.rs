//! A capture that says where it goes: "Ideas: …", "… #ideas", "… file this under Ideas".

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::names::essence;
use crate::inbox::Buckets;

const NAME: &str =
    r"(?:(?:my|the|an?)\s+)?(?<name>[^\s,.:!\n][^,.:!\n]{0,40}?)(?:\s+(?:bucket|folder|list))?";
const FILE: &str = r"(?:(?:put|file|save|stick|add)\s+(?:this|that)(?:\s+one)?\s+(?:in|into|under|to|as)|file\s+(?:it\s+)?under)\s+";
const NOT: &str = r"\b(?:(?:do\s+)?not|never|cannot|(?:do|ca|wo|would|should|must|need)n['’]?t)\s+";
/// What may stand between a negation and the order that it negates. After any other word, as in
/// "it won't start file this under Admin", the order is a clause of its own.
const HEDGE: &str = r"(?:really|ever|just|please|want|need|have|mean|think|going|you|we|i|me|should|it['’]?s|right|to)";

static LABEL: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?:^|\n|[.!?;]\s)\s*(?<label>(?<name>[^:：\n.!?;]{1,40})[:：])"));
static TAG: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?:^|[\s(])#(?<name>[\w&-]+)"));
static OPENING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(r"^\s*(?:please\s+)?(?:{FILE}|(?:add|save)\s+to\s+){NAME}\s*[,.:!\n]"))
});
/// Dictation has no comma to end the name, so here it is one word.
static SPOKEN_OPENING: LazyLock<Regex> =
    LazyLock::new(|| pattern(&format!(r"^\s*(?:please\s+)?{FILE}(?:my\s+)?(?<name>\w+)\s")));
static CLOSING: LazyLock<Regex> = LazyLock::new(|| {
    let urging = format!(r"(?:why\s+not|{NOT}forget\s+to)\s+");
    let refusal = format!(r"(?<not>{NOT}(?:{HEDGE}\s+){{0,5}})");
    pattern(&format!(r"(?:{urging}|{refusal})?{FILE}{NAME}(?:,?\s+please)?[\s.!]*$"))
});

fn pattern(pattern: &str) -> Regex {
    Regex::new(&format!("(?i){pattern}")).expect("a test compiles every pattern")
}

pub struct Directive<'a> {
    pub bucket: Option<&'a str>,
    /// With several tags, every bucket that has none.
    pub ruled_out: Vec<String>,
    /// The capture without the words that say so.
    pub rest: String,
}

pub fn directive<'a>(text: &str, buckets: &'a Buckets) -> Directive<'a> {
    let named = |found: &Captures| bucket(&found["name"], buckets);
    let without = |found: &Captures| {
        let words = found.get_match();
        [text[..words.start()].trim_end(), text[words.end()..].trim_start()].join(" ")
    };
    let label = LABEL.captures(text).filter(|label| label.get_match().start() == 0);
    let spoken =
        [&OPENING, &SPOKEN_OPENING, &CLOSING].into_iter().filter_map(|form| form.captures(text));
    let mut directive = Directive { bucket: None, ruled_out: Vec::new(), rest: text.to_owned() };
    if let Some((name, found)) =
        label.into_iter().chain(spoken).find_map(|found| Some((named(&found)?, found)))
    {
        if found.name("not").is_none() {
            return Directive { bucket: Some(name), rest: without(&found), ..directive };
        }
        directive.ruled_out.push(name.to_owned());
    }
    let tags: Vec<_> =
        TAG.captures_iter(text).filter_map(|tag| Some((named(&tag)?, tag))).collect();
    match tags.first() {
        Some((name, tag)) if tags.iter().all(|(other, _)| other == name) => {
            (directive.bucket, directive.rest) = (Some(*name), without(tag));
        }
        Some(_) => {
            let untagged = buckets.names().filter(|name| tags.iter().all(|(tag, _)| tag != name));
            directive.ruled_out.extend(untagged.map(str::to_owned));
        }
        None => {}
    }
    directive
}

/// What [`directive`] rules out. That is nearly always nothing, which is quick to see.
pub fn ruled_out(text: &str, buckets: &Buckets) -> Vec<String> {
    let may_rule_out = text.contains('#') || CLOSING.is_match(text);
    if may_rule_out { directive(text, buckets).ruled_out } else { Vec::new() }
}

/// Where each part begins and its bucket, for a capture such as "Ideas: … Admin: …".
pub fn labelled_parts<'a>(text: &str, buckets: &'a Buckets) -> Vec<(usize, &'a str)> {
    let part = |found: Captures| {
        let start = if found.get_match().start() == 0 { 0 } else { found.name("label")?.start() };
        Some((start, bucket(&found["name"], buckets)?))
    };
    let mut parts: Vec<_> = LABEL.captures_iter(text).filter_map(part).collect();
    parts.dedup_by_key(|(_, bucket)| *bucket);
    parts
}

fn bucket<'a>(typed: &str, buckets: &'a Buckets) -> Option<&'a str> {
    buckets.named(typed).or_else(|| {
        let typed = essence(typed);
        buckets.names().find(|name| essence(name) == typed)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_a_tag_or_an_order_says_where() {
        let buckets = Buckets::default();
        for (text, bucket, rest) in [
            ("Ideas: renew it automatically", "Ideas", "renew it automatically"),
            ("\u{feff} idea :\nfolding bikes", "Ideas", "folding bikes"),
            ("PERSON：Tom", "People", "Tom"),
            ("folding bikes #Ideas!", "Ideas", "folding bikes !"),
            ("#project new shed #diy", "Projects", "new shed #diy"),
            ("Add to my ideas list, folding bikes", "Ideas", "folding bikes"),
            ("put this in projects new shed", "Projects", "new shed"),
            ("passport, don't forget to put this in Admin", "Admin", "passport,"),
            ("kites why not put this in ideas", "Ideas", "kites"),
            ("pay the rent put this in admin", "Admin", "pay the rent"),
            ("the car won't start file this under Admin", "Admin", "the car won't start"),
            (
                "Tom's number is 555 0101 file that under admin please.",
                "Admin",
                "Tom's number is 555 0101",
            ),
        ] {
            let found = directive(text, &buckets);
            assert_eq!((found.bucket, found.rest.trim()), (Some(bucket), rest), "{text}");
        }
    }

    #[test]
    fn a_buckets_name_in_passing_does_not() {
        let buckets = Buckets::default();
        for text in [
            "People are odd: they queue",
            "gift ideas: socks",
            "wifi login. admin: hunter2",
            "https://example.com/#ideas",
            "#ideaschool",
            "add to ideas for the party",
            "send the form to admin",
            "put that in people's pigeonholes",
        ] {
            let found = directive(text, &buckets);
            assert_eq!((found.bucket, found.ruled_out.len()), (None, 0), "{text}");
        }
    }

    #[test]
    fn several_tags_or_a_refusal_only_narrow_the_choice() {
        let buckets = Buckets::default();
        for (text, ruled_out) in [
            ("shed #ideas #projects", &["People", "Admin"][..]),
            ("buy a boat, but don't put this in admin", &["Admin"]),
            ("a boat I dont really think you should put this in admin", &["Admin"]),
            ("a boat, do not file it under ideas", &["Ideas"]),
        ] {
            let found = directive(text, &buckets);
            assert_eq!(found.bucket, None, "{text}");
            assert_eq!(super::ruled_out(text, &buckets), ruled_out, "{text}");
        }
    }

    #[test]
    fn labels_part_a_capture() {
        let buckets = Buckets::default();
        let parts = labelled_parts(" Idea: a. Ideas: b\nTime: 3. Admin: c", &buckets);
        assert_eq!(parts, [(0, "Ideas"), (28, "Admin")]);
    }
}
