//! Days that are named by their place in a month.

use jiff::{ToSpan, civil::Date};

use super::{Calendar, Day, month, ordinal_day, plain, span_unit, weekday};
use crate::due::{DateOrder, time, words::Cursor};

impl Calendar {
    /// "the first Monday of next month", "the last day of June"
    pub(super) fn weekday_of_a_month(self, cursor: &mut Cursor) -> Option<Day> {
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
    pub(super) fn written_out(self, cursor: &mut Cursor) -> Option<Day> {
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
    pub(super) fn in_digits(self, cursor: &mut Cursor) -> Option<Day> {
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
    pub(super) fn readings(self, cursor: &mut Cursor) -> Option<Vec<Date>> {
        let word = cursor.take(Some)?;
        let parts: Vec<&str> = word.text.split(['/', '.', '-']).collect();
        let numbers: Vec<i16> =
            parts.iter().map(|part| part.parse().ok()).collect::<Option<_>>()?;
        // Digits that would be a date much further off are likelier a part's number.
        let is_near = |date: &Date| date.year() <= self.today.year() + 30;
        let (year, one, other) = match numbers[..] {
            [year @ 1000..=9999, month, day] => {
                return Some(Vec::from_iter(self.date(Some(year), month, day).filter(is_near)));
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
        dates.retain(is_near);
        Some(dates)
    }

    /// "the 15th", "the first of next month"
    pub(super) fn day_of_the_month(self, cursor: &mut Cursor) -> Option<Day> {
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

    pub(super) fn next_with_day(self, day: i8) -> Option<Date> {
        let months =
            (0..3).filter_map(|ahead| self.today.first_of_month().checked_add(ahead.months()).ok());
        months
            .filter_map(|month| month.with().day(day).build().ok())
            .find(|date| *date >= self.today)
    }
}
