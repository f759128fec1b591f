//! Whether a phrase that looks like a date is meant as one that is still to come.

use std::ops::Range;

use super::words::{Cursor, ORDERS, Word};

const DEADLINE: &str = "by|before|b4|due|until|till|til|deadline|expires|ends|closes|latest";
const PLACING: &str = "on|for|at|@|around";
/// After one of these, a date is past, a habit, or turned down.
const NOT_AHEAD: &str =
    "last|past|previous|since|every|each|most|any|other|yesterday|dated|not|than|once|twice|times";
/// What makes the next word part of a name or a figure.
const NAMING: &str = "black|good|cyber|easter|palm|ash|shrove|pancake|super|ruby|casual|taco|blue|bloody|freaky|usa|\
    called|named|titled|word|high|\"|“";
/// The same, for digits.
const NUMBERING: &str = "psalm|ratio|fasting|odds|pb|version|v|verse|chapter|page|size|score|scored|rated|room|flat|apt|unit|\
    number|#|£|$|€";
/// Words that make the one before them part of a name: "Sunday roast".
const NAMED: &str = "roast|roasts|times|league|school|paper|papers|best|show|programme|program|club|blues|vibes|\
    feeling|feelings|mornings|afternoons|evenings|nights|people|person|driver|drivers|crossword|never|blue";
/// Words that do so even after a number: "5th Avenue".
const NUMBERED: &str = "street|st|road|avenue|lane|drive|way|terrace|place|square|gardens|ago|mark|thoughts|meetings|club";
const WORKS: &str = "series|chapter|article|magazine|character|episode|costume|novel|novels|lyrics|soundtrack|recording|podcast|video";
const MEDIA: &str = "watch|rewatch|read|reread|song|film|movie|album|novel|band";
const PAST: &str = "was|were|wasn't|weren't|had|did|didn't|didnt|went|met|saw|came|ran|took|gave|got|made|said|told|\
    sent|spoke|bought|paid|ate|slept|felt|found|lost|left|won|wrote|heard|spent|broke|fell|thought|drove|flew|\
    woke|began|forgot|caught|brought|sold|swam|rode|learnt|been|born|done|haven't|hasn't|havent|hasnt|couldn't|built|knew|held|sang|threw|grew";
const AHEAD: &str = "will|i'd|we'd|i'll|we'll|he'll|she'll|it'll|they'll|won't|shall|must|should|need|needs|gotta|gonna|going|\
    remind|remember|is|are|i'm|we're|they're|comes|coming|starts|arrives|opens|wants|please|let|can|could|if";
/// With "to" after them, these point ahead in any tense: "I promised to call on Friday".
const INTENDING: &str = "have|has|got|want|wanted|promised|agreed|asked|told|said|supposed|meant|decided|offered|me|forget|plan";
const HAVING: &str = "i've|ive|we've|weve|you've|they've|he's|she's|have|has";
const ENGAGEMENTS: &str = "appointment|appt|meeting|interview|exam|test|booking|reservation|tickets|class|lesson|flight|deadline|shift|dentist";
const HABIT: &str = "used|according|always|usually|normally|never|often|every|typically|generally|daily|tends|weekly";
const MOVING: &str =
    "move|moved|moving|pushed|push|changed|postponed|rescheduled|delayed|forward|extended";
const ABLE: &str = "can|could|you|how|takes|cooks|dries|charges|boils|sets|learn|doable|that|most|first|best|worst";
const MUSING: &str = "idea|ideas|name|names|quote|lyric|lyrics|title|motto|thought|wonder|why";
const FEELING: &str = "feel|feeling|tired|happy|sad|grateful|proud|great|lovely|nice|good|beautiful|gorgeous|awful|terrible|\
    rough|weather|cold|hot|so|such|really|amazing|looks|hurts|sore";
const CORRECTING: &str = "no|wait|actually|sorry|mean|rather|make";
/// They end as verbs in the past tense do, and are not, or tell of something that was arranged.
const NOT_PAST: &str = "need|feed|seed|speed|weed|shed|bed|red|wed|ted|ned|fred|jared|ahmed|mohammed|hundred|\
    booked|scheduled|rescheduled|planned|expected|needed|required|invited|confirmed|delayed|postponed|promised";

/// How strongly a phrase is marked as the due date. Of several, the first of the strongest is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Marking {
    Bare,
    /// "on Friday"
    Placed,
    /// "by Friday"
    Deadline,
    /// "no wait, Friday", "moved to Friday"
    Correction,
}

/// A phrase, and the rest of its clause on each side, nearest first.
struct Context<'a> {
    words: &'a [Word],
    phrase: Range<usize>,
    before: Vec<&'a Word>,
    after: Vec<&'a Word>,
}

