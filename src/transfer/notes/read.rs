//! Notes as people keep them: a list in one file, or a folder with a file for each.

use std::{fs, io, path::Path, sync::LazyLock};

use jiff::{SignedDuration, Timestamp};
use regex::Regex;
use walkdir::WalkDir;

use super::front_matter::FrontMatter;
use crate::{clock, files, inbox::Buckets};

const EXTENSIONS: [&str; 3] = ["md", "markdown", "txt"];

/// A bullet or a number, and a box that may be ticked.
static MARKER: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"^(?:(?:[-*+•]|\d{1,3}[.)])\s+)?(\[[\sxX]?\]\s+|[☐☑☒✓✔]\s*)?").ok()
});

#[derive(Clone, Debug, Default)]
pub struct Note {
    /// Its file, and its line if that holds several.
    pub place: String,
    pub text: String,
    pub front_matter: FrontMatter,
    /// Of its file, without the extension. A line of a list has none.
    pub name: Option<String>,
    /// By the folder or the heading that it is under.
    pub bucket: Option<String>,
    pub is_done: bool,
    pub saved_at: Timestamp,
}

/// An error names its place. The path `-` is a list on standard input.
pub fn read<'a>(
    path: &'a Path,
    buckets: &'a Buckets,
) -> io::Result<Box<dyn Iterator<Item = Result<Note, String>> + 'a>> {
    if path.is_dir() {
        return Ok(Box::new(folder(path, buckets)));
    }
    let (text, saved_at) = match path == "-" {
        true => (io::read_to_string(files::as_utf8(io::stdin()))?, clock::now()),
        false => (files::read_text(path)?, saved_at(path)?),
    };
    if text.contains('\0') {
        return Err(io::Error::other("it is not UTF-8 text"));
    }
    let blank = Note { place: path.display().to_string(), saved_at, ..Note::default() };
    let text = with_plain_line_ends(&text);
    let is_markdown =
        path.extension().is_some_and(|extension| extension == "md" || extension == "markdown");
    let notes = match FrontMatter::split(&text).is_some() || (is_markdown && is_prose(&text)) {
        true => vec![document(&text, path, blank)],
        false => list(&text, &blank, buckets),
    };
    Ok(Box::new(notes.into_iter().map(Ok)))
}

fn folder<'a>(
    root: &'a Path,
    buckets: &'a Buckets,
) -> impl Iterator<Item = Result<Note, String>> + 'a {
    let is_shown = |entry: &walkdir::DirEntry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    let is_note = |path: &Path| {
        let extension = path.extension().unwrap_or_default();
        path.is_file() && EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known))
    };
    let note = move |path: &Path| {
        let folders = path.strip_prefix(root).ok().and_then(Path::parent).unwrap_or(root);
        let bucket = folders.iter().rev().find_map(|name| buckets.named(name.to_str()?));
        let blank = Note {
            place: path.display().to_string(),
            bucket: bucket.map(str::to_owned),
            saved_at: saved_at(path)?,
            ..Note::default()
        };
        io::Result::Ok(document(&with_plain_line_ends(&files::read_text(path)?), path, blank))
    };
    WalkDir::new(root).sort_by_file_name().into_iter().filter_entry(is_shown).filter_map(
        move |entry| match entry {
            Ok(entry) => is_note(entry.path()).then(|| {
                note(entry.path()).map_err(|error| format!("{}: {error}", entry.path().display()))
            }),
            Err(error) => Some(Err(error.to_string())),
        },
    )
}

/// Each line is a note, with the indented lines under it. A heading that names a bucket files those below it.
fn list(text: &str, blank: &Note, buckets: &Buckets) -> Vec<Note> {
    let (mut notes, mut bucket, mut open_indent) = (Vec::<Note>::new(), None, None);
    for (number, line) in (1..).zip(text.lines()) {
        let (words, indent) = (line.trim(), line.len() - line.trim_start().len());
        let label = words.strip_suffix(':').filter(|label| buckets.named(label).is_some());
        let goes_on = open_indent.is_some_and(|open| indent > open);
        if let Some(heading) = heading(words).or(label).filter(|_| !goes_on) {
            (bucket, open_indent) = (buckets.named(heading), None);
        } else if words.trim_matches(['-', '*', '_', '=', ' ', '[', ']']).is_empty() {
            continue;
        } else if let Some(note) = notes.last_mut().filter(|_| goes_on) {
            note.text.extend(["\n", line.trim_end()]);
        } else {
            let (text, is_done) = without_marker(words);
            open_indent = Some(indent);
            notes.push(Note {
                place: format!("{}, line {number}", blank.place),
                text: text.to_owned(),
                is_done,
                bucket: bucket.map(str::to_owned),
                // So that the inbox has them in the file's order.
                saved_at: blank
                    .saved_at
                    .checked_add(SignedDuration::from_micros(number))
                    .unwrap_or(blank.saved_at),
                ..Note::default()
            });
        }
    }
    notes
}

/// The line's own words, and whether its box is ticked.
fn without_marker(line: &str) -> (&str, bool) {
    let marker = MARKER.as_ref().and_then(|marker| marker.captures(line));
    let part = |place| {
        marker.as_ref().and_then(|marker| marker.get(place)).map_or("", |part| part.as_str())
    };
    match &line[part(0).len()..] {
        "" => (line, false),
        words => (words, part(1).contains(['x', 'X', '☑', '☒', '✓', '✔'])),
    }
}

/// Whether fewer than half of its lines are those of a list.
fn is_prose(markdown: &str) -> bool {
    let lines = || {
        markdown.lines().filter(|line| {
            !line.starts_with(char::is_whitespace) && !line.is_empty() && heading(line).is_none()
        })
    };
    lines().filter(|line| without_marker(line).0 != *line).count() * 2 < lines().count()
}

fn document(text: &str, path: &Path, blank: Note) -> Note {
    let (front_matter, body) = FrontMatter::split(text).unwrap_or((FrontMatter::default(), text));
    let name = path.file_stem().map(|name| name.to_string_lossy().into_owned());
    Note { text: body.trim_matches('\n').to_owned(), front_matter, name, ..blank }
}

fn heading(line: &str) -> Option<&str> {
    Some(line.strip_prefix('#')?.trim_start_matches('#').strip_prefix(' ')?.trim())
}

fn with_plain_line_ends(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

fn saved_at(path: &Path) -> io::Result<Timestamp> {
    let modified = Timestamp::try_from(fs::metadata(path)?.modified()?);
    Ok(modified.unwrap_or_default().min(clock::now()))
}
