//! Phrases that name a day.

mod relative;
mod written;

use jiff::{
    Span, ToSpan,
    civil::{Date, Weekday},
};

use super::{DateOrder, time, words::Cursor};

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
