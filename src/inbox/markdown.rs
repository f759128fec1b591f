//! Items as Markdown files with front matter, in a zip archive.

use std::{
    collections::HashSet,
    fmt::Write as _,
    fs::File,
    io::{self, BufWriter, Seek, Write},
    pin::pin,
};

use futures_util::TryStreamExt;
use jiff::{Timestamp, tz::TimeZone};
use zip::ZipWriter;

use super::{Inbox, Item};
use crate::{
    archive, budget,
    ids::UserId,
    offload,
    store::{Query, StoreError, fold_case},
};

const UNFILED: &str = "Unfiled";
/// File systems take names of 255 bytes.
const NAME_BYTES: usize = 120;
const PAGE: u32 = 200;

#[derive(Debug, thiserror::Error)]
pub enum ExportError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl Inbox {
    /// The archive as a temporary file, so that its size costs no memory and a failure is known
    /// before any of it is sent.
    pub async fn export(&self, user: &UserId) -> Result<File, ExportError> {
        let mut archive = Archive {
            zip: ZipWriter::new(BufWriter::new(tempfile::tempfile()?)),
            paths: HashSet::new(),
        };
        // Oldest first, so that a file keeps its name when a later item has the same title.
        let items = self.store().walk::<Item>(user, Query::first(PAGE), |_| true);
        let (mut items, mut charged) = (pin!(items), budget::charged());
        while let Some(item) = items.try_next().await? {
            archive.add(&item)?;
            budget::settle(charged);
            budget::charge(Archive::BYTES_A_FILE).await.map_err(StoreError::from)?;
            charged = budget::charged();
        }
        Ok(offload::run(user, charged, || archive.finish()).await?)
    }
}

struct Archive {
    zip: ZipWriter<BufWriter<File>>,
    /// Folded, since many file systems ignore case.
    paths: HashSet<String>,
}

impl Archive {
    /// The memory that the zip's directory holds for each file until the archive is finished.
    const BYTES_A_FILE: usize = 400;

    fn add(&mut self, item: &Item) -> io::Result<()> {
        let folder = file_name(item.filing().map_or(UNFILED, |filing| &filing.bucket));
        let stem = format!("{folder}/{}", file_name(item.heading()));
        let id = file_name(&item.id);
        let marks = [
            String::new(),
            format!(" {}", &id[id.ceil_char_boundary(id.len().saturating_sub(6))..]),
        ];
        let mut paths = marks
            .into_iter()
            .chain((2..).map(|number| format!(" {id} {number}")))
            .map(|mark| format!("{stem}{mark}.md"));
        let path = paths.find(|path| self.paths.insert(fold_case(path))).unwrap_or_default();

        self.zip.start_file(path, archive::changed_at(item.updated_at))?;
        self.zip.write_all(note(item).as_bytes())
    }

    fn finish(self) -> io::Result<File> {
        let mut file = self.zip.finish()?.into_inner()?;
        file.rewind().map(|()| file)
    }
}

/// A name that every system takes as one plain file's, and that Markdown editors can link to.
fn file_name(text: &str) -> String {
    let is_safe = |letter: char| !is_unprintable(letter) && !r#"/\:*?"<>|#^[]"#.contains(letter);
    let words = text.split(|letter: char| letter.is_whitespace() || !is_safe(letter));
    let words = words.map(|word| word.trim_matches('.')).filter(|word| !word.is_empty());
    let name = words.take(NAME_BYTES).collect::<Vec<_>>().join(" ").replace("..", "");
    let name = name[..name.floor_char_boundary(NAME_BYTES)].trim_end_matches([' ', '.']);
    let base = name.split('.').next().unwrap_or_default().trim_end().to_ascii_lowercase();
    match base.trim_end_matches(|last: char| last.is_numeric()) {
        _ if name.is_empty() => "Untitled".to_owned(),
        "con" | "prn" | "aux" | "nul" | "com" | "lpt" => format!("_{name}"),
        _ => name.to_owned(),
    }
}

fn is_unprintable(letter: char) -> bool {
    letter.is_control()
        || matches!(letter, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

fn note(item: &Item) -> String {
    // A due time is written with its offset, so that it shows the local day.
    let zone = item.said.as_ref().map_or(TimeZone::UTC, |said| said.zone.rules());
    let local = |time: Timestamp| time.display_with_offset(zone.to_offset(time)).to_string();
    let due = item.due.as_ref().map(|due| due.datetime.map_or(due.date.to_string(), local));
    let answers: Vec<_> = item.answers().map(quoted).collect();
    let fields = [
        ("id", Some(quoted(&item.id))),
        ("title", item.title.as_deref().map(quoted)),
        ("bucket", item.filing().map(|filing| quoted(&filing.bucket))),
        ("status", Some(<&str>::from(item.status).to_owned())),
        ("source", Some(quoted(&item.source))),
        ("created", Some(item.created_at.to_string())),
        ("due", due),
        ("done", Some(item.is_done().to_string())),
        ("completed", item.completed_at.map(|time| time.to_string())),
        ("original", item.original_text.as_deref().map(quoted)),
        ("answers", (!answers.is_empty()).then(|| format!("[{}]", answers.join(", ")))),
    ];
    let lines: String = fields
        .into_iter()
        .filter_map(|(key, value)| Some(format!("{key}: {}\n", value?)))
        .collect();
    format!("---\n{lines}---\n\n{}\n", item.raw_text)
}

/// A YAML string on one line. Some readers end front matter at any three hyphens, so it holds none.
fn quoted(text: &str) -> String {
    let mut quoted = String::from('"');
    for letter in text.chars() {
        match letter {
            '"' | '\\' => quoted.extend(['\\', letter]),
            '\n' => quoted.push_str("\\n"),
            _ if is_unprintable(letter) || (letter == '-' && quoted.ends_with("--")) => {
                _ = write!(quoted, "\\u{:04x}", u32::from(letter))
            }
            _ => quoted.push(letter),
        }
    }
    quoted + "\""
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use yaml_rust2::YamlLoader;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(300))]

        #[test]
        fn any_title_stays_one_name_and_one_value(title in r#"(\.\.|/|\\|---|CON|[ .:"'#\n\r\x00\u{85}\u{2028}]|\PC){0,150}"#) {
            let name = file_name(&title);
            prop_assert!(!name.contains(['/', '\\', ':', '\n']) && !name.contains("..") && !name.starts_with('.'));
            prop_assert!((1..=NAME_BYTES + 1).contains(&name.len()) && name != "CON");

            let line = format!("title: {}", quoted(&title));
            prop_assert!(!line.contains("---") && line.lines().count() == 1);
            let read = YamlLoader::load_from_str(&line).unwrap();
            prop_assert_eq!(read[0]["title"].as_str(), Some(&*title));
        }
    }
}