/// Nothing if the words at `phrase` are not meant as a date to come.
pub fn marking(words: &[Word], phrase: &Range<usize>) -> Option<Marking> {
    let (before, after) =
        (clause(words[..phrase.start].iter().rev()), clause(words[phrase.end..].iter()));
    let context = Context { words, phrase: phrase.clone(), before, after };
    let marking = context.marking();
    let is_other = context.is_a_name()
        || context.is_ruled_out()
        || (!context.is_arranged() && (context.is_general() || context.is_past()))
        || (marking == Marking::Bare && context.is_a_remark());
    (!is_other).then_some(marking)
}

/// Whether the words about a time put it after noon or before.
pub fn is_late(words: &[Word]) -> Option<bool> {
    let has = |options| words.iter().any(|word| word.is(options));
    match () {
        () if has("morning|breakfast|wake|alarm") => Some(false),
        () if has(
            "tonight|tonite|nite|night|evening|afternoon|arvo|dinner|supper|drinks|pub|party|concert|gig|table|cinema",
        ) =>
        {
            Some(true)
        }
        () => None,
    }
}

pub fn is_night(words: &[Word]) -> bool {
    words.iter().any(|word| word.is("tonight|tonite|nite|night"))
}

/// The words up to the next break, nearest first.
fn clause<'a>(words: impl Iterator<Item = &'a Word>) -> Vec<&'a Word> {
    words
        .take(14)
        .take_while(|word| !word.is(",|.|;|!|?|\n|-|–|—|(|)|but|so|then|anyway"))
        .collect()
}

fn has(words: &[&Word], options: &str) -> bool {
    words.iter().any(|word| word.is(options))
}

