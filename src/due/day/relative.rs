//! Days that are named from today.

use jiff::{
    ToSpan,
    civil::{Date, Weekday},
};

use super::{Calendar, Day, WEEKDAYS, doubtful, ordinal_day, plain, span, weekday};
use crate::due::{
    time,
    words::{Cursor, ORDERS},
};

const TOMORROW: &str = "tomorrow|tomorow|tommorow|tommorrow|tomorro|tomoro|tomorrows|tmrw|tmr|tmw|tmro|tmoro|tmrow|tomoz|tomo";
/// After one of these, "sat", "sun" and "wed" are likelier words than days.
const BEFORE_A_WORD: &str = "the|some|in|of|full|more|no|much|morning|evening|and|get|needs|i|we|he|she|they|it|just|to|newly";
const FEASTS: [(&str, i8, i8); 6] = [
    ("christmas|xmas eve", 12, 24),
    ("christmas|xmas day?", 12, 25),
    ("boxing day", 12, 26),
    ("new year|years eve", 12, 31),
    ("halloween", 10, 31),
    ("valentine|valentines day", 2, 14),
];

impl Calendar {
    /// "today", "the day after tomorrow"
    pub(super) fn near(self, cursor: &mut Cursor) -> Option<Day> {
        let today = [
            "today|tonight|tonite|eod|cob",
            "2 day|nite|night",
            "this morning|afternoon|evening|arvo|lunchtime|pm",
            "the? end|close of the? day|play|business",
        ];
        let is_shorthand = cursor.peek()?.is_in_digits();
        if is_shorthand && cursor.words.get(cursor.at + 1)?.range.start != cursor.peek()?.range.end
        {
            return None;
        }
        if cursor.eat("the? day after") {
            cursor.need(TOMORROW)?;
            plain(self.after(2.days()))
        } else if cursor.eat(TOMORROW) || cursor.eat("2 moro|morrow|moz|mrw|morow") {
            plain(self.after(1.day()))
        } else if cursor.sees("in the morning") {
            // Unless some other day or time is said, it is the next one.
            let is_alone = cursor.words[0].is(ORDERS)
                && cursor.words.iter().take(40).all(|word| {
                    word.number.is_none()
                        && !word.is(TOMORROW)
                        && !WEEKDAYS.iter().any(|day| word.is(day))
                });
            (is_alone && cursor.eat("in the morning")).then_some(())?;
            plain(self.after(1.day()))
        } else {
            today.iter().find(|phrase| cursor.eat(phrase))?;
            // "EOD Friday" is Friday.
            let is_an_hour = cursor.follows("eod|cob|day|play|business");
            let day = cursor.attempt(|cursor| {
                match cursor.eat(TOMORROW) {
                    true => plain(self.after(1.day())),
                    false => cursor.need("on?").and(self.weekday(cursor)),
                }
                .filter(|_| is_an_hour)
            });
            day.or(plain(Some(self.today)))
        }
    }

    /// "in three days", "two weeks from now", "a week on Friday", "two days before 9 May"
    pub(super) fn counted_from_a_day(self, cursor: &mut Cursor) -> Option<Day> {
        let is_from_now = cursor.eat("in|within the? next? about|like|around|roughly|exactly?");
        let working_days = |cursor: &mut Cursor| {
            time::count(cursor).filter(|_| is_from_now && cursor.eat("working|business day|days"))
        };
        if let Some(count) = cursor.attempt(working_days) {
            let mut days = self
                .today
                .series(1.day())
                .skip(1)
                .filter(|day| day.weekday().to_monday_zero_offset() < 5);
            return plain(days.nth(count as usize - 1));
        }
        let span = span(cursor).or_else(|| cursor.need("week").map(|()| 1.week()))?;
        let mut other_day = |link| {
            cursor.attempt(|cursor| {
                cursor.need(link)?;
                [Self::weekday, Self::written_out, Self::near, Self::feast]
                    .iter()
                    .find_map(|read| cursor.attempt(|cursor| read(self, cursor)))?
                    .date
            })
        };
        if let Some(date) = other_day("before") {
            return plain(date.checked_sub(span).ok());
        }
        let is_in_weeks = span.get_weeks() > 0 && !is_from_now;
        if let Some(date) = other_day(if is_in_weeks { "from|after|on?" } else { "from|after" }) {
            return plain(date.checked_add(span).ok());
        }
        // "In ten years" is a daydream.
        ((cursor.eat("from now") || is_from_now) && span.get_years() <= 2).then_some(())?;
        cursor.eat("'? time");
        plain(self.after(span))
    }

