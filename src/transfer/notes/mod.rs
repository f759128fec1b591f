//! Importing notes as items. What the classifier is unsure of is left unresolved, and nobody is asked.

mod read;

use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use sha2::{Digest, Sha256};
use tokio::time::timeout;

pub use read::{Note, read};

use super::patience::Patience;
use crate::{
    classify::{Answers, CLASSIFIER, Case, Classifier, Judgement, file_as_told, title::title},
    clock,
    due::{Due, Said},
    ids::{RunId, UserId},
    inbox::{Backlog, Buckets, Correction, Item, Status},
    model::Discard,
    profile::Profiles,
    store::{Batch, Document, StoreError},
    text::shorten,
};

/// Few enough for a hosted model's rate limit.
const CONCURRENCY: usize = 4;
const SOURCE: &str = "import";

pub struct NoteImport<'a> {
    pub profiles: Profiles,
    pub user: &'a UserId,
    pub buckets: &'a Buckets,
    /// Absent for a dry run, which writes nothing.
    pub classifier: Option<&'a dyn Classifier>,
    pub deadline: Duration,
    pub max_text_bytes: usize,
}

#[derive(Default)]
pub struct Tally {
    pub added: u64,
    /// Of those that were added.
    pub unfiled: u64,
    pub present: u64,
    pub bad: u64,
}

enum Fate {
    Added(Status),
    Present,
    Bad(String),
}

impl NoteImport<'_> {
    /// Tells `report` of each note that cannot be taken. Only a store that stays down stops it.
    pub async fn run(
        &self,
        notes: impl Iterator<Item = Result<Note, String>>,
        report: impl Fn(&str),
    ) -> Result<Tally, StoreError> {
        let (store, user, patience) = (&self.profiles.store, self.user, &Patience::new());
        let said = &patience.persist(|| self.profiles.said(user, clock::now(), None)).await?;
        let corrections = &match self.classifier {
            Some(classifier) => {
                Correction::recent(store, user, classifier.corrections_wanted(), classifier).await?
            }
            None => Vec::new(),
        };
        let add = async |note: Result<Note, String>| {
            let (mut item, preamble) = match note.and_then(|note| self.item(note, said)) {
                Ok(read) => read,
                Err(problem) => return Ok(Fate::Bad(problem)),
            };
            if patience.persist(|| store.contains(user, Item::KIND, &item.id)).await? {
                return Ok(Fate::Present);
            }
            let Some(classifier) = self.classifier else {
                return Ok(Fate::Added(Status::Classified));
            };
            if item.filing().is_none()
                && let Err(cause) = self.classify(&mut item, classifier, corrections).await
            {
                return Ok(Fate::Bad(format!(
                    "{:?}: {cause}; run the import again",
                    item.title.unwrap_or_default()
                )));
            }
            item.raw_text.insert_str(0, &preamble);
            let batch = || Batch::of(|batch| Backlog::note(batch.insert(&item)));
            match patience.persist(|| store.commit(user, batch())).await {
                Err(StoreError::Conflict) => Ok(Fate::Present),
                committed => committed.map(|_| Fate::Added(item.status)),
            }
        };
        let count = async |mut tally: Tally, fate| {
            match fate {
                Fate::Added(status) => {
                    tally.added += 1;
                    tally.unfiled += u64::from(status != Status::Classified);
                }
                Fate::Present => tally.present += 1,
                Fate::Bad(problem) => {
                    tally.bad += 1;
                    report(&problem);
                }
            }
            Ok(tally)
        };
        stream::iter(notes)
            .map(|note| add(note))
            .buffered(CONCURRENCY)
            .try_fold(Tally::default(), |tally, fate| count(tally, fate))
            .await
    }

    /// The item, and what is to go before its text once that has been judged.
    fn item(&self, note: Note, now: &Said) -> Result<(Item, String), String> {
        if note.preamble.len() + note.text.len() > self.max_text_bytes {
            return Err(format!(
                "{}: it is longer than limits.text_bytes, which is {}",
                note.place, self.max_text_bytes
            ));
        }
        let time = |text: &String| -> Option<Timestamp> {
            now.zone
                .read_instant(text)
                .or_else(|_| now.zone.read_instant(&format!("{text}T12:00")))
                .ok()
        };
        let said = Said {
            at: note.created.as_ref().and_then(time).unwrap_or(note.saved_at),
            ..now.clone()
        };
        let id = note.id.clone().filter(|id| is_plain(id)).unwrap_or_else(|| id_of(&note));
        let mut item = Item {
            title: Some(
                note.title
                    .as_ref()
                    .map_or_else(|| title(&note.text), |title| shorten(title, Item::TITLE_CHARS)),
            ),
            is_title_chosen: note.title.is_some(),
            status: Status::Unresolved,
            created_at: said.at,
            source: SOURCE.to_owned(),
            run_id: None,
            completed_at: note
                .is_done
                .then(|| note.completed.as_ref().and_then(time).unwrap_or(note.saved_at)),
            due: note.due.as_ref().and_then(|due| Due::parse(due, &said).ok()),
            said: Some(said),
            id: id.clone(),
            ..Item::captured(&note.text, &id.as_str().into(), &id, &RunId::fresh())
        };
        // In an export, no date means that the item had none.
        item.is_due_chosen = item.due.is_some() || note.id.is_some();
        item.read_due();
        file_as_told(&mut item, self.buckets);
        if let Some(bucket) = note.bucket.and_then(|name| self.buckets.named(&name)) {
            item.file_by_user(bucket);
        }
        Ok((item, note.preamble))
    }

    async fn classify(
        &self,
        item: &mut Item,
        classifier: &dyn Classifier,
        corrections: &[Correction],
    ) -> Result<(), String> {
        // A file's name may be all that says what it is about.
        let named = Item { raw_text: item.searched_text(), ..item.clone() };
        let case = Case { user: self.user, item: &named, corrections, may_split: false };
        let opinion = timeout(self.deadline, classifier.classify(&Discard, &case)).await;
        let opinion = opinion
            .map_err(|_| "the model did not answer in time")?
            .map_err(|error| error.to_string())?;
        match opinion.judgement {
            Judgement::Guess(guess) => {
                if let Some(guess) = Answers::of(item, self.buckets).constrain(&guess) {
                    guess.record_in(item, &[CLASSIFIER]);
                    item.set_status(if guess.is_sure(opinion.threshold) {
                        Status::Classified
                    } else {
                        Status::Unresolved
                    });
                }
            }
            Judgement::Junk => item.set_status(Status::Unclassified),
            Judgement::Question(_) | Judgement::Split(_) => {}
        }
        Ok(())
    }
}

/// The same note always gets the same id, which is how a repeat of the import knows it.
fn id_of(note: &Note) -> String {
    let hash = Sha256::digest(
        [note.title.as_deref().unwrap_or_default(), "\0", note.text.trim()].concat(),
    );
    uuid::Builder::from_custom_bytes(std::array::from_fn(|place| hash[place]))
        .into_uuid()
        .to_string()
}

fn is_plain(id: &str) -> bool {
    id.len() <= 100 && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
}
