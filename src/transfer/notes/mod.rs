//! Importing notes as items. What the classifier is unsure of is left unresolved, and nobody is asked.

mod draft;
mod front_matter;
mod read;

use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use tokio::time::timeout;

pub use read::{Note, read};

use super::retries::Retries;
use crate::{
    classify::{Answers, CLASSIFIER, Case, Classifier, Judgement},
    clock,
    ids::UserId,
    inbox::{Backlog, Buckets, Correction, Item, Status},
    model::Discard,
    profile::Profiles,
    store::{Batch, Document, StoreError},
};
use draft::{Draft, Drafter};

/// Few enough for a hosted model's rate limit.
const CONCURRENCY: usize = 4;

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
        let (store, user, retries) = (&self.profiles.store, self.user, &Retries::new());
        let now = retries.repeat(|| self.profiles.said(user, clock::now(), None)).await?;
        let mut drafter = Drafter::new(self.buckets, now);
        let corrections = &match self.classifier {
            Some(classifier) => {
                Correction::recent(store, user, classifier.corrections_wanted(), classifier).await?
            }
            None => Vec::new(),
        };
        let add = async |draft: Result<Draft, String>| {
            let Draft { place, mut item, preamble } = match draft {
                Ok(draft) => draft,
                Err(problem) => return Ok(Fate::Bad(problem)),
            };
            if preamble.len() + item.raw_text.len() > self.max_text_bytes {
                return Ok(Fate::Bad(format!(
                    "{place}: it is longer than limits.text_bytes, which is {}",
                    self.max_text_bytes
                )));
            }
            if retries.repeat(|| store.contains(user, Item::KIND, &item.id)).await? {
                return Ok(Fate::Present);
            }
            let Some(classifier) = self.classifier else {
                return Ok(Fate::Added(Status::Classified));
            };
            if item.filing().is_none()
                && let Err(cause) = self.classify(&mut item, classifier, corrections).await
            {
                return Ok(Fate::Bad(format!("{place}: {cause}; run the import again")));
            }
            item.raw_text.insert_str(0, &preamble);
            let batch = || Batch::of(|batch| Backlog::note(batch.insert(&item)));
            match retries.repeat(|| store.commit(user, batch())).await {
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
            .map(|note| add(note.map(|note| drafter.draft(note))))
            .buffered(CONCURRENCY)
            .try_fold(Tally::default(), count)
            .await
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