    /// "Friday", "next Tuesday", "next week on Monday", "Friday the 13th"
    pub(super) fn weekday(self, cursor: &mut Cursor) -> Option<Day> {
        let is_this = cursor.eat("this coming?") || cursor.eat("coming");
        let mut is_next = !is_this && cursor.eat("next|nxt week|wk? ,? on?");
        if is_this {
            cursor.eat("week on?");
        }
        let mut is_a_word_too = cursor.sees("sat|sun|wed|mon") && cursor.follows(BEFORE_A_WORD);
        let (is_common_word, is_french) = (cursor.sees("sat|sun"), cursor.sees("mon"));
        let weekday = weekday(cursor)?;
        is_a_word_too |= cursor.peek().is_some_and(|next| {
            (is_common_word && !next.is_mark()) || (is_french && next.is_capitalised)
        });
        let dated = cursor.attempt(|cursor| {
            cursor.eat(".? ,?");
            if let Some(day) = cursor.attempt(|cursor| self.written_out(cursor)) {
                return Some(day.date);
            }
            if let Some(day) = cursor.attempt(ordinal_day) {
                return Some(self.next_with_day(day));
            }
            // A weekday says which of two readings is meant.
            self.readings(cursor)?.into_iter().find(|date| date.weekday() == weekday).map(Some)
        });
        if let Some(date) = dated {
            return plain(date);
        }
        is_next |= cursor.eat("of? next|nxt week|wk");
        let coming = self.today.nth_weekday(1, weekday).ok()?;
        let date = if cursor.eat("after next") {
            self.in_week(2, weekday)
        } else if is_next {
            self.in_week(1, weekday)
        } else if cursor.eat("this week") {
            self.in_week(0, weekday)
        } else if cursor.eat("week") {
            coming.checked_add(1.week()).ok()
        } else if is_this && self.today.weekday() == weekday {
            Some(self.today)
        } else {
            Some(coming)
        };
        Some(Day { date, is_doubtful: is_a_word_too && !is_this && !is_next })
    }

    /// "next week", "this weekend", "the end of March"
    pub(super) fn period(self, cursor: &mut Cursor) -> Option<Day> {
        let not_past = |date: Option<Date>| date.max(Some(self.today));
        let friday = not_past(self.in_week(0, Weekday::Friday));
        if cursor.eat("the? end of") {
            return plain(match () {
                () if cursor.eat("the|this? week|wk") => friday,
                () if cursor.eat("next week|wk") => self.in_week(1, Weekday::Friday),
                () if cursor.eat("the|this? year") => Some(self.today.last_of_year()),
                () => Some(self.some_month(cursor)?.last_of_month()),
            });
        }
        if cursor.eat("the? start|beginning of") {
            return plain(if cursor.eat("next week") {
                self.in_week(1, Weekday::Monday)
            } else {
                Some(self.some_month(cursor)?)
            });
        }
        match () {
            () if cursor.eat("this week|wk") || cursor.eat("eow") => plain(friday),
            () if cursor.eat("eom") || cursor.eat("month end") || cursor.eat("this month") => {
                plain(Some(self.today.last_of_month()))
            }
            () if cursor.eat("the? week after next") => plain(self.in_week(2, Weekday::Monday)),
            () if cursor.eat("next|nxt week|wk") => plain(self.in_week(1, Weekday::Monday)),
            () if cursor.eat("next|nxt weekend|wknd") => plain(self.in_week(1, Weekday::Saturday)),
            () if cursor.eat("next|nxt month") => {
                plain(self.after(1.month()).map(Date::first_of_month))
            }
            () if cursor.eat("this weekend|wknd") || cursor.eat("at|over the weekend") => {
                plain(not_past(self.in_week(0, Weekday::Saturday)))
            }
            () if cursor.follows("before") && cursor.eat("the weekend") => plain(friday),
            () if cursor.eat("the weekend") => {
                doubtful(not_past(self.in_week(0, Weekday::Saturday)))
            }
            () => None,
        }
    }

    pub(super) fn feast(self, cursor: &mut Cursor) -> Option<Day> {
        // What is for Christmas is seldom due on it.
        if cursor.follows("for") {
            return None;
        }
        let is_first = cursor.at == 0 && !cursor.sees("christmas|xmas|halloween");
        let (_, month, day) = FEASTS.iter().find(|(name, ..)| cursor.eat(name))?;
        cursor.is_at_a_pause().then_some(Day {
            date: self.date(None, (*month).into(), (*day).into()),
            is_doubtful: !is_first,
        })
    }
}
