//! Reading documents in. What is there already is left alone, so an import can be repeated.

use std::{
    collections::{BTreeSet, HashMap},
    pin::pin,
};

use anyhow::bail;
use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use serde_json::Value;

use super::{
    FORMAT, Line,
    kinds::{Incoming, typed},
    legacy,
    reconcile::reconcile,
    retries::Retries,
};
use crate::{
    due::ZoneName,
    ids::UserId,
    inbox::{Backlog, Buckets},
    run,
    store::{self, Batch, Store, StoreError, retry_on_conflict},
    upgrade,
};

/// Room for the deepest input that a gateway accepts, inside a document.
pub(super) const MAX_DEPTH: usize = 400;
/// Writes at once, which a store can commit together.
const CONCURRENCY: usize = 32;

/// A record as it was read, and where.
pub struct Source {
    pub place: String,
    pub value: Result<Value, String>,
}

pub struct Import<'a> {
    pub store: &'a Store,
    pub buckets: &'a Buckets,
    /// In which the dates in older items are read.
    pub zone: &'a ZoneName,
    /// From a user in the source to one of ours.
    pub users: HashMap<String, String>,
    pub is_dry_run: bool,
}

#[derive(Default)]
pub struct Tally {
    pub added: u64,
    pub present: u64,
    pub bad: u64,
    pub users: BTreeSet<String>,
    /// The source began as an export, and did not end as one.
    pub is_cut_short: bool,
}

/// A record that has been understood.
enum Entry {
    Document { user: String, incoming: Box<Incoming> },
    Bad(String),
    Header(u32),
    Trailer(u64),
}

impl Import<'_> {
    /// Tells `report` of each bad record. Only a failing source, or a store that stays down, stops it.
    pub async fn run(
        &self,
        sources: impl Stream<Item = anyhow::Result<Source>>,
        report: impl Fn(&str),
    ) -> anyhow::Result<Tally> {
        let (mut tally, retries) = (Tally::default(), &Retries::new());
        let mut open_items = BTreeSet::new();
        let (mut since_header, mut awaits_trailer) = (0, false);
        let storing = sources.map(|source| {
            let Source { place, value } = source?;
            let mut entry = value
                .map_or_else(|problem| Ok(Entry::Bad(problem)), |value| self.understand(&value))?;
            anyhow::Ok(
                async move { Ok((place, self.store_entry(&mut entry, retries).await?, entry)) },
            )
        });
        let mut stored = pin!(storing.try_buffered(CONCURRENCY));
        while let Some((place, is_new, entry)) = stored.try_next().await? {
            since_header += 1;
            match entry {
                Entry::Document { user, incoming } => {
                    *if is_new { &mut tally.added } else { &mut tally.present } += 1;
                    open_items
                        .extend(incoming.item_to_reconcile.map(|id| (UserId::from(&*user), id)));
                    tally.users.insert(user);
                }
                Entry::Bad(problem) => {
                    tally.bad += 1;
                    report(&format!("{place}: {problem}"));
                }
                Entry::Header(_) => {
                    tally.is_cut_short |= awaits_trailer;
                    (since_header, awaits_trailer) = (0, true);
                }
                Entry::Trailer(count) => {
                    tally.is_cut_short |= since_header <= count;
                    awaits_trailer = false;
                }
            }
        }
        tally.is_cut_short |= awaits_trailer;
        let reconciling = stream::iter(open_items.iter().filter(|_| !self.is_dry_run)).map(Ok);
        reconciling
            .try_for_each_concurrent(CONCURRENCY, |(user, id)| {
                retries
                    .repeat(|| retry_on_conflict(|| reconcile(self.store, self.buckets, user, id)))
            })
            .await?;
        if !self.is_dry_run {
            retries.repeat(|| upgrade::finish(self.store, self.zone)).await?;
            for user in &tally.users {
                retries.repeat(|| self.store.commit(user, Batch::of(Backlog::note))).await?;
            }
            retries.repeat(|| run::offer_imported_runs(self.store)).await?;
        }
        Ok(tally)
    }

    fn understand(&self, value: &Value) -> anyhow::Result<Entry> {
        let read = match typed(value) {
            Ok(Line::Header { agui_gateway_export: format }) if format > FORMAT => {
                bail!(
                    "the export has format {format}, and this version reads up to {FORMAT}; upgrade agui-gateway"
                )
            }
            Ok(Line::Header { agui_gateway_export: format }) => return Ok(Entry::Header(format)),
            Ok(Line::Trailer { end_of_export }) => return Ok(Entry::Trailer(end_of_export)),
            Ok(Line::Document { user, kind, document }) => {
                Incoming::read(&kind, &document).map(|incoming| (user, incoming))
            }
            Err(_) => legacy::read(value).map(|(user, mut item)| {
                item.read_due_late(self.zone);
                (user, Incoming::item(&item))
            }),
        };
        let entry = read.and_then(|(theirs, incoming)| {
            let user = self.users.get(&theirs).cloned().unwrap_or(theirs);
            store::check_user(&user).map_err(|problem| format!("its user {problem}"))?;
            Ok(Entry::Document { user, incoming: Box::new(incoming) })
        });
        Ok(entry.unwrap_or_else(Entry::Bad))
    }

    /// Returns whether it was new. An entry that the store refuses becomes a bad one.
    async fn store_entry(&self, entry: &mut Entry, retries: &Retries) -> anyhow::Result<bool> {
        if matches!(entry, Entry::Header(..FORMAT)) && !self.is_dry_run {
            retries.repeat(|| upgrade::schedule(self.store)).await?;
        }
        let Entry::Document { user, incoming } = entry else { return Ok(false) };
        match retries.repeat(|| self.add(user, incoming)).await {
            Ok(is_new) => return Ok(is_new),
            Err(StoreError::Conflict) => {}
            Err(StoreError::Invalid(problem)) => *entry = Entry::Bad(problem),
            Err(error) => bail!("{error}; run the import again to go on"),
        }
        Ok(false)
    }

    /// Returns whether it was new.
    async fn add(&self, user: &str, incoming: &Incoming) -> Result<bool, StoreError> {
        let is_present = match &incoming.page {
            Some(page) => page.is_taken(self.store, user).await?,
            None => self.store.contains(user, incoming.kind, &incoming.id).await?,
        };
        if !is_present && !self.is_dry_run {
            self.store.commit(user, incoming.batch.clone()).await?;
        }
        Ok(!is_present)
    }
}
