use proptest::prelude::*;
use serde_json::Value;

use super::*;

fn said(local: &str, zone: &str) -> Said {
    let zone: ZoneName = zone.parse().unwrap();
    Said { at: zone.read_instant(local).unwrap(), zone, date_order: None }
}

/// A Wednesday morning, four days before the clocks go forward.
fn wednesday() -> Said {
    said("2027-03-24T10:00", "Europe/London")
}

fn shown(due: Option<Due>, said: &Said) -> String {
    due.map_or(String::new(), |due| match due.datetime {
        Some(instant) => instant.to_zoned_datetime(said.zone.rules()).strftime("%F %R").to_string(),
        None => due.date.to_string(),
    })
}

/// Run with `--nocapture` to see the manual's figures.
#[test]
fn most_dates_are_read_and_few_are_imagined() {
    score("dates", include_str!("../../tests/data/dates.jsonl"));
    score("dates-held-out", include_str!("../../tests/data/dates-held-out.jsonl"));
}

fn score(name: &str, lines: &str) {
    let (mut dated, mut right, mut undated, mut imagined) = (0, 0, 0, 0);
    for line in lines.lines() {
        let case: Value = line.parse().unwrap();
        let field = |name: &str| case[name].as_str().unwrap_or_default();
        let said = said(field("said"), field("zone"));
        let found = shown(Due::find(field("text"), &said), &said);
        let others = case["or"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let mut wanted =
            others.chain([field("date")]).map(|date| format!("{date} {}", field("time")));
        let is_right = wanted.any(|wanted| wanted.trim() == found);
        if case["date"].is_null() {
            (undated, imagined) = (undated + 1, imagined + usize::from(!is_right));
        } else {
            (dated, right) = (dated + 1, right + usize::from(is_right));
        }
    }
    println!(
        "{name}: {right} of {dated} dated captures are right, and {imagined} of {undated} undated got a date"
    );
    assert!(right * 100 >= dated * 90 && imagined * 100 <= undated * 2);
}

#[test]
fn a_capture_gives_the_date_that_it_means() {
    let cases = [
        ("pay the gas bill by Friday", "2027-03-26"),
        ("PAY THE GAS BILL BY FRIDAY", "2027-03-26"),
        ("I've got a dentist appointment on Friday at 3", "2027-03-26 15:00"),
        ("we’ve got yoga on Friday", "2027-03-26"),
        ("Got a meeting on 9 May", "2027-05-09"),
        ("got a haircut on Friday", ""),
        ("Submit the form by 9:55am today", "2027-03-24"),
        ("bins wednesday", "2027-03-31"),
        ("this wednesday", "2027-03-24"),
        ("dentist next tues at half past three", "2027-03-30 15:30"),
        ("um call mum the day after tomorrow at ten thirty a.m.", "2027-03-26 10:30"),
        ("oven off in an hour and a half", "2027-03-24 11:30"),
        ("tablets in 96 hours", "2027-03-28 11:00"),
        ("flight sunday 1:30am", "2027-03-28 02:30"),
        ("take the pill at 12 at night", "2027-03-24 23:59"),
        ("feed the lamb at 2 at night", "2027-03-25 02:00"),
        ("lock up at 10 at night", "2027-03-24 22:00"),
        ("submit it tonight at 12", "2027-03-24 23:59"),
        ("taxi Friday night at 1:30", "2027-03-27 01:30"),
        ("shop for movie night tomorrow at 2", "2027-03-25 14:00"),
        ("reorder part 4521-03-12", ""),
        ("ring Sam at 9", "2027-03-24 21:00"),
        ("ring Sam at 9am", "2027-03-25 09:00"),
        ("MOT due twenty-first of April", "2027-04-21"),
        ("renew by Jan 15", "2028-01-15"),
        ("tax return 2027-04-05", "2027-04-05"),
        ("rent on the 31st", "2027-03-31"),
        ("report by 25/4", "2027-04-25"),
        ("vet Sat 3/4", "2027-04-03"),
        ("saw Jo on Monday, must reply by the end of the month", "2027-03-31"),
        ("lunch thursday no wait friday", "2027-03-26"),
        ("get the car serviced on Friday", "2027-03-26"),
        ("rent was due Monday pay it today", "2027-03-24"),
        ("passport b4 jan 15th", "2028-01-15"),
        ("take vitamin A tomorrow at like 5", "2027-03-25 17:00"),
        ("cancel the trial in 3 business days", "2027-03-29"),
        ("the Monday meeting notes need tidying", ""),
        ("report by 3/4", ""),
        ("invoice from 3 March", ""),
        ("it was due 1 February 2027", ""),
        ("we met on Monday", ""),
        ("today at 9am", ""),
        ("party on 31 June", ""),
        ("I may sit in the sun, and march 5 miles", ""),
        ("Black Friday deals, Sunday roast, monday.com", ""),
        ("add 1/2 cup of milk and bake at 180 for 20 minutes", ""),
        ("yoga every Tuesday at 6pm", ""),
        ("she lives at 5 Elm Road on the 3rd floor", ""),
        ("https://example.com/2027/04/05/tomorrow", ""),
    ];
    let said = wednesday();
    let wrong: Vec<_> = cases
        .iter()
        .map(|(text, wanted)| (text, *wanted, shown(Due::find(text, &said), &said)))
        .filter(|(_, wanted, found)| wanted != found)
        .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
    let due = Due::find("Dentist on Friday at 3 P.M., bring forms", &said).unwrap();
    assert_eq!(due.string.unwrap(), "Friday at 3 P.M");
}

#[test]
fn the_zone_and_the_order_of_dates_are_the_users() {
    let at = "2027-03-24T23:30:00Z".parse().unwrap();
    for (zone, order, text, wanted) in [
        ("pacific/auckland", None, "tomorrow", "2027-03-26"),
        ("America/Los Angeles", None, "tomorrow", "2027-03-25"),
        ("+05:30", None, "today", "2027-03-25"),
        ("UTC", Some(DateOrder::Dmy), "by 5/6", "2027-06-05"),
        ("UTC", Some(DateOrder::Mdy), "by 5/6", "2027-05-06"),
        ("UTC", Some(DateOrder::Dmy), "use 3/4 of the tin", ""),
    ] {
        let said = Said { at, zone: zone.parse().unwrap(), date_order: order };
        assert_eq!(shown(Due::find(text, &said), &said), wanted, "{zone} {text}");
    }
    for zone in ["Mars/Olympus", "GMT+2", "", "../etc/passwd", "+99", "Etc/Unknown"] {
        assert!(zone.parse::<ZoneName>().is_err(), "{zone}");
    }
}

#[test]
fn a_date_on_its_own_must_be_read_whole() {
    let said = wednesday();
    for (text, wanted) in [
        ("2020-01-31", "2020-01-31"),
        ("2027-04-01T09:00", "2027-04-01 09:00"),
        ("2027-04-01T23:30:00Z", "2027-04-02 00:30"),
        (" Sat ", "2027-03-27"),
        ("tomorrow evening at 7", "2027-03-25 19:00"),
        ("2027-02-30", ""),
        ("0001-01-01", ""),
        ("3/4", ""),
        ("7", ""),
        ("yesterday", ""),
        ("last friday", ""),
        ("friday or monday", ""),
        ("tomorrow at 25:00", ""),
    ] {
        assert_eq!(shown(Due::parse(text, &said).ok(), &said), wanted, "{text}");
    }
}

proptest! {
    #![proptest_config(crate::testing::seeded(400))]

    #[test]
    fn any_words_give_a_date_to_come_or_none(
        text in "((in|at|by|the|of|next|end|day|week|year|from|before|fri|may|today|pm|half|to|twenty|first|é|İ|’s|[0-9]{1,5}|[:./,-]) ?){0,12}"
    ) {
        let said = wednesday();
        let _ = Due::parse(&text, &said);
        if let Some(due) = Due::find(&text, &said) {
            prop_assert!(!due.was_past(&said) && text.contains(&due.string.unwrap()));
        }
    }
}
