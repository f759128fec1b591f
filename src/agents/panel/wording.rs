//! Telling from its wording that a message is neither a topic nor an answer.

use crate::text;

const RETRY: &str = "retry|re try|try again|again|redo|re do|rerun|re run|run again|do again|repeat|\
    once more|try once more|one more time|try one more time|give another go|give another try";
const GO_ON: &str = "carry on|go on|continue|keep going|go ahead|proceed|resume";
const ASSENT: &str = "ok|okay|yes|yep|sure|fine|thanks|thank|please";
/// Words that may come with those, and add nothing.
const PADDING: &str = "just|now|let|lets|s|can|could|you|it|that|this|them|those|the|all|\
    what|failed|ones|task|tasks|role|roles|step|steps|part|parts|everything";

const QUESTION_MARKS: &str = "?？﹖؟¿՞\u{37e}፧⁇⁈⁉‽❓❔";
const LEAD_INS: &str = "sorry|please|but|and|so|wait|hm|hmm|um|ok|okay|hey";
const OPENINGS: &str = "what|whats|which|why|how|who|huh|pardon|explain|clarify|elaborate|rephrase|\
    tell me|meaning of|help me|help with|qué|cómo|cuál|por qué|quoi|pourquoi|qu est|c est quoi|\
    was ist|was sind|was bedeutet|was heißt|warum|cosa|perché|o que|что|почему|зачем";
/// "Should work offline" is an answer, so these ask only before one of the subjects.
const VERBS: &str = "can|could|would|will|should|do|does|did|is|are|when|where|define";
const SUBJECTS: &str = "you|i|we|it|this|that|these|those|there|the|a|option|question|is|do|does";
const PLEAS: &str = "help|hilfe|aide|ayuda|aiuto|ajuda|помогите|помощь|帮助|ヘルプ";
const DOUBTS: &str = "t understand|dont understand|not understand|t get it|t get the|dont get it|\
    t follow|t know what|dont know what|not sure what|no idea what|m confused|im confused|m lost|\
    unclear|not clear|no sense|t make sense|need help|you mean|verstehe|comprends pas|no entiendo|\
    non capisco|não entendo|não entendi|не понимаю|не понял";
/// In scripts that put no space between words.
const UNSPACED_DOUBTS: &str =
    "什么|什麼|不懂|不明白|わからな|分からな|わかりません|分かりません|どういう意味|무슨 뜻";

/// A message that says only whether to go on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GoAhead {
    Retry,
    CarryOn,
    Assent,
}

impl GoAhead {
    pub fn of(text: &str) -> Option<Self> {
        let words = words(text);
        let mut rest = words.clone();
        rest.retain(|word| !is_among(word, ASSENT) && !is_among(word, PADDING));
        match &*rest.join(" ") {
            "" => words.first().filter(|word| is_among(word, ASSENT)).map(|_| Self::Assent),
            rest if is_among(rest, RETRY) => Some(Self::Retry),
            rest => is_among(rest, GO_ON).then_some(Self::CarryOn),
        }
    }
}

/// Whether the text asks for a retry, alone or with more, as in "try again, but keep it short".
pub fn asks_for_retry(text: &str) -> bool {
    let is_retry = |text: &str| GoAhead::of(text) == Some(GoAhead::Retry);
    let words = words(text);
    let mut openings = (1..=words.len().min(4)).map(|count| words[..count].join(" "));
    // "Again" may open any sentence.
    let opens_with_again = words.first().is_some_and(|first| first == "again");
    is_retry(text)
        || (!opens_with_again && openings.any(|opening| is_retry(&opening)))
        || text.split([',', '.', ';', '\n']).skip(1).any(is_retry)
}

/// What "run `UX expert` again" names: `ux-expert`.
pub fn name_in(text: &str) -> String {
    let mut words = words(text);
    words.retain(|word| !is_among(word, "please|send|run|rerun|retry|redo|try|the|again"));
    words.join("-")
}

/// Whether it may be a question. It errs towards yes, since the model has the last word.
pub fn looks_like_asking(text: &str) -> bool {
    let is_greek = text.contains(|letter| ('α'..='ω').contains(&letter));
    let mut words = words(text);
    words.drain(..words.iter().take_while(|word| is_among(word, LEAD_INS)).count());
    let spaced = format!(" {} ", words.join(" "));
    text.contains(|letter| QUESTION_MARKS.contains(letter))
        || (is_greek && text.trim_end().ends_with(';'))
        || OPENINGS.split('|').any(|opening| spaced.starts_with(&format!(" {opening} ")))
        || matches!(&words[..], [verb, next, ..] if is_among(verb, VERBS) && is_among(next, SUBJECTS))
        || is_among(spaced.trim().trim_end_matches(" please"), PLEAS)
        || DOUBTS.split('|').any(|doubt| spaced.contains(&format!(" {doubt} ")))
        || UNSPACED_DOUBTS.split('|').any(|doubt| text.contains(doubt))
}

fn words(text: &str) -> Vec<String> {
    text::words(text).map(str::to_lowercase).collect()
}

fn is_among(phrase: &str, list: &str) -> bool {
    list.split('|').any(|listed| listed == phrase)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_go_ahead_says_nothing_more() {
        let cases = [
            ("Try again|Retry.|`retry`|please re-try the failed tasks!", Some(GoAhead::Retry)),
            ("Carry on|ok, go on", Some(GoAhead::CarryOn)),
            ("OK|yes please", Some(GoAhead::Assent)),
            ("|Go|all|what?|retry with backoff|continue in French", None),
        ];
        for (texts, expected) in cases {
            texts.split('|').for_each(|text| assert_eq!(GoAhead::of(text), expected, "{text}"));
        }
        assert!(
            ["try again but shorter", "Use plain words. Retry"].into_iter().all(asks_for_retry)
        );
        assert!(!["Again, it is for children", "do not retry"].into_iter().any(asks_for_retry));
    }

    #[test]
    fn asking_is_told_from_answering() {
        let asking = "2?|what's a non-goal|Sorry, can you explain option 2|I don’t understand|help|\
            Help, please|这是什么意思|ماذا تعني؟|τι σημαίνει;|ich verstehe das nicht";
        let answering = "No shops|Should work offline|Help desk tickets|Do not ship|\
            When offline, queue it|Whatever is cheap|";
        asking.split('|').for_each(|text| assert!(looks_like_asking(text), "{text}"));
        answering.split('|').for_each(|text| assert!(!looks_like_asking(text), "{text}"));
    }
}
