//! Phrases that name a day.

use jiff::{
    Span, ToSpan,
    civil::{Date, Weekday},
};

use super::{
    DateOrder, time,
    words::{Cursor, ORDERS},
};

const WEEKDAYS: [&str; 7] = [
    "monday|mon",
    "tuesday|tue|tues|teusday|tusday",
    "wednesday|wed|weds|wensday|wednsday|wendsday",
    "thursday|thu|thur|thurs|thrusday|thurday",
    "friday|fri|firday",
    "saturday|sat|saterday",
    "sunday|sun",
];
const MONTHS: [&str; 12] = [
    "january|jan",
    "february|feb|febuary",
    "march|mar",
    "april|apr",
    "may",
    "june|jun",
    "july|jul",
    "august|aug",
    "september|sep|sept",
    "october|oct",
    "november|nov",
    "december|dec",
];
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
/// A date with no year that passed within this many days is the one that passed, not next year's.
const RECENT_DAYS: i32 = 60;

pub struct Day {
    /// Absent for what has the form of a date and names none, such as 31 June or an undecided 3/4.
    pub date: Option<Date>,
    /// Its words have other uses, as "sat", "1/2" and "the third" do.
    pub is_doubtful: bool,
}

#[derive(Clone, Copy)]
pub struct Calendar {
    pub today: Date,
    pub order: Option<DateOrder>,
}

fn plain(date: Option<Date>) -> Option<Day> {
    Some(Day { date, is_doubtful: false })
}

fn doubtful(date: Option<Date>) -> Option<Day> {
    Some(Day { date, is_doubtful: true })
}

impl Calendar {
    pub fn read(self, cursor: &mut Cursor) -> Option<Day> {
        let readers = [
            Self::counted_from_a_day,
            Self::weekday_of_a_month,
            Self::weekday,
            Self::written_out,
            Self::near,
            Self::period,
            Self::in_digits,
            Self::day_of_the_month,
            Self::feast,
        ];
        readers.iter().find_map(|read| cursor.attempt(|cursor| read(self, cursor)))
    }

