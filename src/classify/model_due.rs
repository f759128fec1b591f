//! A model's reading of when a capture is due. One that is unsound is dropped, and not worth a retry.

use serde_json::Value;

use crate::{
    due::{DateOrder, Due, Said},
    inbox::Item,
    store::fold_case,
};

pub const DUE: &str = "Only if the note says when something is to be done or will happen: the local \
    date as YYYY-MM-DD, or YYYY-MM-DDTHH:MM if it gives a time. Leave it out for the past, for habits, \
    and where day and month could be either way round.";
pub const WORDS: &str = "The words of the note that give the due date, copied exactly.";
/// A date that is further off is likelier a slip in the year.
const MOST_YEARS: i16 = 15;

pub fn instructions(said: &Said) -> String {
    let order = match said.date_order {
        Some(DateOrder::Dmy) => " The person writes the day before the month.",
        Some(DateOrder::Mdy) => " The person writes the month before the day.",
        None => "",
    };
    format!(
        "\nThe note was captured on {}, local time.{order}\n",
        said.local().strftime("%A %F at %R")
    )
}

pub fn read(arguments: &Value, item: &Item) -> Option<Due> {
    let said = item.said.as_ref()?;
    let due = Due::parse(arguments["due"].as_str()?, said).ok()?;
    let words = arguments["due_words"].as_str().map(str::trim).filter(|words| !words.is_empty());
    let mut texts = item.answers().chain([&*item.raw_text]);
    let is_quoted =
        words.is_none_or(|words| texts.any(|text| fold_case(text).contains(&fold_case(words))));
    let is_sound =
        is_quoted && !due.was_past(said) && due.date.year() - said.local().year() <= MOST_YEARS;
    let ours = item.due.clone().filter(|ours| ours.date == due.date).and_then(|ours| ours.string);
    is_sound.then(|| Due { string: words.map(str::to_owned).or(ours), ..due })
}
