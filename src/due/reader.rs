//! Finding the day and the time in a text, and putting the two together.

use std::ops::Range;

use jiff::{SignedDuration, ZonedDateTime, civil::Date};

use super::{
    DateOrder, Due,
    context::{self, Marking},
    day::{Calendar, Day},
    time::{self, Clock, Form},
    words::{self, Cursor, ORDERS, Word},
};

/// More than ten minutes of speech.
const MOST_BYTES: usize = 16 * 1024;
/// How many words may lie between a day and its time.
const REACH: usize = 8;
const FILLERS: &str =
    "by|before|due|until|on|at|@|around|in|the|for|morning|afternoon|evening|night|,|.";

enum Meaning {
    Day(Day),
    Clock(Clock),
    Wait(SignedDuration),
}

struct Phrase {
    meaning: Meaning,
    /// Its place among the text's words.
    range: Range<usize>,
}

struct Reading<'a> {
    text: &'a str,
    words: Vec<Word>,
    phrases: Vec<Phrase>,
    now: &'a ZonedDateTime,
}

pub fn find(text: &str, now: &ZonedDateTime, order: Option<DateOrder>) -> Option<Due> {
    let reading = Reading::of(&text[..text.floor_char_boundary(MOST_BYTES)], now, order);
    let due = |phrase: &Phrase| {
        let partner = reading.partner(phrase);
        let marking = reading.marking(phrase, partner)?;
        Some((marking, reading.due(phrase, partner)?))
    };
    // `max_by_key` takes the last of equals, so the phrases are reversed to prefer the first.
    reading
        .phrases
        .iter()
        .rev()
        .filter_map(due)
        .max_by_key(|(marking, _)| *marking)
        .map(|(_, due)| due)
}

/// For a text that is known to be a date, and so needs no sign of being one.
pub fn whole(text: &str, now: &ZonedDateTime, order: Option<DateOrder>) -> Option<Due> {
    let reading = Reading::of(Some(text).filter(|text| text.len() <= MOST_BYTES)?, now, order);
    let is_read = |place| reading.phrases.iter().any(|phrase| phrase.range.contains(&place));
    if !reading.words.iter().enumerate().all(|(place, word)| is_read(place) || word.is(FILLERS)) {
        return None;
    }
    match &reading.phrases[..] {
        [Phrase { meaning: Meaning::Clock(Clock { form: Form::Number, .. }), range }]
            if range.start == 0 =>
        {
            None
        }
        [only] => reading.due(only, None),
        [
            day @ Phrase { meaning: Meaning::Day(_), .. },
            clock @ Phrase { meaning: Meaning::Clock(_), .. },
        ]
        | [
            clock @ Phrase { meaning: Meaning::Clock(_), .. },
            day @ Phrase { meaning: Meaning::Day(_), .. },
        ] => reading.due(day, Some(clock)),
        _ => None,
    }
}

impl<'a> Reading<'a> {
    fn of(text: &'a str, now: &'a ZonedDateTime, order: Option<DateOrder>) -> Self {
        let (words, calendar) = (words::split(text), Calendar { today: now.date(), order });
        let (mut cursor, mut phrases) = (Cursor { words: &words, at: 0 }, Vec::new());
        while cursor.peek().is_some() {
            let start = cursor.at;
            let meaning = time::read_wait(&mut cursor)
                .map(Meaning::Wait)
                .or_else(|| calendar.read(&mut cursor).map(Meaning::Day))
                .or_else(|| time::read(&mut cursor).map(Meaning::Clock));
            match meaning {
                Some(meaning) => phrases.push(Phrase { meaning, range: start..cursor.at }),
                None => cursor.at += 1,
            }
        }
        Self { text, words, phrases, now }
    }

    /// For a day, the nearest time. For a time, the nearest day, which then speaks for both.
    fn partner(&self, phrase: &Phrase) -> Option<&Phrase> {
        let fits = |other: &&Phrase| match (&phrase.meaning, &other.meaning) {
            (Meaning::Day(_), Meaning::Clock(clock)) => {
                self.is_a_time(other, clock, Some(gap(phrase, other)))
            }
            (Meaning::Clock(_), Meaning::Day(_)) => true,
            _ => false,
        };
        let place = self.phrases.partition_point(|other| other.range.start < phrase.range.start);
        let near = self.phrases.iter().skip(place.saturating_sub(REACH)).take(2 * REACH);
        near.filter(|other| gap(phrase, other) <= REACH)
            .filter(fits)
            .min_by_key(|other| gap(phrase, other))
    }