    /// "today", "the day after tomorrow"
    fn near(self, cursor: &mut Cursor) -> Option<Day> {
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
    fn counted_from_a_day(self, cursor: &mut Cursor) -> Option<Day> {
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
    fn weekday(self, cursor: &mut Cursor) -> Option<Day> {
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

    /// "the first Monday of next month", "the last day of June"
    fn weekday_of_a_month(self, cursor: &mut Cursor) -> Option<Day> {
        cursor.eat("the");
        let nth = cursor.take(|word| match word.number {
            Some(nth @ 1..=4) if word.is_ordinal => Some(nth as i8),
            _ => word.is("last").then_some(-1),
        })?;
        let weekday = if cursor.eat("day") { None } else { Some(weekday(cursor)?) };
        cursor.need("of|in")?;
        let month = self.some_month(cursor)?;
        plain(match weekday {
            Some(weekday) => month.nth_weekday_of_month(nth, weekday).ok(),
            None if nth < 0 => Some(month.last_of_month()),
            None => month.with().day(nth).build().ok(),
        })
    }

    /// "9 May", "the ninth of May", "May 9th, 2027"
    fn written_out(self, cursor: &mut Cursor) -> Option<Day> {
        let day = |cursor: &mut Cursor| {
            cursor.eat("the");
            cursor.take(|word| {
                let is_clear = word.is_ordinal && word.is_in_digits();
                let first_of_a_range =
                    word.text.split_once('-').filter(|(_, last)| last.len() <= 2);
                let day = word.number.or_else(|| first_of_a_range?.0.parse().ok());
                Some((day.filter(|day| (1..=31).contains(day))?, is_clear))
            })
        };
        let is_verb = |cursor: &Cursor| {
            cursor.peek().is_some_and(|word| word.is("may|march|mar") && !word.is_capitalised)
        };
        let (month, day, is_doubtful) = if let Some((day, is_clear)) = cursor.attempt(day) {
            let is_clear = cursor.eat("of") || is_clear || !is_verb(cursor);
            (month(cursor)?, day, !is_clear && !cursor.is_at_a_pause())
        } else {
            let (may_be_verb, month) = (is_verb(cursor), month(cursor)?);
            cursor.eat(".");
            let (day, is_clear) = day(cursor)?;
            if cursor.attempt(span_unit).is_some() || cursor.sees("am|pm|%|miles|km|k") {
                return None;
            }
            (month, day, !is_clear && may_be_verb && !cursor.is_at_a_pause())
        };
        let year = cursor.attempt(|cursor| {
            cursor.eat(",");
            match () {
                () if cursor.eat("next year") => Some(self.today.year() + 1),
                () if cursor.eat("last year") => Some(self.today.year() - 1),
                () if cursor.eat("twenty") => Some(2000 + cursor.cardinal(20..=99)?),
                () => cursor.cardinal(1000..=self.today.year() + 30),
            }
        });
        Some(Day { date: self.date(year, month, day), is_doubtful })
    }

    /// "2027-03-04", "25/12", "4.3.27"
    fn in_digits(self, cursor: &mut Cursor) -> Option<Day> {
        let word = cursor.peek()?;
        let has_year = word.text.split(['/', '.', '-']).count() == 3;
        if word.is("24/7") {
            return None;
        }
        let date = match self.readings(cursor)?[..] {
            [only] => Some(only),
            [day_first, _] if self.order == Some(DateOrder::Dmy) => Some(day_first),
            [_, month_first] if self.order == Some(DateOrder::Mdy) => Some(month_first),
            _ => None,
        };
        // Small numbers are fractions and scores as often as dates, and a version has dots.
        let is_small =
            word.text.split('/').all(|part| part.parse().is_ok_and(|number: u8| number <= 12));
        let is_version = word.text.contains('.') && word.text.len() < 8;
        let is_counting =
            !has_year && !cursor.is_at_a_pause() && time::read(&mut { *cursor }).is_none();
        let is_fraction =
            !has_year && cursor.sees("of|cup|cups|tsp|tbsp|inch|inches|mile|pint|lb|kg|way");
        (!is_fraction).then_some(Day {
            date,
            is_doubtful: is_version || is_counting || (is_small && !has_year),
        })
    }

    /// The dates that digits could stand for, with the day first and then with the month first.
    fn readings(self, cursor: &mut Cursor) -> Option<Vec<Date>> {
        let word = cursor.take(Some)?;
        let parts: Vec<&str> = word.text.split(['/', '.', '-']).collect();
        let numbers: Vec<i16> =
            parts.iter().map(|part| part.parse().ok()).collect::<Option<_>>()?;
        let (year, one, other) = match numbers[..] {
            [year @ 1000..=9999, month, day] => {
                return Some(Vec::from_iter(self.date(Some(year), month, day)));
            }
            [one, other, year @ 1000..=9999] => (Some(year), one, other),
            [one, other, year] if parts[2].len() == 2 => (Some(2000 + year), one, other),
            [one, other] if word.text.contains('/') => (None, one, other),
            _ => return None,
        };
        let mut dates = Vec::from_iter(
            [(other, one), (one, other)]
                .into_iter()
                .filter_map(|(month, day)| self.date(year, month, day)),
        );
        dates.dedup();
        dates.retain(|date| date.year() <= self.today.year() + 30);
        Some(dates)
    }

    /// "the 15th", "the first of next month"
    fn day_of_the_month(self, cursor: &mut Cursor) -> Option<Day> {
        let has_article = cursor.sees("the");
        let day = ordinal_day(cursor)?;
        let is_in_digits = cursor.words[cursor.at - 1].is_in_digits();
        if let Some(month) =
            cursor.attempt(|cursor| cursor.need("of? next month").and(self.after(1.month())))
        {
            return plain(month.with().day(day).build().ok());
        }
        let names_a_month = cursor.eat("of the|this month");
        if !(names_a_month
            || ((has_article || is_in_digits)
                && (cursor.is_at_a_pause() || time::read(&mut { *cursor }).is_some())))
        {
            return None;
        }
        Some(Day {
            date: self.next_with_day(day),
            is_doubtful: !(names_a_month || (has_article && is_in_digits)),
        })
    }

    fn next_with_day(self, day: i8) -> Option<Date> {
        let months =
            (0..3).filter_map(|ahead| self.today.first_of_month().checked_add(ahead.months()).ok());
        months
            .filter_map(|month| month.with().day(day).build().ok())
            .find(|date| *date >= self.today)
    }

    /// "next week", "this weekend", "the end of March"
    fn period(self, cursor: &mut Cursor) -> Option<Day> {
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

    fn feast(self, cursor: &mut Cursor) -> Option<Day> {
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

    /// The first day of this month, of the next, or of the next with some name.
    fn some_month(self, cursor: &mut Cursor) -> Option<Date> {
        let ahead = match () {
            () if cursor.eat("the|this? month") => 0,
            () if cursor.eat("next month") => 1,
            () => (month(cursor)? - i16::from(self.today.month())).rem_euclid(12),
        };
        self.today.first_of_month().checked_add(ahead.months()).ok()
    }

    fn date(self, year: Option<i16>, month: i16, day: i16) -> Option<Date> {
        let in_year = |year| Date::new(year, month.try_into().ok()?, day.try_into().ok()?).ok();
        let (this_year, earliest) = (self.today.year(), self.after((-RECENT_DAYS).days())?);
        match year {
            Some(year) => in_year(year),
            None => {
                (this_year - 1..=this_year + 4).filter_map(in_year).find(|date| *date >= earliest)
            }
        }
    }

    /// Weeks begin on Monday.
    fn in_week(self, ahead: i8, weekday: Weekday) -> Option<Date> {
        self.after(
            (7 * ahead + weekday.to_monday_zero_offset()
                - self.today.weekday().to_monday_zero_offset())
            .days(),
        )
    }

    fn after(self, span: Span) -> Option<Date> {
        self.today.checked_add(span).ok()
    }
}

fn weekday(cursor: &mut Cursor) -> Option<Weekday> {
    let place = cursor.take(|word| WEEKDAYS.iter().position(|names| word.is(names)))?;
    Weekday::from_monday_zero_offset(place as i8).ok()
}

fn ordinal_day(cursor: &mut Cursor) -> Option<i8> {
    let has_article = cursor.eat("the");
    let word = cursor.take(|word| Some(word).filter(|word| word.is_ordinal))?;
    // Not "Monday first thing".
    let is_a_day =
        !cursor.sees("thing") && (has_article || word.is_in_digits() || cursor.sees("of"));
    word.number.filter(|day| is_a_day && (1..=31).contains(day)).map(|day| day as i8)
}

fn month(cursor: &mut Cursor) -> Option<i16> {
    cursor.take(|word| Some(MONTHS.iter().position(|names| word.is(names))? as i16 + 1))
}

/// "three days", "a couple of weeks"
fn span(cursor: &mut Cursor) -> Option<Span> {
    cursor.attempt(|cursor| {
        let count = time::count(cursor)?;
        span_unit(cursor)?.checked_mul(count.into()).ok()
    })
}

fn span_unit(cursor: &mut Cursor) -> Option<Span> {
    let units = [
        ("day|days|d", 1.day()),
        ("week|weeks|wk|wks|w", 1.week()),
        ("fortnight", 2.weeks()),
        ("month|months|mo|mos|mths", 1.month()),
        ("year|years|yr|yrs", 1.year()),
    ];
    units.into_iter().find(|(names, _)| cursor.eat(names)).map(|(_, unit)| unit)
}
