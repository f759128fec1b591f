//! Labelled captures, from JSON Lines or CSV.

use anyhow::{Context, anyhow, bail};
use serde_json::Value;

use super::{JUNK, UNFIT};
use crate::{inbox::Buckets, transfer};

const TEXT: [&str; 3] = ["text", "rawText", "capture"];
const LABEL: [&str; 2] = ["label", "bucket"];

pub struct Case {
    pub text: String,
    pub labels: Vec<String>,
}

/// A figure from part of a set would mislead, so one bad case refuses the file.
pub fn read_cases(file: &str, buckets: &Buckets) -> anyhow::Result<Vec<Case>> {
    let cases = if file.trim_start().starts_with(['{', '[']) {
        from_json(file, buckets)?
    } else {
        from_csv(file, buckets)?
    };
    if cases.is_empty() {
        bail!("it holds no captures");
    }
    Ok(cases)
}

fn from_json(file: &str, buckets: &Buckets) -> anyhow::Result<Vec<Case>> {
    let read = |value: Result<Value, String>| {
        let value = value.map_err(|problem| anyhow!(problem))?;
        let text =
            TEXT.iter().find_map(|name| value[name].as_str()).context("it has no \"text\"")?;
        let labels = match LABEL.iter().find_map(|name| value.get(name)) {
            Some(Value::Array(labels)) => {
                labels.iter().map(|label| label.as_str().unwrap_or_default()).collect()
            }
            label => vec![label.and_then(Value::as_str).context("it has no \"label\"")?],
        };
        case(text, labels, buckets)
    };
    transfer::records(file.as_bytes())
        .map(|source| source.map(|source| read(source.value).context(source.place))?)
        .collect()
}

fn from_csv(file: &str, buckets: &Buckets) -> anyhow::Result<Vec<Case>> {
    // Spreadsheets use semicolons where the comma is the decimal mark.
    let heading = file.trim_start().lines().next().unwrap_or_default();
    let delimiter = heading.bytes().find(|byte| b",;\t".contains(byte)).unwrap_or(b',');
    let mut reader = csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .flexible(true)
        .trim(csv::Trim::All)
        .from_reader(file.as_bytes());
    let headings = reader.headers()?.clone();
    let column = |names: &[&str]| {
        let position = headings
            .iter()
            .position(|heading| names.iter().any(|name| name.eq_ignore_ascii_case(heading)));
        position.with_context(|| format!("its first line must name a column \"{}\"", names[0]))
    };
    let (text, label) = (column(&TEXT)?, column(&LABEL)?);
    let mut cases = Vec::new();
    for row in reader.records() {
        let row = row?;
        if row.iter().any(|cell| !cell.is_empty()) {
            let labels = row.get(label).unwrap_or_default().split('|').collect();
            let line = row.position().map_or(0, csv::Position::line);
            cases.push(
                case(row.get(text).unwrap_or_default(), labels, buckets)
                    .with_context(|| format!("line {line}"))?,
            );
        }
    }
    Ok(cases)
}

fn case(text: &str, labels: Vec<&str>, buckets: &Buckets) -> anyhow::Result<Case> {
    if text.trim().is_empty() || labels.is_empty() {
        bail!("it needs a text and a label");
    }
    let name = |label: &str| {
        let special = [JUNK, UNFIT].into_iter().find(|own| label.trim().eq_ignore_ascii_case(own));
        let name = buckets.require(label).or_else(|error| special.ok_or(error));
        name.map(str::to_owned)
            .map_err(|error| anyhow!("{label:.40?} is not {JUNK} or {UNFIT}. {error}"))
    };
    Ok(Case {
        text: text.to_owned(),
        labels: labels.into_iter().map(name).collect::<Result<_, _>>()?,
    })
}