    /// `gap` is the number of words between it and a day, if there is one.
    fn is_a_time(&self, phrase: &Phrase, clock: &Clock, gap: Option<usize>) -> bool {
        let (before, after) = (self.cursor(phrase.range.start), self.cursor(phrase.range.end));
        let first = &self.words[phrase.range.start];
        let is_placed = before.follows("at|@|by|before|b4|around|like|until|till|between");
        match clock.form {
            Form::Plain => true,
            Form::Likely => {
                let is_round =
                    [":00", ":15", ":30", ":45"].iter().any(|end| first.text.ends_with(end));
                is_placed || is_round || gap == Some(0) || before.follows("about|for|from")
            }
            Form::Number => {
                let has_minutes =
                    phrase.range.len() > 1 || first.number.is_none() || first.text.starts_with('0');
                let is_beside_a_day = gap.is_some_and(|gap| gap <= 1)
                    && after.peek().is_none_or(|next| !next.is_capitalised);
                (is_placed || (gap == Some(0) && has_minutes))
                    && (after.is_at_a_pause() || is_beside_a_day || gap == Some(0))
            }
        }
    }

    fn cursor(&self, at: usize) -> Cursor<'_> {
        Cursor { words: &self.words, at }
    }

    fn marking(&self, phrase: &Phrase, partner: Option<&Phrase>) -> Option<Marking> {
        let marking = context::marking(&self.words, &phrase.range)?;
        let is_meant = match &phrase.meaning {
            Meaning::Day(day) => {
                let is_sign = |word: &Word| {
                    word.is("by|before|b4|due|on|until|till|til|deadline|expires|for")
                };
                let signed = self.words[..phrase.range.start]
                    .iter()
                    .rev()
                    .find(|word| !word.is(":|is"))
                    .is_some_and(is_sign);
                let after = self.cursor(phrase.range.end);
                let is_over =
                    self.now.hour() >= 12 && self.cursor(phrase.range.start).sees("this morning");
                !is_over
                    && (!day.is_doubtful
                        || signed
                        || partner.is_some_and(|time| gap(phrase, time) <= 1)
                        || after.sees("morning|afternoon|evening|night|am|pm"))
            }
            Meaning::Clock(clock) => {
                // Alone, a number such as 180 is likelier an oven's heat than ten to two.
                let is_large =
                    clock.form == Form::Number && self.words[phrase.range.start].number > Some(12);
                let is_opening_hours = self.words[..phrase.range.start]
                    .iter()
                    .rev()
                    .take(4)
                    .any(|word| word.is("open|opens|closes|shuts|hours"));
                let is_a_limit = self.cursor(phrase.range.start).follows("after|past|until|till")
                    && !self.words[0].is(ORDERS);
                partner.is_none()
                    && !is_large
                    && !is_opening_hours
                    && !is_a_limit
                    && self.is_a_time(phrase, clock, None)
            }
            Meaning::Wait(_) => true,
        };
        is_meant.then_some(marking)
    }

    /// The date that a phrase and its time name, or `None` if that is past.
    fn due(&self, phrase: &Phrase, time: Option<&Phrase>) -> Option<Due> {
        let range = time.map_or(phrase.range.clone(), |time| {
            phrase.range.start.min(time.range.start)..phrase.range.end.max(time.range.end)
        });
        let (today, zone) = (self.now.date(), self.now.time_zone());
        let first_to_come = |dates: &[Date], clock: &Clock| {
            let about =
                &self.words[range.start.saturating_sub(REACH)..self.words.len().min(range.end + 3)];
            let times = clock.readings(context::is_late(about));
            let all =
                dates.iter().flat_map(|date| times.iter().map(|time| date.to_datetime(*time)));
            all.filter_map(|local| local.to_zoned_datetime(zone.clone()).ok())
                .find(|time| time >= self.now)
        };
        let instant = match (&phrase.meaning, time.map(|time| &time.meaning)) {
            (Meaning::Day(day), Some(Meaning::Clock(clock))) => {
                let own = &self.words[range.start..self.words.len().min(range.end + 1)];
                let clock = if context::is_night(own) { clock.at_night() } else { *clock };
                let date = day.date?;
                // Said just after midnight, "tonight at 2" is still today.
                let dates = match (clock.is_overnight, date.tomorrow().ok()?) {
                    (false, _) => vec![date],
                    (true, next) if date == today => vec![date, next],
                    (true, next) => vec![next],
                };
                match first_to_come(&dates, &clock) {
                    // A task that has just missed its hour is still today's.
                    None if date == today && self.words[0].is(ORDERS) => {
                        return Some(Due { date, datetime: None, string: Some(self.quote(range)) });
                    }
                    instant => instant?,
                }
            }
            (Meaning::Day(day), _) => {
                let date = day.date.filter(|date| *date >= today)?;
                return Some(Due { date, datetime: None, string: Some(self.quote(range)) });
            }
            (Meaning::Clock(clock), _) => first_to_come(&[today, today.tomorrow().ok()?], clock)?,
            (Meaning::Wait(wait), _) => self.now.checked_add(*wait).ok()?,
        };
        Some(Due {
            date: instant.date(),
            datetime: Some(instant.timestamp()),
            string: Some(self.quote(range)),
        })
    }

    fn quote(&self, range: Range<usize>) -> String {
        self.text[self.words[range.start].range.start..self.words[range.end - 1].range.end]
            .to_owned()
    }
}

/// How many words lie between two phrases.
fn gap(one: &Phrase, other: &Phrase) -> usize {
    one.range.start.max(other.range.start).saturating_sub(one.range.end.min(other.range.end))
}
