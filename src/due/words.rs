//! A text as words, numbers and marks, and a cursor that matches phrases in them.

use std::ops::Range;

const CARDINALS: &str = "zero one two three four five six seven eight nine ten eleven twelve thirteen \
    fourteen fifteen sixteen seventeen eighteen nineteen twenty";
const ORDINALS: &str = "zeroth first second third fourth fifth sixth seventh eighth ninth tenth eleventh \
    twelfth thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth";
const TENS: &str = "thirty forty fifty sixty seventy eighty ninety";
/// How a thing to do begins.
pub const ORDERS: &str = "get|have|buy|order|pick|collect|send|return|bring|take|make|check|call|ring|phone|text|pay|book|post|\
    print|email|ask|tell|cancel|finish|submit|drop|put|chase|renew|fix|clean|water|defrost|move|remind|help|meet";

#[derive(Debug)]
pub struct Word {
    /// In lower case, with a straight apostrophe and no 's at its end.
    pub text: String,
    pub range: Range<usize>,
    pub number: Option<i16>,
    pub is_ordinal: bool,
    pub is_possessive: bool,
    pub is_capitalised: bool,
}

impl Word {
    /// `options` are separated by `|`.
    pub fn is(&self, options: &str) -> bool {
        place_in(options, b'|', &self.text).is_some()
    }

    pub fn is_in_digits(&self) -> bool {
        self.text.starts_with(|first: char| first.is_ascii_digit())
    }

    pub fn is_mark(&self) -> bool {
        !self.text.starts_with(char::is_alphanumeric)
    }

    fn new(text: &str, range: Range<usize>) -> Self {
        let written = &text[range.clone()];
        let lower = written.to_lowercase().replace('’', "'");
        let stem = lower.strip_suffix("'s").unwrap_or(&lower);
        let place = |list: &str| Some(place_in(list, b' ', stem)? as i16);
        let ordinal = place(ORDINALS).or((stem == "thirtieth").then_some(30));
        let cardinal = place(CARDINALS).or(place(TENS).map(|place| 30 + 10 * place));
        Self {
            number: ordinal.or(cardinal).or(stem.parse().ok()),
            is_ordinal: ordinal.is_some(),
            is_possessive: stem.len() < lower.len(),
            is_capitalised: written.starts_with(char::is_uppercase)
                && written.contains(char::is_lowercase),
            text: stem.to_owned(),
            range,
        }
    }

    /// Takes in `next` if the two are one number, as "3" and "rd" or "twenty" and "first" are.
    fn absorb(&mut self, next: &Self) -> bool {
        let Some(number) = self.number.filter(|_| !self.is_ordinal) else { return false };
        if self.is_in_digits() && next.range.start == self.range.end && next.is("st|nd|rd|th") {
            self.is_ordinal = true;
        } else if let Some(unit @ 1..=9) = next.number
            && !self.is_in_digits()
            && !next.is_in_digits()
            && number >= 20
            && number % 10 == 0
        {
            (self.number, self.is_ordinal) = (Some(number + unit), next.is_ordinal);
        } else {
            return false;
        }
        self.range.end = next.range.end;
        true
    }
}

/// The place of `word` in `list`. A substring search goes first, since most words are in no list.
fn place_in(list: &str, separator: u8, word: &str) -> Option<usize> {
    let mut entries = list.as_bytes().split(|byte| *byte == separator);
    list.contains(word).then(|| entries.position(|entry| entry == word.as_bytes()))?
}

/// Digits that are joined by `:`, `.`, `/` or `-` are one word. A link or an address is one too.
pub fn split(text: &str) -> Vec<Word> {
    let (mut words, mut start) = (Vec::<Word>::new(), 0);
    while let Some(first) = text[start..].chars().next() {
        let rest = &text[start..];
        let run = |is_part: fn(char) -> bool, joiners: &str| {
            let goes_on = |(at, letter): &(usize, char)| {
                is_part(*letter)
                    || (joiners.contains(*letter)
                        && rest[at + letter.len_utf8()..].starts_with(is_part))
            };
            rest.char_indices().find(|next| !goes_on(next)).map_or(rest.len(), |(at, _)| at)
        };
        let length = match first {
            _ if rest.starts_with("http") || rest.starts_with("www.") => {
                run(|letter| !letter.is_whitespace(), "")
            }
            'b' | 'B' if rest[1..].starts_with("4 ") => 2,
            '0'..='9' => run(|letter| letter.is_ascii_digit(), ":./-"),
            _ if first.is_alphabetic() => run(char::is_alphabetic, "'’._@"),
            _ => first.len_utf8(),
        };
        let range = start..start + length;
        start = range.end;
        let is_hyphen = first == '-'
            && text[..range.start].ends_with(char::is_alphabetic)
            && text[range.end..].starts_with(char::is_alphanumeric);
        if first == '\n' || !(first.is_whitespace() || is_hyphen) {
            let word = Word::new(text, range);
            if !words.last_mut().is_some_and(|last| last.absorb(&word)) {
                words.push(word);
            }
        }
    }
    words
}

#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    pub words: &'a [Word],
    pub at: usize,
}

impl<'a> Cursor<'a> {
    pub fn peek(&self) -> Option<&'a Word> {
        self.words.get(self.at)
    }

    /// Passes a phrase, or stays where it is. In `phrase`, `a|b` is either word, and `a?` may be left out.
    pub fn eat(&mut self, phrase: &str) -> bool {
        let slots = |cursor: &mut Self| {
            phrase.split_ascii_whitespace().try_for_each(|slot| {
                let options = slot.trim_end_matches('?');
                let found = cursor.take(|word| word.is(options).then_some(()));
                found.or((options != slot).then_some(()))
            })
        };
        self.attempt(slots).is_some()
    }

    pub fn need(&mut self, phrase: &str) -> Option<()> {
        self.eat(phrase).then_some(())
    }

    pub fn sees(mut self, phrase: &str) -> bool {
        self.eat(phrase)
    }

    pub fn follows(&self, options: &str) -> bool {
        self.words[..self.at].last().is_some_and(|word| word.is(options))
    }

    /// Passes the next word if `read` makes something of it.
    pub fn take<T>(&mut self, read: impl FnOnce(&'a Word) -> Option<T>) -> Option<T> {
        read(self.peek()?).inspect(|_| self.at += 1)
    }

    pub fn cardinal(&mut self, range: std::ops::RangeInclusive<i16>) -> Option<i16> {
        self.take(|word| word.number.filter(|number| !word.is_ordinal && range.contains(number)))
    }

    /// Stays where it is unless `read` succeeds.
    pub fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut ahead = *self;
        read(&mut ahead).inspect(|_| *self = ahead)
    }

    /// Whether what was passed is not counting or describing the next word, as in "at 5 Elm Road".
    pub fn is_at_a_pause(&self) -> bool {
        const LINKS: &str = "at|on|in|to|for|with|about|re|and|or|but|so|then|if|because|cos|when|before|after|\
            from|is|i|i'm|i'll|we|we're|he|she|they|it|that|the|please|pls|latest|sharp|ish|this|next|ok|okay|\
            um|uh|like|don't|dont|remember|otherwise|apparently|no|not|today|tonight|tomorrow|need";
        self.peek().is_none_or(|next| {
            next.is(LINKS) || next.is(ORDERS) || (next.is_mark() && !next.is("%|°|\"|£|$|€"))
        })
    }
}
