//! A text as the words that the reader compares.

use unicode_normalization::{UnicodeNormalization, char::is_combining_mark};

use crate::store::fold_case;

/// Words without case, accents or apostrophes. A mark or an emoji is a word of its own.
pub fn words(text: &str) -> Vec<String> {
    let folded = fold_case(&text.replace('\n', ".").replace(" - ", ",").replace("->", "→"));
    let letters = folded.nfd().filter(|letter| !is_combining_mark(*letter));
    let (mut words, mut word) = (Vec::new(), String::new());
    for letter in letters.filter(|letter| !"'’‘`´".contains(*letter)).chain([' ']) {
        if letter.is_alphanumeric() {
            word.push(letter);
            continue;
        }
        if !word.is_empty() {
            words.push(unstretched(&std::mem::take(&mut word)));
        }
        if !letter.is_whitespace() && !"-_\"#“”".contains(letter) {
            words.push(letter.to_string());
        }
    }
    words
}

/// "nooo" is "no".
fn unstretched(word: &str) -> String {
    let letters: Vec<char> = word.chars().collect();
    let runs = letters.chunk_by(|one, next| one == next);
    runs.flat_map(|run| if run.len() > 2 && run[0].is_alphabetic() { &run[..1] } else { run })
        .collect()
}
