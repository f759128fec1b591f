//! Notes as people keep them: a list in one file, or a folder with a file for each.

use std::{fs, io, path::Path, sync::LazyLock};

use jiff::{SignedDuration, Timestamp};
use regex::Regex;
use walkdir::WalkDir;
use yaml_rust2::{Yaml, YamlLoader};

use crate::{clock, files, inbox::Buckets};

const EXTENSIONS: [&str; 3] = ["md", "markdown", "txt"];
/// Front matter with no other key says nothing that the item does not then hold.
const KEYS: [&str; 10] =
    ["id", "title", "bucket", "status", "source", "created", "date", "due", "done", "completed"];

/// A bullet or a number, and a box that may be ticked.
static MARKER: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"^(?:(?:[-*+•]|\d{1,3}[.)])\s+)?(?:\[([ xX])\]\s+)?").ok());

#[derive(Clone, Debug, Default)]
pub struct Note {
    /// Its file, and its line if that holds several.
    pub place: String,
    pub text: String,
    /// Front matter that is kept before the text, since it holds more than is understood.
    pub preamble: String,
    pub title: Option<String>,
    pub bucket: Option<String>,
    /// Set if a gateway exported it.
    pub id: Option<String>,
    pub created: Option<String>,
    pub due: Option<String>,
    pub is_done: bool,
    pub completed: Option<String>,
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
        return Err(io::Error::other("it is not text"));
    }
    let blank = Note { place: path.display().to_string(), saved_at, ..Note::default() };
    let text = with_plain_line_ends(&text);
    let notes = match front_matter(&text) {
        Some(_) => vec![document(&text, path, blank)],
        None => list(&text, &blank, buckets),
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
        if let Some(heading) = heading(words) {
            (bucket, open_indent) = (buckets.named(heading), None);
        } else if words.trim_matches(['-', '*', '_', '=', ' ', '[', ']']).is_empty() {
            continue;
        } else if let Some(note) =
            notes.last_mut().filter(|_| open_indent.is_some_and(|open| indent > open))
        {
            note.text.extend(["\n", line.trim_end()]);
        } else {
            let marker = MARKER.as_ref().and_then(|marker| marker.captures(words));
            let part = |place| {
                marker
                    .as_ref()
                    .and_then(|marker| marker.get(place))
                    .map_or("", |part| part.as_str())
            };
            open_indent = Some(indent);
            notes.push(Note {
                place: format!("{}, line {number}", blank.place),
                text: words[part(0).len()..].to_owned(),
                is_done: part(1).eq_ignore_ascii_case("x"),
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

fn document(text: &str, path: &Path, blank: Note) -> Note {
    let (fields, body) = front_matter(text).unwrap_or((Yaml::Null, text));
    let field = |key: &str| match &fields[key] {
        Yaml::String(text) | Yaml::Real(text) => {
            Some(text.trim().to_owned()).filter(|text| !text.is_empty())
        }
        Yaml::Integer(number) => Some(number.to_string()),
        Yaml::Boolean(flag) => Some(flag.to_string()),
        _ => None,
    };
    let mut keys = fields.as_hash().into_iter().flat_map(|fields| fields.keys());
    let is_understood = keys.all(|key| key.as_str().is_some_and(|key| KEYS.contains(&key)));
    let name = path.file_stem().unwrap_or_default().to_string_lossy();
    let title = field("title").unwrap_or_else(|| {
        body.trim().lines().next().and_then(heading).unwrap_or(&name).to_owned()
    });
    let is_yes = |key| {
        field(key).is_some_and(|value| ["true", "yes", "done"].contains(&&*value.to_lowercase()))
    };
    Note {
        text: if body.trim().is_empty() { &title } else { body.trim_matches('\n') }.to_owned(),
        preamble: if is_understood { "" } else { &text[..text.len() - body.len()] }.to_owned(),
        title: Some(title),
        bucket: field("bucket").or(blank.bucket),
        id: field("id").filter(|_| field("status").is_some() && field("source").is_some()),
        created: field("created").or_else(|| field("date")),
        due: field("due"),
        is_done: is_yes("done") || is_yes("completed") || is_yes("status"),
        completed: field("completed"),
        ..blank
    }
}

/// Its fields, and the text after it. What is not a YAML mapping is no front matter.
fn front_matter(text: &str) -> Option<(Yaml, &str)> {
    let rest = text.strip_prefix("---\n")?;
    let (yaml, body) =
        rest.split_once("\n---\n").or_else(|| Some((rest.strip_suffix("\n---")?, "")))?;
    Some((YamlLoader::load_from_str(yaml).ok()?.pop().filter(Yaml::is_hash)?, body))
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
