//! Buckets' names, in the forms that people give them.

use super::{
    phrases::{self, Form},
    words::words,
};

/// Forms that no rule makes.
const IRREGULAR: [(&str, &[&str]); 4] = [
    ("people", &["person", "persons", "ppl", "peeps"]),
    ("children", &["child"]),
    ("idea", &["💡"]),
    ("miscellaneous", &["misc"]),
];
const JOINERS: [&str; 6] = ["and", "n", "or", "&", "+", "/"];
/// A name may be typed as more words than it has: "paper work".
const EXTRA_WORDS: usize = 2;

pub struct Names(Vec<Spelling>);

struct Spelling {
    bucket: usize,
    /// In the singular, with no spaces.
    letters: String,
    words: usize,
}

impl Names {
    /// Each bucket goes by its whole name, and by any word of it that is in no other's.
    pub fn new<'a>(names: impl Iterator<Item = &'a str>) -> Self {
        let names: Vec<Vec<String>> = names.map(significant).collect();
        let mut spellings = Vec::new();
        for (bucket, name) in names.iter().enumerate() {
            spellings.push(Spelling { bucket, letters: joined(name), words: name.len() });
        }
        for (bucket, name) in names.iter().enumerate().filter(|(_, name)| name.len() > 1) {
            for word in name.chunks(1).filter(|word| word[0].chars().count() > 1) {
                let letters = joined(word);
                let holds_it =
                    |name: &&Vec<String>| name.chunks(1).any(|own| joined(own) == letters);
                if names.iter().filter(holds_it).count() == 1 && phrases::longest(word).is_none() {
                    spellings.push(Spelling { bucket, letters, words: 1 });
                }
            }
        }
        Self(spellings)
    }

    /// The buckets of which `words` may speak. It is quick for any number of them.
    pub fn within(&self, words: &[String]) -> impl Iterator<Item = usize> {
        let letters = joined(words);
        self.0.iter().filter(move |own| letters.contains(&own.letters)).map(|own| own.bucket)
    }

    /// The bucket whose name `words` begin with, and how many of them it takes. Only a word that is not
    /// known as something else `may_be_misspelt`.
    pub fn at(&self, words: &[String], may_be_misspelt: bool) -> Option<(usize, Form, usize)> {
        let longest = self.0.iter().map(|spelling| spelling.words).max()? + EXTRA_WORDS;
        let spans = (1..=longest.min(words.len())).rev().map(|length| &words[..length]);
        let is_whole = |span: &&[String]| {
            [span.first(), span.last()].iter().flatten().all(|end| !JOINERS.contains(&&***end))
        };
        let mut loose = None;
        for span in spans.filter(is_whole) {
            let typed = joined(span);
            if let Some(Spelling { bucket, .. }) = self.0.iter().find(|own| own.letters == typed) {
                let plain = (*bucket, Form::Plain, span.len());
                return loose.or(Some(plain));
            }
            let mut near = self.0.iter().filter(|own| own.is_near(&typed, span));
            if let Some(&Spelling { bucket, .. }) = near.next().filter(|_| may_be_misspelt)
                && near.all(|other| other.bucket == bucket)
            {
                loose = loose.or(Some((bucket, Form::Loose, span.len())));
            }
        }
        loose
    }
}

impl Spelling {
    fn is_near(&self, typed: &str, span: &[String]) -> bool {
        let (own, length) = (&*self.letters, self.letters.chars().count());
        let is_one_word = span.len() == 1 && self.words == 1;
        if span.len() != self.words {
            // Dictation hears "add min".
            return self.words == 1
                && matches!(span, [one, other] if one.len() > 2 && other.len() > 2 && other.is_ascii())
                && strsim::osa_distance(own, typed) == 1;
        }
        let is_cut_short = typed.chars().count() > 2 && own.starts_with(typed);
        // "University" is Uni, and "homework" is not Home.
        let is_spelt_out = typed
            .strip_prefix(own)
            .filter(|_| length > 2)
            .is_some_and(|rest| rest.len() > 4 || ["ing", "y", "ish", "z", "ey"].contains(&rest));
        let slips = match length {
            0..=3 => 0,
            4..=6 => 1,
            _ => 2,
        };
        // The slip may be in the plural's s: "idaes".
        let is_slip = [(own.to_owned(), typed.to_owned()), (format!("{own}s"), span.concat())]
            .iter()
            .any(|(own, typed)| strsim::osa_distance(own, typed) <= slips);
        let starts_alike = length > 4 || own.chars().next() == typed.chars().next();
        (is_one_word && (is_cut_short || is_spelt_out)) || (is_slip && starts_alike)
    }
}

/// A name without its case, accents, spaces and plurals.
pub fn essence(name: &str) -> String {
    joined(&significant(name))
}

fn significant(name: &str) -> Vec<String> {
    let mut words = words(name);
    words.retain(|word| word.contains(char::is_alphanumeric));
    words
}

fn joined(words: &[String]) -> String {
    words.iter().filter(|word| !JOINERS.contains(&&***word)).map(|word| singular(word)).collect()
}

fn singular(word: &str) -> String {
    if let Some((usual, _)) = IRREGULAR.iter().find(|(_, forms)| forms.contains(&word)) {
        return singular(usual);
    }
    match (word.strip_suffix("ies"), word.strip_suffix('s')) {
        (Some(stem), _) if stem.len() > 2 => format!("{stem}y"),
        (_, Some(stem)) if stem.len() > 2 && !stem.ends_with('s') => stem.to_owned(),
        _ => word.to_owned(),
    }
}
