//! Items as a terminal shows them.

use std::io::{self, Write};

use jiff::{Timestamp, tz::TimeZone};
use serde_json::Value;

use crate::text::{inert, inert_line};

/// A short id is taken from the end, since that is the random part of a whole one.
const SHORT_ID_CHARS: usize = 6;

#[derive(Clone, Copy)]
pub enum Id {
    Short,
    Whole,
}

pub fn line(item: &Value, as_json: bool, id: Id) -> io::Result<()> {
    writeln!(io::stdout(), "{}", if as_json { item.to_string() } else { row(item, id) })
}

pub fn row(item: &Value, id: Id) -> String {
    let whole = text(&item["id"]);
    let skipped =
        if let Id::Short = id { whole.chars().count().saturating_sub(SHORT_ID_CHARS) } else { 0 };
    let id: String = whole.chars().skip(skipped).collect();
    let words = if item["title"].is_string() { &item["title"] } else { &item["rawText"] };
    let state = match due(item) {
        _ if item["completedAt"].is_string() => "  (done)".to_owned(),
        due => due.map(|due| format!("  (due {due})")).unwrap_or_default(),
    };
    format!(
        "{id}  {:.10}  {:<12}  {:.80}{state}",
        local_time(&item["createdAt"]).unwrap_or_default(),
        place(item),
        text(words)
    )
}

pub fn whole(item: &Value) -> io::Result<()> {
    let given = |value: &Value| value.is_string().then(|| text(value));
    let mut fields = vec![
        ("Id", given(&item["id"])),
        ("Title", given(&item["title"])),
        (if item["status"] == "classified" { "Bucket" } else { "Status" }, Some(place(item))),
        ("Captured", local_time(&item["capturedAt"])),
        ("Due", due(item)),
        ("Done", local_time(&item["completedAt"])),
        ("Original", given(&item["originalText"])),
    ];
    for exchange in item["clarifications"].as_array().into_iter().flatten() {
        fields.extend([
            ("Asked", given(&exchange["question"])),
            ("Answered", given(&exchange["answer"])),
        ]);
    }
    let lines: String = fields
        .into_iter()
        .filter_map(|(name, value)| Some(format!("{name:<10}{}\n", value?)))
        .collect();
    writeln!(io::stdout(), "{lines}\n{}", inert(item["rawText"].as_str().unwrap_or_default()))
}

fn place(item: &Value) -> String {
    text(if item["status"] == "classified" {
        &item["classificationMeta"]["bucket"]
    } else {
        &item["status"]
    })
}

fn due(item: &Value) -> Option<String> {
    let due = Some(&item["due"]).filter(|due| due.is_object())?;
    Some(local_time(&due["datetime"]).unwrap_or_else(|| text(&due["date"])))
}

/// The time is printed with its zone, since this machine's zone may not be the user's.
fn local_time(time: &Value) -> Option<String> {
    let time: Timestamp = time.as_str()?.parse().ok()?;
    Some(time.to_zoned_datetime(TimeZone::system()).strftime("%F %R %Z").to_string())
}

fn text(value: &Value) -> String {
    inert_line(value.as_str().unwrap_or_default())
}