impl Context<'_> {
    fn marking(&self) -> Marking {
        let nearby: Vec<_> = self.words[..self.phrase.start]
            .iter()
            .rev()
            .filter(|word| !word.is_mark())
            .take(2)
            .collect();
        match () {
            () if has(&nearby, DEADLINE) || self.is_a_limit() => Marking::Deadline,
            () if self.is_moved() || (has(&nearby, CORRECTING) && self.phrase.start > 3) => {
                Marking::Correction
            }
            () if self.follows(PLACING) => Marking::Placed,
            () => Marking::Bare,
        }
    }

    fn follows(&self, options: &str) -> bool {
        self.before.first().is_some_and(|word| word.is(options))
    }

    fn precedes(&self, phrase: &str) -> bool {
        Cursor { words: self.words, at: self.phrase.end }.sees(phrase)
    }

    fn holds(&self, options: &str) -> bool {
        self.words[self.phrase.clone()].iter().any(|word| word.is(options))
    }

    /// "no later than Friday"
    fn is_a_limit(&self) -> bool {
        self.follows("than") && has(&self.before, "later")
    }

    fn is_moved(&self) -> bool {
        self.follows("to|till|until") && has(&self.before, MOVING)
    }

    /// Whether the date is a deadline or a booking, which is ahead in any tense: "booked it for
    /// Friday".
    fn is_arranged(&self) -> bool {
        let is_due =
            self.follows("due") && !self.before.get(1).is_some_and(|verb| verb.is("was|were"));
        is_due
            || self.is_moved()
            || self.is_a_limit()
            || self.follows("by|before|b4|deadline|expires|for")
    }

    fn is_ruled_out(&self) -> bool {
        (self.follows(NOT_AHEAD) && !self.is_a_limit())
            || self.precedes("last week|month|year")
            || (self.follows("no") && has(&self.before, "there|theres"))
            || (self.follows("at")
                && self.holds("day")
                && self.precedes(",? it|its|it's|we|you|they|that|he|she|what|all|there"))
            || (self.follows("from")
                && !has(&self.before, AHEAD)
                && !has(&self.before, "away|off|available"))
    }

    /// A title, a brand, an address or a figure.
    fn is_a_name(&self) -> bool {
        let own = &self.words[self.phrase.clone()];
        let is_capitalised = |place: usize| {
            self.words.get(place).is_some_and(|word| word.is_capitalised && !word.is("i'm|i'll"))
        };
        let begins_a_sentence = |place: usize| place == 0 || self.words[place - 1].is_mark();
        // Weekdays and months have capitals anyway, and these do not.
        let has_odd_capital = self.phrase.clone().any(|place| {
            self.words[place].is("the|day|after|today|tomorrow|tonight|midnight|noon|days|weeks|minutes|hours|weekend")
                && is_capitalised(place)
                && !begins_a_sentence(place)
        });
        let runs_on = is_capitalised(self.phrase.start)
            && is_capitalised(self.phrase.end)
            && self.precedes("night|morning|afternoon|evening|in|at");
        let last = &own[own.len() - 1];
        self.follows(NAMING)
            || (own[0].is_in_digits() && self.follows(NUMBERING))
            || (last.number.is_none() && self.precedes(NAMED))
            || self.precedes(NUMBERED)
            || self.precedes(&format!("in|of|into the {WORKS}"))
            || (!self.follows(PLACING)
                && own.len() == 1
                && is_capitalised(self.phrase.start)
                && has(&self.after[..self.after.len().min(2)], WORKS))
            || (self.follows("the") && is_capitalised(self.phrase.end))
            || runs_on
            || (self.follows(MEDIA)
                && !Cursor { words: self.words, at: self.phrase.end }.is_at_a_pause())
            || (has_odd_capital
                && !self.holds("valentine|boxing|christmas")
                && (own.len() > 1
                    || is_capitalised(self.phrase.end)
                    || (is_capitalised(self.phrase.start - 1)
                        && self.before.len() + self.after.len() > 1)))
            || (self.before.len() == 2 && self.follows("to") && has(&self.before, "listen"))
            || (last.is_possessive && !self.is_arranged() && !self.follows("at|to|cancel|move"))
    }

    /// A habit, a rule, or how long something takes.
    fn is_general(&self) -> bool {
        let is_a_length = self.holds("in|within");
        let is_a_span_of_days =
            |cursor: Cursor| cursor.sees("monday|mon to|through|thru|-? friday|fri|saturday|sat");
        has(&self.before, HABIT)
            || has(&self.after[..self.after.len().min(4)], HABIT) && !self.precedes("and")
            || (is_a_length
                && !has(&self.before, "remind|please|need")
                && !self.is_an_order()
                && (has(&self.before, ABLE) || self.precedes("flat") || self.precedes("or less")))
            || (self.phrase.start.saturating_sub(2)..=self.phrase.start)
                .any(|at| is_a_span_of_days(Cursor { words: self.words, at }))
    }

    /// Musings, and words about a day that set nothing for it.
    fn is_a_remark(&self) -> bool {
        let opening: Vec<_> = self.words[..self.phrase.start].iter().take(4).collect();
        let is_listed = self.before.is_empty()
            && self.after.is_empty()
            && self.phrase.start > 0
            && self.precedes(",|or");
        let is_now = self.holds("today|this|tonight");
        has(&opening, MUSING)
            || Cursor { words: self.words, at: 0 }.sees("what if")
            || is_listed
            || (self.follows("the") && self.phrase == (1..2))
            || (self.follows("a") && !is_now && !self.holds("tomorrow|tmrw"))
            || (self
                .follows("my|our|that|one|of|about|like|love|hate|kids|people|world|society|life")
                && !self.holds("in"))
            || self.precedes("is a|an|another|such|my|just|named|overrated")
            || self.precedes("is the best|worst|new|longest|only")
            || self.precedes("feels|seems|means|sounds|rhymes")
            || (is_now
                && !self.is_an_order()
                && !has(&self.before, AHEAD)
                && (has(&self.before, FEELING) || has(&self.after, FEELING)))
    }

    /// The nearest verb before it decides, or else one that follows closely, as in "Monday was long".
    fn is_past(&self) -> bool {
        if self.holds("tomorrow|tmrw|next|coming|now") {
            return false;
        }
        let is_past = |word: &Word| {
            word.is(PAST)
                || (word.text.len() > 4 && word.text.ends_with("ed") && !word.is(NOT_PAST))
        };
        for (place, word) in self.before.iter().enumerate() {
            let comes_after =
                |options| self.before.get(place + 1).is_some_and(|earlier| earlier.is(options));
            let has_an_object = place > 0 && self.before[place - 1].is("it|them|him|her");
            if word.is(ORDERS) && has_an_object && !comes_after("to|didn't|didnt|couldn't|i|we") {
                return false;
            }
            if word.is("due") {
                return comes_after("was|were");
            }
            let was_given_up = has(&self.before[place..], "was|were")
                && has(&self.before[place..], "meant|supposed|going");
            if !was_given_up && (word.is(AHEAD) || (word.is("to") && comes_after(INTENDING))) {
                return false;
            }
            // "I've got yoga on Friday" and "got a meeting at 3" are in the present.
            if word.is("got") && (comes_after(HAVING) || has(&self.before[..place], ENGAGEMENTS)) {
                return false;
            }
            // "Get the car serviced" and "buy chopped tomatoes" tell of nothing past.
            let is_wanted = self.before[place..]
                .iter()
                .take(5)
                .any(|earlier| earlier.is("get|gets|getting|be|want|wants|need|needs"));
            let is_main_verb =
                !(self.is_an_order() || is_wanted) || comes_after("i|we|he|she|they");
            if is_past(word) && is_main_verb && !(word.is("said") && place == 0) {
                return true;
            }
        }
        let mut rest = self.after.iter().skip_while(|word| {
            word.is("morning|afternoon|evening|night|i|we|he|she|they|it|just|finally|really")
        });
        let soon = &self.after[..self.after.len().min(4)];
        !self.is_an_order()
            && (rest.next().is_some_and(|word| is_past(word))
                || (self.before.len() <= 1 && has(soon, "was|were|went")))
    }

    fn is_an_order(&self) -> bool {
        self.before.last().is_some_and(|first| first.is(ORDERS))
    }
}
