//! The daily digest.

use async_trait::async_trait;
use jiff::{SignedDuration, Timestamp};

use super::{
    Cause, Rules,
    wording::{counted, listed},
};
use crate::{
    clock,
    due::ZoneName,
    ids::UserId,
    inbox::{Filter, Item},
    jobs::Job,
    profile::{Profile, Profiles},
    question::{self, Status},
    store::{Batch, Paging, Store, StoreError, Versioned},
};

/// The most items or questions that the digest counts for each of its lines.
const COUNTED: u32 = 100;

pub struct Digests {
    pub profiles: Profiles,
    pub rules: Rules,
}

#[async_trait]
impl Job for Digests {
    type Entry = Profile;

    const IS_PUNCTUAL: bool = true;

    /// After days of being down, one digest goes out.
    async fn run(&self, user: &UserId, mut profile: Versioned<Profile>) -> Result<(), StoreError> {
        let (zone, mut batch) = (self.profiles.zone_of(&profile).clone(), Batch::default());
        profile.schedule_digest(clock::now(), &zone);
        self.rules.notify(&profile, &[Cause::Digest], batch.update(&profile));
        self.profiles.store.commit(user, batch).await.map(drop)
    }
}

/// The digest's text, or `None` on a day with nothing to tell.
pub(super) async fn write(
    store: &Store,
    user: &UserId,
    zone: &ZoneName,
) -> Result<Option<String>, StoreError> {
    let local = |time: Timestamp| time.to_zoned_datetime(zone.rules());
    let (now, first) = (clock::now(), || Paging::first(COUNTED));
    let today = local(now).date();
    let line = |item: &Item| {
        let due = item.due.as_ref().filter(|due| due.date == today)?;
        let time = due.datetime.map(|time| local(time).strftime("%R ").to_string());
        Some(time.unwrap_or_default() + item.heading())
    };
    let coming = Filter::due_from(store, user, today, None, COUNTED).await?.items;
    let due: Vec<_> = coming.iter().filter_map(line).collect();

    let overdue = Filter { is_done: Some(false), due_before: Some(today), ..Filter::default() };
    let open = question::Filter { status: Some(Status::Open), ..Default::default() };
    let mut newest = Filter::default().page(store, user, first()).await?.items;
    newest.retain(|item| item.created_at > now - SignedDuration::from_hours(24));
    let counts = [
        (overdue.page(store, user, first()).await?.items.len(), "overdue item"),
        (open.page(store, user, first()).await?.items.len(), "open question"),
        (newest.len(), "new capture"),
    ];
    let count = |(count, noun): (usize, &str)| {
        Some(counted(count, noun)? + if count >= COUNTED as usize { " or more" } else { "" })
    };
    let due = (!due.is_empty()).then(|| format!("Due today:\n{}", listed(due.iter())));
    let lines: Vec<_> = due.into_iter().chain(counts.into_iter().filter_map(count)).collect();
    Ok((!lines.is_empty()).then(|| lines.join("\n")))
}
