//! A note as an item that is yet to be classified.

use std::collections::HashMap;

use jiff::Timestamp;
use sha2::{Digest, Sha256};

use super::Note;
use crate::{
    classify::{file_as_told, title::title},
    due::{Due, Said},
    ids::RunId,
    inbox::{Buckets, Item, Status},
    text::{is_plain_name, shorten},
};

const SOURCE: &str = "import";

pub struct Draft {
    pub place: String,
    pub item: Item,
    /// Unused front matter. It is put before the text only after the item is classified.
    pub preamble: String,
}

pub struct Drafter<'a> {
    buckets: &'a Buckets,
    now: Said,
    /// How often each note has come, by its hash.
    seen: HashMap<[u8; 32], usize>,
}

impl<'a> Drafter<'a> {
    pub fn new(buckets: &'a Buckets, now: Said) -> Self {
        Self { buckets, now, seen: HashMap::new() }
    }

    pub fn draft(&mut self, note: Note) -> Draft {
        let Note { place, mut text, front_matter: mut fields, name, bucket, is_done, saved_at } =
            note;
        let words = |text: &str| Some(text.to_owned()).filter(|text| !text.trim().is_empty());
        let heading =
            text.trim_start().lines().next().and_then(|line| words(line.strip_prefix("# ")?));
        let given_title = fields.take("title", words).or(heading).or(name.clone());
        if text.trim().is_empty() {
            text = given_title.clone().unwrap_or_default();
        }
        let bucket = fields.take("bucket", |name| self.buckets.named(name)).or(bucket.as_deref());
        let created =
            ["created", "date"].iter().find_map(|key| fields.take(key, |text| self.time(text)));
        // A daily note is named after its day.
        let at = created.or_else(|| self.time(name?.get(..10)?)).unwrap_or(saved_at);
        let said = Said { at, ..self.now.clone() };
        let due = fields.take("due", |text| Due::parse(text, &said).ok());
        let completed_at = fields.take("completed", |text| self.time(text));
        let mut flag = |key| fields.take(key, |text| text.parse::<bool>().ok());
        let is_done = is_done | flag("done").unwrap_or(false) | flag("completed").unwrap_or(false);

        let is_exported = ["id", "status", "source"].iter().all(|key| fields.has(key));
        let exported_id =
            fields.take("id", |id| words(id).filter(|id| is_exported && is_plain_name(id, 100)));
        let (mut source, mut original_text) = (None, None);
        if exported_id.is_some() {
            (source, original_text) =
                (fields.take("source", words), fields.take("original", words));
            fields.take("status", words);
            let answers = fields.take("answers", words).unwrap_or_default();
            text.extend(
                answers
                    .lines()
                    .filter(|answer| self.buckets.named(answer).is_none())
                    .flat_map(|answer| ["\n", answer]),
            );
        }
        // In an export, no date means that the item had none.
        let is_due_chosen = due.is_some() || exported_id.is_some();
        let preamble = fields.left_over();
        let id = exported_id.unwrap_or_else(|| {
            self.id_of(&[given_title.as_deref().unwrap_or_default(), &preamble, text.trim()])
        });
        let mut item = Item {
            title: Some(
                given_title
                    .as_ref()
                    .map_or_else(|| title(&text), |title| shorten(title, Item::TITLE_CHARS)),
            ),
            is_title_chosen: given_title.is_some(),
            status: Status::Unresolved,
            created_at: at,
            source: source.unwrap_or_else(|| SOURCE.to_owned()),
            run_id: None,
            completed_at: completed_at.or(is_done.then_some(saved_at)),
            due,
            is_due_chosen,
            original_text,
            said: Some(said),
            id: id.clone(),
            ..Item::captured(&text, &id.as_str().into(), &id, &RunId::fresh())
        };
        item.read_due();
        item.set_reminder(&self.now.zone);
        file_as_told(&mut item, self.buckets);
        bucket.into_iter().for_each(|bucket| item.file_by_user(bucket));
        Draft { place, item, preamble }
    }

    fn time(&self, text: &str) -> Option<Timestamp> {
        let zone = &self.now.zone;
        zone.read_instant(text).or_else(|_| zone.read_instant(&format!("{text}T12:00"))).ok()
    }

    /// The same note always gets the same id, which is how a repeat of the import knows it. Its
    /// second copy in one source gets another, since a chore may be listed once done and once open.
    fn id_of(&mut self, parts: &[&str]) -> String {
        let hash: [u8; 32] = Sha256::digest(parts.join("\0")).into();
        let count = self.seen.entry(hash).and_modify(|count| *count += 1).or_default();
        let hash = Sha256::digest([&hash[..], count.to_string().as_bytes()].concat());
        uuid::Builder::from_custom_bytes(std::array::from_fn(|place| hash[place]))
            .into_uuid()
            .to_string()
    }
}
