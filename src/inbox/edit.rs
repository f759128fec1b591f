//! What a user changes about an item, and the condition that keeps one device from undoing another's change.

use jiff::ToSpan;

use super::{Backlog, Inbox, Item, Status};
use crate::{
    classify::title::title,
    clock,
    due::{BadDue, Due, Said, ZoneName},
    ids::UserId,
    protocol::json,
    question::Given,
    run::Refusal,
    store::{Batch, MayConflict, StoreError, digest, fold_case, retry_on_conflict},
    text::shorten,
};

/// What is absent stays as it is.
#[derive(Default)]
pub struct Edit {
    /// An inner `None` or a blank goes back to a title that is made from the text.
    pub title: Option<Option<String>>,
    pub text: Option<String>,
    pub bucket: Option<String>,
    pub due: Option<DueEdit>,
    pub is_done: Option<bool>,
    /// Where its user is, if not in their usual zone.
    pub zone: Option<ZoneName>,
    pub condition: Condition,
}

impl Edit {
    fn check(&self, max_text_bytes: usize) -> Result<(), EditError> {
        if self.text.as_ref().is_some_and(|text| text.trim().is_empty()) {
            return Err(EditError::NoText);
        }
        if self.title.iter().flatten().any(|title| title.chars().count() > Item::TITLE_CHARS) {
            return Err(EditError::LongTitle);
        }
        Ok(Refusal::if_too_long(self.text.as_ref().map_or(0, String::len), max_text_bytes)?)
    }
}

pub enum DueEdit {
    Clear,
    /// A date, an instant or words.
    Parse(String),
    Set(Due),
}

/// The [tags](Item::etag) of which the item must have one. The default is no condition.
#[derive(Default)]
pub struct Condition(pub Option<Vec<String>>);

impl Condition {
    pub(super) fn holds_for(&self, item: &Item) -> bool {
        self.0.as_ref().is_none_or(|tags| tags.contains(&item.etag()))
    }
}

#[derive(Debug, thiserror::Error)]
pub enum EditError {
    #[error("The item has changed since it was read. Read it again, and send its new ETag.")]
    Stale,
    #[error(
        "The item is still being filed. Edit its text when that has ended, or name a bucket too."
    )]
    Busy,
    #[error("The text is empty. To be rid of the item, delete it.")]
    NoText,
    #[error("The title is longer than {} characters.", Item::TITLE_CHARS)]
    LongTitle,
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error(transparent)]
    Due(#[from] BadDue),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl MayConflict for EditError {
    fn is_conflict(&self) -> bool {
        matches!(self, Self::Store(StoreError::Conflict))
    }
}

impl Inbox {
    /// Returns the item as it then is, if there is one. An edit that changes nothing writes nothing.
    pub async fn edit(
        &self,
        user: &UserId,
        id: &str,
        edit: &Edit,
    ) -> Result<Option<Item>, EditError> {
        edit.check(self.max_text_bytes)?;
        retry_on_conflict(|| async {
            let Some(mut item) = self.get(user, id).await? else { return Ok(None) };
            if !edit.condition.holds_for(&item) {
                return Err(EditError::Stale);
            }
            let own_zone = item.said.as_ref().map(|said| said.zone.clone());
            let mut said = self.profiles.said(user, clock::now(), own_zone).await?;
            said.zone = edit.zone.clone().unwrap_or(said.zone);
            let (before, mut batch) = (item.etag(), Batch::default());
            item.apply(edit, &said)?;
            if let Some(bucket) =
                edit.bucket.as_deref().filter(|bucket| !item.was_filed_by_user_in(bucket))
            {
                item.note_answer(bucket, None);
                let given = Given { payload: Some(bucket.into()), ..Given::default() };
                self.file(user, &mut item, bucket, given, &mut batch).await?;
                item.run_id = None;
            }
            if item.etag() != before {
                item.updated_at = clock::now();
                Backlog::note(batch.update(&item));
                self.store().commit(user, batch).await?;
            }
            Ok(Some(item.into_inner()))
        })
        .await
    }
}

impl Item {
    /// A digest of the item's content, so it is the same on every replica and after an export.
    pub fn etag(&self) -> String {
        // The reminder is left out, so that sending one does not make a client's tag stale.
        let unreminded = self.reminder.map(|_| Self { reminder: None, ..self.clone() });
        digest(&[&json::to_line(unreminded.as_ref().unwrap_or(self))])
    }

    /// All of `edit` but its bucket, which concerns other documents too.
    fn apply(&mut self, edit: &Edit, said: &Said) -> Result<(), EditError> {
        let before = (self.due.clone(), self.is_done());
        if let Some(text) = edit.text.as_ref().filter(|text| **text != self.raw_text) {
            // A classifier's titles and splits point into the text that it was given.
            if self.status == Status::Processing && edit.bucket.is_none() {
                return Err(EditError::Busy);
            }
            self.rewrite(text, said);
        }
        if let Some(chosen) = &edit.title {
            let chosen = chosen
                .as_ref()
                .map(|title| shorten(title, usize::MAX))
                .filter(|title| !title.is_empty());
            self.is_title_chosen = chosen.is_some();
            self.title = Some(chosen.unwrap_or_else(|| title(&self.raw_text)));
        }
        if let Some(due) = &edit.due {
            self.is_due_chosen = true;
            self.due = match due {
                DueEdit::Clear => None,
                DueEdit::Parse(text) => Some(Due::parse(text, said)?),
                DueEdit::Set(due) => Some(due.clone().checked()?),
            };
        }
        if let Some(is_done) = edit.is_done {
            self.completed_at = is_done.then(|| self.completed_at.unwrap_or(said.at));
        }
        if before != (self.due.clone(), self.is_done()) {
            self.set_reminder(&said.zone);
        }
        Ok(())
    }

    fn rewrite(&mut self, text: &str, now: &Said) {
        let old = std::mem::replace(&mut self.raw_text, text.to_owned());
        let captured = self.said.get_or_insert_with(|| Said { at: self.created_at, ..now.clone() });
        let then = self.redated.as_ref().unwrap_or(captured).clone();
        let read = |said: &Said| [&old, text].map(|text| Due::find(text, said));
        // "Friday" and "tomorrow" can name the same date, so the texts are also compared as of a
        // day later, when those two would differ.
        let names_the_same_day =
            [then.clone(), Said { at: then.at + 24.hours(), ..then.clone() }].iter().all(|said| {
                let [before, after] = read(said).map(|due| due.map(|due| due.date));
                before == after
            });
        let words = self.due.as_ref().and_then(|due| due.string.as_deref()).map(fold_case);
        let has_lost_its_words = words.is_some_and(|words| {
            fold_case(&old).contains(&words) && !fold_case(text).contains(&words)
        });
        let [before, after] = read(&then);
        // A different day is counted from the time of the edit. Otherwise the old reference time
        // stays, so that fixing a typo next week does not move "tomorrow".
        if !names_the_same_day {
            self.suggest_due(Due::find(text, now));
            self.redated = Some(now.clone());
        } else if has_lost_its_words
            || before.map(|due| due.datetime) != after.as_ref().map(|due| due.datetime)
        {
            self.suggest_due(after);
        }
        self.suggest_title(title(text));
        self.original_text.get_or_insert(old);
    }
}
