//! Phrases that name a time of day, or a while from now.

use jiff::{SignedDuration, civil::Time};

use super::words::Cursor;

#[derive(Clone, Copy)]
pub struct Clock {
    hour: i16,
    minute: i16,
    /// It could be before or after noon.
    is_open: bool,
    /// It is after midnight, in the night that follows the day that goes with it.
    pub is_overnight: bool,
    pub form: Form,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// "3pm" is nothing but a time.
    Plain,
    /// "3:16" may be a verse, and "midnight" a colour.
    Likely,
    /// "3" may be anything.
    Number,
}

impl Clock {
    /// A deadline at midnight belongs to the day that it ends.
    const MIDNIGHT: Self = Self::exactly(23, 59, Form::Likely);

    const fn exactly(hour: i16, minute: i16, form: Form) -> Self {
        Self { hour, minute, is_open: false, is_overnight: false, form }
    }

    /// What it means beside "night" or "tonight", where 12 is not noon and 2 is not the afternoon.
    pub fn at_night(self) -> Self {
        let Self { hour, minute, form, .. } = self;
        match (hour, minute) {
            _ if !self.is_open => self,
            (12, 0) => Self { form, ..Self::MIDNIGHT },
            (12 | ..=4, _) => Self { is_overnight: true, ..Self::exactly(hour % 12, minute, form) },
            _ => Self::exactly(hour + 12, minute, form),
        }
    }

    /// The times that it may mean, the likeliest first. `is_late` is what other words suggest.
    pub fn readings(self, is_late: Option<bool>) -> Vec<Time> {
        let (early, late) = (self.hour % 12, self.hour % 12 + 12);
        let hours = match is_late {
            _ if !self.is_open => vec![self.hour],
            _ if self.hour == 12 => vec![12],
            Some(false) if early >= 4 => vec![early],
            Some(true) => vec![late],
            // Few people plan anything before seven.
            _ if early < 7 => vec![late],
            _ => vec![early, late],
        };
        hours
            .into_iter()
            .filter_map(|hour| Time::new(hour as i8, self.minute as i8, 0, 0).ok())
            .collect()
    }
}

/// "3pm", "15:30", "half past three", "ten thirty in the morning", "noon"
pub fn read(cursor: &mut Cursor) -> Option<Clock> {
    let exactly = |hour, minute, form| Some(Clock::exactly(hour, minute, form));
    if cursor.eat("12|twelve? noon|midday") {
        return exactly(12, 0, Form::Likely);
    }
    if cursor.eat("12|twelve? midnight") {
        return Some(Clock::MIDNIGHT);
    }
    cursor.attempt(|cursor| {
        let readers = [around_an_hour, in_digits, hour_and_minutes];
        let mut clock = readers.iter().find_map(|read| cursor.attempt(read))?;
        if cursor.eat("o'clock|oclock") || cursor.eat("o clock") {
            clock.form = Form::Plain;
        }
        // "6p" is sixpence as often as not.
        let is_joined = cursor
            .peek()
            .is_some_and(|next| next.range.start == cursor.words[cursor.at - 1].range.end);
        if is_joined && cursor.sees("a|p|ish") {
            return match cursor.take(|mark| Some(&*mark.text))? {
                "ish" => Some(Clock { form: Form::Likely, ..clock }),
                mark => exactly(
                    clock.hour % 12 + 12 * i16::from(mark == "p"),
                    clock.minute,
                    Form::Number,
                ),
            };
        }
        if clock.hour <= 12 && cursor.eat("at night") {
            return Some(Clock { form: Form::Plain, ..clock.at_night() });
        }
        let is_late = match () {
            () if clock.hour > 12 => None,
            () if cursor.eat("am|a.m") || cursor.eat("a m") || cursor.eat("in the morning") => {
                Some(false)
            }
            () if cursor.eat("pm|p.m")
                || cursor.eat("p m")
                || cursor.eat("in the afternoon|evening") =>
            {
                Some(true)
            }
            () => None,
        };
        match is_late {
            Some(is_late) => {
                exactly(clock.hour % 12 + 12 * i16::from(is_late), clock.minute, Form::Plain)
            }
            None => Some(clock),
        }
    })
}

