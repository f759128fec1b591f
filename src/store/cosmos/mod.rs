//! Azure Cosmos DB: one container, partitioned on `/userId`.

mod account;
mod commit;
mod indexes;
mod item;
mod page;
mod provision;
#[cfg(test)]
mod tests;

use std::{
    num::{NonZeroU32, NonZeroUsize},
    sync::Arc,
    time::Duration,
};

use async_trait::async_trait;
use azure_data_cosmos::{
    ContainerClient, CosmosError, FeedScope, Query as Sql,
    feed::ContinuationToken,
    options::{FeedOptions, MaxItemCountHint},
};
use futures_util::TryStreamExt;
use lru::LruCache;
use parking_lot::Mutex;

pub use account::{Address, Credential};
pub use provision::provision;

use super::{
    Backend, Hints, Purpose, Query, StoreError,
    backend::{Commit, Record, Scan, ScanPage, Scope},
};
use item::Item;

const REMEMBERED_ETAGS: NonZeroUsize = NonZeroUsize::new(20_000).unwrap();
const REMEMBERED_LOGS: NonZeroUsize = NonZeroUsize::new(10_000).unwrap();

pub struct Cosmos {
    container: ContainerClient,
    is_outdated: bool,
    /// Whether its policy names the composite indexes.
    has_composites: bool,
    /// The ETag of each version that was seen lately, by partition, item id and version. It saves
    /// a read before each conditional write, and can never be stale.
    etags: Mutex<LruCache<[String; 3], String>>,
    /// By partition. Commits that add to one log take turns, since only one could win its next number.
    log_ends: Mutex<LruCache<String, Arc<tokio::sync::Mutex<commit::LogEnd>>>>,
    hints: Hints,
}

impl Cosmos {
    pub async fn open(address: &Address, purpose: Purpose) -> Result<Self, StoreError> {
        let container = address.container().await?;
        let is_outdated = provision::ensure_format(&container, purpose).await?;
        let policy = container.read(None).await?.into_model()?.indexing_policy;
        Ok(Self {
            container,
            has_composites: indexes::missing_from(policy.as_ref()).is_empty(),
            is_outdated,
            etags: Mutex::new(LruCache::new(REMEMBERED_ETAGS)),
            log_ends: Mutex::new(LruCache::new(REMEMBERED_LOGS)),
            hints: Hints::default(),
        })
    }

    fn remember(&self, partition: &str, item_id: &str, version: &str, etag: &str) {
        self.etags.lock().put([partition, item_id, version].map(str::to_owned), etag.to_owned());
    }

    fn record(&self, item: Item) -> Record {
        self.remember(&item.user_id, &item.id, &item.version, &item.etag);
        item.into()
    }
}

#[async_trait]
impl Backend for Cosmos {
    async fn get(
        &self,
        partition: &str,
        kind: &str,
        id: &str,
    ) -> Result<Option<Record>, StoreError> {
        match self.container.read_item(partition.to_owned(), &item::id(kind, id), None).await {
            Ok(response) => Ok(Some(self.record(response.into_model()?))),
            Err(error) if error.status().is_not_found() => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    async fn commit(&self, commit: &Arc<Commit>) -> Result<(), StoreError> {
        self.commit_batch(commit).await
    }

    async fn page(
        &self,
        partition: &str,
        kind: &str,
        query: &Query,
    ) -> Result<Vec<Record>, StoreError> {
        self.read_page(partition, kind, query).await
    }

    async fn scan(&self, scan: &Scan) -> Result<ScanPage, StoreError> {
        let sql = match &scan.within {
            Scope::Everything | Scope::Partition(_) => {
                Sql::from("SELECT * FROM c WHERE IS_DEFINED(c.kind)")
            }
            Scope::Sweep(kind, keys) => Sql::from(
                "SELECT * FROM c WHERE c.kind = @kind AND c.sweep >= @start AND c.sweep < @end",
            )
            .with_parameter("@kind", kind)?
            .with_parameter("@start", &keys.start)?
            .with_parameter("@end", &keys.end)?,
            Scope::Due(kinds, end) => {
                let mut sql = Sql::from("SELECT * FROM c WHERE c.sweep < @end AND (")
                    .with_parameter("@end", end)?;
                for (number, kind) in kinds.iter().enumerate() {
                    let or = if number == 0 { "" } else { " OR " };
                    sql = sql
                        .append_text(&format!("{or}c.kind = @kind{number}"))
                        .with_parameter(format!("@kind{number}"), kind)?;
                }
                sql.append_text(")")
            }
        };
        let scope = match &scan.within {
            Scope::Partition(partition) => FeedScope::partition(partition.clone()),
            _ => FeedScope::full_container(),
        };
        let mut feed = across_partitions(scan.limit);
        feed.continuation_token = scan.resume.clone().map(ContinuationToken::from_string);
        let options = account::query_options(account::QUERY_TIMEOUT).with_feed_options(feed);
        let mut pages =
            self.container.query_items::<Item>(sql, scope, Some(options)).await?.into_pages();
        // Reading on until the limit is reached saves a short scan a request just to find its end.
        let mut records = Vec::new();
        while let Some(page) = pages.try_next().await? {
            records.extend(page.into_items().into_iter().map(|item| self.record(item)));
            if records.len() >= scan.limit as usize {
                return Ok(ScanPage {
                    records,
                    resume: Some(pages.to_continuation_token()?.as_str().to_owned()),
                });
            }
        }
        Ok(ScanPage { records, resume: None })
    }

    fn is_outdated(&self) -> bool {
        self.is_outdated
    }

    /// The service may answer one query in several slow pages.
    fn query_timeout(&self) -> Duration {
        3 * account::QUERY_TIMEOUT
    }

    async fn advice(&self) -> Result<Option<&'static str>, StoreError> {
        let advice = "the container lacks the composite indexes that make pages cheap; \
                      run `agui-gateway store init` with a key, and then restart";
        Ok((!self.has_composites).then_some(advice))
    }

    fn hints(&self) -> &Hints {
        &self.hints
    }

    fn resends_commits(&self) -> bool {
        true
    }
}

/// The SDK refuses a query over many physical partitions unless it is told that this is meant.
fn across_partitions(page_size: u32) -> FeedOptions {
    let size =
        NonZeroU32::new(page_size).map_or(MaxItemCountHint::ServerDecides, MaxItemCountHint::Limit);
    FeedOptions::default().with_max_fan_out(u32::MAX).with_max_item_count(size)
}

impl From<CosmosError> for StoreError {
    fn from(error: CosmosError) -> Self {
        let status = error.status();
        match u16::from(status) {
            // The service's reply to a bad signature quotes what it signed, so it is left out.
            401 | 403 => Self::Unavailable(format!(
                "Cosmos DB refused the credential or this network ({status})"
            )),
            400 | 413 => Self::Invalid(format!("Cosmos DB refused a request: {error}")),
            _ => Self::Unavailable(error.to_string()),
        }
    }
}