/// "quarter to five", "ten past two", "half three"
fn around_an_hour(cursor: &mut Cursor) -> Option<Clock> {
    let (minutes, form) = match () {
        () if cursor.eat("half past") => (30, Form::Plain),
        () if cursor.eat("half") => (30, Form::Likely),
        () if cursor.eat("a? quarter past|after") => (15, Form::Plain),
        () if cursor.eat("a? quarter to") => (-15, Form::Plain),
        () => {
            let minutes = cursor.cardinal(5..=25).filter(|minutes| minutes % 5 == 0)?;
            match cursor.eat("minutes? past") {
                true => (minutes, Form::Plain),
                false => cursor.need("minutes? to").map(|()| (-minutes, Form::Number))?,
            }
        }
    };
    let hour = cursor.cardinal(1..=12)?;
    let hour = if minutes > 0 { hour } else { (hour + 10) % 12 + 1 };
    Some(Clock { is_open: true, ..Clock::exactly(hour, minutes.rem_euclid(60), form) })
}

/// "15:30", "3.30", "0930", and the start of "2-4pm"
fn in_digits(cursor: &mut Cursor) -> Option<Clock> {
    // Digits that follow another long number are likelier the end of a phone number than a time.
    if cursor.words[..cursor.at].last().is_some_and(|word| {
        word.text.len() >= 3
            && word
                .number
                .is_some_and(|number| word.is_in_digits() && !(2000..2100).contains(&number))
    }) {
        return None;
    }
    cursor.take(|word| {
        let text =
            word.text.split('-').next().filter(|_| word.is_in_digits() && !word.is_ordinal)?;
        let (hour, minute) = match text.split_once([':', '.']) {
            Some(parts) => parts,
            None if (3..=4).contains(&text.len()) => text.split_at(text.len() - 2),
            None if text != word.text => (text, "00"),
            None => return None,
        };
        let form = if text.contains(':') { Form::Likely } else { Form::Number };
        let is_open = !hour.starts_with('0');
        let hour = hour.parse().ok().filter(|hour| *hour < 24)?;
        let minute = minute.parse().ok().filter(|number| *number < 60 && minute.len() == 2)?;
        Some(Clock { is_open: is_open && hour <= 12, ..Clock::exactly(hour, minute, form) })
    })
}

/// "three", "three forty five", "nine oh five", "14h30"
fn hour_and_minutes(cursor: &mut Cursor) -> Option<Clock> {
    let hour = cursor.cardinal(1..=23)?;
    let form = if cursor.sees("h") { Form::Likely } else { Form::Number };
    let minute = cursor.attempt(|cursor| match cursor.eat("oh|o") {
        true => cursor.cardinal(1..=9),
        false => cursor.need("h?").and(cursor.cardinal(10..=59)),
    });
    let form = minute.map_or(Form::Number, |_| form);
    Some(Clock { is_open: hour <= 12, ..Clock::exactly(hour, minute.unwrap_or(0), form) })
}

/// "in 20 minutes", "in an hour and a half", "two hours from now"
pub fn read_wait(cursor: &mut Cursor) -> Option<SignedDuration> {
    const HOURS: &str = "hour|hours|hr|hrs|h";
    const MINUTES: &str = "minute|minutes|min|mins|m";
    cursor.attempt(|cursor| {
        let is_from_now = cursor.eat("in|within the? next? about|like|around|roughly|exactly?");
        let minutes = if cursor.eat("a? half an|a? hour") {
            30.0
        } else if cursor.eat("a? quarter of an hour") {
            15.0
        } else {
            let decimal = |cursor: &mut Cursor| {
                cursor.take(|word| {
                    word.text
                        .parse::<f64>()
                        .ok()
                        .filter(|number| word.is_in_digits() && *number < 1000.0)
                })
            };
            let mut amount = count(cursor).map(f64::from).or_else(|| decimal(cursor))?;
            amount += if cursor.eat("and a half") { 0.5 } else { 0.0 };
            if cursor.eat(MINUTES) {
                amount
            } else {
                cursor.need(HOURS)?;
                let more = cursor.attempt(|cursor| match cursor.eat("and a half") {
                    true => Some(30),
                    false => cursor
                        .need("and?")
                        .and(cursor.cardinal(1..=59))
                        .filter(|_| cursor.eat(MINUTES) || cursor.is_at_a_pause()),
                });
                60.0 * amount + f64::from(more.unwrap_or(0))
            }
        };
        (cursor.eat("from now") || is_from_now).then_some(())?;
        cursor.eat("'? time");
        Some(SignedDuration::from_mins(minutes.round() as i64))
    })
}

/// How many of some unit.
pub fn count(cursor: &mut Cursor) -> Option<i16> {
    match () {
        () if cursor.eat("a? couple of?") => Some(2),
        () if cursor.eat("a? few") => Some(3),
        () if cursor.eat("a|an") => Some(1),
        () => cursor.cardinal(1..=999),
    }
}
